"""What the user has said about a file. Whatever is left unsaid is taken from the file, or asked."""

from typing import Literal

from pydantic import PositiveFloat

from core.records import Frozen
from core.tables.dates import DateOrder
from core.tables.values import DecimalMark


class Mapping(Frozen):
    """Each field is also the name of a command-line option, and of a Question's `setting`."""

    patient: tuple[str, ...] = ()
    time: str | None = None
    score: str | None = None
    covariates: tuple[str, ...] = ()
    arm: str | None = None  # "" for none

    range: tuple[float, float] | None = None
    better: Literal["lower", "higher"] = "lower"
    mcid: PositiveFloat | None = None
    step: PositiveFloat | None = None

    missing: tuple[str, ...] = ()
    decimal: DecimalMark | None = None
    dates: DateOrder | None = None
    repeats: Literal["mean", "first", "last"] | None = None
    unnamed: Literal["above", "skip"] | None = None  # rows with a score but no patient
