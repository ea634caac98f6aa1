"""The ordinary network that results from giving each network variable a value."""

from collections.abc import Mapping

import networkx as nx
import numpy as np

from undercurrent.errors import InputError
from undercurrent.rbn.model import CPT, RBN, TOP, Arrow, Net, Place
from undercurrent.words import listing

CAUSE, LEVEL = "cause", "level"


def selected_nets(rbn: RBN, assignment: Mapping[str, str]) -> list[Place]:
    """The top net, and the assigned net of each network variable that is present."""
    named = {rbn.variable_named(name): state for name, state in assignment.items()}
    if simple := [name for name in named if name not in rbn.network_variables]:
        raise InputError(f"Only network variables select a flattening, not {listing(simple)}.")
    places = [TOP]
    for name in rbn.network_variables:
        if is_present(rbn, name, places):
            states = rbn.variables[name].states
            if name not in named or rbn.state_named(name, named[name]) not in states:
                raise InputError(f"A flattening needs a value of {name}: {listing(states)}.")
            places.append(Place(name, rbn.state_named(name, named[name])))
    return places


def is_present(rbn: RBN, name: str, places: list[Place]) -> bool:
    return not set(rbn.places[name]).isdisjoint(places)


def flatten(rbn: RBN, assignment: Mapping[str, str]) -> nx.DiGraph:
    """Each node has its `level`, and `assigned` if it is a network variable.

    Each arrow has a `kind`: CAUSE from a parent, or LEVEL from a direct superior. An assignment
    to a variable that is absent is ignored.
    """
    places = selected_nets(rbn, assignment)
    graph = nx.DiGraph(assignment=dict(places[1:]))
    for name in rbn.variables:
        if is_present(rbn, name, places):
            graph.add_node(name, level=rbn.level(name))
    nx.set_node_attributes(graph, graph.graph["assignment"], "assigned")
    for place in filter(rbn.nets.__contains__, places):
        net = rbn.nets[place]
        if place != TOP:
            graph.add_edges_from(((place.superior, name) for name in net.tables), kind=LEVEL)
        graph.add_edges_from(net.arrows, kind=CAUSE)
    return graph


def nets_of(rbn: RBN, flattening: nx.DiGraph) -> dict[Place, Net]:
    """`rbn` may be only the part that is drawn."""
    places = [TOP, *map(Place._make, flattening.graph["assignment"].items())]
    return {place: rbn.nets[place] for place in places if place in rbn.nets}


def as_net(rbn: RBN, flattening: nx.DiGraph) -> Net:
    """A flattening's arrows of cause, with their support. It has no numbers."""
    nets = nets_of(rbn, flattening).values()
    tables = {
        name: CPT(tuple(p for p, edge in before.items() if edge["kind"] == CAUSE), np.empty(0))
        for name, before in flattening.pred.items()
    }
    return Net(
        tables, support={arrow: support for net in nets for arrow, support in net.support.items()}
    )


def gained(now: Net, before: Net) -> list[Arrow]:
    return [arrow for arrow in now.arrows if before.lacks(arrow, now)]
