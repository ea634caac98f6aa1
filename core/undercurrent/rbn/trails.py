"""The routes by which evidence can travel: Pearl's active trails.

They hold where arrows reverse between nets too, as the variables that are no ancestors of a
question still sum to one.
"""

from collections.abc import Collection, Mapping
from functools import lru_cache
from math import log
from typing import Any

import networkx as nx
import numpy as np

from undercurrent.arrays import Floats
from undercurrent.rbn.model import Arrow
from undercurrent.rbn.network import Finding, Findings, Network

type Step = tuple[str, str]  # a variable, and the side that evidence came in by

FROM_PARENT, FROM_CHILD = "from a parent", "from a child"


def moves(graph: nx.DiGraph, findings: Findings) -> nx.DiGraph:
    """Where evidence can go next from each (variable, the side that it came in by).

    A known variable stops it, or turns it back to the other parents. A likelihood only does the
    second.
    """
    found = nx.DiGraph()
    found.add_nodes_from((name, side) for name in graph for side in (FROM_PARENT, FROM_CHILD))
    for parent, child in graph.edges:
        if not is_known(findings.get(parent)):
            for side in (FROM_PARENT, FROM_CHILD):
                found.add_edge((parent, side), (child, FROM_PARENT), arrow=(parent, child))
        if not is_known(findings.get(child)):
            found.add_edge((child, FROM_CHILD), (parent, FROM_CHILD), arrow=(parent, child))
        if child in findings:
            found.add_edge((child, FROM_PARENT), (parent, FROM_CHILD), arrow=(parent, child))
    return found


def is_known(finding: Finding | None) -> bool:
    return isinstance(finding, str)


def settable(graph: nx.DiGraph, findings: Findings, target: str) -> set[str]:
    """The variables whose own rule bears on `target`. Setting any other does nothing to it."""
    backwards = moves(graph, findings).reverse(copy=False)
    ends = [(target, FROM_PARENT), (target, FROM_CHILD)]
    reached = nx.multi_source_dijkstra_path_length(backwards, ends)
    return {name for name, side in reached if side == FROM_PARENT}


def strongest_trail(network: Network, findings: Findings, start: str, end: str) -> list[Arrow]:
    """The active trail whose arrows are strongest, given the other findings. It may be empty."""
    known = {n: f if is_known(f) else None for n, f in findings.items() if n not in (start, end)}
    onwards, trail = _ways_to(network, end, tuple(known.items())), []
    step = start, FROM_CHILD
    while step in onwards and step[0] != end:
        step, arrow = onwards[step]
        trail.append(arrow)
    return list(dict.fromkeys(trail))


@lru_cache(maxsize=8)  # one search serves every start
def _ways_to(
    network: Network, end: str, known: tuple[tuple[str, Any], ...]
) -> dict[Step, tuple[Step, Arrow]]:
    """From each step, the best next one and its arrow. A likelihood is `known` as None."""
    ways, costs = moves(network.rbn.graph, dict(known)), _costs(network)
    ways.add_edges_from(((end, side), end) for side in (FROM_PARENT, FROM_CHILD))
    best, _ = nx.dijkstra_predecessor_and_distance(
        ways.reverse(copy=False), end, weight=lambda _, __, move: costs.get(move.get("arrow"), 0)
    )
    return {
        step: (after[0], ways.edges[step, after[0]]["arrow"])
        for step, after in best.items()
        if step != end and step[0] != end
    }


def along(trail: Collection[Arrow], ends: Collection[str]) -> list[str]:
    """The variables that a trail passes through."""
    return list(dict.fromkeys(name for arrow in trail for name in arrow if name not in ends))


def information(joint: Floats) -> float:
    """The mutual information of a table's two axes, in bits."""
    apart = np.outer(joint.sum(axis=1), joint.sum(axis=0))
    return max(0.0, _divergence(joint, apart) / log(2))


def _divergence(chances: Floats, expected: Floats) -> float:
    occurs = (chances > 0) & (expected > 0)
    return float(chances[occurs] @ np.log(chances[occurs] / expected[occurs]))


@lru_cache(maxsize=4)
def _costs(network: Network) -> dict[Arrow, float]:
    """Weak links multiply along a trail, so an arrow costs minus the log of its strength."""
    families: Mapping[str, Floats] = network.families

    def cost(parent: str, child: str) -> float:
        family, axis = families[child], network.factors[child].variables.index(parent)
        # What the parent says of the child when its other conditions are held still.
        rows = family.sum(axis=-1, keepdims=True)
        rest = family.sum(axis=axis, keepdims=True)
        expected = rows * rest / np.maximum(rest.sum(axis=-1, keepdims=True), 1e-300)
        strength = 1 - np.exp(-2 * max(_divergence(family, expected), 1e-12))
        return 0.01 - float(np.log(strength))

    return {arrow: cost(*arrow) for arrow in network.rbn.graph.edges}
