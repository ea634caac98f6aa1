"""Forecast held-out patients from each of their visits, and score the forecasts.

Patients are split into folds. Each model is fitted to the other folds alone, and then conditioned
on a held-out patient's visits up to a cut-off. With `refit`, as in the paper, it is fitted again at
each cut-off, with that fold's visits so far.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from undercurrent.arrays import Floats
from undercurrent.errors import InputError
from undercurrent.running import Listener, each, unheard
from undercurrent.ssm.cohort import Cohort, History
from undercurrent.ssm.fit import Fit, Settings
from undercurrent.ssm.fitting.attempts import attempts
from undercurrent.ssm.forecast import Forecaster
from undercurrent.ssm.models import MODELS
from undercurrent.ssm.models.common.draws import Forecast, evenly_spaced
from undercurrent.ssm.models.interface import StateSpaceModel
from undercurrent.ssm.validation import survival
from undercurrent.ssm.validation.metrics import WITHOUT_COVARIATES, Plan, small_error

# A fold's forecasts need far fewer draws than a fit's intervals, and so a lighter test of them.
DRAWS, MOST_DRAWS = 100, 1_200  # a chain
MAX_R_HAT, MIN_ESS, MOST_DIVERGENT = 1.05, 100, 0.01
FORECAST_DRAWS = 600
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
    landmark: tuple[float, float] | None  # and the horizon, if survival is scored


class Validation(NamedTuple):
    scores: pd.DataFrame  # a row a forecast
    left_out: dict[str, str]  # why, for any model that was
    survival: pd.DataFrame  # a row a model, if death is modelled


def cross_validate(
    cohort: Cohort, settings: Settings, plan: Plan, listen: Listener = unheard
) -> Validation:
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
    landmark = None
    if cohort.study.follows_survival:
        landmark = survival.landmark_and_horizon(cohort, plan.landmark)
    elif plan.landmark:
        raise InputError("A landmark is for survival, which needs `followed` and `status`.")
    jobs = [
        _Job(
            label,
            _quick(settings, model),
            variant,
            fold + 1,
            shuffled[fold :: plan.folds],
            shuffled[fold :: plan.folds][:ENOUGH_PATIENTS],
            cutoff,
            landmark if cutoff == cutoffs[0] else None,
        )
        for label, model, variant in variants
        for fold in range(folds)
        for cutoff in cutoffs
    ]
    results = list(
        zip(jobs, each(_run, jobs, "Forecasting held-out patients", listen), strict=True)
    )
    refusals = {job.label: found for job, found in results if isinstance(found, str)}
    for job, found in results:  # a rival that has not converged would flatter the first model
        if job.label != variants[0][0] and not isinstance(found, str) and not found.converged:
            refusals.setdefault(job.label, f"It did not converge in fold {job.fold}.")
    parts = [
        found for job, found in results if job.label not in refusals and not isinstance(found, str)
    ]
    if not any(part.scores for part in parts):
        raise InputError(" ".join(dict.fromkeys(refusals.values())) or "No patient can be tested.")
    scores, table = pd.DataFrame([row for part in parts for row in part.scores]), pd.DataFrame()
    if landmark and (chances := [part.chances for part in parts if part.chances is not None]):
        every = pd.concat(chances).drop_duplicates(["model", "patient"])
        every = every.sort_values("model", key=lambda model: model == survival.COX, kind="stable")
        table = survival.survival_summary(every, *landmark)
    return Validation(scores, refusals, table)


def _quick(settings: Settings, model: str) -> Settings:
    """Chosen priors are in one model's terms, so the others keep their defaults."""
    if model != settings.model:
        settings = Settings(model=model, seed=settings.seed, unshrunk=settings.unshrunk)
    return settings.model_copy(update={"draws": DRAWS, "max_draws": MOST_DRAWS})


class _Found(NamedTuple):
    scores: list[dict[str, object]]
    chances: pd.DataFrame | None  # of being alive at the horizon
    converged: bool


def _fit(training: Cohort, settings: Settings) -> tuple[Fit, bool]:
    for fit in attempts(training, settings):
        runs = fit.convergence
        agree = runs.r_hat <= MAX_R_HAT and runs.ess >= MIN_ESS
        if not runs.chains or (agree and runs.divergent_share <= MOST_DIVERGENT):
            return fit, True
    return fit, False


