"""The arrows of one net: a tabu search on the BIC score, under constraints.

An arrow is judged on the patients who have it and its effect's other causes recorded, so an empty
cell costs only the comparisons that need it (Liu and Constantinou 2022, *Greedy structure learning
from data that contain systematic missing values*).

`codes` is [variable, row], with -1 for an empty cell, and `weights` counts each row's patients.
A graph is [cause, effect].
"""

from typing import Any

import numba
import numpy as np

type Array = Any

MAX_TABLE_ROWS = 2_000
TENURE = 7  # steps for which a changed pair is left alone
PATIENCE = 12  # steps with no new best
ROUNDS = 3
TIE = 1e-7
ADD, REMOVE, REVERSE = range(3)

compiled = numba.njit(cache=True, nogil=True)


@compiled
def _table_rows(codes: Array, sizes: Array, parents: Array, effect: int) -> tuple[Array, int]:
    """Where each row falls in the effect's table, or -1; and the table's number of rows."""
    cells, count = codes[effect].astype(np.int32), 1
    for parent in np.flatnonzero(parents):
        step = count * sizes[effect]
        for row in range(len(cells)):
            state = codes[parent, row]
            cells[row] = -1 if state < 0 or cells[row] < 0 else cells[row] + step * state
        count *= sizes[parent]
    return cells, count


@compiled
def _gain(cells: Array, rows: int, own: int, cause: Array, size: int, weights: Array) -> float:
    """The rise in BIC from one more cause: its conditional information, less its parameters."""
    if rows * size > MAX_TABLE_ROWS:
        return -np.inf
    counts: Array = np.zeros(rows * own * size)
    for row in range(len(cells)):
        if cells[row] >= 0 and cause[row] >= 0:
            counts[cells[row] * size + cause[row]] += weights[row]
    information = 0.0
    by_effect, by_cause = np.empty(own), np.empty(size)
    for table in counts.reshape(rows, own, size):
        by_effect[:], by_cause[:] = 0.0, 0.0
        for (x, c), count in np.ndenumerate(table):
            by_effect[x] += count
            by_cause[c] += count
        total = by_effect.sum()
        for (x, c), count in np.ndenumerate(table):
            if count:
                information += count * np.log(count * total / (by_effect[x] * by_cause[c]))
    return information - np.log(max(counts.sum(), 8.0)) / 2 * rows * (own - 1) * (size - 1)


@compiled
def _gains(codes: Array, sizes: Array, weights: Array, parents: Array, effect: int) -> Array:
    """What each variable is worth as a cause, beside the effect's other parents."""
    gains, own = np.full(len(sizes), -np.inf), sizes[effect]
    cells, rows = _table_rows(codes, sizes, parents, effect)
    for cause in range(len(sizes)):
        if parents[cause]:
            others = parents.copy()
            others[cause] = False
            without, fewer = _table_rows(codes, sizes, others, effect)
            gains[cause] = _gain(without, fewer, own, codes[cause], sizes[cause], weights)
        elif cause != effect:
            gains[cause] = _gain(cells, rows, own, codes[cause], sizes[cause], weights)
    return gains


@compiled
def _ancestors(graph: Array) -> Array:
    """For each variable, a bit for each of its ancestors."""
    found = np.zeros(len(graph), np.int64)
    for (cause, effect), linked in np.ndenumerate(graph):
        found[effect] |= np.int64(linked) << cause
    for middle in range(len(graph)):
        for effect in range(len(graph)):
            if found[effect] >> middle & 1:
                found[effect] |= found[middle]
    return found


@compiled
def _best_move(
    graph: Array, gains: Array, allowed: Array, required: Array, free: Array, max_parents: int
) -> tuple[float, int, int, int]:
    ancestors, parents = _ancestors(graph), graph.sum(axis=0)
    best = (-np.inf, -1, -1, ADD)
    for b in range(len(graph)):
        indirect = 0
        for parent in range(len(graph)):
            indirect |= ancestors[parent] * graph[parent, b]
        for a in range(len(graph)):
            if not free[a, b] or required[a, b]:
                continue
            if graph[a, b]:
                if -gains[a, b] > best[0] + TIE:
                    best = (-gains[a, b], a, b, REMOVE)
                can_turn = allowed[b, a] and parents[a] < max_parents and not indirect >> a & 1
                if can_turn and gains[b, a] - gains[a, b] > best[0] + TIE:
                    best = (gains[b, a] - gains[a, b], a, b, REVERSE)
            else:
                can_add = allowed[a, b] and parents[b] < max_parents and not ancestors[a] >> b & 1
                if can_add and gains[a, b] > best[0] + TIE:
                    best = (gains[a, b], a, b, ADD)
    return best


@compiled
def search(
    codes: Array, sizes: Array, weights: Array, allowed: Array, required: Array, max_parents: int
) -> tuple[Array, Array]:
    """The best graph found, and which of its arrows the data would keep by themselves."""
    count, best = len(sizes), required.copy()
    gains = np.empty((count, count))
    for round_ in range(ROUNDS + 1):
        graph, start = best.copy(), best
        for effect in range(count):
            gains[:, effect] = _gains(codes, sizes, weights, graph[:, effect].copy(), effect)
        if round_ == ROUNDS:
            break
        changed = np.full((count, count), -TENURE - 1)
        above_best, since_best, best_gains = 0.0, 0, gains.copy()
        for step in range(20 * count):
            free = changed < step - TENURE
            gain, a, b, kind = _best_move(graph, gains, allowed, required, free, max_parents)
            if a < 0 or since_best > PATIENCE:
                break
            graph[a, b], graph[b, a] = kind == ADD, kind == REVERSE
            changed[a, b] = changed[b, a] = step
            gains[:, b] = _gains(codes, sizes, weights, graph[:, b].copy(), b)
            if kind == REVERSE:
                gains[:, a] = _gains(codes, sizes, weights, graph[:, a].copy(), a)
            above_best, since_best = above_best + gain, since_best + 1
            if above_best > TIE:
                best, best_gains, above_best, since_best = graph.copy(), gains.copy(), 0.0, 0
        if (best == start).all():
            gains = best_gains
            break
    return best, best & (~required | (gains > 0))
