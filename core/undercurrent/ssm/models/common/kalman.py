"""The Kalman filter for one latent number, forwards and backwards.

Each step serves the compiled kernels on numbers, and the forecasts on arrays of posterior draws.
"""

from typing import Any

from undercurrent.jit import also_compiled


@also_compiled
def observe(keep: Any, variance: Any, stationary: Any, noise: Any) -> tuple[Any, Any, Any]:
    """Predict a stationary state over a gap, then condition on a measurement of it.

    All but `keep`, the autocorrelation over the gap, are variances. Returns the innovation's
    variance and precision, and the state's new variance. Its new mean is the measurement, less
    noise × precision × innovation.
    """
    spread = keep**2 * (variance - stationary) + stationary + noise
    precision = 1 / spread
    return spread, precision, noise - noise**2 * precision


@also_compiled
def look_back(precision: Any, pull: Any, keep: Any, variance: Any) -> tuple[Any, Any, Any]:
    """Carry a likelihood exp(-precision y² / 2 + pull y) back through y ~ Normal(keep x, variance).

    Returns its precision and pull in x, and y's posterior variance over its prior variance.
    """
    shrink = 1.0 / (1.0 + variance * precision)
    return keep * keep * shrink * precision, keep * shrink * pull, shrink
