"""Change an arrow or a table. Each change gives a new network, or is refused.

Intervals and arrow strengths describe what was learned, so a changed network has none.
"""

from dataclasses import replace

import numpy as np

from undercurrent.arrays import Floats
from undercurrent.errors import InputError
from undercurrent.rbn.checks import check, check_structure
from undercurrent.rbn.factors import conditional
from undercurrent.rbn.model import CPT, RBN, TOP, Net, Place
from undercurrent.rbn.network import Network

EDITED = "Changed by hand."


def add_arrow(network: Network, place: Place, cause: str, effect: str) -> Network:
    parents = _parents(network.rbn, place, effect)
    if cause in parents:
        raise InputError(f"{cause} → {effect} is there already.")
    return _with_parents(network, place, {effect: (*parents, cause)})


def remove_arrow(network: Network, place: Place, cause: str, effect: str) -> Network:
    return _with_parents(network, place, {effect: _without(network.rbn, place, cause, effect)})


def reverse_arrow(network: Network, place: Place, cause: str, effect: str) -> Network:
    rest, turned = _without(network.rbn, place, cause, effect), _parents(network.rbn, place, cause)
    return _with_parents(network, place, {effect: rest, cause: (*turned, effect)})


def set_table(network: Network, place: Place, name: str, probabilities: Floats) -> Network:
    table = CPT(_parents(network.rbn, place, name), probabilities)
    return Network(check(_with_tables(network.rbn, place, {name: table})))


def renamed(rbn: RBN, name: str) -> RBN:
    if not name.strip():
        raise InputError("A network needs a name.")
    return replace(rbn, about=rbn.about.model_copy(update={"name": name.strip()}))


def _parents(rbn: RBN, place: Place, name: str) -> tuple[str, ...]:
    if place not in rbn.nets or name not in rbn.nets[place].tables:
        raise InputError(f"{name} is not in {place}.")
    return rbn.nets[place].tables[name].parents


def _without(rbn: RBN, place: Place, cause: str, effect: str) -> tuple[str, ...]:
    if cause not in (parents := _parents(rbn, place, effect)):
        raise InputError(f"There is no arrow {cause} → {effect} in {place}.")
    return tuple(parent for parent in parents if parent != cause)


def _with_parents(network: Network, place: Place, parents: dict[str, tuple[str, ...]]) -> Network:
    """Each new table is what the network already implies, given the new parents."""
    rbn = network.rbn
    check_structure(_with_tables(rbn, place, {n: CPT(p, np.empty(0)) for n, p in parents.items()}))
    source, inside = network, {} if place == TOP else dict([place])
    if inside and not network.query().marginals[place.superior][place.state]:
        source = network.every_net
    tables = {}
    for name, causes in parents.items():
        present = tuple(slice(len(rbn.variables[member].states)) for member in (*causes, name))
        tables[name] = CPT(causes, conditional(source.joint([*causes, name], inside)[present]))
    return Network(check(_with_tables(rbn, place, tables)))


def _with_tables(rbn: RBN, place: Place, tables: dict[str, CPT]) -> RBN:
    def plain(cpts: dict[str, CPT]) -> dict[str, CPT]:
        return {name: CPT(table.parents, table.probabilities) for name, table in cpts.items()}

    nets = {where: Net(plain(net.tables), net.patients) for where, net in rbn.nets.items()}
    nets[place].tables.update(tables)
    description = f"{rbn.about.description.removesuffix(EDITED).strip()} {EDITED}".strip()
    joint = {name: table for name, table in plain(rbn.joint_tables).items() if name not in tables}
    about = rbn.about.model_copy(update={"description": description})
    return RBN(about, rbn.variables, nets, joint)
