"""Importance weights on posterior draws and on particles."""

from collections.abc import Callable

import numpy as np
from scipy import special

from undercurrent.arrays import Floats
from undercurrent.jit import inlined


@inlined
def resample(shares: Floats, count: int, offset: float) -> np.ndarray:
    """Systematic resampling: `count` indices, in proportion to `shares`."""
    return np.searchsorted(np.cumsum(shares[:-1]), (np.arange(count) + offset) / count)


def effective_draws(log_weights: Floats) -> float:
    return 1 / np.sum(special.softmax(log_weights) ** 2)


def tempered(log_weights: Floats, fewest: int) -> Floats:
    """Soften weights that would leave fewer effective draws than that."""
    while effective_draws(log_weights) < fewest:
        log_weights = 0.8 * log_weights
    return log_weights


def refit_weights[H](
    now: Floats, history: H, fitted: H | None, log_likelihood: Callable[[H], Floats], fewest: int
) -> tuple[Floats, bool]:
    """Log weights that make the posterior one that saw a patient's `history` in place of `fitted`.

    `now` is the log-likelihood of `history`, by draw. Also gives whether they were softened.
    """
    before = 0 if fitted is None else now if history == fitted else log_likelihood(fitted)
    return tempered(now - before, fewest), effective_draws(now - before) < fewest
