"""Write a network as BIF, XMLBIF, Hugin NET or GeNIe XDSL."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory
from xml.etree.ElementTree import Element, SubElement, indent, tostring

import networkx as nx

from undercurrent.rbn.model import RBN, TOP

_SYMBOLS = {"<": "under_", ">": "over_", "≤": "to_", "≥": "from_", "+": "_plus", "–": "_to_"}
_KEYWORDS = frozenset(
    {"network", "variable", "probability", "property", "type", "discrete", "default", "table"}
    | {"net", "node", "potential", "data", "states", "continuous", "decision", "utility", "class"}
)


def write_exchanged(ordinary: RBN, kind: str) -> str:
    """Names become identifiers, which is all that these formats can hold."""
    names = _identifiers(ordinary.variables)
    if kind == "xdsl":  # pyAgrum orders its tables otherwise than GeNIe does
        return _xdsl(ordinary, names)
    import pyagrum

    target = pyagrum.BayesNet(*_identifiers([ordinary.about.name]).values())
    for name, variable in ordinary.variables.items():
        labels = list(_identifiers(variable.states).values())
        target.add(pyagrum.LabelizedVariable(names[name], names[name], labels))
    for name, table in ordinary.nets[TOP].tables.items():
        for parent in reversed(table.parents):
            target.addArc(names[parent], names[name])
        target.cpt(names[name]).fillWith(table.probabilities.ravel().tolist())
    with TemporaryDirectory() as folder:
        pyagrum.saveBN(target, str(path := Path(folder, f"network.{kind}")))
        return path.read_text("utf-8")


def _xdsl(ordinary: RBN, names: dict[str, str]) -> str:
    """GeNIe needs each node to come after its parents, and to have a place on the page."""
    [title] = _identifiers([ordinary.about.name]).values()
    root = Element("smile", version="1.0", id=title)
    nodes = SubElement(root, "nodes")
    page = SubElement(SubElement(root, "extensions"), "genie", version="1.0", name=title)
    for row, generation in enumerate(nx.topological_generations(ordinary.graph)):
        for column, name in enumerate(generation):
            node, cpt = SubElement(nodes, "cpt", id=names[name]), ordinary.nets[TOP].tables[name]
            for state in _identifiers(ordinary.variables[name].states).values():
                SubElement(node, "state", id=state)
            if cpt.parents:
                SubElement(node, "parents").text = " ".join(names[p] for p in cpt.parents)
            values = cpt.probabilities.ravel().tolist()
            SubElement(node, "probabilities").text = " ".join(map(repr, values))
            drawn, (x, y) = (
                SubElement(page, "node", id=names[name]),
                (20 + 160 * column, 20 + 100 * row),
            )
            SubElement(drawn, "name").text = names[name]
            SubElement(drawn, "interior", color="e5f6f7")
            SubElement(drawn, "outline", color="000080")
            SubElement(drawn, "font", color="000000", name="Arial", size="8")
            SubElement(drawn, "position").text = f"{x} {y} {x + 120} {y + 50}"
    indent(root)
    return f'<?xml version="1.0" encoding="UTF-8"?>\n{tostring(root, "unicode")}\n'


def _identifiers(names: Iterable[str]) -> dict[str, str]:
    chosen: dict[str, str] = {}
    taken: set[str] = set()
    for name in names:
        spelled = unicodedata.normalize("NFKD", name.translate(str.maketrans(_SYMBOLS)))
        word = re.sub(r"\W+", "_", spelled.encode("ascii", "ignore").decode())
        if not word[:1].isalpha() or word.lower() in _KEYWORDS:
            word = f"x{'' if word.startswith('_') else '_'}{word}"
        unique, count = word, 1
        while unique in taken:
            unique = f"{word}_{(count := count + 1)}"
        taken.add(unique)
        chosen[name] = unique
    return chosen
