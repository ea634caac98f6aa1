"""The base of everything that is saved as JSON."""

import json
import re
from textwrap import shorten
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError

from undercurrent.errors import InputError
from undercurrent.words import listing

_FAULTS = {
    "missing": "is lacking",
    "extra_forbidden": "is not a known setting",
    "greater_than": "has to be above {gt:g}",
    "greater_than_equal": "has to be at least {ge:g}",
    "less_than": "has to be below {lt:g}",
    "less_than_equal": "has to be at most {le:g}",
    "literal_error": "has to be {expected}",
    "too_short": "needs at least {min_length}",
    "too_long": "takes at most {max_length}",
    "string_too_long": "takes at most {max_length} characters",
}
_KINDS = {
    "int": "a whole number",
    ("float", "finite"): "a number",
    "string": "text",
    "bool": "true or false",
    ("tuple", "list"): "a list",
    ("dict", "model", "mapping"): "a set of named values",
}
_TYPE = re.compile(r"^(str|float|int|\[key\])$|\w\[.*\]$")  # as a union's members are labelled


class Frozen(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @classmethod
    def checked(cls, values: Any, what: str) -> Self:
        """Build one from users' input. An error says `what` it was, and the place of the fault."""
        try:
            return cls.model_validate(values)
        except ValidationError as error:
            # A list is also called too short once its faulty items are set aside.
            errors = [fault for fault in error.errors() if fault["type"] != "too_short"]
            faults = map(_in_words, errors or error.errors())
            raise InputError(f"{what} cannot be used. {listing(faults, 3)}.") from error


def _in_words(fault: Any) -> str:
    kind, context = fault["type"], fault.get("ctx", {})
    parts = [p + 1 if isinstance(p, int) else p for p in fault["loc"] if not _TYPE.search(str(p))]
    place = " > ".join(map(str, parts)) or "it"
    if kind == "value_error":
        return str(context["error"])
    if kind in _FAULTS:
        return f"{place} {_FAULTS[kind].format(**context)}"
    wanted = next(
        (words for start, words in _KINDS.items() if kind.startswith(start)),
        "another kind of value",
    )
    return f"{place} has to be {wanted}, not {shorten(str(fault['input']), 40, placeholder='that')}"


def parse_json(data: bytes | str, what: str, **options: Any) -> Any:
    try:
        return json.loads(data, **options)
    except InputError:
        raise
    except (ValueError, RecursionError) as error:
        raise InputError(f"{what} is not valid JSON: {error}.") from error
