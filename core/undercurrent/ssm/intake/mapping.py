"""What the user has said about a file. Whatever is left unsaid is taken from the file, or asked."""

import json
from typing import Literal

from pydantic import PositiveFloat

from undercurrent.errors import InputError
from undercurrent.records import Frozen, parse_json
from undercurrent.tables.dates import DateOrder
from undercurrent.tables.values import DecimalMark

HEADING = {"format": "undercurrent-mapping", "version": 1}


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

    range: tuple[float, float] | None = None
    better: Literal["lower", "higher"] = "lower"
    mcid: PositiveFloat | None = None
    unit: Literal["hour", "day", "week", "month", "year"] | None = None  # where the file has none
    step: PositiveFloat | None = None

    missing: tuple[str, ...] = ()
    at: tuple[str, ...] = ()  # LABEL=time, or LABEL= to leave those visits out
    decimal: DecimalMark | None = None
    dates: DateOrder | None = None
    repeats: Literal["mean", "first", "last"] | None = None
    unnamed: Literal["above", "skip"] | None = None  # rows with a score but no patient


def mapping_to_json(mapping: Mapping) -> str:
    content = HEADING | mapping.model_dump(exclude_defaults=True)
    return json.dumps(content, indent=1, ensure_ascii=False) + "\n"


def mapping_from_json(data: bytes) -> Mapping:
    content = parse_json(data, "The mapping")
    if not isinstance(content, dict) or {key: content.pop(key, None) for key in HEADING} != HEADING:
        raise InputError("This is not a saved mapping, or it is from a later Undercurrent.")
    return Mapping.checked(content, "The saved mapping")
