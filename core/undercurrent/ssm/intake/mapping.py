"""What the user has said about a file. Whatever is left unsaid is taken from the file, or asked."""

import json
from collections.abc import Sequence
from math import inf
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, PositiveFloat

from undercurrent.errors import InputError
from undercurrent.records import Frozen, parse_json
from undercurrent.tables.dates import DateOrder
from undercurrent.tables.values import DecimalMark

HEADING = {"format": "undercurrent-mapping", "version": 2}


def _open_ends(ends: Any) -> Any:
    """JSON has no infinity, so an open end is None."""
    if not isinstance(ends, Sequence) or len(ends) != 2:
        return ends
    return [None if end == far else end for end, far in zip(ends, (-inf, inf), strict=True)]


class Mapping(Frozen):
    """Each field is also the name of a command-line option, and of a Question's `setting`."""

    encoding: str | None = None
    sheet: str | None = None
    join_sheet: str | None = None
    where: tuple[str, ...] = ()  # COLUMN=value

    patient: tuple[str, ...] = ()
    time: str | None = None
    score: str | None = None
    covariates: tuple[str, ...] = ()
    arm: str | None = None  # "" for none
    baseline: str | None = None  # the column with the score at baseline; "" for none
    stop: str | None = None  # the column with the time at which a patient's series ends
    followed: str | None = None  # the column with the time of death, or of the last contact
    status: str | None = None  # and that which says which it was
    death: str | None = None  # the statuses that are deaths, with | between them

    range: Annotated[tuple[float | None, float | None], BeforeValidator(_open_ends)] | None = None
    better: Literal["lower", "higher"] | None = None
    mcid: PositiveFloat | None = None
    response: tuple[str, ...] = ()  # such as 50%, 4 points or <=7
    threshold: tuple[float, ...] = ()
    unit: Literal["hour", "day", "week", "month", "year"] | None = None  # where the file has none
    step: PositiveFloat | None = None

    missing: tuple[str, ...] = ()  # COLUMN=code, or a code for the score
    at: tuple[str, ...] = ()  # LABEL=time, or LABEL= to leave those visits out
    decimal: DecimalMark | None = None
    dates: DateOrder | None = None
    repeats: Literal["mean", "first", "last"] | None = None
    unnamed: Literal["above", "skip"] | None = None  # rows with a score but no patient
    lookalikes: Literal["same", "different"] | None = None  # identifiers such as P03 and PO3
    order: Literal["any"] | None = None  # of a patient's dates down the file
    skip: tuple[int, ...] = ()  # rows of this one file, so they are never saved


def mapping_to_json(mapping: Mapping) -> str:
    content = HEADING | mapping.model_dump(exclude_defaults=True, exclude={"skip"})
    return json.dumps(content, indent=1, ensure_ascii=False) + "\n"


def mapping_from_json(data: bytes) -> Mapping:
    content = parse_json(data, "The mapping")
    heading = [content.pop(key, None) for key in HEADING] if isinstance(content, dict) else []
    if heading not in ([HEADING["format"], 1], [*HEADING.values()]):
        raise InputError("This is not a saved mapping, or it is from a later Undercurrent.")
    unsaid = {"better": "lower"} if heading[1] == 1 else {}  # which format 1 left out
    return Mapping.checked(unsaid | content, "The saved mapping")
