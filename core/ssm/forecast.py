"""Forecasts for one patient, from a fit's population draws and with no refit.

Given the population, patients are independent. So a refit in which one patient's visits differ
is the stored posterior, reweighted by her likelihood now over her likelihood as she was fitted.
That covers a new patient, an added visit, and the view from an earlier visit, whose later
scores are thereby taken back out of the population too.

Wall factors are not normalised, so a forecast for time t takes the walls up to t or the cohort's
last step, whichever is later. It does not depend on how far ahead is asked for.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
import pandas as pd
from scipy import special

from core.errors import InputError
from core.ssm.cohort import MAX_STEPS, History, Study
from core.ssm.covariates import design_matrix
from core.ssm.fit import POPULATION, Fit
from core.ssm.nodes import Floats, patient_nodes
from core.ssm.particles import resample, run_islands
from core.ssm.scales import Scale
from core.ssm.simulate import measure

ISLANDS = 256
PARTICLES = 48
DRAWS = 4_000
PILOT_ISLANDS = 12
FEWEST_ISLANDS = 32  # effective ones; reweighting is softened rather than go below this
FEWEST_STEPS_AHEAD = 6

# Edges of the cells in which the pilot looks for logit(alpha), in prior standard deviations.
ALPHA_EDGES = 2.0 * np.sinh(np.linspace(-2.7, 2.7, 97))


@dataclass(frozen=True)
class Forecast:
    """Equally likely draws, [time, draw], in score points. Times are not joined into paths."""

    times: Floats
    latent: Floats  # may stray a little past the range, as the walls are soft
    score: Floats  # what a visit at that time would record


@dataclass(frozen=True)
class Population:
    """Draws of the population parameters, on a scale whose floor is 0."""

    sigma_meas: Floats
    sigma_lat: Floats
    mu_alpha: Floats
    phi_alpha: Floats
    mu_inf: Floats
    sigma_inf: Floats
    beta: Floats  # [draw, term]

    @classmethod
    def of(cls, fit: Fit) -> Self:
        posterior = fit.trace["posterior"]
        total = posterior.sizes["chain"] * posterior.sizes["draw"]
        kept = np.linspace(0, total - 1, ISLANDS).astype(int)
        draws = {name: posterior[name].to_numpy().reshape(total)[kept] for name in POPULATION}
        draws["mu_inf"] -= fit.cohort.study.scale.low
        beta = posterior["beta"].to_numpy() if "beta" in posterior else np.empty((total, 0))
        return cls(**draws, beta=beta.reshape(total, beta.shape[-1])[kept])


@dataclass(frozen=True, eq=False)
class Forecaster:
    fit: Fit

    @cached_property
    def population(self) -> Population:
        return Population.of(self.fit)

    @cached_property
    def _designs(self) -> dict[str, Floats]:
        design = design_matrix(self.fit.covariates, self.fit.cohort.baseline)
        return dict(zip(self.fit.cohort.patients, design, strict=True))

    def grid(self, history: History | None = None) -> Floats:
        """Every step from baseline to half as far again as the last visit."""
        study, last = self.fit.cohort.study, self.fit.cohort.last_step
        if history is not None:
            last = max(last, int(study.steps(history.times).max(initial=0)))
        return study.times(np.arange(last + max(FEWEST_STEPS_AHEAD, last // 2) + 1.0))

    def for_patient(
        self, patient: str, history: History | None = None, times: Floats | None = None
    ) -> Forecast:
        """A patient of the cohort. A `history` replaces the visits that she was fitted with."""
        if patient not in self._designs:
            raise InputError(f"There is no patient {patient} in this fit.")
        fitted = self.fit.cohort.histories[patient]
        return self._forecast(history or fitted, fitted, self._designs[patient], times)

    def for_new_patient(
        self,
        history: History,
        covariates: dict[str, float | str | None] | None = None,
        times: Floats | None = None,
    ) -> Forecast:
        """Covariates that are not given count as missing."""
        design = design_matrix(self.fit.covariates, pd.DataFrame([covariates or {}]))[0]
        return self._forecast(history, None, design, times)

    def _forecast(
        self, history: History, fitted: History | None, design: Floats, times: Floats | None
    ) -> Forecast:
        cohort = self.fit.cohort
        check_history(history, cohort.study)
        times = self.grid(history) if times is None else np.asarray(times, dtype=float)
        patient = Patient(cohort.study, cohort.last_step, self.population, design)
        return patient.forecast(history, fitted, times, self.fit.settings.seed)


def check_history(history: History, study: Study) -> None:
    scale, steps = study.scale, study.steps(history.times)
    if not len(steps) or len(steps) != len(history.scores):
        raise InputError("A forecast needs at least one visit, each with a time and a score.")
    if not ((history.scores >= scale.low) & (history.scores <= scale.high)).all():
        raise InputError(f"{scale.name} runs from {scale.low:g} to {scale.high:g}.")
    if not ((steps >= 0) & (steps <= MAX_STEPS)).all():
        last = study.times(np.array(MAX_STEPS))
        raise InputError(f"A visit has to be between {study.when(study.start)} and {last:g}.")
    if len(np.unique(steps)) < len(steps):
        raise InputError(f"Two visits have the same {study.time_unit}.")


@dataclass(frozen=True)
class Patient:
    """All that a forecast needs, apart from the visits."""

    study: Study
    last_step: int
    population: Population
    design: Floats

    def forecast(
        self, history: History, fitted: History | None, times: Floats, seed: int
    ) -> Forecast:
        steps = self.study.steps(times)
        if not ((steps >= 0) & (steps <= 2 * MAX_STEPS)).all():
            raise InputError(f"Forecasts run from baseline for up to {2 * MAX_STEPS:,} steps.")
        node_steps, x, log_weights = self._particles(history, steps, seed)
        log_likelihood = special.logsumexp(log_weights[0], axis=1)
        if fitted is None:
            change = log_likelihood
        elif _same(history, fitted):
            change = np.zeros_like(log_likelihood)
        else:
            as_fitted = self._particles(fitted, steps[:0], seed)[2][0]
            change = log_likelihood - special.logsumexp(as_fitted, axis=1)
        log_weights += (_softened(change) - log_likelihood)[:, None]

        anchor = len(x) - len(log_weights)
        chosen = np.empty((len(log_weights), DRAWS), np.intp)
        for weights, row in zip(log_weights, chosen, strict=True):
            resample(special.softmax(weights.ravel()), 0.5, row)
        wanted = np.searchsorted(node_steps, steps)
        chosen = chosen[np.maximum(wanted - anchor, 0)]
        latent = x.reshape(len(x), -1)[wanted[:, None], chosen]

        scale, sigma = self.study.scale, self.population.sigma_meas[chosen // PARTICLES]
        quantiles = (np.random.default_rng([seed, 0]).permutation(DRAWS) + 0.5) / DRAWS
        score = measure(quantiles, latent, sigma, scale.span)
        return Forecast(times, latent + scale.low, score + scale.low)

    def _particles(
        self, history: History, steps: Floats, seed: int
    ) -> tuple[Floats, Floats, Floats]:
        """The nodes' steps, then x and the log weights as `run_islands` gives them."""
        visits, population = self.study.steps(history.times), self.population
        scores = self.study.scale.modelled(history.scores)
        node_steps, nodes = patient_nodes(visits, scores, np.append(steps, self.last_step))
        anchor = int(np.searchsorted(node_steps, max(visits.max(), self.last_step)))

        def run(length: int, s: slice, standard: Floats, log_width: Floats) -> tuple[Floats, ...]:
            logit, log_prior = _logit_beta(
                population.mu_alpha[s], population.phi_alpha[s], standard
            )
            recovery = special.expit(-logit)
            return run_islands(
                nodes[:length],
                anchor,
                self.study.scale.span,
                population.sigma_meas[s].copy(),
                population.sigma_lat[s].copy(),
                special.expit(logit),
                recovery * population.mu_inf[s, None] + (population.beta[s] @ self.design)[:, None],
                recovery * population.sigma_inf[s, None],
                log_prior + log_width,
                np.random.default_rng([seed, 1]).standard_normal((length + 1, *logit.shape)),
                np.random.default_rng([seed, 2]).random((length, len(logit))),
            )

        # A pilot finds where this patient's alpha lies. Particles are then spread evenly over
        # the square root of that density, which is safely wider.
        widths = np.diff(ALPHA_EDGES)
        few = slice(None, None, ISLANDS // PILOT_ISLANDS)
        pilot = run(anchor + 1, few, ALPHA_EDGES[:-1] + widths / 2, np.log(widths))[2]
        mass = np.sqrt(special.softmax(pilot, axis=1).mean(axis=0) * widths) + 1e-9
        mass /= mass.sum()
        reached = np.concatenate([[0.0], mass.cumsum()])
        shifts = (np.random.default_rng([seed, 3]).permutation(ISLANDS)[:, None] + 0.5) / ISLANDS
        quantiles = (np.arange(PARTICLES) + shifts) / PARTICLES
        cells = np.searchsorted(reached, quantiles) - 1
        standard = np.interp(quantiles, reached, ALPHA_EDGES)
        x, log_weights, _ = run(len(nodes), slice(None), standard, np.log(widths / mass)[cells])
        return node_steps, x, log_weights


def _same(one: History, other: History) -> bool:
    return np.array_equal(one.times, other.times) and np.array_equal(one.scores, other.scores)


def _logit_beta(mean: Floats, phi: Floats, standard: Floats) -> tuple[Floats, Floats]:
    """logit(alpha) at `standard` prior deviations, and the log prior density of `standard`."""
    a, b = (mean * phi)[:, None], ((1 - mean) * phi)[:, None]
    scale = np.sqrt(special.polygamma(1, a) + special.polygamma(1, b))
    logit = np.log(a / b) + scale * standard
    density = a * logit - (a + b) * np.logaddexp(0, logit) - special.betaln(a, b)
    return logit, density + np.log(scale)


def _softened(log_weights: Floats) -> Floats:
    """Temper weights that would rest a forecast on a handful of population draws."""
    while 1 / np.sum(special.softmax(log_weights) ** 2) < FEWEST_ISLANDS:
        log_weights = 0.8 * log_weights
    return log_weights


def warm_up() -> None:
    """Compile the particle filter, or load it from disk, by forecasting a throwaway patient."""
    halves = np.full(ISLANDS, 0.5)
    population = Population(**dict.fromkeys(POPULATION, halves), beta=np.empty((ISLANDS, 0)))
    study = Study(name="", scale=Scale(name="", low=0, high=1), step=1)
    history = History(np.zeros(1), halves[:1])
    Patient(study, 1, population, np.empty(0)).forecast(history, None, np.zeros(1), seed=0)
