"""The `flexible` model's likelihood and its gradient, with every patient's states summed out.

A scalar Kalman filter removes w and the noise from four columns at once: the residual, and the
loadings of the random effects e1, e2 and e3. Their `gram` matrix then gives the evidence for each
size in closed form. So the sampler sees population parameters alone, and the cost is linear in the
visits.

The gradient is reverse-mode differentiation by hand. A name that starts with d_ is the log
likelihood's derivative by that quantity.
"""

import math
from typing import Any

import numpy as np

from undercurrent.arrays import Floats
from undercurrent.jit import compiled, inlined
from undercurrent.ssm.models.common.kalman import observe
from undercurrent.ssm.models.flexible.formulas import SIZES

# Tuples stay in the processor's registers, where arrays would not.
type Four = tuple[float, float, float, float]  # the residual, and the three loadings
type Square = tuple[Four, Four, Four, Four]

# The columns of `visits`. All but the last are row numbers in other arrays.
VALUE, CELL, GAP, PATIENT, IS_LAST = range(5)
MEAN, RISE = 0, 4  # columns of `cells`, with the three loadings between them
ERROR, BEFORE, PRECISION, VARIANCE_BEFORE = 0, 4, 8, 9  # columns of the filter's record
LOG_2PI = math.log(2 * math.pi)
ZERO = (0.0, 0.0, 0.0, 0.0)


@inlined
def _plus(a: Four, times: float, b: Four) -> Four:
    return a[0] + times * b[0], a[1] + times * b[1], a[2] + times * b[2], a[3] + times * b[3]


@inlined
def _scaled(times: float, a: Four) -> Four:
    return times * a[0], times * a[1], times * a[2], times * a[3]


@inlined
def _dot(a: Four, b: Four) -> float:
    return (a[0] * b[0] + a[1] * b[1]) + (a[2] * b[2] + a[3] * b[3])


@inlined
def _applied(square: Square, a: Four) -> Four:
    return _dot(square[0], a), _dot(square[1], a), _dot(square[2], a), _dot(square[3], a)


@inlined
def _plus_outer(square: Square, times: float, a: Four) -> Square:
    return (
        _plus(square[0], times * a[0], a),
        _plus(square[1], times * a[1], a),
        _plus(square[2], times * a[2], a),
        _plus(square[3], times * a[3], a),
    )


@inlined
def _mixed(x: float, a: Square, y: float, b: Square) -> Square:
    return (
        _plus(_scaled(x, a[0]), y, b[0]),
        _plus(_scaled(x, a[1]), y, b[1]),
        _plus(_scaled(x, a[2]), y, b[2]),
        _plus(_scaled(x, a[3]), y, b[3]),
    )


@inlined
def _row(visits: Floats, visit: int, column: int) -> Any:
    """Unsigned, so that it is not tested for counting from the end."""
    return np.uint32(visits[visit, column])


@inlined
def _four(record: Floats, visit: int, at: int) -> Four:
    return record[visit, at], record[visit, at + 1], record[visit, at + 2], record[visit, at + 3]


@inlined
def _given_size(gram: Square, precision: float, count: int) -> tuple[float, float, Square, float]:
    """The evidence, as an exponent and the determinant whose root divides it.

    Then the slope of its logarithm in `gram`, over -precision / 2; and in log precision.
    """
    a, b, c = 1 + precision * gram[1][1], precision * gram[1][2], precision * gram[1][3]
    d, e, f = 1 + precision * gram[2][2], precision * gram[2][3], 1 + precision * gram[3][3]
    determinant = a * (d * f - e * e) + b * (c * e - b * f) + c * (b * e - c * d)
    covariance = (  # of e1, e2 and e3
        ZERO,
        _scaled(1 / determinant, (0.0, d * f - e * e, c * e - b * f, b * e - c * d)),
        _scaled(1 / determinant, (0.0, c * e - b * f, a * f - c * c, b * c - a * e)),
        _scaled(1 / determinant, (0.0, b * e - c * d, b * c - a * e, a * d - b * b)),
    )
    # What remains of the residual, once their expected values are taken out.
    left = _plus((1.0, 0.0, 0.0, 0.0), -precision, _applied(covariance, gram[0]))
    slopes = _plus_outer(covariance, 1.0, left)
    along = _dot(slopes[0], gram[0]) + _dot(slopes[1], gram[1])
    along += _dot(slopes[2], gram[2]) + _dot(slopes[3], gram[3])
    exponent = -precision * _dot(gram[0], left) / 2
    return exponent, determinant, slopes, (count - precision * along) / 2


