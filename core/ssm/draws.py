"""What every model's forecasts are made of."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from scipy import special

from core.arrays import Floats
from core.ssm.fit import Fit
from core.ssm.scales import Scale

LEAST_CHANCE = 1e-12


@dataclass(frozen=True)
class Subject:
    """What is known of a patient at baseline."""

    design: Floats
    arm: str | None = None


@dataclass(frozen=True)
class Forecast:
    """Equally likely draws, [time, draw], in score points. Times are not joined into paths."""

    times: Floats
    latent: Floats  # may stray a little past the range
    score: Floats  # what a visit at that time would record
    below: Callable[[Floats], Floats]  # P(score < one value inside the range, for each time)

    def log_density(self, scores: Floats, scale: Scale) -> Floats:
        """Of all that rounds to each score, so that a mass at 0 can be set against a density."""
        lower, upper = scores - scale.grain / 2, scores + scale.grain / 2
        least = np.where(lower <= scale.low, 0, self.below(lower.clip(scale.low, scale.high)))
        most = np.where(upper >= scale.high, 1, self.below(upper.clip(scale.low, scale.high)))
        return np.log(np.maximum(most - least, LEAST_CHANCE) / scale.grain)


def posterior_draws(fit: Fit, count: int) -> dict[str, Floats]:
    """Evenly spaced draws, along each parameter's last axis. `beta` is there even if empty."""
    posterior = fit.trace["posterior"]
    total = posterior.sizes["chain"] * posterior.sizes["draw"]
    kept = np.linspace(0, total - 1, count).astype(int)
    return {"beta": np.empty((0, count))} | {
        str(name): np.ascontiguousarray(
            np.moveaxis(values.to_numpy().reshape(total, *values.shape[2:])[kept], 0, -1)
        )
        for name, values in posterior.data_vars.items()
    }


def softened(log_weights: Floats, fewest: int) -> Floats:
    """Temper weights that would rest a forecast on a handful of population draws."""
    while 1 / np.sum(special.softmax(log_weights) ** 2) < fewest:
        log_weights = 0.8 * log_weights
    return log_weights


def reweighted(log_weights: Floats, fewest: int) -> np.ndarray:
    """As many draws again, in proportion to their softened weights."""
    reached = special.softmax(softened(log_weights, fewest)).cumsum()
    return np.searchsorted(reached, (np.arange(len(reached)) + 0.5) / len(reached))


def truncated_below(scores: Floats, centre: Floats, sigma: Floats, span: float) -> Floats:
    """P(Normal(centre, sigma) < score | it is in the range), averaged over draws."""
    # Measured from the nearer end, so that a far tail keeps its precision.
    side = np.where(2 * centre < span, -1, 1)
    floor, own, top = (
        special.log_ndtr(side * (y - centre) / sigma) for y in (0, scores[:, None], span)
    )
    most = np.maximum(floor, top)
    floor, own, top = (np.exp(each - most) for each in (floor, own, top))
    return ((own - floor) / (top - floor)).mean(axis=1)


def measure(quantile: Floats, latent: Floats, sigma: Floats | float, span: float) -> Floats:
    """That quantile of the recorded score: Normal(latent, sigma), truncated to the range.

    It is measured from the nearer end, so that a far tail keeps its precision.
    """
    near = np.minimum(latent, span - latent)
    log_least, log_most = special.log_ndtr((near - span) / sigma), special.log_ndtr(near / sigma)
    log_level = log_most + np.log1p(quantile * np.expm1(log_least - log_most))
    inwards = np.clip(near - sigma * special.ndtri_exp(log_level), 0, span)
    return np.where(2 * latent < span, inwards, span - inwards)
