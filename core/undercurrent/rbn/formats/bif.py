"""The Bayesian Interchange Format, as bnlearn and JavaBayes write it."""

import re
from functools import partial

import numpy as np

from undercurrent.arrays import Floats
from undercurrent.errors import InputError
from undercurrent.rbn.formats.nodes import Nodes, Shape, numbers, refuse_kind
from undercurrent.rbn.formats.scanning import QUOTED, Scanner
from undercurrent.words import listing

_NAME = rf'{QUOTED}|[^\s,|(){{}};"]+'
_PROPERTY = rf'property\b(?:{QUOTED}|[^;"])*+;'
_BRACKETS = rf'\(((?:{QUOTED}|[^()"])*+)\)'
_ENTRY = rf"(?:(table|default)\b|{_BRACKETS})([^;(){{}}]*+);"


def read_bif(text: str, nodes: Nodes) -> None:
    scanner = Scanner(text, r"/\*.*?(?:\*/|\Z)|(?<![^\s;{}])//[^\n]*")
    while not scanner.take(r"\Z"):
        if found := scanner.take(rf"variable\b\s*({_NAME})\s*\{{"):
            [name] = _names(found[1])
            nodes.declare(name, _states(scanner, name))
        elif found := scanner.take(rf"probability\s*{_BRACKETS}\s*\{{"):
            name, *parents = _names(found[1]) or scanner.fail("a variable's name")
            entries = []
            while not scanner.take(r"\}"):
                if entry := scanner.take(_ENTRY):
                    entries.append(entry.groups())
                else:
                    scanner.expect(_PROPERTY, "a row of numbers that ends in a semicolon")
            nodes.define(name, parents, partial(_cpt, nodes, parents, entries))
        else:
            block = rf'network\b(?:{QUOTED}|[^{{"])*+\{{(?:{QUOTED}|[^}}"])*+\}}|;'
            scanner.expect(block, "a network, a variable or a probability")


def _names(text: str) -> list[str]:
    return [name.strip('"') for name in re.findall(_NAME, text)]


def _states(scanner: Scanner, name: str) -> list[str]:
    states: list[str] = []
    while not scanner.take(r"\}"):
        if scanner.take(_PROPERTY):
            continue
        if (kind := scanner.expect(r"type\s+(\w+)", "a type or a property")[1]) != "discrete":
            refuse_kind(name, kind)
        found = scanner.expect(
            rf'\[\s*(\d{{1,9}})\s*\]\s*\{{((?:{QUOTED}|[^}}"])*+)\}}\s*;?', "its states"
        )
        if len(states := _names(found[2])) != int(found[1]):
            raise InputError(
                f"{name} is said to have {found[1]} states, but has {listing(states)}."
            )
    return states


def _cpt(nodes: Nodes, parents: list[str], entries: list[tuple[str, ...]], shape: Shape) -> Floats:
    """In a `table`, the node's state changes slowest. A `default` fills the rows not given."""
    cpt, given = np.zeros(shape), set()
    for kind, row, values in sorted(entries, key=lambda entry: (entry[0] is None, entry[0] or "")):
        if kind == "table":
            cpt[...] = np.moveaxis(numbers(values, (shape[-1], *shape[:-1])), 0, -1)
            continue
        try:
            pairs = () if kind else zip(parents, _names(row), strict=True)
            place = tuple(nodes.states[parent].index(state) for parent, state in pairs)
        except ValueError:
            raise InputError(f"has a row ({row}) that is no states of its parents") from None
        if place in given:
            raise InputError(f"has the row ({row or kind}) twice")
        given.add(place)
        cpt[place] = numbers(values, shape[-1:])
    return cpt
