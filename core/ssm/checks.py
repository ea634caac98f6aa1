"""The paper's checks on a fit: its prior, what it simulates, and whether it finds known values."""

from collections.abc import Iterator
from contextlib import suppress

import numpy as np
import pandas as pd

from core.arrays import Floats
from core.errors import InputError
from core.running import Listener, Progress, unheard, within
from core.ssm.cohort import Cohort
from core.ssm.draws import posterior_draws
from core.ssm.fit import Fit, Priors, prior_values
from core.ssm.fitting import attempts
from core.ssm.flexible.forecast import DRAWS
from core.ssm.forecast import Forecaster
from core.ssm.paper.forecast import ISLANDS
from core.ssm.replicas import simulated_scores, with_scores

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
        attempts(cohort if len(kept) == len(cohort.baseline) else design, settings, blind=True)
    )
    listen(Progress("Simulating cohorts", 0.2))
    predictive = [
        _predictive(own, design, rng).assign(source=name)
        for name, own in (("prior", prior), ("posterior", fit))
    ]
    recovered = list(recoveries(fit, design, RECOVERIES, rng, within(listen, 0.3, 1)))
    draws = {name: own for name, own in posterior_draws(prior, 1_000).items() if own.ndim == 1}
    return {
        "prior": pd.DataFrame(draws),
        "predictive": pd.concat(predictive, ignore_index=True),
        "recovery": pd.concat(recovered, ignore_index=True),
    }


def _model_draws(fit: Fit) -> int:
    return ISLANDS if fit.settings.model == "paper" else DRAWS


def _replicas(
    fit: Fit, design: Cohort, count: int, rng: np.random.Generator
) -> Iterator[tuple[int, Floats]]:
    """Draws, each with a cohort's scores. One that drives patients out of range is skipped."""
    forecaster, draws = Forecaster(fit), rng.permutation(_model_draws(fit))[:count]
    for part in np.array_split(draws, count if fit.settings.model == "paper" else 1):
        with suppress(InputError):
            yield from zip(part, simulated_scores(forecaster, design, part, rng).T, strict=True)


def _predictive(fit: Fit, design: Cohort, rng: np.random.Generator) -> pd.DataFrame:
    """At each scheduled visit, quantiles of the scores: as seen, and in 9 simulations of 10."""
    study, visits = design.study, design.visits
    simulated = np.column_stack([scores for _, scores in _replicas(fit, design, REPLICAS, rng)])
    times, rows = study.nearest(visits["time"]), []
    for time in design.schedule if len(design.schedule) > 1 else np.unique(times):
        for name, quantile in QUANTILES.items():
            limits = np.quantile(
                np.quantile(simulated[times == time], quantile, axis=0), [0.05, 0.95]
            )
            rows.append((time, name, visits["score"][times == time].quantile(quantile), *limits))
    return pd.DataFrame(rows, columns=["time", "patients", "seen", "lower90", "upper90"])


def recoveries(
    fit: Fit, design: Cohort, count: int, rng: np.random.Generator, listen: Listener = unheard
) -> Iterator[pd.DataFrame]:
    """Fit cohorts simulated from the fit's draws. `rank` is the share of draws below the truth."""
    # The priors stay as they were, and do not follow each simulated cohort's scores.
    priors = Priors(**prior_values(fit.cohort, fit.settings.model, fit.settings.priors))
    settings = fit.settings.model_copy(update={"priors": priors, "draws": 250, "max_draws": 250})
    truths = posterior_draws(fit, _model_draws(fit))
    for run, (draw, scores) in enumerate(_replicas(fit, design, count, rng)):
        listen(Progress("Fitting simulated cohorts", run / count))
        found = posterior_draws(next(attempts(with_scores(design, scores), settings)), 1_000)
        rows = [
            (
                run + 1,
                name,
                own[draw],
                *np.quantile(found[name], [0.5, 0.05, 0.95]),
                (found[name] < own[draw]).mean(),
            )
            for name, own in truths.items()
            if own.ndim == 1
        ]
        yield pd.DataFrame(
            rows, columns=["run", "parameter", "truth", "median", "lower90", "upper90", "rank"]
        )
