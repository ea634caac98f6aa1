"""Coordinates in which a posterior is about standard normal. They change no result.

NUTS then takes a few long steps a draw, where correlations would have cost it many short ones.
"""

from collections.abc import Iterable
from typing import Any

import numpy as np
from scipy.optimize import minimize

from undercurrent.arrays import Floats
from undercurrent.ssm.models.common.compiling import in_coordinates, log_density

NUDGE = 1e-4


def whitened(model: Any, count: int, guesses: Iterable[dict[int, float]]) -> Any:
    """About the highest mode that is found from the `guesses`, each of some parameters' values.

    The first `count` parameters take the axes of the normal that matches its curvature.
    """

    def downhill(point: Floats) -> tuple[float, Floats]:
        logp, gradient = log_density(model, point)
        return min(-logp, 1e100), -gradient

    def climb(guess: dict[int, float]) -> Any:
        start = np.zeros(model.n_dim)
        start[list(guess)] = list(guess.values())
        options = {"maxcor": 20, "ftol": 1e-7, "maxiter": 1_000}
        # With bounds, the first step would be as long as the gradient, and could end the search.
        return minimize(downhill, start, jac=True, method="L-BFGS-B", options=options)

    mode = min(map(climb, guesses), key=lambda found: found.fun).x
    nudged = [downhill(mode + nudge)[1] for nudge in NUDGE * np.eye(count, model.n_dim)]
    curvature = (np.array(nudged) - downhill(mode)[1])[:, :count] / NUDGE
    precisions, axes = np.linalg.eigh((curvature + curvature.T) / 2)
    # No direction is taken to be wider than the prior. The symmetric root keeps each parameter's
    # own place, so that the sampler can still tune it apart.
    return in_coordinates(model, mode, axes / np.sqrt(np.maximum(precisions, 1)) @ axes.T)
