"""Sample a cohort's posterior until it has converged, or the budget is spent.

The chains run on while they are checked at fixed lengths, and the fit is the first length that
passes. So a seed gives the same fit however fast the machine is.
"""

import time
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from importlib.metadata import version
from threading import Lock
from typing import Any

import arviz as az
import numpy as np
import nutpie
import pandas as pd
import xarray as xr

from core.errors import InputError
from core.running import Listener, Progress, unheard
from core.ssm.cohort import Cohort
from core.ssm.compiling import AnySizeModel, compile_any_size
from core.ssm.covariates import design_matrix, plan_covariates, unshrunk_terms
from core.ssm.fit import POPULATION, STATE_SPACE, Convergence, Fit, Settings, named_draws
from core.ssm.flexible.formulas import SCALARS
from core.ssm.flexible.model import (
    ALL_ALIKE,
    LARGE_COHORT,
    LONG_SERIES,
    flexible_data,
    flexible_model,
)
from core.ssm.mmrm import mmrm_estimates
from core.ssm.paper.model import paper_data, paper_model
from core.ssm.references import reference_posterior
from core.ssm.starting import starting_near_the_mode

LIBRARIES = ("undercurrent", "pymc", "nutpie", "numpy")
CHAINS = 4
TUNING_STEPS = 400
TARGET_ACCEPTS = (0.8, 0.95, 0.99)
FEWEST_USABLE_DRAWS = 20
POLL_SECONDS = 0.02
SUMMARY = ["parameter", "mean", "sd", "ess_bulk", "r_hat", "ess_tail", "lower90", "upper90"]

_COMPILING = Lock()


def compiled_model(model: str, with_covariates: bool = True) -> AnySizeModel:
    with _COMPILING:  # or each of a validation's threads would compile it
        return _compiled(model, with_covariates)


@cache
def _compiled(model: str, with_covariates: bool) -> AnySizeModel:
    if model == "flexible":
        return compile_any_size(model, flexible_model(), [*SCALARS, "course", "beta"])
    reported = [*POPULATION, "beta"] if with_covariates else list(POPULATION)
    name = "paper_with_covariates" if with_covariates else "paper"
    return compile_any_size(name, paper_model(with_covariates), reported)


def fit_cohort(cohort: Cohort, settings: Settings | None = None, report: Listener = unheard) -> Fit:
    """Fit the model. `report` hears of progress, and may raise to stop the fit."""
    *_, fit = attempts(cohort, settings or Settings(), report)
    fit.trace.attrs["made_with"] = ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
    return fit


def attempts(
    cohort: Cohort, settings: Settings, report: Listener = unheard, blind: bool = False
) -> Iterator[Fit]:
    """Ever more careful fits, up to the first that converges. If `blind`, they are of the prior."""
    cohort.check_fittable()
    report(Progress("Preparing the model", 0.0))
    if settings.model not in STATE_SPACE:
        yield from _reference_fits(cohort, settings)
        return
    covariates = plan_covariates(cohort.baseline[list(cohort.study.covariates)])
    terms = [term for covariate in covariates for term in covariate.terms]
    design, unshrunk = (
        design_matrix(covariates, cohort.baseline),
        unshrunk_terms(covariates, settings.unshrunk),
    )
    if settings.model == "paper":
        compiled, data = compiled_model("paper", bool(terms)), paper_data
    else:
        compiled, data = compiled_model("flexible"), flexible_data
    model = compiled.with_data(*data(cohort, settings.priors, design, unshrunk, blind))

    is_long = len(cohort.visits) >= LONG_SERIES * len(cohort.baseline)
    is_large = len(cohort.baseline) >= LARGE_COHORT  # and so slow to warm up from afar
    if settings.model == "flexible" and (is_long or is_large) and not blind:
        model = starting_near_the_mode(model, ALL_ALIKE)
    deadline, result = time.monotonic() + 60 * settings.max_minutes, None
    for target_accept in TARGET_ACCEPTS:
        for trace in _growing_traces(model, settings, target_accept, deadline, report):
            trace = _in_score_points(trace, cohort.study.scale.low, terms)
            summary = _summary(trace["posterior"].to_dataset())
            convergence = _convergence(trace, summary, target_accept)
            yield (result := Fit(cohort, settings, covariates, trace, summary, convergence))
            if convergence.converged:
                return
            if convergence.divergences and (
                target_accept < TARGET_ACCEPTS[-1] or len(convergence.problems) == 1
            ):
                break  # more of the same draws cannot undo a divergence
        else:
            break
    if result is None:
        raise InputError(
            f"The fit was still warming up after its {settings.max_minutes:g} minutes. "
            "Choose a longer time step, or allow more time."
        )


