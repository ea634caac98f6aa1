"""The `paper` model of Hurault et al. (2022, doi 10.1002/ski2.77), as PyMC holds it.

The priors are here. The latent paths and the measurements are in `kernel`. No size or range is
fixed, so one compiled model serves every cohort. Each free variable is scaled so that zero is a
plausible start.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from undercurrent.ssm.models.common.horseshoe import horseshoe
from undercurrent.ssm.models.common.operations import LogDensity, times
from undercurrent.ssm.models.paper.kernel import log_density

# These shape the sampler's coordinates, and so its speed. They change no result.
SKEW_REACH = 3.0
SMALL_SHAPE_WIDENING = 0.2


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
            [beta] = horseshoe(sigma_lat, pm.Data("unit", 1.0), beta=1)
            drift = times(pm.Data("design", np.zeros((2, 2))), beta)
        density = LogDensity(log_density, 0, 0, 0, 1, 1, 1, 1)(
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
