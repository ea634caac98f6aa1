"""The `flexible` model as PyMC holds it: the priors. See `formulas` for what the parameters mean.

No size is fixed, so one compiled model serves every cohort. A dimension that would be empty gets
one idle entry.
"""

from typing import Any

import numpy as np
import pandas as pd
import pymc as pm
import pytensor.tensor as pt

from core.arrays import Floats
from core.ssm.cohort import Cohort
from core.ssm.fit import Priors, prior_values
from core.ssm.flexible import formulas
from core.ssm.flexible.formulas import SCALARS, START_SD, Frame, warped
from core.ssm.horseshoe import horseshoe, horseshoe_data
from core.ssm.kernel_op import flexible_likelihood

TYPICAL_NOISE = 0.6  # in sds of the score. It shapes the sampler's coordinates, and no result.
LARGE_COHORT = 300  # patients
DIMS = ("scalar", "term", "censored", "covariate")


# Where series are long, a chain that starts with the wrong noise takes every patient for calm, or
# every one for wild, and never gets out. So the noise is found first, with all patients alike.
LONG_SERIES = 25  # visits, on average
ALL_ALIKE = {SCALARS.index("unevenness"): -5.0}  # in the prior's sds


def scalar_priors(frame: Frame, chosen: dict[str, float]) -> dict[str, tuple[float, float]]:
    """The mean and sd of each one's logarithm; of `carry` itself; and of the logit of `slowing`."""
    medians_and_sds = {
        "sigma_meas": (chosen["noise"], 0.7),
        "sigma_lat": (0.4 * frame.unit, 0.7),
        "sigma_start": (0.7 * frame.unit, 0.7),
        "sigma_inf": (chosen["spread"], 0.7),
        "sigma_gain": (0.3, 0.7),
        "pace": (3.0, 1.0),
        "forgetting": (2.0, 1.2),
        "unevenness": (0.35, 0.5),
        "floor": (0.37 * frame.span, 1.5),
        "ceiling": (frame.span, 1.5),
    }
    logs = {name: (np.log(median), sd) for name, (median, sd) in medians_and_sds.items()}
    return logs | {"carry": (0.7, 0.5), "slowing": (0.8, 1.1)}


