"""Hugin's NET language."""

import re
from functools import partial
from itertools import pairwise

import numpy as np

from undercurrent.arrays import Floats
from undercurrent.errors import InputError
from undercurrent.rbn.formats.nodes import Nodes, Shape, numbers, refuse_kind
from undercurrent.rbn.formats.scanning import QUOTED, Scanner

_ATTRIBUTE = rf'(\w+)\s*=((?:{QUOTED}|[^;"{{}}])*+);'
_KINDS = "node|decision|utility|function|instance"
_NODE = rf"((?:(?:discrete|continuous|temporal)\s+)?(?:{_KINDS}))\s+(\w+)"


def read_net(text: str, nodes: Nodes) -> None:
    """The file is a plain net, or one class."""
    scanner = Scanner(text, r"%[^\n]*")
    in_class = scanner.take(r"class\s+\w+\s*\{")
    while not scanner.take(r"\}" if in_class else r"\Z"):
        if found := scanner.take(_NODE):
            if (kind := " ".join(found[1].split())) not in ("node", "discrete node"):
                refuse_kind(found[2], kind)
            nodes.declare(found[2], _states(_attributes(scanner)))
        elif found := scanner.take(r"potential\s*\(\s*(\w+)\s*(?:\|([\w\s]*))?\)"):
            nodes.define(found[1], (found[2] or "").split(), partial(_cpt, _attributes(scanner)))
        elif scanner.take(r"net\b(?=\s*\{)"):
            _attributes(scanner)
        else:
            scanner.expect(_ATTRIBUTE, "a node or a potential")
    if scanner.take(r"class\b"):
        raise InputError("It has several classes. In Hugin, save its run-time domain as one net.")
    scanner.expect(r"\Z", "the end")


def _attributes(scanner: Scanner) -> dict[str, str]:
    scanner.expect(r"\{", "{")
    attributes = {}
    while not scanner.take(r"\}"):
        name, value = scanner.expect(_ATTRIBUTE, "an attribute that ends in a semicolon").groups()
        attributes[name] = value.strip()
    return attributes


def _items(value: str) -> list[str]:
    items = re.findall(rf'{QUOTED}|[^\s,()"]+', value)
    return [re.sub(r"\\(.)", r"\1", item[1:-1]) if item[0] == '"' else item for item in items]


def _states(attributes: dict[str, str]) -> list[str]:
    """A Boolean, numbered or interval node need not label its states."""
    labels, values = (_items(attributes.get(name, "")) for name in ("states", "state_values"))
    implied = {
        "boolean": ["false", "true"],
        "number": values,
        "interval": [f"{low} to {high}" for low, high in pairwise(values)],
    }
    return labels if labels and all(labels) else implied.get(attributes.get("subtype", ""), [])


def _cpt(attributes: dict[str, str], shape: Shape) -> Floats:
    """Rows need only be in proportion, and with no data they are uniform."""
    data = re.sub(r"[()]", " ", attributes.get("data", ""))
    counts = numbers(data, shape) if data else np.ones(shape)
    totals = counts.sum(axis=-1, keepdims=True)
    if _items(attributes.get("model_data", "")) and not np.allclose(totals, 1, atol=1e-3):
        raise InputError(
            "is given by expressions. Have Hugin generate the table, and save it again"
        )
    return counts / np.where(totals > 0, totals, 1)
