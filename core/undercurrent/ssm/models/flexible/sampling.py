"""A cohort as the `flexible` model's data, where its chains start, and its trace by name."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from undercurrent.arrays import Floats
from undercurrent.ssm.cohort import Cohort
from undercurrent.ssm.models.common.compiling import compiled_model
from undercurrent.ssm.models.common.horseshoe import horseshoe_data
from undercurrent.ssm.models.common.nuts import USUAL_ACCEPT, growing_traces
from undercurrent.ssm.models.common.whitening import whitened
from undercurrent.ssm.models.flexible import kernel, timeline
from undercurrent.ssm.models.flexible.formulas import ASSOCIATIONS, EFFECTS, SCALARS
from undercurrent.ssm.models.flexible.frame import HAZARD_LEVELS, Frame, prior_values
from undercurrent.ssm.models.flexible.link import SEGMENTS
from undercurrent.ssm.models.flexible.model import OF_DEATH, REPORTED, flexible_model
from undercurrent.ssm.models.flexible.priors import HAZARD_SD, HAZARD_STEP_SD, scalar_priors
from undercurrent.ssm.models.flexible.timeline import Nodes
from undercurrent.ssm.models.interface import Problem, Run

TUNING_STEPS = 150
SHALLOW_TREE, DEEP_TREE = 5, 8  # where the posterior is nearly round, and where it is not
MOST_CORRELATED = 100  # parameters. With more, learning their correlations costs more than it saves

# A mixture can have several modes, so the best is sought from classes that differ in each of these
# ways, in the priors' sds.
GUESSES = (
    {"unevenness": 1.0},
    {"class_inf": 1.5, "class_slope": 0.5, "class_gain": 1.0},
    {"class_inf": 1.5, "class_slope": 0.5, "class_gain": -1.0},
    {"class_start": 1.5, "unevenness": 0.5},
)


def compiled_flexible(problem: Problem) -> tuple[Any, int]:
    """With its data; and how many parameters come before the covariates'."""
    with_death, (data, sizes) = problem.cohort.study.follows_survival, flexible_data(problem)
    model = compiled_model(flexible_model, REPORTED + OF_DEATH * with_death, with_death)
    return model.with_data(data, sizes), sum(sizes.values()) - sizes["covariate"]


def sample(problem: Problem, run: Run) -> Iterator[xr.DataTree]:
    model, core = compiled_flexible(problem)
    if not problem.prior_only:
        guesses = [{SCALARS.index(name): x for name, x in guess.items()} for guess in GUESSES]
        model = whitened(model, core, guesses)
    is_small = model.n_dim <= MOST_CORRELATED
    is_round = is_small and run.target_accept <= USUAL_ACCEPT
    tuning = min(TUNING_STEPS, run.checkpoints[0]) if is_round else 2 * TUNING_STEPS
    options = {
        "adaptation": "low_rank" if is_small else "draw_diag",
        "maxdepth": SHALLOW_TREE if is_round else DEEP_TREE,
    }
    for trace in growing_traces(model, run, tuning, **options):
        trace["posterior"] = by_name(trace["posterior"].to_dataset())
        yield trace


def by_name(posterior: xr.Dataset) -> xr.Dataset:
    """The chains may call either class the first. Here that is always the calmer."""
    names = SCALARS + ASSOCIATIONS * ("log_hazard" in posterior)
    p = {name: posterior["scalars"].isel(scalar=i, drop=True) for i, name in enumerate(names)}
    sign = xr.where(p["unevenness"] < 0, -1, 1)
    p |= {name: sign * p[name] for name in ("unevenness", *(f"class_{e}" for e in EFFECTS))}
    p["class_share"] = 0.5 + sign * (p["class_share"] - 0.5)
    return xr.Dataset(p).merge(posterior.drop_dims("scalar"))


