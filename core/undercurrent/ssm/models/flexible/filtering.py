"""An assumed-density filter over a patient's state: a Kalman filter for what is not normal.

A node is a score, or a stretch of time at risk of death. Either bears on one number, x =
loading·state. The filter finds the node's chance given those before it, and then keeps the exact
mean and covariance that follow, as a normal. With `cross` the covariance of the state with x, and
i the unit vector of w,

    mean       += pull cross + pull_w i
    covariance += bend cross cross' + bend_w (cross i' + i cross') + bend_ww i i'

`pull` and `bend` are the first two derivatives of the log chance by the mean of x. The terms in w
come from a flare. With fine scores and none wild, this is Kalman's filter exactly.

Each step takes a `row` that holds one node for each lane, and every loop over lanes is vectorised.
"""

import math
from typing import Any

import numpy as np

from undercurrent.arrays import Floats
from undercurrent.jit import compiled, inlined
from undercurrent.ssm.models.common.vector_math import LANES, exp, lanes, log, tail_ratio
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
from undercurrent.ssm.models.flexible.formulas import SCALARS

HALF = LANES // 2  # a patient has lane k as one of the calm class, and k + HALF as of the other
MEAS, LAT, SIGMAS, SHIFTS, UNEVENNESS, CLASS_SHARE, WILD_SHARE, WILD, FLARE, STEADINESS = (
    SCALARS.index(name)
    for name in (
        "sigma_meas", "sigma_lat", "sigma_start", "class_start", "unevenness", "class_share",
        "wild_share", "sigma_wild", "flare", "steadiness",
    )
)  # fmt: skip
ROOT_2PI = math.sqrt(2 * math.pi)
NEGLIGIBLE = -200.0  # an exponent. Much lower, and arithmetic slows down
LEAST_SPREAD = 1e-5  # of a hazard, so that the gamma's shape is finite

# A score says that x plus noise is from `lower` to `upper`. At risk, x - lower is the log of the
# expected deaths. `keep` is w's memory since the node before, and `since` since the last score.
ROW = np.dtype(
    lanes("lower", "upper", "keep", "since", "seen", "at_risk", "died")
    + lanes("loading", "mean", "cross", size=5)  # the mean and covariance as the node before left
    + lanes("covariance", size=15)
    + lanes("expected", "variance", "pull", "bend", "pull_w", "bend_w", "bend_ww", "log_chance")
    + lanes("tame", "wild", size=5)  # each kind of visit's `interval`, weighted by its chance
    + lanes("wild_chance", "hazard", "spread")
)
CLASSES = np.dtype(lanes("wander", "noise", "flare", "wild_noise", "wild_share", "log_share"))


@compiled
def start(row: Any, classes: Any, lane: int, p: Floats, shift: float) -> None:
    """One patient's prior in each class. `p` has the SCALARS, and `shift` is z·beta."""
    size, share = math.exp(2 * p[UNEVENNESS]), p[CLASS_SHARE]
    for side in range(2):
        k = lane + side * HALF
        for i in range(15):
            row.covariance[i, k] = 0.0
        for i in range(4):
            row.mean[i, k] = (side - share) * p[SHIFTS + i]
            row.covariance[DIAGONAL[i], k] = p[SIGMAS + i] ** 2
        row.mean[1, k] += shift * (1 - p[STEADINESS])
        row.mean[3, k] += shift * p[STEADINESS]
        row.mean[W, k], scale = 0.0, size if side else 1 / size
        classes.wander[k], classes.noise[k] = scale * p[LAT] ** 2, scale * p[MEAS] ** 2
        classes.flare[k], classes.wild_noise[k] = p[FLARE], p[WILD] ** 2
        classes.wild_share[k] = p[WILD_SHARE]
        classes.log_share[k] = math.log(share if side else 1 - share)


@inlined
def prior(row: Any, classes: Any, k: int) -> Any:
    """The state's mean and covariance at this node, before it is seen."""
    keep = row.keep[k]
    fresh = classes.wander[k] * (1 - keep * keep)
    return faded(five(row.mean, k), keep), carried(square(row.covariance, k), keep, fresh)


@compiled
def predict(row: Any, classes: Any) -> None:
    for k in range(LANES):
        mean, covariance = prior(row, classes, k)
        loading = five(row.loading, k)
        cross = applied(covariance, loading)
        set_five(row.cross, k, cross)
        row.expected[k], row.variance[k] = dot(mean, loading), dot(cross, loading)
        row.pull[k] = row.bend[k] = row.pull_w[k] = row.bend_w[k] = row.bend_ww[k] = 0.0
        row.log_chance[k] = 0.0


