"""The `flexible` model's likelihood and its gradient, with every patient's states summed out.

So the sampler sees population parameters alone, and the cost is linear in the nodes. Patients go
through the filter several at a time, each once in each class. A name that starts with d_ is the log
likelihood's derivative by that quantity.
"""

import math
from typing import Any

import numpy as np

from undercurrent.arrays import Floats
from undercurrent.jit import compiled
from undercurrent.ssm.models.common.vector_math import LANES
from undercurrent.ssm.models.flexible import filtering, pullback
from undercurrent.ssm.models.flexible.algebra import W
from undercurrent.ssm.models.flexible.filtering import CLASSES, HALF, ROW
from undercurrent.ssm.models.flexible.pullback import SLOPES

# The columns of `nodes`. The first five are row numbers: in `edges`, `cells` and `kept`. BELOW and
# ABOVE are added to the edges. They open an end of the range, and at risk they hold the exposure.
NODE = ("lower", "upper", "cell", "gap", "since", "below", "above", "seen", "died")
LOWER, UPPER, CELL, GAP, SINCE, BELOW, ABOVE, SEEN, DIED = range(len(NODE))
FIRST, COUNT = range(2)  # of `patients`: where her nodes lie. Those with the most come first
LEVEL, CHANGE, HAZARD = 0, 1, -1  # of `shifts`: what her covariates add. Only death has the last
MEAN, LOADINGS = 0, 1  # of `cells`


@compiled
def _gather(
    row: Any, nodes: Floats, places: Any, edges: Floats, cells: Floats, kept: Floats, shifts: Floats
) -> None:
    """Fill a row with the nodes at those `places`, of which a negative one is none."""
    for k in range(HALF):
        lower, upper, keep, since, seen, at_risk, died = -1.0, 1.0, 1.0, 1.0, 0.0, 0.0, 0.0
        cell = np.uint32(0)  # unsigned, so that it is not tested for counting from the end
        if places[k] >= 0:
            node = np.uint64(places[k])
            cell, seen, died = np.uint32(nodes[node, CELL]), nodes[node, SEEN], nodes[node, DIED]
            at_risk = 1 - seen
            mean = cells[cell, MEAN] + shifts[k, LEVEL] * cells[cell, LOADINGS + W]
            mean += at_risk * shifts[k, HAZARD]
            lower = seen * edges[np.uint32(nodes[node, LOWER])] + nodes[node, BELOW] - mean
            upper = seen * edges[np.uint32(nodes[node, UPPER])] + nodes[node, ABOVE] - mean
            keep, since = kept[np.uint32(nodes[node, GAP])], kept[np.uint32(nodes[node, SINCE])]
        for lane in range(k, LANES, HALF):
            row.lower[lane], row.upper[lane], row.keep[lane] = lower, upper, keep
            row.since[lane], row.seen[lane], row.at_risk[lane] = since, seen, at_risk
            row.died[lane] = died
            for i in range(5):
                row.loading[i, lane] = cells[cell, LOADINGS + i]


@compiled
def _scatter(
    row: Any,
    d: Any,
    nodes: Floats,
    places: Any,
    d_edges: Floats,
    d_cells: Floats,
    d_kept: Floats,
    shifts: Floats,
    d_shifts: Floats,
) -> None:
    """Undoes `_gather`."""
    for k in range(HALF):
        if places[k] >= 0:
            node, other, seen = np.uint64(places[k]), k + HALF, row.seen[k]
            d_lower, d_upper = d.lower[k] + d.lower[other], d.upper[k] + d.upper[other]
            d_edges[np.uint32(nodes[node, LOWER])] += seen * d_lower
            d_edges[np.uint32(nodes[node, UPPER])] += seen * d_upper
            d_kept[np.uint32(nodes[node, GAP])] += d.keep[k] + d.keep[other]
            d_kept[np.uint32(nodes[node, SINCE])] += d.since[k] + d.since[other]
            cell, d_mean = np.uint32(nodes[node, CELL]), -d_lower - d_upper
            for i in range(5):
                d_cells[cell, LOADINGS + i] += d.loading[i, k] + d.loading[i, other]
            d_cells[cell, MEAN] += d_mean
            d_cells[cell, LOADINGS + W] += d_mean * shifts[k, LEVEL]
            d_shifts[k, LEVEL] += d_mean * row.loading[W, k]
            d_shifts[k, HAZARD] += d_mean * row.at_risk[k]


@compiled
def log_likelihood(
    p: Floats,
    edges: Floats,
    cells: Floats,
    kept: Floats,
    shifts: Floats,
    nodes: Floats,
    patients: Floats,
) -> tuple[Any, ...]:
    """The total, and then its slope in each of the first five arguments.

    `p` has the SCALARS, `edges` the latent values between scores, `cells` the mean and loadings at
    each time in each arm, and `kept` w's memory over each gap.
    """
    d_p, d_edges, d_kept = np.zeros(len(p)), np.zeros(len(edges)), np.zeros(len(kept))
    d_cells, d_shifts, total = np.zeros(cells.shape), np.zeros(shifts.shape), 0.0
    most = int(patients[0, COUNT])
    rows, places = np.empty(most + 1, ROW), np.empty((most, HALF), np.int64)
    slopes, both = np.empty(1, SLOPES), np.empty(1, CLASSES)
    for first in range(0, len(patients), HALF):
        # In the loop, as numba frees an array after its last use, whatever records point into it.
        classes, d = both[0], slopes[0]
        width, depth = min(HALF, len(patients) - first), int(patients[first, COUNT])
        theirs, d_theirs = shifts[first:], d_shifts[first:]
        for k in range(HALF):
            filtering.start(rows[0], classes, k, p, theirs[k % width, CHANGE])
            start, count = patients[first + k % width, FIRST], patients[first + k % width, COUNT]
            for t in range(depth):
                places[t, k] = start + t if k < width and t < count else -1
        for t in range(depth):
            _gather(rows[t], nodes, places[t], edges, cells, kept, theirs)
        for t in range(depth):
            filtering.step(rows[t], classes, rows[t + 1])

        slopes.view(np.float64)[:] = 0.0
        for k in range(width):
            calm, other = classes.log_share[k], classes.log_share[k + HALF]
            odds = math.exp(-abs(calm - other))
            d.weight[k] = (1.0 if calm > other else odds) / (1 + odds)
            d.weight[k + HALF] = (odds if calm > other else 1.0) / (1 + odds)
            total += max(calm, other) + math.log(1 + odds)

        for t in range(depth - 1, -1, -1):
            pullback.step(rows[t], classes, d)
            _scatter(rows[t], d, nodes, places[t], d_edges, d_cells, d_kept, theirs, d_theirs)
        for k in range(width):
            d_theirs[k, CHANGE] = pullback.start(classes, d, k, p, theirs[k, CHANGE], d_p)
    return total, d_p, d_edges, d_cells, d_kept, d_shifts
