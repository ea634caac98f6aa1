"""GeNIe's XDSL, and XMLBIF 0.3. In both, the node's state changes fastest along a table."""

import re
from functools import partial
from math import prod
from xml.etree import ElementTree
from xml.etree.ElementTree import Element

import numpy as np

from undercurrent.arrays import Floats
from undercurrent.errors import InputError
from undercurrent.rbn.factors import unrounded
from undercurrent.rbn.formats.nodes import Nodes, Shape, numbers, refuse_kind

_CONVERT = " In GeNIe, change its type to Chance - General, which keeps its probabilities."


def read_xdsl(text: str, nodes: Nodes) -> None:
    root, is_backwards = _parsed(text), bool(re.search(r"<!--[^>]*created by pyAgrum", text[:500]))
    for node in root.findall("nodes/*"):
        name, states = node.get("id", ""), [state.get("id", "") for state in node.findall("state")]
        builders = {
            "cpt": partial(numbers, node.findtext("probabilities", "")),
            "deterministic": partial(_deterministic, node, states),
            "noisymax": partial(_noisy_max, node),
        }
        if node.get("dynamic", "normal") != "normal":
            refuse_kind(name, "temporal")
        if node.tag not in builders:
            refuse_kind(name, node.tag, _CONVERT * (node.tag in ("noisyadder", "demorgan")))
        nodes.declare(name, states)
        parents = node.findtext("parents", "").split()
        # In GeNIe's tables the last parent changes fastest. In pyAgrum's, the first does.
        nodes.define(name, parents[::-1] if is_backwards else parents, builders[node.tag])
    for node in root.findall("extensions//node"):
        nodes.labels[node.get("id", "")] = " ".join(node.findtext("name", "").split())


def read_xmlbif(text: str, nodes: Nodes) -> None:
    def texts(element: Element, tag: str) -> list[str]:
        return [(child.text or "").strip() for child in element.findall(tag)]

    for part in _parsed(text).findall("network/*"):
        name = "".join(texts(part, "name") + texts(part, "for"))
        if part.tag == "variable":
            if (kind := part.get("type", "nature").lower()) not in ("nature", "chance", "discrete"):
                refuse_kind(name, kind)
            nodes.declare(name, texts(part, "outcome"))
        elif part.tag == "definition":
            nodes.define(
                name, texts(part, "given"), partial(numbers, " ".join(texts(part, "table")))
            )
        elif part.tag not in ("name", "property"):
            raise InputError(f"It has a {part.tag.upper()}, which version 0.3 does not.")


def _parsed(text: str) -> Element:
    """With tags and attributes in lower case, and no namespace."""
    try:
        root = ElementTree.fromstring(text.strip())
    except ElementTree.ParseError as error:
        raise InputError(f"Its XML is damaged: {error}.") from None
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2].lower()
        element.attrib = {key.lower(): value for key, value in element.attrib.items()}
    return root


def _deterministic(node: Element, states: list[str], shape: Shape) -> Floats:
    results = node.findtext("resultingstates", "").split()
    if len(results) != prod(shape[:-1]) or not set(results) <= set(states):
        raise InputError("needs one of its states for each combination of its parents' states")
    return np.eye(len(states))[[states.index(result) for result in results]].reshape(shape)


def _noisy_max(node: Element, shape: Shape) -> Floats:
    """Each parent, and a leak, causes a state by itself, and the earliest in the list prevails.

    A parent's rows of parameters come in the order of its `strengths`, and the leak's comes last.
    """
    *sizes, count = shape
    rows = unrounded(numbers(node.findtext("parameters", ""), (sum(sizes) + 1, count)))
    if (rows < 0).any() or not np.allclose(rows.sum(axis=1), 1):
        raise InputError("has parameters that are not probabilities")
    usual = " ".join(str(state) for size in sizes for state in range(size))
    strengths = numbers(node.findtext("strengths", usual), (sum(sizes),))
    no_earlier = rows[:, ::-1].cumsum(axis=1)[:, ::-1]  # P(the state is this one or a later one)
    product, start = no_earlier[-1], 0
    for size in sizes:
        if sorted(order := strengths[start : start + size]) != list(range(size)):
            raise InputError("has strengths that do not order a parent's states")
        product = product[..., None, :] * no_earlier[start + order.argsort()]
        start += size
    return (-np.diff(product, append=0)).clip(0)