@inlined
def _interval(lower: float, upper: float, per_sd: float, lift: float) -> Any:
    """A normal's mass between two bounds, and its density at each; all times exp(lift)."""
    a, b = lower * per_sd, upper * per_sd
    at_a, at_b = exp(max(lift - a * a / 2, NEGLIGIBLE)), exp(max(lift - b * b / 2, NEGLIGIBLE))
    tail_a, tail_b = at_a * tail_ratio(abs(a)), at_b * tail_ratio(abs(b))
    mass = (tail_a if a > 0 else -tail_a) - (tail_b if b > 0 else -tail_b)
    return mass + (1.0 if (a <= 0) & (b > 0) else 0.0), a, b, at_a / ROOT_2PI, at_b / ROOT_2PI


@inlined
def slopes(interval: Any) -> tuple[float, float]:
    """The first two derivatives of its mass by the normal's mean."""
    a, b, at_a, at_b, per_sd = interval
    return (at_a - at_b) * per_sd, (a * at_a - b * at_b) * per_sd * per_sd


@inlined
def flare_variance(row: Any, classes: Any, k: int) -> float:
    return classes.flare[k] * classes.wander[k] * (1 - row.since[k] * row.since[k])


@compiled
def see_score(row: Any, classes: Any) -> None:
    for k in range(LANES):
        lower, upper = row.lower[k] - row.expected[k], row.upper[k] - row.expected[k]
        flare, variance = flare_variance(row, classes, k), row.variance[k] + classes.noise[k]
        narrow = 1 / math.sqrt(variance)
        wide = 1 / math.sqrt(variance + flare + classes.wild_noise[k])
        lift = (max(max(lower, -upper), 0.0) * wide) ** 2 / 2  # so that no tail underflows
        tame_mass, a, b, at_a, at_b = _interval(lower, upper, narrow, lift)
        wild_mass, c, d, at_c, at_d = _interval(lower, upper, wide, lift)
        share, seen = classes.wild_share[k], row.seen[k]
        chance = max((1 - share) * tame_mass + share * wild_mass, 1e-100)
        x, y = seen * (1 - share) / chance, seen * share / chance
        tame, wild = (a, b, x * at_a, x * at_b, narrow), (c, d, y * at_c, y * at_d, wide)
        (tame_1, tame_2), (wild_1, wild_2) = slopes(tame), slopes(wild)
        set_five(row.tame, k, tame)
        set_five(row.wild, k, wild)
        row.wild_chance[k], row.log_chance[k] = y * wild_mass, seen * (log(chance) - lift)
        pull = tame_1 + wild_1
        row.pull[k], row.bend[k] = pull, tame_2 + wild_2 - pull * pull
        row.pull_w[k], row.bend_w[k] = flare * wild_1, flare * (wild_2 - pull * wild_1)
        row.bend_ww[k] = flare * (y * wild_mass + flare * (wild_2 - wild_1 * wild_1))


@compiled
def see_survival(row: Any) -> None:
    """The lognormal hazard is taken as the gamma with its mean and variance, which is right to
    second order in the expected deaths, and never gives a chance above 1."""
    for k in range(LANES):
        at_risk, died = row.at_risk[k], row.died[k]
        variance = at_risk * row.variance[k]
        log_hazard = at_risk * (row.expected[k] - row.lower[k]) + variance / 2
        hazard, spread = exp(log_hazard), exp(variance) - 1 + LEAST_SPREAD
        damping = 1 / (1 + hazard * spread)
        row.hazard[k], row.spread[k] = hazard, spread
        row.log_chance[k] += died * log_hazard + (died + at_risk / spread) * log(damping)
        row.pull[k] += died - (at_risk + died * spread) * hazard * damping
        row.bend[k] -= at_risk * hazard * damping * damping  # a death's part could overshoot


@compiled
def condition(row: Any, classes: Any, following: Any) -> None:
    for k in range(LANES):
        mean, covariance = prior(row, classes, k)
        cross = five(row.cross, k)
        covariance = plus_outer(covariance, cross, scaled(row.bend[k], cross, row.bend_w[k]))
        last = plus(covariance[W], 1.0, scaled(row.bend_w[k], cross, row.bend_ww[k]))
        set_five(following.mean, k, plus(mean, 1.0, scaled(row.pull[k], cross, row.pull_w[k])))
        upper_rows = covariance[0], covariance[1], covariance[2], covariance[3]
        set_square(following.covariance, k, (*upper_rows, last))


@inlined
def has_any(flags: Any) -> bool:
    found = False
    for k in range(HALF):
        found |= flags[k] > 0
    return found


@compiled
def step(row: Any, classes: Any, following: Any) -> None:
    """Leaves in `log_share` the log of the joint chance of the class and the nodes so far."""
    predict(row, classes)
    if has_any(row.seen):
        see_score(row, classes)
    if has_any(row.at_risk):
        see_survival(row)
    condition(row, classes, following)
    for k in range(LANES):
        classes.log_share[k] += row.log_chance[k]
