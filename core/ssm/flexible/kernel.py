"""The `flexible` model's likelihood and its gradient, with every patient's states summed out.

A scalar Kalman filter removes w and the noise from four columns at once: the residual, and the
loadings of e1, e2 and e3. Their `gram` matrix then gives the evidence for each size in closed
form. So the sampler sees population parameters alone, and the cost is linear in the visits.

The gradient is reverse-mode differentiation by hand. A name that starts with d_ is the log
likelihood's derivative by that quantity.
"""

import math
from typing import Any

import numpy as np

from core.arrays import Floats
from core.ssm.flexible.formulas import SIZES
from core.ssm.jit import compiled

# The columns of `visits`. All but the last are row numbers in other arrays.
VALUE, CELL, GAP, PATIENT, IS_LAST = range(5)
MEAN, RISE = 0, 4  # columns of `cells`, with the three loadings between them
ERROR, BEFORE, SPREAD, SPREAD_BEFORE = 0, 4, 8, 9  # columns of the filter's record
LOG_2PI = math.log(2 * math.pi)


@compiled
def _given_size(gram: Floats, precision: float, count: int, slopes: Floats) -> tuple[float, float]:
    """The log evidence and its slope in log precision. Fills `slopes` with its slope in `gram`."""
    a, b, c = 1 + precision * gram[1, 1], precision * gram[1, 2], precision * gram[1, 3]
    d, e, f = 1 + precision * gram[2, 2], precision * gram[2, 3], 1 + precision * gram[3, 3]
    determinant = a * (d * f - e * e) + b * (c * e - b * f) + c * (b * e - c * d)
    slopes[0], slopes[:, 0] = 0.0, 0.0
    slopes[1, 1], slopes[2, 2], slopes[3, 3] = d * f - e * e, a * f - c * c, a * d - b * b
    slopes[1, 2] = slopes[2, 1] = c * e - b * f
    slopes[1, 3] = slopes[3, 1] = b * e - c * d
    slopes[2, 3] = slopes[3, 2] = b * c - a * e

    def expected(i: int) -> float:
        pull = slopes[i, 1] * gram[0, 1] + slopes[i, 2] * gram[0, 2] + slopes[i, 3] * gram[0, 3]
        return precision * pull / determinant

    left = (1.0, -expected(1), -expected(2), -expected(3))  # what remains of the residual
    squares, d_log_precision = 0.0, count / 2
    for i in range(4):
        squares += precision * gram[0, i] * left[i]
        for j in range(4):
            slopes[i, j] = -precision / 2 * (left[i] * left[j] + slopes[i, j] / determinant)
            d_log_precision += slopes[i, j] * gram[i, j]
    return (count * math.log(precision) - squares - math.log(determinant)) / 2, d_log_precision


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
    record, gram, d_gram = np.empty((len(visits), 10)), np.zeros((4, 4)), np.empty((4, 4))
    state, d_state, slopes = np.zeros(4), np.empty(4), np.empty((len(SIZES), 4, 4))
    precisions = np.exp(-2 * unevenness * SIZES)
    first, variance, spreads = 0, 0.0, 1.0
    for last in range(len(visits)):
        cell, k = int(visits[last, CELL]), int(visits[last, PATIENT])
        keep = kept[int(visits[last, GAP])]
        spread = keep**2 * (variance - wander) + wander + noise
        record[last, SPREAD], record[last, SPREAD_BEFORE] = spread, variance
        residual = (
            values[int(visits[last, VALUE])] - cells[cell, MEAN] - shifts[k] * cells[cell, RISE]
        )
        for i in range(4):
            error = (cells[cell, i] if i else residual) - keep * state[i]
            record[last, ERROR + i], record[last, BEFORE + i] = error, state[i]
            state[i] = keep * state[i] + (1 - noise / spread) * error
        for i in range(4):
            for j in range(4):
                gram[i, j] += record[last, ERROR + i] * record[last, ERROR + j] / spread
        variance, spreads = noise * (1 - noise / spread), spreads * spread
        if visits[last, IS_LAST] or not 1e-100 < spreads < 1e100:  # one logarithm for many visits
            total, spreads = total - math.log(spreads) / 2, 1.0
        if not visits[last, IS_LAST]:
            continue

        count = last + 1 - first
        calm, d_calm = _given_size(gram, precisions[0], count, slopes[0])
        wild, d_wild = _given_size(gram, precisions[1], count, slopes[1])
        odds = math.exp(-abs(calm - wild))
        share = 1 / (1 + odds) if calm > wild else odds / (1 + odds)
        total += max(calm, wild) + math.log((1 + odds) / 2) - count * LOG_2PI / 2
        d_unevenness -= 2 * (share * d_calm * SIZES[0] + (1 - share) * d_wild * SIZES[1])
        for i in range(4):
            for j in range(4):
                d_gram[i, j] = share * slopes[0, i, j] + (1 - share) * slopes[1, i, j]

        d_state[:], d_variance = 0.0, 0.0
        for visit in range(last, first - 1, -1):
            cell, gap = int(visits[visit, CELL]), int(visits[visit, GAP])
            keep, spread = kept[gap], record[visit, SPREAD]
            d_gain, d_spread = d_variance * noise, -0.5 / spread
            for i in range(4):
                error, pull = record[visit, ERROR + i], 0.0
                for j in range(4):
                    pull += d_gram[i, j] * record[visit, ERROR + j] / spread
                d_error = 2 * pull + (1 - noise / spread) * d_state[i]
                d_gain, d_spread = d_gain + d_state[i] * error, d_spread - pull * error / spread
                d_kept[gap] += (d_state[i] - d_error) * record[visit, BEFORE + i]
                d_state[i] = keep * (d_state[i] - d_error)
                if i:
                    d_cells[cell, i] += d_error
                else:
                    d_values[int(visits[visit, VALUE])] += d_error
                    d_cells[cell, MEAN] -= d_error
                    d_cells[cell, RISE] -= d_error * shifts[k]
                    d_shifts[k] -= d_error * cells[cell, RISE]
            d_spread += d_gain * noise / spread**2
            d_noise += d_spread - d_gain / spread + d_variance * (1 - noise / spread)
            d_wander += d_spread * (1 - keep**2)
            d_kept[gap] += 2 * d_spread * keep * (record[visit, SPREAD_BEFORE] - wander)
            d_variance = d_spread * keep**2
        first, variance = last + 1, 0.0
        state[:], gram[:] = 0.0, 0.0
    return total, d_values, d_cells, d_kept, d_shifts, d_noise, d_wander, d_unevenness