@inlined
def _evidence(
    gram: Square, count: int, unevenness: float, precisions: Floats
) -> tuple[float, Square, float]:
    """One patient's log evidence over both sizes, and its slopes in `gram` and `unevenness`."""
    calm, calm_determinant, calm_slopes, d_calm = _given_size(gram, precisions[0], count)
    wild, wild_determinant, wild_slopes, d_wild = _given_size(gram, precisions[1], count)
    calm, wild = calm - count * unevenness * SIZES[0], wild - count * unevenness * SIZES[1]
    odds = math.exp(-abs(calm - wild))
    calm_weight = (1.0 if calm > wild else odds) / math.sqrt(calm_determinant)
    both = calm_weight + (odds if calm > wild else 1.0) / math.sqrt(wild_determinant)
    share = calm_weight / both
    return (
        max(calm, wild) + math.log(both / 2) - count * LOG_2PI / 2,
        _mixed(
            -share * precisions[0] / 2, calm_slopes, (share - 1) * precisions[1] / 2, wild_slopes
        ),
        -2 * (share * d_calm * SIZES[0] + (1 - share) * d_wild * SIZES[1]),
    )


@compiled
def log_likelihood(
    values: Floats,
    cells: Floats,
    kept: Floats,
    shifts: Floats,
    noise: float,
    wander: float,
    unevenness: float,
    visits: Floats,
) -> tuple[Any, ...]:
    """`values` are latent scores, `kept` the memory over each gap, and `shifts` each z·beta.

    `noise` and `wander` are variances. Returns the total, then its slope in each of these.
    """
    d_values, d_cells = np.zeros_like(values), np.zeros_like(cells)
    d_kept, d_shifts = np.zeros_like(kept), np.zeros_like(shifts)
    total = d_noise = d_wander = d_unevenness = 0.0
    record, precisions = np.empty((len(visits), 10)), np.exp(-2 * unevenness * SIZES)
    first, variance, spreads = 0, 0.0, 1.0
    state, gram = ZERO, (ZERO, ZERO, ZERO, ZERO)
    for last in range(len(visits)):
        # Filter one visit.
        cell, k, at = _row(visits, last, CELL), _row(visits, last, PATIENT), last - first
        keep = kept[_row(visits, last, GAP)]
        spread, precision, filtered = observe(keep, variance, wander, noise)
        expected = cells[cell, MEAN] + shifts[k] * cells[cell, RISE]
        residual = values[_row(visits, last, VALUE)] - expected
        seen = residual, cells[cell, 1], cells[cell, 2], cells[cell, 3]
        error = _plus(seen, -keep, state)
        for i in range(4):
            record[at, ERROR + i], record[at, BEFORE + i] = error[i], state[i]
        record[at, PRECISION], record[at, VARIANCE_BEFORE] = precision, variance
        state, gram = _plus(seen, -noise * precision, error), _plus_outer(gram, precision, error)
        variance, spreads = filtered, spreads * spread
        if not 1e-100 < spreads < 1e100:  # one logarithm for many visits
            total, spreads = total - math.log(spreads) / 2, 1.0
        if not visits[last, IS_LAST]:
            continue

        evidence, d_gram, by_unevenness = _evidence(gram, at + 1, unevenness, precisions)
        total, d_unevenness = total + evidence, d_unevenness + by_unevenness

        # Undo her visits, the last first.
        d_state, d_variance, d_shift = ZERO, 0.0, 0.0
        for visit in range(last, first - 1, -1):
            cell, gap, at = _row(visits, visit, CELL), _row(visits, visit, GAP), visit - first
            keep, precision, error = kept[gap], record[at, PRECISION], _four(record, at, ERROR)
            pull, gain = _scaled(precision, _applied(d_gram, error)), 1 - noise * precision
            d_error = _plus(_scaled(2.0, pull), gain, d_state)
            d_gain = d_variance * noise + _dot(d_state, error)
            d_spread = precision * (d_gain * noise * precision - 0.5 - _dot(pull, error))
            d_expected = _plus(d_state, -1.0, d_error)
            d_kept[gap] += _dot(d_expected, _four(record, at, BEFORE)) + 2 * d_spread * keep * (
                record[at, VARIANCE_BEFORE] - wander
            )
            d_values[_row(visits, visit, VALUE)] += d_error[0]
            d_cells[cell, MEAN] -= d_error[0]
            for i in range(1, 4):
                d_cells[cell, i] += d_error[i]
            d_cells[cell, RISE] -= d_error[0] * shifts[k]
            d_shift -= d_error[0] * cells[cell, RISE]
            d_noise += d_spread - d_gain * precision + d_variance * gain
            d_wander += d_spread * (1 - keep**2)
            d_state, d_variance = _scaled(keep, d_expected), d_spread * keep**2
        d_shifts[k], first, variance = d_shift, last + 1, 0.0
        state, gram = ZERO, (ZERO, ZERO, ZERO, ZERO)
    total -= math.log(spreads) / 2
    return total, d_values, d_cells, d_kept, d_shifts, d_noise, d_wander, d_unevenness
