"""The filter's gradient, by reverse-mode differentiation. Each function undoes the step so named.

A name that starts with d_ is the log likelihood's derivative by that quantity. They travel in `d`,
whose fields are named as the quantities are. Its `weight` is the chance of each lane's class.
"""

from typing import Any

import numpy as np

from undercurrent.arrays import Floats
from undercurrent.jit import compiled, inlined
from undercurrent.ssm.models.common.vector_math import LANES, lanes, log
from undercurrent.ssm.models.flexible import filtering as f
from undercurrent.ssm.models.flexible.algebra import (
    DIAGONAL,
    W,
    applied,
    carried,
    dot,
    faded,
    five,
    plus,
    plus_outer,
    scaled,
    set_five,
    set_square,
    square,
)

SLOPES = np.dtype(
    lanes("mean", "cross", "loading", size=5)
    + lanes("covariance", size=15)
    + lanes("weight", "pull", "bend", "bend_w", "lower", "upper", "variance", "keep", "since")
    + lanes("wander", "noise", "flare", "wild_noise", "wild_share")
)


@compiled
def condition(row: Any, d: Any) -> None:
    for k in range(LANES):
        cross, d_mean, d_covariance = five(row.cross, k), five(d.mean, k), square(d.covariance, k)
        along = applied(d_covariance, cross)
        d.pull[k], d.bend[k], d.bend_w[k] = dot(d_mean, cross), dot(along, cross), 2 * along[W]
        d_cross = plus(scaled(row.pull[k], d_mean, 0.0), 2 * row.bend[k], along)
        set_five(d.cross, k, plus(d_cross, 2 * row.bend_w[k], d_covariance[W]))
        d.lower[k] = d.upper[k] = d.variance[k] = d.since[k] = 0.0


@inlined
def _interval(interval: Any, d_0: float, d_1: float, d_2: float) -> tuple[float, float, float]:
    """From the slopes in its mass and the mass's derivatives, to those in its bounds and variance.

    A normal's derivative by its variance is half its second by its mean.
    """
    a, b, at_a, at_b, per_sd = interval
    d_1, d_2 = d_1 * per_sd, d_2 * per_sd * per_sd
    by_a, by_b = (
        (d_0 + d_1 * a + d_2 * (a * a - 1)) * at_a,
        (d_0 + d_1 * b + d_2 * (b * b - 1)) * at_b,
    )
    spread = a * by_a - (d_1 + 2 * a * d_2) * at_a - b * by_b + (d_1 + 2 * b * d_2) * at_b
    return -by_a * per_sd, by_b * per_sd, spread * per_sd * per_sd / 2


@compiled
def see_score(row: Any, classes: Any, d: Any) -> None:
    for k in range(LANES):
        tame, wild, wild_0 = five(row.tame, k), five(row.wild, k), row.wild_chance[k]
        (tame_1, tame_2), (wild_1, wild_2) = f.slopes(tame), f.slopes(wild)
        flare, pull = f.flare_variance(row, classes, k), tame_1 + wild_1
        d_pull_w, d_bend_w, d_bend_ww = d.mean[W, k], d.bend_w[k], d.covariance[14, k]

        # By each kind of visit's mass and its two derivatives, as shares of the score's chance.
        d_tame_1, d_tame_2 = d.pull[k] - 2 * pull * d.bend[k] - flare * wild_1 * d_bend_w, d.bend[k]
        d_wild_0 = flare * d_bend_ww
        d_wild_1 = d_tame_1 + flare * (d_pull_w - pull * d_bend_w - 2 * wild_1 * d_wild_0)
        d_wild_2 = d_tame_2 + flare * (d_bend_w + d_wild_0)
        by_wild = d_wild_0 * wild_0 + d_wild_1 * wild_1 + d_wild_2 * wild_2
        d_chance = d.weight[k] - by_wild - d_tame_1 * tame_1 - d_tame_2 * tame_2
        d_a, d_b, d_narrow = _interval(tame, d_chance, d_tame_1, d_tame_2)
        d_c, d_d, d_wide = _interval(wild, d_chance + d_wild_0, d_wild_1, d_wild_2)

        d.lower[k], d.upper[k], d.variance[k] = d_a + d_c, d_b + d_d, d_narrow + d_wide
        d.noise[k] += d_narrow + d_wide
        d.wild_noise[k] += d_wide
        # By the share's log odds.
        d.wild_share[k] += by_wild + d_chance * wild_0
        d.wild_share[k] -= classes.wild_share[k] * d.weight[k] * row.seen[k]
        d_flare = d_wide + wild_1 * d_pull_w + (wild_2 - pull * wild_1) * d_bend_w
        d_flare += (wild_0 + 2 * flare * (wild_2 - wild_1 * wild_1)) * d_bend_ww
        fresh = 1 - row.since[k] * row.since[k]
        d.flare[k] += d_flare * classes.wander[k] * fresh
        d.wander[k] += d_flare * classes.flare[k] * fresh
        d.since[k] = -2 * d_flare * classes.flare[k] * classes.wander[k] * row.since[k]