def flexible_data(problem: Problem) -> tuple[dict[str, Any], dict[str, int]]:
    """The model's data, and the length of each dimension."""
    cohort, priors, design, unshrunk, prior_only = problem
    frame = Frame.of(cohort, priors)
    nodes = _nodes(cohort, frame)
    of_links, edge = _links(frame, nodes)
    of_cells, cell = _cells(cohort, frame, nodes)
    gaps, gap = np.unique(
        timeline.gaps(nodes).reshape(-1, 2).round(12), axis=0, return_inverse=True
    )
    seen = nodes["exposure"] == 0
    columns = edge | dict(zip(("gap", "since"), gap.reshape(2, -1), strict=True))
    columns["below"] -= np.log(np.where(seen, 1, nodes["exposure"]))
    columns |= {"cell": cell, "seen": seen, "died": nodes["died"]}

    counts = np.bincount(nodes["patient"])
    order = np.argsort(-counts, kind="stable")
    if not design.shape[1]:
        design, unshrunk = np.zeros((len(design), 1)), np.ones(1)
    chosen = scalar_priors(frame, prior_values(cohort, priors))
    by_scalar = np.array([chosen[name] for name in SCALARS + ASSOCIATIONS]).T
    data = of_links | of_cells | {
        **horseshoe_data(design, unshrunk, frame.unit, 0 if prior_only else frame.unit**-2),
        **dict(zip(("means", "sds", "is_log", "lowest", "widths"), by_scalar, strict=True)),
        "unit": frame.unit,
        "design": design[order],
        "gaps": gaps[:, 0],
        "warped_gaps": gaps[:, 1],
        "nodes": np.column_stack([columns[name] for name in kernel.NODE]),
        "patients": np.column_stack([counts.cumsum() - counts, counts * (not prior_only)])[order],
    }  # fmt: skip
    sizes = {"scalar": len(chosen), "segment": SEGMENTS, "term": of_cells["change"].shape[1]}
    if cohort.study.follows_survival:
        sizes["level"] = HAZARD_LEVELS
        data["crude"] = np.log((nodes["died"].sum() + 0.5) / max(nodes["exposure"].sum(), 1e-3))
        steps = np.tri(HAZARD_LEVELS, k=-1)[:, :-1] * HAZARD_STEP_SD
        data["hazard_steps"] = np.column_stack([np.full(HAZARD_LEVELS, HAZARD_SD), steps])
    return data, sizes | {"covariate": design.shape[1]}


def _nodes(cohort: Cohort, frame: Frame) -> Nodes:
    study, visits = cohort.study, cohort.visits
    patients = cohort.baseline.index.get_indexer(visits["patient"])
    times = study.steps(visits["time"].to_numpy()) / frame.length
    scores = timeline.at_times(patients, times, visits["score"].to_numpy())
    if not study.follows_survival:
        return scores
    until, died = cohort.survival
    since = times[np.diff(patients, prepend=-1) != 0]
    return timeline.in_order(
        scores, timeline.at_risk(frame, since, study.steps(until) / frame.length, died)
    )


def _links(frame: Frame, nodes: Nodes) -> tuple[dict[str, Any], dict[str, Floats]]:
    """The data for the link, which is worked out once an edge; and each node's edges."""
    link, seen = frame.link, nodes["exposure"] == 0
    bounds = np.where(seen, link.bounds(nodes["score"]), link.centre)
    is_open = np.isinf(bounds)
    edges, edge = np.unique(np.where(is_open, link.centre, bounds), return_inverse=True)
    segments, passed = link.segments(edges)
    data = {
        "span": link.span,
        "centre": link.centre - link.low,
        "edges": edges - link.low,
        "knots": link.knots - link.low,
        "segments": segments,
        "passed": passed,
        "centring": np.eye(SEGMENTS) - 1 / SEGMENTS,
    }
    beyond = np.sign(bounds) * is_open * timeline.OPEN * frame.unit
    return data, dict(zip(("lower", "upper", "below", "above"), (*edge, *beyond), strict=True))


def _cells(cohort: Cohort, frame: Frame, nodes: Nodes) -> tuple[dict[str, Any], np.ndarray]:
    """The data for the course, which is worked out once a time, arm and kind of node."""
    arms = pd.Index(frame.arms).get_indexer(cohort.arms)[nodes["patient"]]
    keys = np.column_stack([nodes["time"], arms, nodes["exposure"] == 0])
    cells, cell = np.unique(keys, axis=0, return_inverse=True)
    times, membership = cells[:, 0], np.eye(len(frame.arms))[cells[:, 1].astype(int)]
    data = frame.course(times, membership)._asdict() | {"times": times, "is_score": cells[:, 2]}
    if cohort.study.follows_survival:
        data["rate"], data["expected_rate"] = frame.rate(times, membership)
        data["levels"] = np.eye(HAZARD_LEVELS)[frame.hazard_level(times)]
    return data, cell
