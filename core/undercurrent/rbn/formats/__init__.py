"""Other tools' network files. Each is read whole, or refused with the part that cannot be read."""

import re
from pathlib import PurePath

from undercurrent.errors import InputError
from undercurrent.rbn.formats.bif import read_bif
from undercurrent.rbn.formats.hugin import read_net
from undercurrent.rbn.formats.markup import read_xdsl, read_xmlbif
from undercurrent.rbn.formats.nodes import Nodes
from undercurrent.rbn.model import RBN

FORMATS = {"bif": "BIF", "bifxml": "XMLBIF", "net": "Hugin NET", "xdsl": "GeNIe XDSL"}

_READERS = {
    "xdsl": (r"<smile\b", read_xdsl),
    "bifxml": (r"(?i)<BIF\b", read_xmlbif),
    "net": (r"\bpotential\s*\([^()]{1,9999}\)\s*\{|\bnode\s+\w+\s*\{", read_net),
    "bif": (r"\bvariable\b[^{]{1,200}\{[^}]{0,2000}?\btype\b", read_bif),
}


def format_of(text: str) -> str | None:
    return next((kind for kind, (sign, _) in _READERS.items() if re.search(sign, text)), None)


def read_exchanged(text: str, kind: str, name: str) -> RBN:
    """An ordinary network."""
    try:
        _READERS[kind][1](text, nodes := Nodes())
        return nodes.as_network(PurePath(name).stem)
    except InputError as error:
        raise InputError(f"{name} cannot be read as {FORMATS[kind]}. {error}") from error
