"""What every model's forecasts are made of."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import NamedTuple

import numpy as np
import xarray as xr
from scipy import special

from undercurrent.arrays import Floats
from undercurrent.ssm.scales import Scale

LEAST_CHANCE = 1e-12
COEFFICIENTS = ("beta", "beta_start", "beta_death")


@dataclass(frozen=True)
class Subject:
    """What is known of a patient at baseline."""

    design: Floats
    arm: str | None = None


@dataclass(frozen=True)
class Forecast:
    """A posterior predictive distribution, as equally likely draws [time, draw] in score points.

    Times are not joined into paths.
    """

    times: Floats
    latent: Floats  # may stray a little past the range
    score: Floats  # what a visit at that time would record
    below: Callable[[Floats], Floats]  # P(score < one value inside the range, for each time)
    is_softened: bool = False  # whether too few posterior draws suited her to stand for a refit
    alive: Floats | None = (
        None  # [time], if death is modelled. Scores are then given that she lives
    )

    def log_density(self, scores: Floats, scale: Scale) -> Floats:
        """Of all that rounds to each score, so that a mass at 0 can be set against a density."""
        (low, high), half = scale.limits, scale.grain / 2
        least = np.where(scores - half <= low, 0, self.below((scores - half).clip(low, high)))
        most = np.where(scores + half >= high, 1, self.below((scores + half).clip(low, high)))
        return np.log(np.maximum(most - least, LEAST_CHANCE) / scale.grain)


class Simulated(NamedTuple):
    """New patients, with a cohort's visits and follow-up."""

    scores: Floats  # [visit, draw], as if all lived. NaN throughout for a draw that gives none
    deaths: Floats | None = None  # [patient, draw]: the time, or infinity


@cache
def normal_quantiles(count: int) -> Floats:
    return special.ndtri((np.arange(count) + 0.5) / count)


def evenly_spaced(posterior: xr.Dataset, count: int) -> np.ndarray:
    return np.linspace(0, posterior.sizes["chain"] * posterior.sizes["draw"] - 1, count).astype(int)


def posterior_draws(
    posterior: xr.Dataset, count: int, kept: np.ndarray | None = None
) -> dict[str, Floats]:
    """Evenly spaced draws, or those `kept`, along the last axis. Empty coefficients too."""
    total = posterior.sizes["chain"] * posterior.sizes["draw"]
    kept = evenly_spaced(posterior, count) if kept is None else kept
    return dict.fromkeys(COEFFICIENTS, np.empty((0, len(kept)))) | {
        str(name): np.ascontiguousarray(
            np.moveaxis(values.to_numpy().reshape(total, *values.shape[2:])[kept], 0, -1)
        )
        for name, values in posterior.data_vars.items()
    }


def truncated_below(scores: Floats, centre: Floats, sigma: Floats, span: float) -> Floats:
    """P(Normal(centre, sigma) < score | it is in the range), averaged over draws."""
    # Measured from the nearer end, so that a far tail keeps its precision.
    side = np.where(2 * centre < span, -1, 1)
    floor, score, top = (
        special.log_ndtr(side * (y - centre) / sigma)
        for y in (0, scores[:, None].clip(0, span), span)
    )
    most = np.maximum(floor, top)
    floor, score, top = (np.exp(each - most) for each in (floor, score, top))
    return ((score - floor) / (top - floor)).mean(axis=1)


def measure(quantile: Floats, latent: Floats, sigma: Floats | float, span: float) -> Floats:
    """That quantile of the recorded score: Normal(latent, sigma), truncated to the range.

    It is measured from the nearer end, so that a far tail keeps its precision.
    """
    near = np.minimum(latent, span - latent)
    log_least, log_most = special.log_ndtr((near - span) / sigma), special.log_ndtr(near / sigma)
    log_level = log_most + np.log1p(quantile * np.expm1(log_least - log_most))
    inwards = np.clip(near - sigma * special.ndtri_exp(log_level), 0, span)
    return np.where(2 * latent < span, inwards, span - inwards)
