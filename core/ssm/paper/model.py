"""The `paper` model of Hurault et al. (2022, doi 10.1002/ski2.77), as PyMC holds it.

The priors are here. The latent paths and the measurements are in core.ssm.paper.kernel. No size or
range is fixed, so one compiled model serves every cohort. Each free variable is scaled so that
zero is a plausible start.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from core.arrays import Floats
from core.ssm.cohort import Cohort
from core.ssm.fit import Priors, prior_values
from core.ssm.horseshoe import horseshoe, horseshoe_data
from core.ssm.kernel_op import paper_density
from core.ssm.paper.nodes import cohort_nodes
from core.ssm.paper.steps import wall_unit

UNSHRUNK_SD = 1 / 20  # of the range, a step

# These shape the sampler's coordinates, and so its speed. They change no result.
SKEW_REACH = 3.0
SMALL_SHAPE_WIDENING = 0.2
TYPICAL_RECOVERY = 0.3


def paper_model(with_covariates: bool) -> pm.Model:
    with pm.Model(coords={"patient": [0, 1], "normal": [0, 1]}) as model:
        span, noise, level, level_sd, spread = (
            pm.Data(name, 1.0) for name in ("span", "noise", "level", "level_sd", "spread")
        )
        sigma_tot = noise * pm.LogNormal("noise_standard", 0, np.log(5) / 2)
        rho2 = pm.Beta("rho2", 4, 2)
        sigma_meas = pm.Deterministic("sigma_meas", sigma_tot * pt.sqrt(rho2))
        sigma_lat = pm.Deterministic("sigma_lat", sigma_tot * pt.sqrt(1 - rho2))

        mu_inf = pm.Deterministic("mu_inf", level + level_sd * pm.Normal("mu_inf_standard"))
        # A half-normal as |normal|: on a log scale, values near zero are a long, slow tail.
        signed_sigma_inf = spread * pm.Normal("sigma_inf_standard")
        pm.Deterministic("sigma_inf", abs(signed_sigma_inf))

        mu_alpha = pm.Beta("mu_alpha", 2, 2)
        phi = pm.Deterministic("phi_alpha", 10 * pm.LogNormal("phi_standard", 0, np.log(10) / 2))
        logit_alpha = _logit_beta(mu_alpha * phi, (1 - mu_alpha) * phi)

        recovery = pt.sigmoid(-logit_alpha)
        drift = 0.0
        if with_covariates:
            model.add_coord("covariate", [0, 1])
            drift = pm.Data("design", np.zeros((2, 2))) @ horseshoe(sigma_lat, pm.Data("unit", 1.0))
        density = paper_density(
            sigma_meas,
            sigma_lat,
            logit_alpha,
            recovery * mu_inf + drift,
            recovery * signed_sigma_inf,
            pm.Flat("normals", dims="normal"),
            pm.Data("rows", np.zeros(2)),
            span,
        )
        pm.Potential("cohort", density)
    return model


def _logit_beta(a: Any, b: Any) -> Any:
    """The logit of a Beta(a, b) value for each patient, sampled as a nearly standard normal.

    Matching the prior's skew as well as its spread matters where alpha is near 1.
    """
    standard = pm.Flat("alpha_standard", dims="patient")
    scale = pt.sqrt(1 / a + 1 / b + SMALL_SHAPE_WIDENING * (1 / a**2 + 1 / b**2))
    lean = (1 / b - 1 / a) / 3
    bend = lean / pt.sqrt(scale**2 + (SKEW_REACH * lean) ** 2)
    root = pt.sqrt(1 + (standard / SKEW_REACH) ** 2)
    logit = pt.log(a / b) + lean + scale * (standard + bend * SKEW_REACH**2 * (root - 1))
    stretch = scale * (1 + bend * standard / root)
    log_beta = pt.gammaln(a) + pt.gammaln(b) - pt.gammaln(a + b)
    density = a * logit - (a + b) * pt.softplus(logit) - log_beta
    pm.Potential("alpha_prior", pt.sum(density + pt.log(stretch)))
    return pm.Deterministic("logit_alpha", logit, dims="patient")


def paper_data(
    cohort: Cohort, priors: Priors, design: Floats, unshrunk: Floats, blind: bool = False
) -> tuple[dict[str, Any], dict[str, int]]:
    """The model's data, and the length of each dimension. If `blind`, it sees no score."""
    study, scale, seen = cohort.study, cohort.study.scale, slice(0 if blind else None)
    series = [(study.steps(h.times), scale.modelled(h.scores)) for h in cohort.histories.values()]
    nodes = cohort_nodes([(steps[seen], y[seen]) for steps, y in series], cohort.last_step)
    data: dict[str, Any] = {"span": scale.span, "rows": nodes.rows}
    data |= prior_values(cohort, "paper", priors)
    data["level"] -= scale.low
    sizes = {"patient": len(design), "normal": len(design) + nodes.count}
    if design.shape[1]:
        spread = max(np.std([scores[-3:].mean() for _, scores in series]), scale.span / 100)
        precision = 0 if blind else (TYPICAL_RECOVERY * spread) ** -2
        sizes["covariate"] = design.shape[1]
        data |= {"design": design[nodes.order], "unit": wall_unit(scale.span)}
        data |= horseshoe_data(design, unshrunk, UNSHRUNK_SD * scale.span, precision)
    return data, sizes