def _run(job: _Job) -> _Found | str:
    cohort, training = job.cohort, _training(job.cohort, job.held_out, job.cutoff)
    unshrunk = tuple(name for name in job.settings.unshrunk if name in training.study.covariates)
    try:
        fit, converged = _fit(training, job.settings.model_copy(update={"unshrunk": unshrunk}))
    except InputError as refusal:
        return str(refusal)
    model, rows = fit.model, []
    if fit.convergence.chains:
        model = replace(
            model, draws=evenly_spaced(model.posterior, min(FORECAST_DRAWS, model.draw_count))
        )
    baseline = cohort.baseline.loc[job.scored]
    baseline = baseline.assign(**{c.column: c.familiar(baseline[c.column]) for c in fit.covariates})
    if arm := cohort.study.arm:  # this fold may have nobody from a small arm
        baseline[arm] = baseline[arm].where(baseline[arm].isin(training.baseline[arm]))
    subjects = dict(zip(job.scored, Forecaster(fit).describe(baseline), strict=True))
    for patient, subject in subjects.items():
        history = cohort.histories[patient]
        for cutoff in _thinned(history.times[:-1], MOST_CUTOFFS):
            if job.cutoff in (None, cutoff):
                so_far = history.until(cutoff)
                times = _thinned(history.times[history.times > cutoff], MOST_AHEAD)
                forecast = model.forecast(
                    so_far, None if job.cutoff is None else so_far, subject, times
                )
                about = {"model": job.label, "fold": job.fold, "patient": patient, "cutoff": cutoff}
                about["converged"] = converged
                rows += [about | row for row in _scored(forecast, history, cohort)]
    if not (job.landmark and model.models_death):
        return _Found(rows, None, converged)
    landmark, horizon = job.landmark
    living = survival.at_landmark(cohort, landmark)
    living = living[living.index.isin(job.scored)]
    alive = [
        model.forecast(
            cohort.histories[p].until(landmark),
            training.histories.get(p),
            subjects[p],
            np.array([horizon]),
        ).alive
        for p in living.index
    ]
    others = _training(cohort, job.held_out, None)
    chances = {
        job.label: np.ravel(np.array(alive, float)),
        survival.COX: survival.cox_chances(others, cohort, living.index, landmark, horizon),
    }
    ended = living[["followed", "died"]].rename_axis("patient").reset_index()
    table = pd.concat(ended.assign(model=name, p_alive=p) for name, p in chances.items())
    return _Found(rows, table, converged)


def _training(cohort: Cohort, held_out: list[str], cutoff: float | None) -> Cohort:
    """The other patients whole, and those held out as they were known at the cut-off, if any.

    It has no covariate that is the same for all of them.
    """
    visits, known = cohort.visits, -np.inf if cutoff is None else cutoff
    kept = cohort.keeping(visits[~visits["patient"].isin(held_out) | (visits["time"] <= known)])
    until, died = (part[cohort.baseline.index.isin(kept.patients)] for part in cohort.survival)
    is_later = kept.baseline.index.isin(held_out) & (until > known)
    baseline = cohort.study.with_follow_up(
        kept.baseline, np.where(is_later, known, until), died & ~is_later
    )
    varying = tuple(c for c in cohort.study.covariates if baseline[c].nunique() > 1)
    return Cohort(cohort.study.model_copy(update={"covariates": varying}), kept.visits, baseline)


def _thinned(times: Floats, most: int) -> Floats:
    return times[np.linspace(0, len(times) - 1, min(most, len(times))).round().astype(int)]


def _scored(forecast: Forecast, history: History, cohort: Cohort) -> list[dict[str, object]]:
    scale, draws = cohort.study.scale, np.sort(forecast.score, axis=1)
    observed, count = history.scores[np.searchsorted(history.times, forecast.times)], draws.shape[1]
    recorded, margin = scale.recorded(draws), scale.resolution / 2
    errors, small = abs(recorded - observed[:, None]), small_error(scale)
    # Half the mean distance between two draws, from their order.
    spread = recorded @ (2 * np.arange(count) + 1.0 - count) / count**2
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
        "p_below": (draws < observed[:, None] - margin).mean(axis=1),
        "p_at_most": (draws <= observed[:, None] + margin).mean(axis=1),
        "ahead": np.arange(1, len(observed) + 1),
    }
    return [dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)]
