"""The one way in and out for a network file. Its content, not its name, tells its format."""

from collections.abc import Mapping

from undercurrent.errors import InputError
from undercurrent.rbn.formats import FORMATS, format_of, read_exchanged
from undercurrent.rbn.formats.writing import write_exchanged
from undercurrent.rbn.json_format import MAX_BYTES, from_json, to_json
from undercurrent.rbn.model import RBN
from undercurrent.rbn.network import Network
from undercurrent.rbn.ordinary import flattening_as_ordinary, whole_as_ordinary
from undercurrent.tables.delimited import decode
from undercurrent.tables.unpacking import unzipped
from undercurrent.words import listing

KINDS = {"json": "Undercurrent", **FORMATS}
SUFFIXES = {kind: kind for kind in KINDS} | {"xml": "bifxml", "xmlbif": "bifxml"}


def read_network(data: bytes, name: str) -> RBN:
    data, name = unzipped(data, name, MAX_BYTES)
    text, _ = decode(data, None)
    if text.lstrip().startswith(("{", "[")) or name.lower().endswith(".json"):
        return from_json(text)
    if (kind := format_of(text)) is None:
        raise InputError(f"{name} is not a network in one of these: {listing(KINDS.values())}.")
    return read_exchanged(text, kind, name)


def kind_of(suffix: str) -> str:
    if (kind := SUFFIXES.get(suffix.lower().removeprefix("."))) is None:
        raise InputError(f"A network file ends in one of {listing(f'.{s}' for s in SUFFIXES)}.")
    return kind


def write_network(
    network: Network, suffix: str, assignment: Mapping[str, str] | None = None
) -> str:
    """The whole network, or the flattening for an `assignment`."""
    kind = kind_of(suffix)
    if assignment is not None:
        rbn = flattening_as_ordinary(network, assignment)
    else:
        rbn = network.rbn if kind == "json" else whole_as_ordinary(network)
    return to_json(rbn) if kind == "json" else write_exchanged(rbn, kind)
