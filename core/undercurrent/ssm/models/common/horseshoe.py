"""The regularised horseshoe (Piironen and Vehtari 2017), which both models put on covariates."""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from undercurrent.arrays import Floats

EXPECTED_EFFECTS = 5


def horseshoe(noise: Any, slab: Any, **units: Any) -> list[Any]:
    """Coefficients over the dimension 'covariate', under each name and in its unit.

    A covariate's coefficients share one scale. An unshrunk term's prior is plainly normal.
    """
    tau = pm.Data("tau_scale", 1.0) * noise * pm.HalfCauchy("tau_standard", 1)
    local = pm.HalfCauchy("local", 1, dims="covariate")
    c2 = slab**2 * pm.InverseGamma("c2_standard", 2.5, 2.5)
    unshrunk = pm.Data("unshrunk_variance", np.zeros(2))
    variance = unshrunk + pt.eq(unshrunk, 0) / (1 / (tau * local) ** 2 + 1 / c2)
    # Sampled in units of its rough posterior spread, which removes the horseshoe's divergences.
    widen = pt.sqrt(1 + pm.Data("information", np.zeros(2)) * variance)
    standards = {name: pm.Normal(f"{name}_standard", 0, widen, dims="covariate") for name in units}
    return [
        pm.Deterministic(name, unit * pt.sqrt(variance) / widen * standards[name], dims="covariate")
        for name, unit in units.items()
    ]


def horseshoe_data(
    design: Floats, unshrunk: Floats, wide: float, precision: float
) -> dict[str, Any]:
    """`wide` is an unshrunk term's prior sd. `precision` is about what a patient says of one."""
    shrunk = max(1, np.sum(unshrunk == 0))
    expected = min(EXPECTED_EFFECTS, shrunk / 2)
    return {
        "tau_scale": expected / (shrunk - expected) / np.sqrt(len(design)),
        "unshrunk_variance": unshrunk * wide**2,
        "information": (design**2).sum(axis=0) * precision,
    }