def _reference_fits(cohort: Cohort, settings: Settings) -> Iterator[Fit]:
    if settings.model in ("uniform", "mmrm"):
        found = mmrm_estimates(cohort) if settings.model == "mmrm" else xr.Dataset()
        unsampled = Convergence(r_hat=1, ess=0, divergences=0, chains=0, draws=0, target_accept=0)
        trace = xr.DataTree.from_dict({"posterior": found})
        yield Fit(cohort, settings, (), trace, _summary(found), unsampled)
        return
    for draws in _checkpoints(settings):
        drawn = reference_posterior(settings.model, cohort, (CHAINS, draws), settings.seed)
        trace = az.from_dict({"posterior": drawn})
        summary = _summary(trace["posterior"].to_dataset())
        yield (fit := Fit(cohort, settings, (), trace, summary, _convergence(trace, summary, 0)))
        if fit.convergence.converged:
            return


def _checkpoints(settings: Settings) -> Iterator[int]:
    draws = settings.draws
    while draws < settings.max_draws:
        yield draws
        draws += draws // 2
    yield max(settings.max_draws, settings.draws)


def _growing_traces(
    model: Any, settings: Settings, target_accept: float, deadline: float, report: Listener
) -> Iterator[xr.DataTree]:
    """One run's trace at each checkpoint, ending with what there is at the deadline."""
    finished = [0] * CHAINS

    def note(chains: list[Any]) -> None:
        finished[:] = [chain.finished_draws for chain in chains]

    checkpoints = list(_checkpoints(settings))
    started = time.monotonic()
    sampler = nutpie.sample(
        model,
        draws=checkpoints[-1],
        tune=TUNING_STEPS,
        chains=CHAINS,
        cores=CHAINS,  # all at once, even on fewer cores, so that they can be compared as they go
        seed=settings.seed,
        target_accept=target_accept,
        blocking=False,
        save_warmup=False,
        progress_bar=False,
        progress_callback=note,
        progress_rate=int(1000 * POLL_SECONDS),
    )
    stage = "Sampling" if target_accept == TARGET_ACCEPTS[0] else "Sampling again, more carefully"
    whole = None
    try:
        for draws in checkpoints:
            goal = TUNING_STEPS + draws
            while whole is None and min(finished) <= goal:
                if time.monotonic() > deadline:
                    if (so_far := min(finished) - TUNING_STEPS - 1) >= FEWEST_USABLE_DRAWS:
                        yield _first_draws(sampler.inspect(), so_far)
                    return
                share = min(finished) / goal
                left = (time.monotonic() - started) * (1 / share - 1) if share > 0.05 else None
                report(Progress(stage, share, left))
                with suppress(TimeoutError):
                    whole = sampler.wait(timeout=POLL_SECONDS)
            yield _first_draws(sampler.inspect() if whole is None else whole, draws)
            stage = "Sampling further, to be sure"
    finally:
        if whole is None:
            sampler.cancel()


def _first_draws(trace: xr.DataTree, draws: int) -> xr.DataTree:
    kept = ["diverging", "energy", "logp", "n_steps", "step_size"]
    groups = {
        "posterior": trace["posterior"].to_dataset(),
        "sample_stats": trace["sample_stats"].to_dataset()[kept],
    }
    return xr.DataTree.from_dict({k: v.isel(draw=slice(draws)) for k, v in groups.items()})


def _in_score_points(trace: xr.DataTree, low: float, terms: list[str]) -> xr.DataTree:
    posterior = trace["posterior"].to_dataset()
    if "mu_inf" in posterior:
        posterior["mu_inf"] = posterior["mu_inf"] + low
    trace["posterior"] = (
        posterior.assign_coords(covariate=terms)
        if terms
        else posterior.drop_dims("covariate", errors="ignore")
    )
    return trace


def _summary(posterior: xr.Dataset) -> pd.DataFrame:
    named = named_draws(posterior)
    names, draws = list(named), np.array(list(named.values()))  # [parameter, chain, draw]
    if draws.size == len(names):  # estimates, not draws
        return pd.DataFrame({"parameter": names, "mean": draws.ravel()}).reindex(columns=SUMMARY)
    axes = {"chain_axis": 1, "draw_axis": 2}
    lower, upper = np.quantile(draws, [0.05, 0.95], axis=(1, 2))
    return pd.DataFrame(
        {
            "parameter": names,
            "mean": draws.mean(axis=(1, 2)),
            "sd": draws.std(axis=(1, 2), ddof=1),
            "ess_bulk": az.ess(draws, **axes),
            "r_hat": az.rhat(draws, **axes),
            "ess_tail": az.ess(draws, method="tail", prob=(0.05, 0.95), **axes),
            "lower90": lower,
            "upper90": upper,
        }
    )


def _convergence(trace: xr.DataTree, summary: pd.DataFrame, target_accept: float) -> Convergence:
    diverging = trace["sample_stats"]["diverging"].sum() if "sample_stats" in trace else 0
    # A chain that never moved has no finite diagnostics, and must not pass for that.
    return Convergence(
        r_hat=np.nan_to_num(summary["r_hat"], nan=99, posinf=99).max(),
        ess=np.nan_to_num(summary[["ess_bulk", "ess_tail"]]).min(),
        divergences=int(diverging),
        chains=CHAINS,
        draws=trace["posterior"].sizes["draw"],
        target_accept=target_accept,
    )
