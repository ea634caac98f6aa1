"""One patient's latent severity at each of her nodes, for many population draws at once."""

from typing import Any

import numpy as np

from undercurrent.arrays import Floats
from undercurrent.jit import compiled
from undercurrent.ssm.models.common.vector_math import LANES, lanes
from undercurrent.ssm.models.flexible import filtering
from undercurrent.ssm.models.flexible.algebra import (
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
from undercurrent.ssm.models.flexible.filtering import CLASSES, HALF, ROW

LATER = np.dtype(lanes("pull", size=5) + lanes("bend", size=15))  # of later nodes, on the state


@compiled
def _look_back(row: Any, later: Any) -> None:
    """Bryson and Frazier's smoother, which needs no inverse."""
    for k in range(LANES):
        pull, bend = five(later.pull, k), square(later.bend, k)
        cross, loading, keep = five(row.cross, k), five(row.loading, k), row.keep[k]
        gain = scaled(row.bend[k], cross, row.bend_w[k])
        bent = applied(bend, gain)
        pull = plus(pull, row.pull[k] + dot(gain, pull), loading)
        half = plus(bent, (row.bend[k] + dot(gain, bent)) / 2, loading)
        bend = plus_outer(plus_outer(bend, half, loading), loading, half)
        row.expected[k] += dot(cross, pull)
        row.variance[k] += dot(cross, applied(bend, cross))
        set_five(later.pull, k, faded(pull, keep))
        set_square(later.bend, k, carried(bend, keep, 0.0))


@compiled
def smooth(
    p: Floats, shifts: Floats, inputs: Floats, kinds: Floats, first: int, known: int
) -> Floats:
    """[part, node, class, draw]: the mean and variance of loading·state, and the log of the joint
    chance of the class and the nodes so far.

    `p` is [draw, scalar]. `inputs` are [input, node, draw]: a row's lower, upper, keep and since,
    and its five loadings. `kinds` are [node, 3]: its seen, at_risk and died. The nodes from `first`
    to `known` are given all the nodes before `known`, and the others only those before them.
    """
    _, count, draws = inputs.shape
    found, rows = np.empty((3, count, 2, draws)), np.empty(count + 1, ROW)
    both, laters = np.empty(1, CLASSES), np.empty(1, LATER)
    for group in range(0, draws, HALF):
        classes, later = (
            both[0],
            laters[0],
        )  # in the loop, which keeps their arrays from being freed
        width = min(HALF, draws - group)
        for k in range(HALF):
            filtering.start(rows[0], classes, k, p[group + k % width], shifts[group + k % width])
        for t in range(count):
            row = rows[t]
            for k in range(LANES):
                draw = np.uint64(group + min(k % HALF, width - 1))
                row.lower[k], row.upper[k] = inputs[0, t, draw], inputs[1, t, draw]
                row.keep[k], row.since[k] = inputs[2, t, draw], inputs[3, t, draw]
                row.seen[k], row.at_risk[k], row.died[k] = kinds[t, 0], kinds[t, 1], kinds[t, 2]
                for i in range(W + 1):
                    row.loading[i, k] = inputs[4 + i, t, draw]
            filtering.step(row, classes, rows[t + 1])
            for k in range(LANES):
                row.log_chance[k] = classes.log_share[k]
        laters.view(np.float64)[:] = 0.0
        for t in range(count - 1, -1, -1):
            row = rows[t]
            if first <= t < known:
                _look_back(row, later)
            for side in range(2):
                for k in range(width):
                    draw, lane = np.uint64(group + k), np.uint64(k + side * HALF)
                    found[0, t, side, draw] = row.expected[lane]
                    found[1, t, side, draw] = row.variance[lane]
                    found[2, t, side, draw] = row.log_chance[lane]
    return found
