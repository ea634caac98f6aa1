"""What is likely: how far each chance moved, joint questions, and the flattenings."""

from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pandas as pd

from undercurrent.rbn.flattening import is_present
from undercurrent.rbn.model import RBN, TOP, Place
from undercurrent.rbn.network import Findings, ImpossibleEvidence, Marginals, Network

SEARCH_WIDTH = 256


def movements(rbn: RBN, before: Marginals, after: Marginals) -> pd.DataFrame:
    """A row for each state of each variable."""
    rows = [(v, s, before[v][s], after[v][s]) for v, states in rbn.states.items() for s in states]
    table = pd.DataFrame(rows, columns=["variable", "state", "before", "chance"])
    return table.assign(change=table["chance"] - table["before"])


def joint_chances(network: Network, names: Sequence[str], findings: Findings) -> pd.Series:
    """P(names | findings), indexed by their states."""
    chances, rbn = network.joint(names, findings), network.rbn
    named = [rbn.variable_named(name) for name in names]
    index = pd.MultiIndex.from_product([rbn.states[name] for name in named], names=named)
    return pd.Series(chances.ravel(), index, name="chance")


def likeliest_value(network: Network, name: str, assignment: Mapping[str, str]) -> str:
    """Its first, if the assignment cannot hold."""
    states = network.rbn.variables[name].states
    with suppress(ImpossibleEvidence):
        return max(states, key=network.query(assignment).marginals[name].__getitem__)
    return states[0]


def completed(network: Network, assignment: Mapping[str, str]) -> dict[str, str]:
    """With each other network variable that is present at its likeliest value, superiors first."""
    rbn, assigned = network.rbn, network.settings(assignment)
    for name in rbn.network_variables:
        if name not in assigned and is_present(
            rbn, name, [TOP, *map(Place._make, assigned.items())]
        ):
            assigned[name] = likeliest_value(network, name, assigned)
    return assigned


@dataclass(frozen=True)
class Flattenings:
    assignments: list[dict[str, str]]  # the likeliest first; 'absent' where there is no value
    chances: list[float]  # P(assignment | findings)
    proven: bool  # that no flattening left out is likelier than one of these


def likeliest_flattenings(network: Network, findings: Findings, most: int = 8) -> Flattenings:
    """Assign the network variables in turn, keeping the likeliest partial assignments.

    Each chance is exact. A dropped partial assignment bounds all that extend it, and that is the
    proof, where there is one.
    """
    rbn, likelihoods = network.rbn, network.possible(findings)
    names, [log_evidence] = rbn.network_variables, network.engine.log_evidence(likelihoods)
    width = max(SEARCH_WIDTH, most)
    kept, chances, dropped = np.zeros((1, 0), int), np.ones(1), 0.0
    for name in names:
        size = len(rbn.states[name])
        kept = np.column_stack([kept.repeat(size, axis=0), np.tile(np.arange(size), len(kept))])
        if len(kept) <= 4 * width and name != names[-1]:
            continue
        batch = likelihoods | {
            each: np.eye(len(rbn.states[each]))[column] * likelihoods.get(each, 1.0)
            for each, column in zip(names, kept.T, strict=False)
        }
        chances = np.exp(network.engine.log_evidence(batch) - log_evidence)
        order = np.argsort(-chances, kind="stable")
        dropped = max(dropped, chances[order[width:]].max(initial=0))
        kept, chances = kept[order[:width]], chances[order[:width]]
    count = min(most, np.count_nonzero(chances))
    assignments = [
        {name: rbn.states[name][i] for name, i in zip(names, row, strict=True)}
        for row in kept[:count]
    ]
    bar = chances[count - 1] if count == most else 0
    return Flattenings(assignments, chances[:count].tolist(), bool(dropped <= bar))
