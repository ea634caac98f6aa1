"""Write a network as BIF, XMLBIF, Hugin NET or GeNIe XDSL, through pyAgrum."""

import re
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from tempfile import TemporaryDirectory

from undercurrent.rbn.model import RBN, TOP

_SYMBOLS = {"<": "under_", ">": "over_", "≤": "to_", "≥": "from_", "+": "_plus", "–": "_to_"}
_KEYWORDS = frozenset(
    {"network", "variable", "probability", "property", "type", "discrete", "default", "table"}
    | {"net", "node", "potential", "data", "states", "continuous", "decision", "utility", "class"}
)


def write_exchanged(ordinary: RBN, kind: str) -> str:
    """Names become identifiers, which is all that these formats can hold."""
    import pyagrum

    names = _identifiers(ordinary.variables)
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
