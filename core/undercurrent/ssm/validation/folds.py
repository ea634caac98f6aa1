"""Forecast held-out patients from each of their visits, and score the forecasts.

Patients are split into folds. Each model is fitted to the other folds alone, and then conditioned
on a held-out patient's visits up to a cut-off. With `refit`, as in the paper, it is fitted again at
each cut-off, with that fold's visits so far.
"""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from undercurrent.arrays import Floats
from undercurrent.errors import InputError
from undercurrent.running import Listener, each, unheard
from undercurrent.ssm.cohort import Cohort, History
from undercurrent.ssm.fit import Settings
from undercurrent.ssm.fitting.attempts import attempts
from undercurrent.ssm.forecast import Forecaster
from undercurrent.ssm.models import MODELS
from undercurrent.ssm.models.common.draws import Forecast
from undercurrent.ssm.models.interface import StateSpaceModel
from undercurrent.ssm.validation.metrics import WITHOUT_COVARIATES, Plan, small_error

DRAWS = 250  # a chain; a fold's forecasts need far fewer than a fit's intervals
MOST_CUTOFFS = MOST_AHEAD = 12  # for one patient; more are thinned evenly
MOST_REFITS = 40  # cut-offs
ENOUGH_PATIENTS = 1_000  # to score. Once the folds hold about this many, the rest are not run


@dataclass(frozen=True)
class _Job:
    label: str
    settings: Settings
    cohort: Cohort
    fold: int
    held_out: list[str]
    scored: list[str]
    cutoff: float | None  # if there is a fit for each


def cross_validate(
    cohort: Cohort, settings: Settings, plan: Plan, listen: Listener = unheard
) -> tuple[pd.DataFrame, dict[str, str]]:
    """A row a forecast; and why any model was left out."""
    cohort.check_fittable()
    if plan.folds > len(cohort.baseline):
        raise InputError(f"There are more folds than the {len(cohort.baseline)} patients.")
    shuffled = np.random.default_rng(settings.seed).permutation(cohort.patients).tolist()
    cutoffs: list[float | None] = [None]
    if plan.refit:
        cutoffs = np.unique(cohort.visits["time"])[:-1].tolist()
        if len(cutoffs) > MOST_REFITS:
            raise InputError(
                f"Visits fall at {len(cutoffs):,} different times, and refitting is for up to "
                f"{MOST_REFITS}. Validate without it."
            )
    plain = replace(cohort, study=cohort.study.model_copy(update={"covariates": ()}))
    variants = [(model, model, cohort) for model in dict.fromkeys(plan.models)]
    if cohort.study.covariates and plan.compare_covariates:
        taking = [model for model in plan.models if issubclass(MODELS[model], StateSpaceModel)]
        variants += [(WITHOUT_COVARIATES[model], model, plain) for model in taking[:1]]
    folds = min(plan.folds, max(1, round(plan.folds * ENOUGH_PATIENTS / len(shuffled))))
    jobs = [
        _Job(
            label,
            _quick(settings, model),
            variant,
            fold + 1,
            shuffled[fold :: plan.folds],
            shuffled[fold :: plan.folds][:ENOUGH_PATIENTS],
            cutoff,
        )
        for label, model, variant in variants
        for fold in range(folds)
        for cutoff in cutoffs
    ]
    results = list(
        zip(jobs, each(_run, jobs, "Forecasting held-out patients", listen), strict=True)
    )
    refusals = {job.label: found for job, found in results if isinstance(found, str)}
    parts = [found for job, found in results if job.label not in refusals]
    if not parts:
        raise InputError(" ".join(dict.fromkeys(refusals.values())))
    return pd.DataFrame([row for part in parts for row in part]), refusals


def _quick(settings: Settings, model: str) -> Settings:
    """Chosen priors are in one model's terms, so the others keep their defaults."""
    if model != settings.model:
        settings = Settings(model=model, seed=settings.seed, unshrunk=settings.unshrunk)
    return settings.model_copy(update={"draws": DRAWS, "max_draws": DRAWS})


def _run(job: _Job) -> list[dict[str, object]] | str:
    cohort, visits = job.cohort, job.cohort.visits
    known = -np.inf if job.cutoff is None else job.cutoff
    training = _usable(
        cohort.keeping(visits[~visits["patient"].isin(job.held_out) | (visits["time"] <= known)])
    )
    unshrunk = tuple(name for name in job.settings.unshrunk if name in training.study.covariates)
    try:
        fit = next(attempts(training, job.settings.model_copy(update={"unshrunk": unshrunk})))
    except InputError as refusal:
        return str(refusal)
    forecaster, rows = Forecaster(fit), []
    baseline = cohort.baseline.loc[job.scored]
    baseline = baseline.assign(**{c.column: c.familiar(baseline[c.column]) for c in fit.covariates})
    if arm := cohort.study.arm:  # this fold may have nobody from a small arm
        baseline[arm] = baseline[arm].where(baseline[arm].isin(training.baseline[arm]))
    for patient, subject in zip(job.scored, forecaster.describe(baseline), strict=True):
        history = cohort.histories[patient]
        for cutoff in _thinned(history.times[:-1], MOST_CUTOFFS):
            if job.cutoff in (None, cutoff):
                so_far = history.until(cutoff)
                times = _thinned(history.times[history.times > cutoff], MOST_AHEAD)
                forecast = forecaster.forecast(
                    so_far, None if job.cutoff is None else so_far, subject, times
                )
                about = {"model": job.label, "fold": job.fold, "patient": patient, "cutoff": cutoff}
                rows += [about | row for row in _scored(forecast, history, cohort)]
    return rows


def _usable(training: Cohort) -> Cohort:
    """Without the covariates that are the same for everyone in this fold."""
    varying = tuple(c for c in training.study.covariates if training.baseline[c].nunique() > 1)
    return replace(training, study=training.study.model_copy(update={"covariates": varying}))


def _thinned(times: Floats, most: int) -> Floats:
    return times[np.linspace(0, len(times) - 1, min(most, len(times))).round().astype(int)]


def _scored(forecast: Forecast, history: History, cohort: Cohort) -> list[dict[str, object]]:
    scale, draws = cohort.study.scale, np.sort(forecast.score, axis=1)
    observed, count = history.scores[np.searchsorted(history.times, forecast.times)], draws.shape[1]
    errors, small = abs(draws - observed[:, None]), small_error(scale)
    # Half the mean distance between two draws, from their order.
    spread = draws @ (2 * np.arange(count) + 1.0 - count) / count**2
    places = (np.array([5, 25, 50, 75, 95]) * count) // 100
    lower90, lower50, median, upper50, upper90 = draws[:, places].T
    columns = {
        "time": forecast.times,
        "observed": observed,
        "lpd": forecast.log_density(observed, scale),
        "crps": errors.mean(axis=1) - spread,
        "lower90": lower90,
        "upper90": upper90,
        "lower50": lower50,
        "upper50": upper50,
        "median": median,
        "mean": draws.mean(axis=1),
        "p_close": (errors < small).mean(axis=1),
        "p_below": (draws < observed[:, None]).mean(axis=1),
        "p_at_most": (draws <= observed[:, None]).mean(axis=1),
        "ahead": np.arange(1, len(observed) + 1),
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
