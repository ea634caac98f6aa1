"""The `paper` model of Hurault et al. (2022, doi 10.1002/ski2.77), as PyMC holds it.

The priors are here. The latent paths and the measurements are in core.ssm.kernel. No size or
range is fixed, so one compiled model serves every cohort. Each free variable is scaled so that
zero is a plausible start.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from core.ssm.kernel_op import CohortDensity
from core.ssm.nodes import Floats, cohort_nodes
from core.ssm.steps import wall_unit

EXPECTED_EFFECTS = 5

# These shape the sampler's coordinates, and so its speed. They change no result.
SKEW_REACH = 3.0
SMALL_SHAPE_WIDENING = 0.2
TYPICAL_RECOVERY = 0.3


def paper_model(with_covariates: bool) -> pm.Model:
    with pm.Model(coords={"patient": [0, 1], "normal": [0, 1]}) as model:
        span = pm.Data("span", 1.0)
        sigma_tot = span / 20 * pm.LogNormal("noise_standard", 0, np.log(5) / 2)
        rho2 = pm.Beta("rho2", 4, 2)
        sigma_meas = pm.Deterministic("sigma_meas", sigma_tot * pt.sqrt(rho2))
        sigma_lat = pm.Deterministic("sigma_lat", sigma_tot * pt.sqrt(1 - rho2))

        mu_inf = pm.Deterministic("mu_inf", span / 2 + span / 4 * pm.Normal("mu_inf_standard"))
        # A half-normal as |normal|: on a log scale, values near zero are a long, slow tail.
        signed_sigma_inf = span / 8 * pm.Normal("sigma_inf_standard")
        pm.Deterministic("sigma_inf", abs(signed_sigma_inf))

        mu_alpha = pm.Beta("mu_alpha", 2, 2)
        phi = pm.Deterministic("phi_alpha", 10 * pm.LogNormal("phi_standard", 0, np.log(10) / 2))
        logit_alpha = _logit_beta(mu_alpha * phi, (1 - mu_alpha) * phi)

        recovery = pt.sigmoid(-logit_alpha)
        drift = _drift(model, sigma_lat) if with_covariates else 0.0
        density = CohortDensity()(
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


def _drift(model: pm.Model, sigma_lat: Any) -> Any:
    """What covariates add at each step, under the regularised horseshoe."""
    model.add_coord("covariate", [0, 1])
    design = pm.Data("design", np.zeros((2, 2)))
    tau = pm.Data("tau_scale", 1.0) * sigma_lat * pm.HalfCauchy("tau_standard", 1)
    local = pm.HalfCauchy("local", 1, dims="covariate")
    c2 = pm.Data("unit", 1.0) ** 2 * pm.InverseGamma("c2_standard", 2.5, 2.5)
    variance = 1 / (1 / (tau * local) ** 2 + 1 / c2)
    # Sampled in units of its rough posterior spread, which removes the horseshoe's divergences.
    widen = pt.sqrt(1 + pm.Data("information", np.zeros(2)) * variance)
    standard = pm.Normal("beta_standard", 0, widen, dims="covariate")
    beta = pm.Deterministic("beta", pt.sqrt(variance) / widen * standard, dims="covariate")
    return design @ beta


def paper_data(
    series: list[tuple[Floats, Floats]], last_step: int, span: float, design: Floats
) -> tuple[dict[str, Any], dict[str, int]]:
    """The model's data, and the length of each of its dimensions."""
    nodes = cohort_nodes(series, last_step)
    patients, covariates = design.shape
    data: dict[str, Any] = {"span": span, "rows": nodes.rows}
    sizes = {"patient": patients, "normal": patients + nodes.count}
    if covariates:
        expected = min(EXPECTED_EFFECTS, covariates / 2)
        spread = max(np.std([scores[-3:].mean() for _, scores in series]), span / 100)
        sizes["covariate"] = covariates
        data |= {
            "design": design[nodes.order],
            "tau_scale": expected / (covariates - expected) / np.sqrt(patients),
            "unit": wall_unit(span),
            "information": (design**2).sum(axis=0) / (TYPICAL_RECOVERY * spread) ** 2,
        }
    return data, sizes