@compiled
def see_survival(row: Any, d: Any) -> None:
    for k in range(LANES):
        hazard, spread, died, weight = row.hazard[k], row.spread[k], row.died[k], d.weight[k]
        damping = 1 / (1 + hazard * spread)
        felt, shape, d_pull, d_bend = hazard * damping, 1 + died * spread, d.pull[k], d.bend[k]
        d_log_hazard = weight * (died - shape * felt)
        d_log_hazard -= felt * damping * (shape * d_pull + (2 * damping - 1) * d_bend)
        d_spread = -weight * (log(damping) / spread + felt) / spread
        d_spread += felt * (
            felt * (shape * d_pull + 2 * damping * d_bend) - died * (weight + d_pull)
        )
        d_variance = d_log_hazard / 2 + d_spread * (spread + 1 - f.LEAST_SPREAD)
        d.lower[k] -= row.at_risk[k] * d_log_hazard
        d.variance[k] += row.at_risk[k] * d_variance


@compiled
def predict(row: Any, classes: Any, d: Any) -> None:
    for k in range(LANES):
        mean, covariance = f.prior(row, classes, k)
        loading, keep = five(row.loading, k), row.keep[k]
        d_expected, d_variance = -d.lower[k] - d.upper[k], d.variance[k]
        d_cross = plus(five(d.cross, k), d_variance, loading)
        d_loading = plus(applied(covariance, d_cross), d_variance, five(row.cross, k))
        set_five(d.loading, k, plus(d_loading, d_expected, mean))
        d_mean, half = plus(five(d.mean, k), d_expected, loading), scaled(0.5, d_cross, 0.0)
        d_covariance = plus_outer(plus_outer(square(d.covariance, k), half, loading), loading, half)

        before = faded(square(row.covariance, k)[W], keep)
        d_fresh = d_covariance[W][W]
        d.keep[k] = d_mean[W] * row.mean[W, k] + 2 * dot(d_covariance[W], before)
        d.keep[k] -= 2 * keep * classes.wander[k] * d_fresh
        d.wander[k] += d_fresh * (1 - keep * keep)
        set_five(d.mean, k, faded(d_mean, keep))
        set_square(d.covariance, k, carried(d_covariance, keep, 0.0))


@compiled
def step(row: Any, classes: Any, d: Any) -> None:
    condition(row, d)
    if f.has_any(row.seen):
        see_score(row, classes, d)
    if f.has_any(row.at_risk):
        see_survival(row, d)
    predict(row, classes, d)


@compiled
def start(classes: Any, d: Any, lane: int, p: Floats, shift: float, d_p: Floats) -> float:
    """Adds to the slopes in the SCALARS, and gives that in `shift`."""
    share, d_shift = p[f.CLASS_SHARE], 0.0
    for side in range(2):
        k = lane + side * f.HALF
        for i in range(4):
            d_p[f.SHIFTS + i] += (side - share) * d.mean[i, k]
            d_p[f.CLASS_SHARE] -= p[f.SHIFTS + i] * d.mean[i, k]
            d_p[f.SIGMAS + i] += 2 * p[f.SIGMAS + i] * d.covariance[DIAGONAL[i], k]
        d_shift += d.mean[1, k] + p[f.STEADINESS] * (d.mean[3, k] - d.mean[1, k])
        d_p[f.STEADINESS] += shift * (d.mean[3, k] - d.mean[1, k])
        d_wander, d_noise = 2 * d.wander[k] * classes.wander[k], 2 * d.noise[k] * classes.noise[k]
        d_p[f.LAT] += d_wander / p[f.LAT]
        d_p[f.MEAS] += d_noise / p[f.MEAS]
        d_p[f.UNEVENNESS] += (2 * side - 1) * (d_wander + d_noise)
        d_p[f.FLARE] += d.flare[k]
        d_p[f.WILD] += 2 * p[f.WILD] * d.wild_noise[k]
        d_p[f.WILD_SHARE] += d.wild_share[k] / (p[f.WILD_SHARE] * (1 - p[f.WILD_SHARE]))
        d_p[f.CLASS_SHARE] += d.weight[k] / (share + side - 1)
    return d_shift
