"""What makes an RBN well formed. Each fault is refused with its cause and its place."""

from collections.abc import Iterator
from itertools import count

import networkx as nx
import numpy as np

from undercurrent.errors import InputError
from undercurrent.rbn.model import ABSENT, CPT, RBN, TOP, Place
from undercurrent.words import listing

MAX_VARIABLES = 5_000
MAX_STATES = 1_000
MAX_DEPTH = 100
MAX_TABLE_ENTRIES = 5_000_000
MAX_CYCLE_CASES = 5_000
SUM_TOLERANCE = 1e-6

type PlacedArrow = tuple[str, str, Place]


def check(rbn: RBN) -> RBN:
    check_structure(rbn)
    return check_tables(rbn)


def check_tables(rbn: RBN) -> RBN:
    for place, net in rbn.nets.items():
        for name, table in net.tables.items():
            states = [rbn.variables[member].states for member in (*table.parents, name)]
            _check_table(table, states, f"The table of {name} in {place}")
    for name, table in rbn.joint_tables.items():
        check_joint_parents(rbn, name, table.parents)
        states = [rbn.states[member] for member in (*table.parents, name)]
        _check_table(table, states, f"The joint table of {name}")
    return rbn


def check_structure(rbn: RBN) -> None:
    """All but the numbers."""
    _check_variables(rbn)
    for place in rbn.nets:
        _check_net(rbn, place)
    if homeless := [name for name, places in rbn.places.items() if not places]:
        raise InputError(f"These variables are in no net: {listing(homeless)}.")
    if not nx.is_directed_acyclic_graph(rbn.hierarchy):
        loop = [superior for superior, _ in nx.find_cycle(rbn.hierarchy)]
        raise InputError(f"{loop[0]} is its own inferior: {' > '.join([*loop, loop[0]])}.")
    if max(rbn.depths.values()) > MAX_DEPTH:
        raise InputError(f"Nets are nested more than {MAX_DEPTH} deep, which is the limit.")
    arrows = [(*arrow, place) for place, net in rbn.nets.items() for arrow in net.arrows]
    for place, net in rbn.nets.items():
        arrows += [(place.superior, name, place) for name in net.tables if place != TOP]
    _check_acyclic(rbn, arrows, {}, count())


def check_table_size(entries: int, what: str) -> None:
    if entries > MAX_TABLE_ENTRIES:
        raise InputError(
            f"{what} would have over {MAX_TABLE_ENTRIES:,} entries, which is the limit. "
            "Give it fewer parents, or fewer states."
        )


def check_joint_parents(rbn: RBN, name: str, parents: tuple[str, ...]) -> None:
    if name not in rbn.variables or not rbn.is_shared(name):
        raise InputError(f"{name} has a joint table, but is not beneath several variables.")
    if sorted(parents) != sorted(rbn.conditions(name)):
        needed = listing(rbn.conditions(name), 30)
        raise InputError(f"The joint table of {name} has to be given exactly these: {needed}.")


def _check_variables(rbn: RBN) -> None:
    if not 0 < len(rbn.variables) <= MAX_VARIABLES:
        raise InputError(f"A network has from 1 to {MAX_VARIABLES:,} variables.")
    for name, variable in rbn.variables.items():
        states = variable.states
        if not name.strip():
            raise InputError("A variable has no name.")
        if not 0 < len(states) <= MAX_STATES:
            raise InputError(f"{name} has {len(states):,} states. It may have 1 to {MAX_STATES:,}.")
        if len(set(states)) < len(states):
            raise InputError(f"{name} has the same state twice: {listing(states)}.")
        if not set(variable.spellings.values()) <= {"", *states}:
            raise InputError(f"{name} has a spelling of something that is not one of its states.")
        cuts = list(variable.cuts)
        if cuts and (len(cuts) != len(states) - 1 or cuts != sorted(set(cuts))):
            raise InputError(f"{name} needs a cut between each two states, and they have to rise.")
        # A variable of the top net is never absent, so there the word is free.
        if ABSENT in states and (TOP not in rbn.nets or name not in rbn.nets[TOP].tables):
            raise InputError(f"{name} has a state '{ABSENT}', which is reserved below the top net.")
    if rbn.about.outcome not in (None, *rbn.variables):
        raise InputError(f"The outcome, {rbn.about.outcome}, is not one of the variables.")
    outcome_states = rbn.variables[rbn.about.outcome].states if rbn.about.outcome else ()
    if strangers := [state for state in rbn.about.outcome_states if state not in outcome_states]:
        raise InputError(f"These are not states of the outcome: {listing(strangers)}.")


