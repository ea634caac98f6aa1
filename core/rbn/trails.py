"""The routes by which evidence can travel: Pearl's active trails.

They hold where arrows reverse between nets too, as the variables that are no ancestors of a
question still sum to one.
"""

from collections.abc import Callable, Collection, Mapping
from itertools import pairwise

import networkx as nx
import numpy as np
from scipy.special import rel_entr

from core.arrays import Floats
from core.rbn.model import Arrow
from core.rbn.network import Finding, Findings, Network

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
    others = {name: finding for name, finding in findings.items() if name not in (start, end)}
    ways, cost = moves(network.rbn.graph, others), _costs(network)
    ways.add_edges_from(((end, side), end) for side in (FROM_PARENT, FROM_CHILD))
    try:
        path = nx.dijkstra_path(
            ways,
            (start, FROM_CHILD),
            end,
            lambda _, __, move: cost(*move["arrow"]) if move else 0,
        )
    except nx.NetworkXNoPath:
        return []
    return list(dict.fromkeys(ways.edges[step]["arrow"] for step in pairwise(path[:-1])))


def along(trail: Collection[Arrow], ends: Collection[str]) -> list[str]:
    """The variables that a trail passes through."""
    return list(dict.fromkeys(name for arrow in trail for name in arrow if name not in ends))


def information(joint: Floats) -> float:
    """The mutual information of a table's two axes, in bits."""
    apart = np.outer(joint.sum(axis=1), joint.sum(axis=0))
    return max(0.0, float(rel_entr(joint, apart).sum() / np.log(2)))


def _costs(network: Network) -> Callable[[str, str], float]:
    """Weak links multiply along a trail, so an arrow costs minus the log of its strength."""
    families: Mapping[str, Floats] = network.families

    def cost(parent: str, child: str) -> float:
        family, axis = families[child], network.factors[child].variables.index(parent)
        # What the parent says of the child when its other conditions are held still.
        rows = family.sum(axis=-1, keepdims=True)
        rest = family.sum(axis=axis, keepdims=True)
        expected = rows * rest / np.maximum(rest.sum(axis=-1, keepdims=True), 1e-300)
        strength = 1 - np.exp(-2 * max(rel_entr(family, expected).sum(), 1e-12))
        return 0.01 - float(np.log(strength))

    return cost
