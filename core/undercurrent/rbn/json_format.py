"""The RBN file: JSON in which every row is keyed by its parents' states, never by position."""

import json
import re
from collections import Counter
from dataclasses import replace
from itertools import product
from math import prod
from typing import Any, Literal

import numpy as np
from pydantic import Field

from undercurrent.errors import InputError
from undercurrent.rbn import checks
from undercurrent.rbn.model import CPT, RBN, TOP, About, Net, Place, Support, Variable
from undercurrent.records import Frozen, parse_json
from undercurrent.words import listing

FORMAT = "undercurrent-rbn"
VERSION = 2
MAX_BYTES = 100_000_000

type States = dict[str, tuple[str, ...]]


class _Row(Frozen):
    given: dict[str, str] = Field(default_factory=dict)
    p: dict[str, float]
    n: float | None = Field(default=None, gt=0)


class _Arrow(Support):
    cause: str
    effect: str


class _Net(Frozen):
    patients: int | None = None
    tables: dict[str, list[_Row]]
    arrows: list[_Arrow] = Field(default_factory=list)
    hazard_covariances: dict[str, list[list[float]]] = Field(default_factory=dict)


class _File(About):
    format: Literal["undercurrent-rbn"]
    version: Literal[1, 2]
    variables: dict[str, Variable]
    top: _Net
    beneath: dict[str, dict[str, _Net]] = Field(default_factory=dict)
    joint_tables: dict[str, list[_Row]] = Field(default_factory=dict)


def from_json(data: bytes | str) -> RBN:
    content = parse_json(data, "The network file", object_pairs_hook=_without_repeats)
    if not isinstance(content, dict) or content.get("format") != FORMAT:
        raise InputError(f'This is not a network file: it lacks "format": "{FORMAT}".')
    if isinstance(version := content.get("version"), int) and version > VERSION:
        raise InputError(f"The network is in format {version}. Update Undercurrent to open it.")
    file = _File.checked(content, "The network file")

    written = {TOP: file.top}
    for superior, nets in file.beneath.items():
        if superior not in file.variables:
            raise InputError(f"There are nets beneath '{superior}', which is not a variable.")
        written |= {Place(superior, state): net for state, net in nets.items()}
    about = About(**file.model_dump(include=set(About.model_fields)))
    outline = RBN(about, file.variables, {p: _outline(net) for p, net in written.items()})
    checks.check_structure(outline)

    declared_states = {name: variable.states for name, variable in file.variables.items()}
    nets_read = {place: _net(place, net, declared_states) for place, net in written.items()}
    joint = {}
    for name, rows in file.joint_tables.items():
        checks.check_joint_parents(outline, name, _parents(rows))
        joint[name] = _table(name, rows, outline.states, f"{name} given all its superiors")
    return checks.check_tables(RBN(about, file.variables, nets_read, joint))


def to_json(rbn: RBN) -> str:
    declared_states = {name: variable.states for name, variable in rbn.variables.items()}

    def written(net: Net) -> _Net:
        tables = {name: _rows(name, table, declared_states) for name, table in net.tables.items()}
        arrows = [
            _Arrow(cause=a, effect=b, **dict(support)) for (a, b), support in net.support.items()
        ]
        covariances = {
            name: table.hazard_covariance.tolist()
            for name, table in net.tables.items()
            if table.hazard_covariance is not None
        }
        return _Net(
            patients=net.patients, tables=tables, arrows=arrows, hazard_covariances=covariances
        )

    beneath: dict[str, dict[str, _Net]] = {}
    for place, net in rbn.nets.items():
        if place != TOP:
            beneath.setdefault(place.superior, {})[place.state] = written(net)
    file = _File(
        format="undercurrent-rbn",
        version=2,
        **dict(rbn.about),
        variables=rbn.variables,
        top=written(rbn.nets[TOP]),
        beneath=beneath,
        joint_tables={name: _rows(name, t, rbn.states) for name, t in rbn.joint_tables.items()},
    )
    content = {"format": FORMAT, "version": VERSION} | file.model_dump(exclude_defaults=True)
    text = json.dumps(content, indent=1, ensure_ascii=False)
    # Each row goes on one line, so that a table reads as a table.
    return re.sub(r"\n( +)[{[]\n(.*?)\n\1[]}]", _one_line, text, flags=re.DOTALL) + "\n"