def _check_net(rbn: RBN, place: Place) -> None:
    superior = rbn.variables.get(place.superior)
    if place != TOP and (superior is None or place.state not in superior.states):
        raise InputError(f"There is {place}, but no such variable and state.")
    tables = rbn.nets[place].tables
    for name, table in tables.items():
        if name not in rbn.variables:
            raise InputError(f"{name} is in {place}, but is not one of the variables.")
        if strangers := [parent for parent in table.parents if parent not in tables]:
            raise InputError(f"In {place}, {name} has parents from outside: {listing(strangers)}.")
        if len(set(table.parents)) < len(table.parents):
            raise InputError(f"In {place}, {name} has the same parent twice.")


def _check_table(table: CPT, states: list[tuple[str, ...]], what: str) -> None:
    probabilities = table.probabilities
    if probabilities.shape != tuple(map(len, states)):
        raise InputError(f"{what} does not have one entry for each combination of states.")
    if (covariance := table.hazard_covariance) is not None:
        side = sum(probabilities.shape) - 1
        if covariance.shape != (side, side) or len(states[-1]) < 2 or abs(covariance).max() > 100:
            raise InputError(f"{what} has a hazard covariance that does not fit it.")
    totals = probabilities.sum(axis=-1)
    wrong = ~(abs(totals - 1) <= SUM_TOLERANCE) | (probabilities < 0).any(axis=-1)
    if wrong.any():
        row = tuple(np.argwhere(wrong)[0])
        given = [f"{p} = {s[i]}" for p, s, i in zip(table.parents, states, row, strict=False)]
        negative = probabilities[row].min() < 0
        fault = "has a negative probability" if negative else f"sums to {totals[row]:.7g}, not 1"
        raise InputError(f"{what} {fault}{', where ' if given else ''}{listing(given)}.")


def _check_acyclic(
    rbn: RBN, arrows: list[PlacedArrow], chosen: dict[str, str], cases: Iterator[int]
) -> None:
    """Look for a cycle within one flattening, trying only the values that bear on a cycle."""
    graph = nx.DiGraph((start, end) for start, end, _ in arrows)
    for knot in nx.strongly_connected_components(graph):
        if len(knot) == 1 and not graph.has_edge(*knot, *knot):
            continue
        inside = [arrow for arrow in arrows if arrow[0] in knot and arrow[1] in knot]
        fixed = {(a, b): p for a, b, p in inside if p == TOP or p.superior in chosen}
        if not nx.is_directed_acyclic_graph(certain := nx.DiGraph(list(fixed))):
            cycle = nx.find_cycle(certain)
            path = " → ".join([start for start, _ in cycle] + [cycle[0][0]])
            nets = " and ".join(dict.fromkeys(str(fixed[arrow]) for arrow in cycle))
            raise InputError(f"The arrows of {nets} form a cycle: {path}.")
        superior = next(p.superior for _, _, p in inside if p != TOP and p.superior not in chosen)
        for state in rbn.states[superior]:
            choice = chosen | {superior: state}
            if _can_coexist(rbn, choice, list(choice), cases):
                kept = [a for a in inside if a[2].superior != superior or a[2].state == state]
                _check_acyclic(rbn, kept, choice, cases)


def _can_coexist(
    rbn: RBN, chosen: dict[str, str], unsupported: list[str], cases: Iterator[int]
) -> bool:
    """Whether some flattening holds each `unsupported` variable, and agrees with `chosen`."""
    if next(cases) > MAX_CYCLE_CASES:
        raise InputError(
            f"Arrows reverse between the nets of {listing(chosen)} in too many ways to rule out "
            "a cycle. Share fewer variables between them."
        )
    doubtful = [
        name
        for name in unsupported
        if rbn.states[name] != rbn.variables[name].states and chosen[name] != ABSENT
    ]
    if not doubtful:
        return True
    name, *rest = doubtful
    return any(
        _can_coexist(rbn, chosen | {superior: state}, [*rest, superior], cases)
        for superior, state in rbn.places[name]
        if chosen.get(superior, state) == state
    )
