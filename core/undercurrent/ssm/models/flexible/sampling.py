"""A cohort as the `flexible` model's data, and where its chains start."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from undercurrent.ssm.models.common.compiling import compiled_model, starting_near_the_mode
from undercurrent.ssm.models.common.horseshoe import horseshoe_data
from undercurrent.ssm.models.common.nuts import growing_traces
from undercurrent.ssm.models.flexible.formulas import SCALARS, START_SD, TYPICAL_NOISE
from undercurrent.ssm.models.flexible.frame import Frame, prior_values, warped
from undercurrent.ssm.models.flexible.model import REPORTED, flexible_model
from undercurrent.ssm.models.interface import Problem, Run

LARGE_COHORT = 300  # patients. It is slow to warm up from afar

# Where series are long, a chain that starts with the wrong noise takes every patient for calm, or
# every one for wild, and never gets out. So the noise is found first, with all patients alike.
LONG_SERIES = 25  # visits, on average
ALL_ALIKE = {SCALARS.index("unevenness"): -5.0}  # in the prior's sds


def sample(problem: Problem, run: Run) -> Iterator[xr.DataTree]:
    model = compiled_model(flexible_model, REPORTED).with_data(*flexible_data(problem))
    visits, patients = len(problem.cohort.visits), len(problem.cohort.baseline)
    if (visits >= LONG_SERIES * patients or patients >= LARGE_COHORT) and not problem.prior_only:
        model = starting_near_the_mode(model, ALL_ALIKE)
    return growing_traces(model, run)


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


def flexible_data(problem: Problem) -> tuple[dict[str, Any], dict[str, int]]:
    """The model's data, and the length of each dimension."""
    cohort, priors, design, unshrunk, prior_only = problem
    frame, scale = Frame.of(cohort, priors), cohort.study.scale
    visits = cohort.visits[: 0 if prior_only else None]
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
    starts = np.zeros_like(basis)
    starts[:, 0] = START_SD * frame.unit
    whole = (basis + starts) / (TYPICAL_NOISE * frame.unit)
    covariance = np.linalg.inv(
        np.eye(basis.shape[1]) + whole.T * np.bincount(cell, minlength=len(cells)) @ whole
    )
    residuals = (scores - frame.centre - expected[cell]) / (TYPICAL_NOISE * frame.unit)

    if not design.shape[1]:
        design, unshrunk = np.zeros((len(design), 1)), np.ones(1)
    data = horseshoe_data(design, unshrunk, frame.unit, 0 if prior_only else frame.unit**-2) | {
        "is_large": not prior_only and len(cohort.baseline) >= LARGE_COHORT,
        "span": frame.span,
        "centre": frame.centre,
        "unit": frame.unit,
        "course_centre": covariance @ whole.T @ np.bincount(cell, residuals, len(cells)),
        "course_axes": np.linalg.cholesky(covariance),
        "design": design,
        "basis": basis,
        "starts": starts,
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
    for name, (mean, sd) in scalar_priors(frame, prior_values(cohort, priors)).items():
        data |= {f"{name}_mean": mean, f"{name}_sd": sd}
    sizes = {"term": basis.shape[1], "covariate": design.shape[1]}
    return data, sizes | {"censored": max(1, len(censored))}
