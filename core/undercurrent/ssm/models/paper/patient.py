"""One patient's forecast under the `paper` model.

Wall factors are not normalised, so a forecast for time t takes the walls up to t or the cohort's
last step, whichever is later. It does not depend on how far ahead is asked for.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from undercurrent.arrays import Floats
from undercurrent.ssm.cohort import History, Study
from undercurrent.ssm.models.common.draws import Forecast, measure, truncated_below
from undercurrent.ssm.models.common.resampling import refit_weights, resample
from undercurrent.ssm.models.paper.nodes import patient_nodes
from undercurrent.ssm.models.paper.particles import run_islands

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
        change, is_softened = refit_weights(
            log_likelihood, history, fitted, lambda h: self.log_mass(h, seed), FEWEST_ISLANDS
        )
        log_weights += (change - log_likelihood)[:, None]

        anchor = len(x) - len(log_weights)
        shares = special.softmax(log_weights.reshape(len(log_weights), -1), axis=1)
        chosen = np.array([resample(row, DRAWS, 0.5) for row in shares])
        wanted = np.searchsorted(node_steps, steps)
        chosen = chosen[np.maximum(wanted - anchor, 0)]
        latent = x.reshape(len(x), -1)[wanted[:, None], chosen]

        scale, sigma = self.study.scale, self.population.sigma_meas[chosen // PARTICLES]
        quantiles = (np.random.default_rng([seed, 0]).permutation(DRAWS) + 0.5) / DRAWS
        score = measure(quantiles, latent, sigma, scale.span)

        def below(scores: Floats) -> Floats:
            return truncated_below(scores - scale.low, latent, sigma, scale.span)

        return Forecast(times, latent + scale.low, score + scale.low, below, is_softened)

    def log_mass(self, history: History, seed: int, particles: int = PARTICLES) -> Floats:
        """[draw] The log of the density of her scores times the walls, less a constant."""
        log_weights = self._particles(history, np.empty(0), seed, particles)[2]
        return special.logsumexp(log_weights[0], axis=1)

    def _particles(
        self, history: History, steps: Floats, seed: int, particles: int = PARTICLES
    ) -> tuple[Floats, Floats, Floats]:
        """The nodes' steps, then x and the log weights as `run_islands` gives them."""
        visits, population = self.study.steps(history.times), self.population
        scores = self.study.scale.modelled(history.scores)
        node_steps, nodes = patient_nodes(visits, scores, np.append(steps, self.last_step))
        anchor = int(np.searchsorted(node_steps, visits.max(initial=self.last_step)))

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
        widths, islands = np.diff(ALPHA_EDGES), len(population.beta)
        few = slice(None, None, max(1, islands // PILOT_ISLANDS))
        pilot = run(anchor + 1, few, ALPHA_EDGES[:-1] + widths / 2, np.log(widths))[2]
        mass = np.sqrt(special.softmax(pilot, axis=1).mean(axis=0) * widths) + 1e-9
        mass /= mass.sum()
        reached = np.concatenate([[0.0], mass.cumsum()])
        shifts = (np.random.default_rng([seed, 3]).permutation(islands)[:, None] + 0.5) / islands
        quantiles = (np.arange(particles) + shifts) / particles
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
