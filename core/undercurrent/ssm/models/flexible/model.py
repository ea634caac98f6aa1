"""The `flexible` model as PyMC holds it. See `formulas` for what the parameters mean.

No size is fixed, so one compiled model serves every cohort. A dimension that would be empty gets
one idle entry. The numbers in the priors come in as data, from `priors`.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from undercurrent.ssm.models.common.horseshoe import horseshoe
from undercurrent.ssm.models.common.operations import LogDensity, side_by_side, times
from undercurrent.ssm.models.flexible import formulas
from undercurrent.ssm.models.flexible.formulas import ASSOCIATIONS, SCALARS
from undercurrent.ssm.models.flexible.kernel import log_likelihood
from undercurrent.ssm.models.flexible.priors import LINK_SD

REPORTED = ("scalars", "link", "course", "beta", "beta_start")
OF_DEATH = ("log_hazard", "beta_death")


def _vector(name: str) -> Any:
    return pm.Data(name, np.zeros(2))


def _matrix(name: str) -> Any:
    return pm.Data(name, np.zeros((2, 2)))


def flexible_model(with_death: bool) -> pm.Model:
    dims = ("scalar", "segment", "term", "covariate", *["level"] * with_death)
    with pm.Model(coords=dict.fromkeys(dims, (0, 1))) as model:
        span, centre, unit = (pm.Data(name, 1.0) for name in ("span", "centre", "unit"))

        # Each scalar is normal: as it is, as a logarithm, or as a logit within its bounds.
        normal = _vector("means") + _vector("sds") * pm.Normal("standard", dims="scalar")
        bounded = _vector("lowest") + (width := _vector("widths")) * pt.sigmoid(normal)
        logged = _vector("is_log")
        unbounded = logged * pt.exp(logged * normal) + (1 - logged) * normal
        scalars = pm.Deterministic("scalars", pt.switch(width, bounded, unbounded), dims="scalar")
        p = {name: scalars[i] for i, name in enumerate(SCALARS + ASSOCIATIONS)}

        logs = LINK_SD * times(_matrix("centring"), pm.Normal("link_standard", dims="segment"))
        slopes = pm.Deterministic("link", pt.exp(logs), dims="segment")
        linked, at_knots = (
            formulas.base_link(p, _vector(name), centre, span, pt) for name in ("edges", "knots")
        )
        edges = formulas.bent(
            linked, at_knots, slopes, _matrix("segments"), _matrix("passed"), times
        )

        course, time = pm.Normal("course", dims="term"), _vector("times")
        change = times(_matrix("change"), course) + _vector("expected_change")
        mean = times(_matrix("start"), course) + change
        cells = [mean, *formulas.loadings(p, time, change, pt), _vector("is_score")]
        if with_death:
            steps = times(_matrix("hazard_steps"), pm.Normal("hazard_standard", dims="level"))
            levels = pm.Deterministic("log_hazard", pm.Data("crude", 1.0) + steps, dims="level")
            rate = times(_matrix("rate"), course) + _vector("expected_rate")
            risks = formulas.log_hazard(p, time, mean, change, rate, pt)
            risks[0] += times(_matrix("levels"), levels)
            cells = [pt.switch(cells[-1], *pair) for pair in zip(cells, risks, strict=True)]

        design, scales = _matrix("design"), {"beta_start": 1, "beta": 1}
        betas = horseshoe(
            unit / 2, unit, **scales | ({"beta_death": 1 / unit} if with_death else {})
        )
        shifts = [times(design, beta) for beta in betas]
        pm.Potential(
            "cohort",
            LogDensity(log_likelihood, 0, 1, 1, 2, 1, 2)(
                scalars,
                edges,
                side_by_side(*cells),
                formulas.memory(p, _vector("gaps"), _vector("warped_gaps"), pt),
                side_by_side(*shifts),
                _matrix("nodes"),
                _matrix("patients"),
            ),
        )
    return model
