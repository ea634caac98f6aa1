"""An RBN, or one of its flattenings, as an ordinary network with the same probabilities."""

from collections.abc import Mapping
from math import prod

import networkx as nx
import numpy as np

from undercurrent.errors import InputError
from undercurrent.rbn.checks import check, check_table_size
from undercurrent.rbn.engine import Factor
from undercurrent.rbn.factors import conditional
from undercurrent.rbn.flattening import flatten
from undercurrent.rbn.model import ABSENT, CPT, RBN, TOP, About, Net, Variable
from undercurrent.rbn.network import Network
from undercurrent.words import listing

type States = dict[str, tuple[str, ...]]


def whole_as_ordinary(network: Network) -> RBN:
    """Superiors become parents, and 'absent' a state.

    Where arrows reverse, each variable gets a copy for each net, and itself only picks the copy.
    """
    rbn, states = network.rbn, dict(network.rbn.states)
    factors = _untangled(network.factors, states, rbn.network_variables)
    return _ordinary(rbn.about.name, factors, states)


def flattening_as_ordinary(network: Network, assignment: Mapping[str, str]) -> RBN:
    """The assignments are constants, and are evidence that is already in the tables.

    That evidence can tie their causes together, which then takes an arrow of its own.
    """
    rbn, graph = network.rbn, flatten(network.rbn, assignment)
    assigned = graph.graph["assignment"]
    network.possible(assigned)
    states = {name: rbn.variables[name].states for name in graph}
    fixed = {name: ABSENT for name in rbn.variables if name not in graph} | assigned

    factors = {}
    for name in graph:
        factor = network.factors[name]
        for member in filter(fixed.__contains__, factor.variables[:-1]):
            factor = _at(factor, member, rbn.states[member].index(fixed[member]))
        present = tuple(slice(len(states[member])) for member in factor.variables)
        factors[name] = _without_idle(Factor(factor.variables, factor.values[present]))

    causes = set().union(*(nx.ancestors(graph, name) for name in assigned)) - assigned.keys()
    tied = nx.empty_graph(causes)
    for name in causes | assigned.keys():
        tied.update(nx.complete_graph(causes.intersection(factors[name].variables)))
    for name in reversed([name for name in nx.topological_sort(graph) if name in causes]):
        family = [*(member for member in graph if member in tied[name]), name]
        tied.update(nx.complete_graph(family))
        tied.remove_node(name)
        present = tuple(slice(len(states[member])) for member in family)
        factors[name] = Factor(tuple(family), conditional(network.joint(family, assigned)[present]))
    for name, state in assigned.items():
        factors[name] = Factor((name,), np.eye(len(states[name]))[states[name].index(state)])

    for name, factor in factors.items():  # every arrow of the flattening is drawn, even if idle
        idle = [parent for parent in graph.pred[name] if parent not in factor.variables]
        shape = (*(len(states[parent]) for parent in idle), *factor.values.shape)
        factors[name] = Factor((*idle, *factor.variables), np.broadcast_to(factor.values, shape))
    return _ordinary(rbn.about.name, factors, states)


def _ordinary(title: str, factors: dict[str, Factor], states: States) -> RBN:
    tables = {name: CPT(f.variables[:-1], f.values) for name, f in factors.items()}
    variables = {name: Variable(states=states[name]) for name in factors}
    return check(RBN(About(name=title), variables, {TOP: Net(tables)}))


def _at(factor: Factor, member: str, state: int) -> Factor:
    if member not in factor.variables:
        return factor
    rest = tuple(other for other in factor.variables if other != member)
    return Factor(rest, np.moveaxis(factor.values, factor.variables.index(member), 0)[state])


def _without_idle(factor: Factor) -> Factor:
    """Without the conditions that make no difference, as those of unselected nets do not."""
    for member in factor.variables[:-1]:
        if np.ptp(factor.values, axis=factor.variables.index(member)).max() < 1e-12:
            factor = _at(factor, member, 0)
    return factor


def _untangled(
    factors: dict[str, Factor], states: States, superiors: list[str]
) -> dict[str, Factor]:
    """Acyclic factors with the same product. The copies' states are added to `states`."""
    graph = nx.DiGraph((c, name) for name, f in factors.items() for c in f.variables[:-1])
    factors = dict(factors)
    for members in nx.strongly_connected_components(graph):
        if len(members) == 1:
            continue
        knot = [name for name in factors if name in members]
        above = {c for name in knot for c in factors[name].variables} - members
        selector = next((name for name in superiors if name in above), None)
        if selector is None:
            raise InputError(f"The joint tables of {listing(knot)} depend on each other in a loop.")
        copies = [{n: f"{n} if {selector} is {state}" for n in knot} for state in states[selector]]
        for i, renamed in enumerate(copies):
            case = {}
            for name, copy in renamed.items():
                part = _without_idle(_at(factors[name], selector, i))
                case[copy] = Factor(tuple(renamed.get(v, v) for v in part.variables), part.values)
                states[copy] = states[name]
            factors |= _untangled(case, states, superiors)
        for name in knot:
            family = (selector, *(renamed[name] for renamed in copies), name)
            shape = [len(states[member]) for member in family]
            check_table_size(prod(shape), f"The table that picks a copy of {name}")
            factors[name] = Factor(family, np.eye(shape[-1])[np.indices(shape[1:-1])])
    return factors
