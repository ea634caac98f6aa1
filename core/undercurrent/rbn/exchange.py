"""Networks in other tools' files: BIF, XMLBIF, Hugin NET and GeNIe XDSL, through pyAgrum."""

import re
import unicodedata
from collections.abc import Iterable
from graphlib import CycleError, TopologicalSorter
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from xml.etree import ElementTree

import numpy as np

from undercurrent.arrays import Floats
from undercurrent.errors import InputError
from undercurrent.rbn.checks import check
from undercurrent.rbn.factors import unrounded
from undercurrent.rbn.model import CPT, RBN, TOP, About, Net, Variable
from undercurrent.words import listing

FORMATS = {"bif": "BIF", "bifxml": "XMLBIF", "net": "Hugin NET", "xdsl": "GeNIe XDSL"}

_SIGNS = {
    "xdsl": r"<smile\b",
    "bifxml": r"(?i)<BIF\b",
    "bif": r"\bvariable\b[^{]{1,200}\{[^}]{0,2000}?\btype\s+discrete",
    "net": r"\bpotential\s*\(",
}
_SYMBOLS = {"<": "under_", ">": "over_", "≤": "to_", "≥": "from_", "+": "_plus", "–": "_to_"}
_KEYWORDS = frozenset(
    {"network", "variable", "probability", "property", "type", "discrete", "default", "table"}
    | {"net", "node", "potential", "data", "states", "continuous", "decision", "utility", "class"}
)
_BIF_NAME = r'"[^"\n]*"|[^\s,|(){};"]+'
_BIF_LISTS = rf"(?<=\bvariable)\s+({_BIF_NAME})|(?<=\])\s*\{{[^{{}}]*\}}|\([^()]*\)"


def format_of(text: str) -> str | None:
    return next((kind for kind, sign in _SIGNS.items() if re.search(sign, text)), None)


def read_exchanged(text: str, kind: str, name: str) -> RBN:
    """An ordinary network. This runs native code on the file: see `read_network`."""
    import pyagrum

    if kind in ("xdsl", "bifxml"):
        _check_xml(text, name)
    text, real = _with_aliases(text) if kind == "bif" else (text, {})
    with TemporaryDirectory() as folder:
        (path := Path(folder, f"network.{kind}")).write_text(text, "utf-8")
        try:
            source = pyagrum.loadBN(str(path))
        except pyagrum.GumException as error:
            raise InputError(
                _fault(str(error), f"{name} cannot be read as {FORMATS[kind]}", real)
            ) from None

    variables, tables = {}, {}
    for node in sorted(source.nodes()):
        source_variable, table = source.variable(node), source.cpt(node)
        title, *parents = (real.get(member, member) for member in table.names)
        states = tuple(real.get(label, label) for label in source_variable.labels())
        about = (
            ""
            if source_variable.description() == source_variable.name()
            else source_variable.description()
        )
        variables[title] = Variable(states=states, description=about)
        tables[title] = CPT(tuple(reversed(parents)), _as_written(table.toarray()))
    return check(RBN(About(name=Path(name).stem), variables, {TOP: Net(tables)}))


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


def _check_xml(text: str, name: str) -> None:
    """pyAgrum would never finish with a word for a number, or a parent that never comes."""
    root = ElementTree.fromstring(text.strip())
    for table in (*root.iter("probabilities"), *root.iter("TABLE")):
        for word in (table.text or "").split():
            if not re.fullmatch(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d\d?)?|\d\.?\d*[eE]-\d+", word):
                raise InputError(f"{name} has {word} in a table, which is no probability.")
    nodes = root.findall("nodes/*")
    parents = {node.get("id"): node.findtext("parents", "").split() for node in nodes}
    for child, its_parents in parents.items():
        if strangers := [parent for parent in its_parents if parent not in parents]:
            raise InputError(f"In {name}, {child} has unknown parents: {listing(strangers)}.")
    try:
        TopologicalSorter(parents).prepare()
    except CycleError as loop:
        raise InputError(
            f"The arrows of {name} form a cycle: {' → '.join(loop.args[1])}."
        ) from None


def _with_aliases(bif: str) -> tuple[str, dict[str, str]]:
    """pyAgrum rejects BIF names such as Asy/Patch, so it is given a stand-in for every name."""
    aliases: dict[str, str] = {}

    def alias(name: re.Match[str]) -> str:
        return aliases.setdefault(name[0].strip('"'), f"name{len(aliases)}_")

    bare = re.sub(r"(?s)/\*.*?\*/|(?<!\S)//[^\n]*", lambda c: "\n" * c[0].count("\n"), bif)
    text = re.sub(_BIF_LISTS, lambda names: re.sub(_BIF_NAME, alias, names[0]), bare)
    return text, {stand_in: name for name, stand_in in aliases.items()}


def _fault(report: str, verdict: str, real: dict[str, str]) -> str:
    """pyAgrum's first complaint, with the file's own names and no temporary path."""
    line = re.search(r"network\.\w+:(\d+):|Line: (\d+)", report)
    said = re.search(r"error : (.*)|Description: (.*)", report) or re.search(r"\] (.*)", report)
    cause = re.sub(r"\S*network\.\w+\S*", "", said[said.lastindex or 0] if said else "")
    cause = re.sub(r"name\d+_", lambda stand_in: real.get(stand_in[0], ""), cause)
    return f"{verdict}{f', at line {line[1] or line[2]}' if line else ''}: {cause.strip(' .')}."


def _as_written(values: Any) -> Floats:
    """Two of pyAgrum's readers keep single precision. The shortest decimals undo that."""
    if (values == values.astype(np.float32)).all():
        distinct, places = np.unique(values.astype(np.float32), return_inverse=True)
        values = distinct.astype(str).astype(float)[places].reshape(values.shape)
    return unrounded(values)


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
