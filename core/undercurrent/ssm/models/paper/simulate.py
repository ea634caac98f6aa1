"""Simulate patients from the `paper` model, given its population parameters."""

from dataclasses import dataclass

import numpy as np
from scipy import special

from undercurrent.arrays import Floats
from undercurrent.errors import InputError
from undercurrent.ssm.models.paper.steps import WALL_MARGIN, baseline_prior, wall_unit

POPULATION = ("sigma_meas", "sigma_lat", "mu_alpha", "phi_alpha", "mu_inf", "sigma_inf")
MAX_TRIES = 20_000


@dataclass(frozen=True)
class Truth:
    """In score points, on a scale whose floor is 0."""

    sigma_meas: float
    sigma_lat: float
    mu_alpha: float
    phi_alpha: float
    mu_inf: float
    sigma_inf: float
    baseline: tuple[float, float] | None = None  # mean and sd, in place of the model's prior


def simulate_paths(
    truth: Truth, span: float, last_step: int, drift: Floats, rng: np.random.Generator
) -> Floats:
    """Latent severity [patient, step]. A path is kept with the probability that its walls give."""
    mean, variance = baseline_prior(span)
    mean, sd = truth.baseline or (mean, variance**0.5)
    unit = wall_unit(span)
    paths, waiting = np.empty((len(drift), last_step + 1)), np.arange(len(drift))
    for _ in range(MAX_TRIES):
        count = len(waiting)
        alpha = rng.beta(
            truth.mu_alpha * truth.phi_alpha, (1 - truth.mu_alpha) * truth.phi_alpha, count
        )
        intercept = (1 - alpha) * rng.normal(truth.mu_inf, truth.sigma_inf, count) + drift[waiting]
        x = [rng.normal(mean, sd, count)]
        for _ in range(last_step):
            x.append(rng.normal(alpha * x[-1] + intercept, truth.sigma_lat))
        paths[waiting] = tried = np.transpose(x)
        walls = special.expit((tried + WALL_MARGIN * span) / unit)
        walls -= special.expit((tried - (1 + WALL_MARGIN) * span) / unit)
        waiting = waiting[rng.random(count) >= walls.prod(axis=1)]
        if not len(waiting):
            return paths
    raise InputError("With these parameters, simulated patients hardly ever stay within the range.")