def flexible_model() -> pm.Model:
    def vector(name: str) -> Any:
        return pm.Data(name, np.zeros(2))

    def matrix(name: str) -> Any:
        return pm.Data(name, np.zeros((2, 2)))

    with pm.Model(coords=dict.fromkeys(DIMS, (0, 1))) as model:
        span, centre, unit = (pm.Data(name, 1.0) for name in ("span", "centre", "unit"))
        standard = pm.Flat("standard", dims="scalar")

        # The course's terms are standard normal, and are sampled in their rough posterior's axes.
        terms = pm.Flat("course_standard", dims="term")
        course = vector("course_centre") + _times(matrix("course_axes"), terms)
        pm.Deterministic("course", course, dims="term")
        change, times = _times(matrix("basis"), course) + vector("expected_change"), vector("times")

        means, sds = vector("prior_means"), vector("prior_sds")
        standard -= _unbending(means + sds * standard, change, times) / sds
        pm.Potential("prior", -(pt.sum(standard**2) + pt.sum(course**2)) / 2)
        linked, links = means + sds * standard, {"carry": lambda x: x, "slowing": pt.sigmoid}
        p = {"course": course} | {
            name: pm.Deterministic(name, links.get(name, pt.exp)(linked[i]))
            for i, name in enumerate(SCALARS)
        }

        shifts = _times(matrix("design"), horseshoe(p["sigma_inf"], unit))
        loadings = formulas.loadings(p, times, change, pt)
        cells = pt.stack([formulas.start(p, centre, unit) + change, *loadings], axis=1)

        # A score at an end of the range stands for a latent value somewhere beyond it.
        seen, slopes = formulas.stretch(p, vector("scores"), centre, span, pt)
        ends, _ = formulas.stretch(p, vector("ends"), centre, span, pt)
        depth, outwards = pm.Flat("depth", dims="censored"), vector("outwards")
        beyond = ends + outwards * TYPICAL_NOISE * unit * pt.softplus(depth)
        idle = (1 - outwards**2) * pt.softplus(depth)
        pm.Potential("depth_jacobian", -pt.sum(pt.softplus(-depth) + idle))
        likelihood = flexible_likelihood(
            pt.concatenate([seen, beyond]),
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


def _unbending(logs: Any, change: Any, times: Any) -> Any:
    """What to take off each scalar's logarithm. It has a Jacobian of 1, and changes no result.

    Where the course has the shape of `rise`, a large cohort pins down sigma_inf² + (c sigma_gain)²
    far better than either part. This makes that sum one coordinate, where it was a thin arc.
    """
    own, gain, pace = (SCALARS.index(name) for name in ("sigma_inf", "sigma_gain", "pace"))
    squared = pt.sum(change**2) / (pt.sum(formulas.rise(pt.exp(logs[pace]), times, pt) ** 2) + 1e-9)
    ratio = pm.Data("is_large", 1.0) * squared * pt.exp(2 * (logs[gain] - logs[own]))
    return np.isin(range(len(SCALARS)), (own, gain)) * pt.log1p(ratio) / 2


def _times(matrix: Any, vector: Any) -> Any:
    """Small enough that a call to BLAS would cost more than it saves."""
    return (matrix * vector).sum(axis=1)


def flexible_data(
    cohort: Cohort, priors: Priors, design: Floats, unshrunk: Floats, blind: bool = False
) -> tuple[dict[str, Any], dict[str, int]]:
    """The model's data, and the length of each dimension. If `blind`, it sees no score."""
    frame, scale = Frame.of(cohort, priors), cohort.study.scale
    visits = cohort.visits[: 0 if blind else None]
    patients = cohort.baseline.index.get_indexer(visits["patient"])
    times = cohort.study.steps(visits["time"].to_numpy()) / frame.length
    earlier = pd.Series(times).groupby(patients).shift(fill_value=0).to_numpy()
    arms = pd.Index(frame.arms).get_indexer(cohort.arms)[patients]
    cells, cell = np.unique(np.column_stack([times, arms]), axis=0, return_inverse=True)
    gaps = np.column_stack([times - earlier, warped(times) - warped(earlier)]).round(12)
    gaps, gap = np.unique(gaps, axis=0, return_inverse=True)

    scores = visits["score"].to_numpy() - scale.low
    outwards = scale.outwards(scores)
    inside, censored = outwards == 0, np.flatnonzero(outwards)
    value = np.empty(len(scores))
    distinct, value[inside], counts = np.unique(
        scores[inside], return_inverse=True, return_counts=True
    )
    value[censored] = len(distinct) + np.arange(len(censored))

    basis, expected = frame.course(cells[:, 0], np.eye(len(frame.arms))[cells[:, 1].astype(int)])
    whole = (basis + START_SD * frame.unit * (np.arange(basis.shape[1]) == 0)) / (
        TYPICAL_NOISE * frame.unit
    )
    covariance = np.linalg.inv(
        np.eye(basis.shape[1]) + whole.T * np.bincount(cell, minlength=len(cells)) @ whole
    )
    residuals = (scores - frame.centre - expected[cell]) / (TYPICAL_NOISE * frame.unit)

    priors_by_name = scalar_priors(frame, prior_values(cohort, "flexible", priors))
    if not design.shape[1]:
        design, unshrunk = np.zeros((len(design), 1)), np.ones(1)
    data = horseshoe_data(design, unshrunk, frame.unit, 0 if blind else frame.unit**-2) | {
        "is_large": not blind and len(cohort.baseline) >= LARGE_COHORT,
        "span": frame.span,
        "centre": frame.centre,
        "unit": frame.unit,
        "prior_means": [priors_by_name[name][0] for name in SCALARS],
        "prior_sds": [priors_by_name[name][1] for name in SCALARS],
        "course_centre": covariance @ whole.T @ np.bincount(cell, residuals, len(cells)),
        "course_axes": np.linalg.cholesky(covariance),
        "design": design,
        "basis": basis,
        "expected_change": expected,
        "times": cells[:, 0],
        "scores": distinct,
        "score_counts": counts,
        "ends": np.resize(scale.inner_end(outwards[censored]), max(1, len(censored))),
        "outwards": np.resize(outwards[censored], max(1, len(censored))),
        "gaps": gaps[:, 0],
        "warped_gaps": gaps[:, 1],
        "visits": np.column_stack([value, cell, gap, patients, np.diff(patients, append=-1) != 0]),
    }
    return data, dict(
        zip(
            DIMS,
            (len(SCALARS), basis.shape[1], max(1, len(censored)), design.shape[1]),
            strict=True,
        )
    )
