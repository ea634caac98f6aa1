"""The model's mathematics at one node, shared by the fitting kernel and the forecaster.

A node is one patient at one time. Over a gap, latent severity moves as

    x' ~ Normal(keep x + gain b, spread sigma_lat²)

where b is the patient's intercept. Leaving out the walls and the truncation, all that the
measurements from a node onwards say about (x, b) is a Gaussian *message*

    exp(-(xx x² + 2 xb x b + bb b²) / 2 + x1 x + b1 b),

held as the tuple (xx, xb, bb, x1, b1).
"""

import math

from undercurrent.jit import inlined
from undercurrent.ssm.models.common.vector_math import exp, log, tail_ratio

type Message = tuple[float, float, float, float, float]

LOG_SQRT_2PI = 0.5 * math.log(2 * math.pi)
PEAK_DENSITY = 1 / math.sqrt(2 * math.pi)
WALL_MARGIN = 0.01  # of the range


@inlined
def wall_unit(span: float) -> float:
    """One score point on the paper's scales, and as many in proportion on any other."""
    return span / min(max(span, 28.0), 103.0)


@inlined
def transition(alpha: float, gap: float) -> tuple[float, float, float]:
    """(keep, gain, spread) over `gap` steps. Over one step they are (alpha, 1, 1)."""
    if gap == 1.0:
        return alpha, 1.0, 1.0
    log_alpha = min(math.log(alpha), -1e-300)
    keep = math.exp(gap * log_alpha)
    gain = math.expm1(gap * log_alpha) / math.expm1(log_alpha)
    return keep, gain, gain * (1.0 + keep) / (1.0 + alpha)


@inlined
def baseline_prior(span: float) -> tuple[float, float]:
    """The mean and variance of latent severity at baseline."""
    return span / 2.0, (span / 4.0) ** 2


@inlined
def pass_back(
    message: Message, keep: float, gain: float, variance: float
) -> tuple[Message, float, float]:
    """Integrate a node out, leaving the message to the node before it.

    Also returns `shrink`, the node's posterior variance over its prior variance, and an exponent:
    the integral's constant factor is sqrt(shrink) exp(exponent).
    """
    xx, xb, bb, x1, b1 = message
    precision, pull, shrink = look_back(xx, x1, keep, variance)
    narrowed = variance * shrink
    coupling = shrink * (gain * xx + xb)
    earlier = (
        precision,
        keep * coupling,
        bb - narrowed * xb * xb + gain * (coupling + shrink * xb),
        pull,
        b1 - narrowed * xb * x1 + gain * shrink * x1,
    )
    return earlier, shrink, 0.5 * narrowed * x1 * x1


@inlined
def condition(
    mean: float, variance: float, precision: float, pull: float
) -> tuple[float, float, float]:
    """Multiply Normal(mean, variance) by exp(-precision v² / 2 + pull v).

    Returns the product's mean, its `shrink` and its exponent, as in `pass_back`.
    """
    shrink = 1.0 / (1.0 + variance * precision)
    shift = variance * shrink * (pull - precision * mean)
    exponent = mean * (pull - 0.5 * precision * mean) + 0.5 * shift * (pull - precision * mean)
    return mean + shift, shrink, exponent


@inlined
def log_wall(x: float, span: float) -> tuple[float, float]:
    """The logarithm of the soft wall at x, and its slope.

    logistic(p) - logistic(q) = logistic(p) logistic(-q) (1 - exp(q - p)), which never cancels.
    The last factor is within 1e-12 of 1 on every scale, and is left out.
    """
    per_unit = 1.0 / wall_unit(span)
    near = (min(x, span - x) + WALL_MARGIN * span) * per_unit
    far = (1.0 + 2.0 * WALL_MARGIN) * span * per_unit - near
    near_odds, far_odds = exp(-abs(near)), exp(-min(far, 100.0))
    height = 1.0 / ((1.0 + near_odds) * (1.0 + far_odds))
    inwards = (near_odds - far_odds if near > 0.0 else 1.0 - near_odds * far_odds) * height
    return log(height) + min(near, 0.0), (inwards if 2.0 * x < span else -inwards) * per_unit


@inlined
def log_mass(x: float, sigma: float, span: float) -> tuple[float, float, float]:
    """log P(0 <= Normal(x, sigma) <= span), and its derivatives by x and by sigma."""
    near = min(x, span - x) / sigma
    far = span / sigma - near
    # Outside the range, everything is in units of exp(log_unit), so that nothing underflows.
    log_unit = -0.5 * min(near, 0.0) ** 2
    near_height = exp(max(-0.5 * near * near - log_unit, -100.0))
    far_height = exp(max(-0.5 * far * far - log_unit, -100.0))
    near_tail = near_height * tail_ratio(abs(near))
    mass = (1.0 - near_tail if near > 0.0 else near_tail) - far_height * tail_ratio(far)
    scale = PEAK_DENSITY / (mass * sigma)
    inwards = (near_height - far_height) * scale
    by_sigma = -(near * near_height + far * far_height) * scale
    return log(mass) + log_unit, inwards if 2.0 * x < span else -inwards, by_sigma


@inlined
def look_back(
    precision: float, pull: float, keep: float, variance: float
) -> tuple[float, float, float]:
    """Carry a likelihood exp(-precision y² / 2 + pull y) back through y ~ Normal(keep x, variance).

    Returns its precision and pull in x, and y's posterior variance over its prior variance.
    """
    shrink = 1.0 / (1.0 + variance * precision)
    return keep * keep * shrink * precision, keep * shrink * pull, shrink
