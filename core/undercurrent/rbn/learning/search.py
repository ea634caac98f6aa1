"""The arrows of one net, by a search over orders of its variables (Teyssier and Koller 2005).

Given an order, each variable simply takes its best causes among those before it. Moving one
variable can turn many arrows at once, where a search arrow by arrow would be stuck.

A graph is [cause, effect].
"""

from graphlib import TopologicalSorter

import numpy as np
from scipy.special import xlogy

from undercurrent.rbn.learning.families import (
    EMPTY,
    MAX_CANDIDATES,
    Array,
    best_within,
    compiled,
    family_scores,
)

SHAKES = 150
TIE = 1e-4
BARRED = -1e9  # an order that puts a required cause after its effect


def search(
    codes: Array, sizes: Array, weights: Array, allowed: Array, required: Array, max_parents: int
) -> tuple[Array, Array]:
    """The best graph found, and which of its arrows the data would keep by themselves.

    `codes` is [variable, row], below 0 for an empty cell. `weights` counts each row's patients.
    """
    count, patients = len(sizes), np.arange(weights.sum() + 1)
    data = np.where(codes < 0, np.int32(EMPTY), codes).astype(np.int32, order="C"), sizes, weights
    x_log_x = xlogy(patients, patients)

    def candidates(effect: int) -> Array:
        """Of too many, those that say most alone."""
        causes = np.flatnonzero(allowed[:, effect])
        if len(causes) <= MAX_CANDIDATES:
            return causes
        alone = [family_scores(*data, effect, c, 1, x_log_x)[1] for c in causes[:, None]]
        return causes[np.lexsort((alone, required[causes, effect]))[-MAX_CANDIDATES:]]

    bits = np.zeros((count, count), np.int64)  # a cause's bit in its effect's sets
    best = np.zeros((count, 1 << min(count - 1, MAX_CANDIDATES)))
    found = []
    for effect in range(count):
        causes, needed = candidates(effect), required[:, effect]
        bits[causes, effect] = 1 << np.arange(len(causes))
        scores = family_scores(*data, effect, causes, max(max_parents, needed.sum()), x_log_x)
        subsets, best_scores = best_within(scores, bits[needed, effect].sum())
        best[effect, : len(best_scores)] = np.maximum(best_scores, BARRED)
        found.append((scores, subsets))

    causes_of = {effect: np.flatnonzero(causes) for effect, causes in enumerate(required.T)}
    start = np.array(list(TopologicalSorter(causes_of).static_order()))
    shakes = np.random.default_rng(0).integers(count, size=(SHAKES, 4))
    order = _best_order(start, best, bits, shakes)
    graph, supported = np.zeros((2, count, count), bool)
    for effect, earlier in enumerate(_earlier(order, bits)):
        scores, subsets = found[effect]
        chosen = subsets[earlier]
        graph[:, effect] = bits[:, effect] & chosen
        supported[:, effect] = scores[chosen] > scores[chosen & ~bits[:, effect]]
    return graph, supported


@compiled
def _earlier(order: Array, bits: Array) -> Array:
    """Each variable's set of the candidates that come before it."""
    sets = np.zeros(len(order), np.int64)
    for place, effect in enumerate(order):
        for cause in order[:place]:
            sets[effect] |= bits[cause, effect]
    return sets


@compiled
def _swap(place: int, order: Array, sets: Array, best: Array, bits: Array) -> float:
    """Swap two neighbours, and return the gain."""
    a, b = order[place], order[place + 1]
    before = best[a, sets[a]] + best[b, sets[b]]
    order[place], order[place + 1] = b, a
    sets[a], sets[b] = sets[a] | bits[b, a], sets[b] & ~bits[a, b]
    return best[a, sets[a]] + best[b, sets[b]] - before


@compiled
def _climb(order: Array, best: Array, bits: Array) -> float:
    """Move each variable in turn to its best place, until none gains. Returns the score."""
    sets = _earlier(order, bits)
    gained = True
    while gained:
        gained = False
        for start in range(len(order)):
            change, most, target = 0.0, 0.0, start
            for place in range(start - 1, -1, -1):
                change += _swap(place, order, sets, best, bits)
            for place in range(len(order)):
                if change > most + TIE:
                    most, target, gained = change, place, True
                if place + 1 < len(order):
                    change += _swap(place, order, sets, best, bits)
            for place in range(len(order) - 2, target - 1, -1):
                _swap(place, order, sets, best, bits)
    return best.ravel()[np.arange(len(sets)) * best.shape[1] + sets].sum()


@compiled
def _best_order(order: Array, best: Array, bits: Array, shakes: Array) -> Array:
    """Shake the best order so far, climb again, and keep what is better."""
    score = _climb(order, best, bits)
    for places in shakes:
        shaken = order.copy()
        for i in range(1, len(places)):
            a, b = places[i - 1], places[i]
            shaken[a], shaken[b] = shaken[b], shaken[a]
        climbed = _climb(shaken, best, bits)
        if climbed > score + TIE:
            order, score = shaken, climbed
    return order
