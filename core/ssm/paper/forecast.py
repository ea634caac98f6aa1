"""One patient's forecast under the `paper` model.

Wall factors are not normalised, so a forecast for time t takes the walls up to t or the cohort's
last step, whichever is later. It does not depend on how far ahead is asked for.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import special

from core.arrays import Floats
from core.ssm.cohort import History, Study
from core.ssm.draws import Forecast, Subject, measure, posterior_draws, softened, truncated_below
from core.ssm.fit import POPULATION, Fit
from core.ssm.paper.nodes import patient_nodes
from core.ssm.paper.particles import resample, run_islands
from core.ssm.scales import Scale

ISLANDS = 512
PARTICLES = 24
DRAWS = 4_000
PILOT_ISLANDS = 12
FEWEST_ISLANDS = 32  # effective ones; reweighting is softened rather than go below this

# Edges of the cells in which the pilot looks for logit(alpha), in prior standard deviations.
ALPHA_EDGES = 2.0 * np.sinh(np.linspace(-2.7, 2.7, 97))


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
        draws = posterior_draws(fit, ISLANDS)
        draws["mu_inf"] -= fit.cohort.study.scale.low
        return cls(**draws | {"beta": draws["beta"].T})


@dataclass(frozen=True)
class Paper:
    study: Study
    last_step: int
    population: Population
    seed: int

    @classmethod
    def of(cls, fit: Fit) -> Self:
        return cls(fit.cohort.study, fit.cohort.last_step, Population.of(fit), fit.settings.seed)

    def forecast(
        self, history: History, fitted: History | None, subject: Subject, times: Floats
    ) -> Forecast:
        patient = Patient(self.study, self.last_step, self.population, subject.design)
        return patient.forecast(history, fitted, times, self.seed)

    def typical(self, subject: Subject, time: float) -> Floats:
        """What the covariates add by then, on average and away from the walls, by draw."""
        p, steps = self.population, float(self.study.steps(np.array(time)))
        a, past = p.mu_alpha * p.phi_alpha, np.arange(np.ceil(steps))[:, None]
        lasting = np.exp(
            special.betaln(a + past, p.phi_alpha - a) - special.betaln(a, p.phi_alpha - a)
        )
        return p.beta @ subject.design * (lasting * np.minimum(steps - past, 1)).sum(axis=0)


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
        node_steps, x, log_weights = self._particles(history, steps, seed)
        log_likelihood = special.logsumexp(log_weights[0], axis=1)
        if fitted is None:
            change = log_likelihood
        elif history.same_as(fitted):
            change = np.zeros_like(log_likelihood)
        else:
            as_fitted = self._particles(fitted, steps[:0], seed)[2][0]
            change = log_likelihood - special.logsumexp(as_fitted, axis=1)
        log_weights += (softened(change, FEWEST_ISLANDS) - log_likelihood)[:, None]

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

        def below(scores: Floats) -> Floats:
            return truncated_below(scores - scale.low, latent, sigma, scale.span)

        return Forecast(times, latent + scale.low, score + scale.low, below)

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


def _logit_beta(mean: Floats, phi: Floats, standard: Floats) -> tuple[Floats, Floats]:
    """logit(alpha) at `standard` prior deviations, and the log prior density of `standard`."""
    a, b = (mean * phi)[:, None], ((1 - mean) * phi)[:, None]
    scale = np.sqrt(special.polygamma(1, a) + special.polygamma(1, b))
    logit = np.log(a / b) + scale * standard
    density = a * logit - (a + b) * np.logaddexp(0, logit) - special.betaln(a, b)
    return logit, density + np.log(scale)


def warm_up() -> None:
    """Compile the particle filter, or load it from disk, by forecasting a throwaway patient."""
    halves = np.full(ISLANDS, 0.5)
    population = Population(**dict.fromkeys(POPULATION, halves), beta=np.empty((ISLANDS, 0)))
    study = Study(name="", scale=Scale(name="", low=0, high=1), step=1)
    history = History(np.zeros(1), halves[:1])
    Patient(study, 1, population, np.empty(0)).forecast(history, None, np.zeros(1), seed=0)
