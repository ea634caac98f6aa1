"""A cohort as the `paper` model's data."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr

from undercurrent.ssm.models.common.compiling import AnySizeModel, compiled_model
from undercurrent.ssm.models.common.horseshoe import horseshoe_data
from undercurrent.ssm.models.common.nuts import growing_traces
from undercurrent.ssm.models.interface import Problem, Run
from undercurrent.ssm.models.paper.model import paper_model
from undercurrent.ssm.models.paper.nodes import cohort_nodes
from undercurrent.ssm.models.paper.simulate import POPULATION
from undercurrent.ssm.models.paper.steps import wall_unit

UNSHRUNK_SD = 1 / 20  # of the range, a step
TYPICAL_RECOVERY = 0.3  # it shapes the sampler's coordinates, and no result


def compiled_paper(with_covariates: bool) -> AnySizeModel:
    return compiled_model(paper_model, POPULATION + ("beta",) * with_covariates, with_covariates)


def sample(problem: Problem, priors: dict[str, float], run: Run) -> Iterator[xr.DataTree]:
    model = compiled_paper(bool(problem.design.size)).with_data(*paper_data(problem, priors))
    for trace in growing_traces(model, run):
        trace["posterior/mu_inf"] = trace["posterior/mu_inf"] + problem.cohort.study.scale.low
        yield trace


def paper_data(problem: Problem, priors: dict[str, float]) -> tuple[dict[str, Any], dict[str, int]]:
    """The model's data, and the length of each dimension."""
    cohort, _, design, unshrunk, prior_only = problem
    study, scale, seen = cohort.study, cohort.study.scale, slice(0 if prior_only else None)
    series = [(study.steps(h.times), scale.modelled(h.scores)) for h in cohort.histories.values()]
    nodes = cohort_nodes([(steps[seen], y[seen]) for steps, y in series], cohort.last_step)
    data: dict[str, Any] = {"span": scale.span, "rows": nodes.rows} | priors
    data["level"] -= scale.low
    sizes = {"patient": len(design), "normal": len(design) + nodes.count}
    if design.shape[1]:
        spread = max(np.std([scores[-3:].mean() for _, scores in series]), scale.span / 100)
        precision = 0 if prior_only else (TYPICAL_RECOVERY * spread) ** -2
        sizes["covariate"] = design.shape[1]
        data |= {"design": design[nodes.order], "unit": wall_unit(scale.span)}
        data |= horseshoe_data(design, unshrunk, UNSHRUNK_SD * scale.span, precision)
    return data, sizes
