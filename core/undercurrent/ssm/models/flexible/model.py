"""The `flexible` model as PyMC holds it: the priors. See `formulas` for what the parameters mean.

No size is fixed, so one compiled model serves every cohort. A dimension that would be empty gets
one idle entry.
"""

from typing import Any

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from undercurrent.ssm.models.common.horseshoe import horseshoe
from undercurrent.ssm.models.common.operations import LogDensity, end_to_end, side_by_side, times
from undercurrent.ssm.models.flexible import formulas
from undercurrent.ssm.models.flexible.formulas import SCALARS, TYPICAL_NOISE
from undercurrent.ssm.models.flexible.kernel import log_likelihood

DIMS = ("term", "censored", "covariate")
REPORTED = (*SCALARS, "course", "beta")


def flexible_model() -> pm.Model:
    def vector(name: str) -> Any:
        return pm.Data(name, np.zeros(2))

    def matrix(name: str) -> Any:
        return pm.Data(name, np.zeros((2, 2)))

    with pm.Model(coords=dict.fromkeys(DIMS, (0, 1))) as model:
        span, centre, unit = (pm.Data(name, 1.0) for name in ("span", "centre", "unit"))
        standard = {name: pm.Flat(f"{name}_standard") for name in SCALARS}

        # The course's terms are standard normal, and are sampled in their rough posterior's axes.
        terms = pm.Flat("course_standard", dims="term")
        course = vector("course_centre") + times(matrix("course_axes"), terms)
        pm.Deterministic("course", course, dims="term")
        change, shares = times(matrix("basis"), course) + vector("expected_change"), vector("times")

        # Each scalar is normal, once it is linked.
        means, sds = ({n: pm.Data(f"{n}_{part}", 1.0) for n in SCALARS} for part in ("mean", "sd"))
        linked = {name: means[name] + sds[name] * standard[name] for name in SCALARS}
        bend = _bend(linked, change, shares)
        linked |= {name: linked[name] - bend for name in ("sigma_inf", "sigma_gain")}
        squares = sum(((linked[name] - means[name]) / sds[name]) ** 2 for name in SCALARS)
        pm.Potential("prior", -(squares + pt.sum(course**2)) / 2)
        links = {"carry": lambda x: x, "slowing": pt.sigmoid}
        p = {
            name: pm.Deterministic(name, links.get(name, pt.exp)(linked[name])) for name in SCALARS
        }

        shifts = times(matrix("design"), horseshoe(p["sigma_inf"], unit))
        loadings = formulas.loadings(p, shares, change, pt)
        cells = side_by_side(centre + times(matrix("starts"), course) + change, *loadings)

        # A score at an end of the range stands for a latent value somewhere beyond it.
        seen, slopes = formulas.stretch(p, vector("scores"), centre, span, pt)
        ends, _ = formulas.stretch(p, vector("ends"), centre, span, pt)
        depth, outwards = pm.Flat("depth", dims="censored"), vector("outwards")
        beyond = ends + outwards * TYPICAL_NOISE * unit * pt.softplus(depth)
        idle = (1 - outwards**2) * pt.softplus(depth)
        pm.Potential("depth_jacobian", -pt.sum(pt.softplus(-depth) + idle))
        likelihood = LogDensity(log_likelihood, 0, 1, 2, 1, 1, 0, 0, 0)(
            end_to_end(seen, beyond),
            cells,
            formulas.memory(p, vector("gaps"), vector("warped_gaps"), pt),
            shifts,
            p["sigma_meas"] ** 2,
            p["sigma_lat"] ** 2,
            p["unevenness"],
            matrix("visits"),
        )
        pm.Potential("cohort", likelihood + pt.sum(vector("score_counts") * pt.log(slopes)))
    return model


def _bend(logs: dict[str, Any], change: Any, shares: Any) -> Any:
    """What to take off two of the logarithms. It has a Jacobian of 1, and changes no result.

    Where the course has the shape of `rise`, a large cohort pins down sigma_inf² + (c sigma_gain)²
    far better than either part. This makes that sum one coordinate, where it was a thin arc.
    """
    risen = formulas.rise(pt.exp(logs["pace"]), shares, pt)
    squared = pm.Data("is_large", 1.0) * pt.sum(change**2) / (pt.sum(risen**2) + 1e-9)
    return pt.log1p(squared * pt.exp(2 * (logs["sigma_gain"] - logs["sigma_inf"]))) / 2
