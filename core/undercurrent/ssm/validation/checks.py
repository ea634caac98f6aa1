"""The paper's checks on a fit: prior and posterior predictive checks, and parameter recovery."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from undercurrent.arrays import Floats
from undercurrent.errors import InputError
from undercurrent.running import Listener, Progress, unheard, within
from undercurrent.ssm.cohort import Cohort
from undercurrent.ssm.fit import Fit
from undercurrent.ssm.fitting.attempts import attempts
from undercurrent.ssm.forecast import Forecaster
from undercurrent.ssm.models.common.draws import posterior_draws
from undercurrent.ssm.models.interface import Priors, StateSpaceModel

REPLICAS, RECOVERIES = 100, 4
MOST_PATIENTS = 300  # a larger cohort is checked on this many
QUANTILES = {"lowest tenth": 0.1, "middle": 0.5, "highest tenth": 0.9}


def run_checks(fit: Fit, listen: Listener = unheard) -> dict[str, pd.DataFrame]:
    rng, cohort = np.random.default_rng(fit.settings.seed), fit.cohort
    kept = rng.permutation(cohort.patients)[:MOST_PATIENTS]
    design = cohort.keeping(cohort.visits[cohort.visits["patient"].isin(kept)])
    settings = fit.settings.model_copy(update={"draws": 250, "max_draws": 250})
    listen(Progress("Sampling the prior", 0))
    prior = next(
        attempts(design if len(kept) < len(cohort.baseline) else cohort, settings, prior_only=True)
    )
    listen(Progress("Simulating cohorts", 0.2))
    predictive = [
        _predictive(source, design, rng).assign(source=name)
        for name, source in (("prior", prior), ("posterior", fit))
    ]
    recovered = list(recoveries(fit, design, RECOVERIES, rng, within(listen, 0.3, 1)))
    if not recovered:
        raise InputError("No cohort that was simulated from this fit could be fitted in turn.")
    return {
        "prior": _scalars(posterior_draws(prior.model.posterior, 1_000)),
        "predictive": pd.concat(predictive, ignore_index=True),
        "recovery": pd.concat(recovered, ignore_index=True),
    }


def _scalars(draws: dict[str, Floats]) -> pd.DataFrame:
    return pd.DataFrame({name: values for name, values in draws.items() if values.ndim == 1})


def _replicas(
    fit: Fit, design: Cohort, count: int, rng: np.random.Generator
) -> tuple[pd.DataFrame, Floats, Floats]:
    """Posterior draws [draw, parameter], and what each one simulates.

    Those are scores [visit, draw], which are NaN after a death, and times of death [patient, draw].
    """
    total, scale = fit.convergence.chains * fit.convergence.draws, design.study.scale
    model = replace(fit.model, draws=rng.permutation(total)[:count])
    if not isinstance(model, StateSpaceModel):
        raise InputError(f"The {model.name} model does not simulate patients.")
    scores, deaths = model.simulate(design, Forecaster(fit).describe(design.baseline), rng)
    if deaths is None:
        deaths = np.full((len(design.baseline), scores.shape[1]), np.inf)
    usable, patients = (
        ~np.isnan(scores[0]),
        design.baseline.index.get_indexer(design.visits["patient"]),
    )
    scores[deaths[patients] < design.visits[["time"]].to_numpy()] = np.nan
    return _scalars(model.p)[usable], scale.recorded(scores[:, usable]), deaths[:, usable]


def _predictive(fit: Fit, design: Cohort, rng: np.random.Generator) -> pd.DataFrame:
    """At each scheduled visit, quantiles of the scores: as seen, and in 9 simulations of 10."""
    study, visits = design.study, design.visits
    _, simulated, _ = _replicas(fit, design, REPLICAS, rng)
    times, rows = study.nearest(visits["time"]), []
    for time in design.schedule if len(design.schedule) > 1 else np.unique(times):
        for name, quantile in QUANTILES.items():
            limits = (
                pd.DataFrame(simulated[times == time]).quantile(quantile).quantile([0.05, 0.95])
            )
            rows.append((time, name, visits["score"][times == time].quantile(quantile), *limits))
    return pd.DataFrame(rows, columns=["time", "patients", "seen", "lower90", "upper90"])


def recoveries(
    fit: Fit, design: Cohort, count: int, rng: np.random.Generator, listen: Listener = unheard
) -> Iterator[pd.DataFrame]:
    """Fit cohorts simulated from the fit's draws. `rank` is the share of draws below the truth."""
    # The priors stay as they were, and do not follow each simulated cohort's scores.
    priors = Priors(**fit.prior_values)
    settings = fit.settings.model_copy(update={"priors": priors, "draws": 250, "max_draws": 250})
    truths, simulated, deaths = _replicas(fit, design, count, rng)
    study = design.study.model_copy(update={"simulated": True})
    free = set(fit.summary["parameter"])  # a migrated posterior has others, which were not fitted
    for run, (scores, died_at) in enumerate(zip(simulated.T, deaths.T, strict=True)):
        listen(Progress("Fitting simulated cohorts", run / count))
        until = np.minimum(design.survival[0], died_at)
        baseline = study.with_follow_up(design.baseline, until, np.isfinite(died_at))
        cohort = Cohort(study, design.visits.assign(score=scores).dropna(), baseline)
        try:
            found = _scalars(
                posterior_draws(next(attempts(cohort, settings)).model.posterior, 1_000)
            )
        except InputError:  # all its scores are at one end of the range, say
            continue
        found = found[[name for name in found if name in free]]
        truth = truths[found.columns].to_numpy()[run]
        median, lower, upper = np.quantile(found, [0.5, 0.05, 0.95], axis=0)
        about = {"run": run + 1, "parameter": found.columns, "truth": truth, "median": median}
        rank = (found.to_numpy() < truth).mean(axis=0)
        yield pd.DataFrame(about | {"lower90": lower, "upper90": upper, "rank": rank})
