"""Which variables deserve to be network variables: those beneath which the links differ.

For each pair of lower variables, G² measures how much their association differs between the
candidate's values, after allowing each to be simply more common under some values. The sum over
pairs is set against the same sum with the candidate shuffled among the patients.
"""

from itertools import combinations

import numpy as np
import pandas as pd
from scipy.special import rel_entr

from undercurrent.rbn.learning.patients import Coding, seen_states
from undercurrent.rbn.learning.spec import Spec
from undercurrent.running import Listener, each, unheard

SHUFFLES = 399
FLAG_BELOW = 0.01  # the p-value, allowing for the number of candidates
MOST_LOWER = 40
MOST_PATIENTS = 10_000
SWEEPS = 12
COLUMNS = ["variable", "z", "p", "flagged", "links that differ most", "is one now"]


def rank_candidates(spec: Spec, patients: pd.DataFrame, listen: Listener = unheard) -> pd.DataFrame:
    """Each variable is tried over those of later levels. With no levels, over all the others."""
    if len(patients) > MOST_PATIENTS:
        patients = patients.sample(MOST_PATIENTS, random_state=spec.seed % 2**32)
    evidence = Coding.of(spec, patients).evidence(patients)
    codes = {name: seen_states(likelihoods) for name, likelihoods in evidence.items()}
    levels = list(dict.fromkeys([*spec.levels, *(m.level for m in spec.variables.values())]))
    depth = {name: levels.index(measure.level) for name, measure in spec.variables.items()}
    flat = len(set(depth.values())) == 1
    below = {
        name: [other for other in depth if other != name and (flat or depth[other] > depth[name])]
        for name in depth
    }
    below = {name: lower[:MOST_LOWER] for name, lower in below.items() if len(lower) > 1}
    jobs = [
        (codes[name], [codes[other] for other in inferiors], spec.seed)
        for name, inferiors in below.items()
    ]
    found = list(each(_differences, jobs, "Looking for network variables", listen))
    if not found:
        return pd.DataFrame(columns=COLUMNS)

    sums = np.array([by_pair.sum(axis=1) for by_pair in found])
    spread = np.maximum(sums[:, 1:].std(axis=1, keepdims=True), 1e-6)
    z = (sums - sums[:, 1:].mean(axis=1, keepdims=True)) / spread
    p = (1 + (z[:, 1:].max(axis=0) >= z[:, :1]).sum(axis=1)) / (1 + SHUFFLES)
    rows = []
    for name, by_pair, z_score, p_value in zip(below, found, z[:, 0], p, strict=True):
        pairs, flagged = list(combinations(below[name], 2)), p_value <= FLAG_BELOW
        most = np.argsort(by_pair[1:].mean(axis=0) - by_pair[0])[:3]
        links = ", ".join("–".join(pairs[i]) for i in most) if flagged else ""
        rows.append((name, z_score, p_value, flagged, links, name in spec.network_variables))
    return pd.DataFrame(sorted(rows, key=lambda row: -row[1]), columns=COLUMNS)


def _differences(job: tuple[np.ndarray, list[np.ndarray], int]) -> np.ndarray:
    """G² as [the real order and then each shuffle, pair]."""
    candidate, lower, seed = job
    known, rng = candidate >= 0, np.random.default_rng(seed)
    candidate, width = candidate[known], max(max(states.max() for states in lower) + 1, 1)
    is_state = [states[known, None] == np.arange(width) for states in lower]
    cells = np.hstack(is_state, dtype=np.float32)
    first, second = np.triu_indices(len(lower), 1)
    results = np.zeros((1 + SHUFFLES, len(first)))
    for shuffle in range(1 + SHUFFLES):
        order = rng.permutation(candidate) if shuffle else candidate
        groups = [cells[order == value] for value in np.unique(candidate)]
        if len(groups) > 1:
            counts = np.array([group.T @ group for group in groups])
            counts = counts.reshape(len(groups), len(lower), width, len(lower), width)
            tables = counts[:, first, :, second].transpose(1, 2, 3, 0)
            results[shuffle] = _three_way(np.ascontiguousarray(tables))
    return results


def _three_way(counts: np.ndarray) -> np.ndarray:
    """G² against one association for all values, for tables [value, state, state, pair]."""
    margins = [counts.sum(axis=axis, keepdims=True) for axis in range(3)]
    fitted = np.ones_like(counts)
    for _ in range(SWEEPS):
        for axis, margin in enumerate(margins):
            fitted *= margin / (fitted.sum(axis=axis, keepdims=True) + 1e-20)
    return 2 * rel_entr(counts, fitted).sum(axis=(0, 1, 2))
