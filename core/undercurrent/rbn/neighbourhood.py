"""The part of a large network that fits in a picture."""

from collections.abc import Collection
from dataclasses import replace
from itertools import islice

import networkx as nx

from undercurrent.rbn.model import CPT, RBN, TOP

MOST_DRAWN = 80  # past this, a picture shows the part around one variable
PART_DRAWN = 30


def around(rbn: RBN, centres: Collection[str]) -> RBN:
    """The variables nearest to the `centres`, with their superiors. It is for drawing only."""
    layers = nx.bfs_layers(rbn.graph.to_undirected(as_view=True), list(centres))
    kept = set(islice((name for layer in layers for name in layer), PART_DRAWN))
    kept = kept.union(*(nx.ancestors(rbn.hierarchy, name) for name in kept))
    nets = {
        place: replace(
            net,
            tables={
                name: CPT(tuple(p for p in table.parents if p in kept), table.probabilities)
                for name, table in net.tables.items()
                if name in kept
            },
        )
        for place, net in rbn.nets.items()
        if place == TOP or place.superior in kept
    }
    return RBN(rbn.about, {n: v for n, v in rbn.variables.items() if n in kept}, nets)