def _one_line(row: re.Match[str]) -> str:
    return f"\n{row[1]}{json.dumps(json.loads(row[0]), ensure_ascii=False)}"


def _without_repeats(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    content = dict(pairs)
    if len(content) < len(pairs):
        [(key, _)] = Counter(key for key, _ in pairs).most_common(1)
        raise InputError(f"The network file has '{key}' twice in one place.")
    return content


def _parents(rows: list[_Row]) -> tuple[str, ...]:
    return tuple(rows[0].given) if rows else ()


def _outline(net: _Net) -> Net:
    return Net({name: CPT(_parents(rows), np.empty(0)) for name, rows in net.tables.items()})


def _net(place: Place, net: _Net, states: States) -> Net:
    tables = {n: _table(n, rows, states, f"{n} in {place}") for n, rows in net.tables.items()}
    for name, rows in net.hazard_covariances.items():
        if name not in tables or any(len(row) != len(rows) for row in rows):
            raise InputError(f"In {place}, the hazard covariance of {name} fits no table.")
        tables[name] = replace(tables[name], hazard_covariance=np.array(rows))
    fields = set(Support.model_fields)
    support = {(a.cause, a.effect): Support(**a.model_dump(include=fields)) for a in net.arrows}
    if strangers := support.keys() - set(Net(tables).arrows):
        named = listing(map(" → ".join, sorted(strangers)))
        raise InputError(f"In {place}, no table has these arrows: {named}.")
    return Net(tables, net.patients, support)


def _table(name: str, rows: list[_Row], states: States, what: str) -> CPT:
    parents = _parents(rows)
    shape = [len(states[member]) for member in (*parents, name)]
    checks.check_table_size(prod(shape), f"The table of {what}")
    by_key: dict[tuple[str, ...], _Row] = {}
    for row in rows:
        given = listing(f"{parent} = {state}" for parent, state in row.given.items())
        where = f"The table of {what}{', where ' if given else ''}{given},"
        if set(row.given) != set(parents):
            raise InputError(f"{where} is not given the same parents as its first row.")
        for parent, state in row.given.items():
            if state not in states[parent]:
                raise InputError(f"{where} has an unknown state. Use {listing(states[parent])}.")
        if set(row.p) != set(states[name]):
            raise InputError(f"{where} needs one probability each for {listing(states[name])}.")
        if (key := tuple(row.given[parent] for parent in parents)) in by_key:
            raise InputError(f"{where} has two rows.")
        by_key[key] = row
    ordered = []
    for key in product(*(states[parent] for parent in parents)):
        if key not in by_key:
            given = listing(map(" = ".join, zip(parents, key, strict=True)))
            raise InputError(f"The table of {what} has no row{' for ' if given else ''}{given}.")
        ordered.append(by_key[key])
    chances = np.reshape([[row.p[state] for state in states[name]] for row in ordered], shape)
    if all(row.n is None for row in rows):
        return CPT(parents, chances)
    if any(row.n is None for row in rows):
        raise InputError(f"The table of {what} has an n in some rows only.")
    return CPT(parents, chances, np.array([row.n for row in ordered]).reshape(shape[:-1]))


def _rows(name: str, table: CPT, states: States) -> list[_Row]:
    keys = product(*(states[parent] for parent in table.parents))
    givens = (dict(zip(table.parents, key, strict=True)) for key in keys)
    values = table.probabilities.reshape(-1, len(states[name])).tolist()
    weights = [None] * len(values) if table.weights is None else table.weights.ravel().tolist()
    return [
        _Row(given=given, p=dict(zip(states[name], row, strict=True)), n=weight)
        for given, row, weight in zip(givens, values, weights, strict=True)
    ]
