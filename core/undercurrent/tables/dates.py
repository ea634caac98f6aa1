"""Text as dates. The order of day and month is taken from the column, never guessed."""

import re
from contextlib import suppress
from datetime import datetime
from typing import Literal

import pandas as pd
from dateutil import parser

from undercurrent.errors import Question
from undercurrent.tables.values import by_distinct

type DateOrder = Literal["dmy", "mdy", "ymd"]

_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_CLOCK = r"(?:[ T,:]+\d{1,2}:\d\d.*)?"
_NUMERIC = r"(\d{1,4})[-./ ] ?(\d{1,2})[-./ ] ?(\d{1,4})\.?"
_COMPACT = r"((?:19|20)\d\d)([01]\d)([0-3]\d)"
_DAY, _YEAR = r"\d{1,2}(?:st|nd|rd|th)?", r"\d{2}(?:\d\d)?"
_NAMED = (
    rf"(?:[a-z]+,? )?(?:{_DAY}\W*{_MONTH}\W*{_YEAR}|{_MONTH}\W*{_DAY}\W+{_YEAR})"
    rf"|\d{{4}}\W*{_MONTH}\W*{_DAY}"
)
_ANY_DATE = f"(?i)(?:{_NUMERIC}|{_COMPACT}|{_NAMED}){_CLOCK}"
_DIGIT_DATE = re.compile(f"(?:{_NUMERIC}|{_COMPACT}){_CLOCK}")

_ORDERS: dict[DateOrder, str] = {"dmy": "Day first", "mdy": "Month first", "ymd": "Year first"}


def looks_dated(text: pd.Series) -> pd.Series:
    return text.str.fullmatch(_ANY_DATE, na=False)


def to_dates(text: pd.Series, order: DateOrder | None = None) -> pd.Series:
    """The day of each value, or NaT. A time of day is dropped."""
    return by_distinct(text, lambda distinct: _distinct_dates(distinct, order))


def _distinct_dates(text: pd.Series, order: DateOrder | None) -> pd.Series:
    text = text.where(looks_dated(text), "")
    days = text.str.replace(f"{_CLOCK}$", "", regex=True)

    def reading(order: DateOrder) -> pd.Series:
        return by_distinct(days, lambda d: d.map(lambda v: _date(v, order)).astype("datetime64[s]"))

    if order is not None:
        return reading(order)
    readings = {order: reading(order) for order in _ORDERS}
    most = max(dates.count() for dates in readings.values())
    viable = {order: dates for order, dates in readings.items() if dates.count() == most}
    if (
        len(viable) > 1
        and "ymd" in viable
        and _spread(viable["ymd"]) > 3 * min(map(_spread, viable.values()))
    ):
        del viable["ymd"]  # 21.03.18 is not from 2001 when its neighbours would then span decades
    first, *others = viable.values()
    for other in others:
        differs = (first != other) & first.notna()
        if differs.any():
            at = int(differs.to_numpy().argmax())
            raise Question(
                f"{text.name} is {text.iloc[at]} in row {text.index[at]}, and no date in the "
                "column shows whether the day or the month comes first.",
                "dates",
                {order: _meaning(order, dates.iloc[at]) for order, dates in viable.items()},
            )
    return first


def _spread(dates: pd.Series) -> pd.Timedelta:
    return dates.max() - dates.min() if dates.count() else pd.Timedelta(0)


def _meaning(order: DateOrder, date: pd.Timestamp) -> str:
    return _ORDERS[order] + ("" if pd.isna(date) else f": {date.day} {date:%B %Y}")


def _date(value: str, order: DateOrder) -> datetime | None:
    with suppress(ValueError, OverflowError):
        if not (match := _DIGIT_DATE.fullmatch(value)):
            return parser.parse(value) if value else None
        parts = [part for part in match.groups() if part]
        named = dict(zip("ymd" if len(parts[0]) == 4 else order, parts, strict=True))
        year = parser.parserinfo().convertyear(int(named["y"]))
        if len(named["y"]) in (2, 4) and year >= 1800:
            return datetime(year, int(named["m"]), int(named["d"]))
    return None
