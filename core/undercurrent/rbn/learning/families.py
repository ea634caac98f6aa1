"""The BIC score of each set of causes that a variable might have.

A cause is judged on the patients who have the whole family recorded, so an empty cell costs only
the comparisons that need it. A set's score is the sum of its causes' gains, averaged over the
orders in which they could be added. With no empty cell, every order gives the plain BIC.

`codes` is [variable, row], with EMPTY for an empty cell, and `weights` counts each row's patients.
A set of causes is a bit mask over the variable's candidates.
"""

from typing import Any

import numpy as np

from undercurrent.jit import compiled

type Array = Any

MAX_CANDIDATES = 12
MAX_ENTRIES = 20_000  # in one table
EMPTY = -30_000  # so far below zero that it drags any entry's number below it too
TOO_LARGE = -1e6


@compiled
def _counts(codes: Array, sizes: Array, weights: Array, family: Array, cells: Array) -> Array:
    """The family's table, flat. `cells` is room to work in."""
    cells[:] = 0
    for member in family:
        size, member_codes = np.int32(sizes[member]), codes[member]
        for row in range(len(cells)):
            cells[row] = max(np.int32(cells[row] * size + member_codes[row]), np.int32(-1))
    counts = np.zeros(sizes[family].prod() + 1, np.int64)
    for row in range(len(cells)):
        counts[cells[row] + 1] += weights[row]
    return counts[1:]


@compiled
def _information(counts: Array, before: int, size: int, states: int, x_log_x: Array) -> float:
    """Patients × the information between the last axis and one cause, given the others."""
    table, total = counts.reshape(before, size, -1, states), 0.0
    for i in range(before):
        for j in range(table.shape[2]):
            everyone = 0
            for cause in range(size):
                with_cause = 0
                for state in range(states):
                    with_cause += table[i, cause, j, state]
                    total += x_log_x[table[i, cause, j, state]]
                total -= x_log_x[with_cause]
                everyone += with_cause
            for state in range(states):
                with_state = 0
                for cause in range(size):
                    with_state += table[i, cause, j, state]
                total -= x_log_x[with_state]
            total += x_log_x[everyone]
    return total


@compiled
def family_scores(
    codes: Array,
    sizes: Array,
    weights: Array,
    effect: int,
    candidates: Array,
    most: int,
    x_log_x: Array,
) -> Array:
    """By set of up to `most` candidates, against having no cause. Larger sets get -inf."""
    scores = np.full(1 << len(candidates), -np.inf)
    scores[0], states, cells = 0.0, sizes[effect], np.empty(len(weights), np.int32)
    family, bits = np.empty(len(candidates) + 1, np.int64), np.empty(len(candidates), np.int64)
    for chosen in range(1, len(scores)):
        count, rows = 0, 1
        for bit, cause in enumerate(candidates):
            if chosen >> bit & 1:
                family[count], bits[count] = cause, bit
                count, rows = count + 1, rows * sizes[cause]
        if count > most:
            continue
        if rows * states > MAX_ENTRIES:
            scores[chosen] = TOO_LARGE * count
            continue
        family[count] = effect
        counts = _counts(codes, sizes, weights, family[: count + 1], cells)
        price, total, before = np.log(max(counts.sum(), 8)) / 2 * (states - 1), 0.0, 1
        for i in range(count):
            size = sizes[family[i]]
            total += scores[chosen ^ 1 << bits[i]] - price * (rows - rows // size)
            total += _information(counts, before, size, states, x_log_x)
            before *= size
        scores[chosen] = total / count
    return scores


@compiled
def best_within(scores: Array, required: int) -> tuple[Array, Array]:
    """For each set, its best subset that holds the `required`, and that subset's score."""
    subsets, best = np.arange(len(scores)), scores.copy()
    best[subsets & required != required] = -np.inf
    for chosen in range(len(scores)):
        rest = chosen
        while rest:
            smaller, rest = chosen ^ (rest & -rest), rest & (rest - 1)
            if best[smaller] > best[chosen] - 1e-9:
                subsets[chosen], best[chosen] = subsets[smaller], best[smaller]
    return subsets, best
