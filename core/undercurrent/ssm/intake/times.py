"""When each visit was: from numbers, labels or dates to a time since baseline, and a time step."""

import re
from dataclasses import dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from undercurrent.errors import InputError, Question
from undercurrent.ssm.intake.labels import UNIT_WORDS, LabelTime, label_times, word
from undercurrent.ssm.intake.mapping import Mapping
from undercurrent.tables.dates import looks_dated, to_dates
from undercurrent.tables.table import Note, unaccented
from undercurrent.tables.values import by_distinct, looks_numeric, to_numbers
from undercurrent.words import listing

DAYS_IN = {"hour": 1 / 24, "day": 1.0, "week": 7.0, "month": 365.25 / 12, "year": 365.25}
ROUND_STEPS = {"day": (1, 2, 3, 7, 14, 28, 56, 91, 182, 365), "week": (1 / 7, 1, 2, 4, 8, 13, 26)}

_STUDY_DAY = re.compile(
    r"(?i)(a|qs|lb|vs|rs|ft|eg|fa|oe|re|tr|pe)dy"
)  # in CDISC, which starts on day 1
_UNTIMED = re.compile(
    r"(?i)unscheduled|screening|early|termination|withdrawal|end.of.(treat|study)|^eo[ts]$"
)


@dataclass(frozen=True)
class Times:
    values: pd.Series  # NaN for a visit with no place in time
    unit: str
    notes: list[Note]
    calendar: bool = False  # the values are dates in days, so each patient has her own baseline
    origin: float | None = None  # the time of baseline, where the column itself fixes it


def unit_of(column: str) -> str | None:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unaccented(column)).lower()
    spaced = "day" if _STUDY_DAY.fullmatch(column) else re.sub(".*repeat.instance", "visit", spaced)
    found = (u for u, words in UNIT_WORDS.items() if u in spaced or re.search(word(words), spaced))
    return next(found, None)


def read_times(
    text: pd.Series, needed: NDArray[np.bool_], mapping: Mapping, column: str | None = None
) -> Times:
    """Only the `needed` values have to be readable."""
    column, distinct = column or str(text.name), text[needed].dropna().drop_duplicates()
    unit = mapping.unit or unit_of(column)
    if looks_dated(distinct).mean() > 0.5:
        dates = to_dates(text, mapping.dates)
        _refuse_unread(text[needed], dates[needed], "a date")
        return Times((dates - pd.Timestamp(0)).dt.days.astype(float), "week", [], calendar=True)
    if not looks_numeric(distinct).all():
        return _read_labels(text, needed, unit, mapping)
    numbers = to_numbers(text, mapping.decimal)
    _refuse_unread(text[needed], numbers[needed], "a time")
    if numbers.abs().max() > 1e12:
        raise InputError(f"{text.name} reaches {numbers.abs().max():g}, which is not a time.")
    if "date" in column.lower() and numbers.min() > 10_000:  # a spreadsheet's count of days
        return Times(np.floor(numbers), "week", [], calendar=True)
    since = re.search("(?i)^rel|since|from|after", column)
    origin = 1.0 if _STUDY_DAY.fullmatch(column) else 0.0 if since else None
    return Times(numbers.round(9), unit or "time", [], origin=origin)


def _read_labels(
    text: pd.Series, needed: NDArray[np.bool_], bare_unit: str | None, mapping: Mapping
) -> Times:
    said = {label.lower(): time for label, _, time in (at.rpartition("=") for at in mapping.at)}
    wanted = text[needed].dropna().drop_duplicates()
    parsed = label_times(text.dropna().unique()) | label_times(wanted)
    for label in parsed:
        if (answer := said.get(label.lower())) is not None:
            parsed[label] = label_times([answer])[answer]
    for row, label in wanted.items():
        if parsed[label] is None and said.get(label.lower()) != "" and not _is_untimed(label):
            raise Question(
                f"{text.name} is {label} in row {row}, which does not say when the visit was.",
                "at",
                {f"{label}=": "Leave those visits out"},
            )
    found = {label: time for label in wanted if (time := parsed[label])}
    units = {time.unit for time in found.values() if time.unit and not time.is_baseline}
    if bare_unit in DAYS_IN and any(time.value and not time.unit for time in found.values()):
        units.add(bare_unit)
    if "visit" in units and len(units) > 1:
        label = next(label for label, time in found.items() if time.unit == "visit")
        message = f"{text.name} mixes times with visit numbers. When was {label}?"
        raise Question(message, "at", {f"{label}=": "Leave those visits out"})
    unit = min(units, key=lambda u: (u != "week", DAYS_IN.get(u, 0)), default=bare_unit or "time")

    def converted(time: LabelTime) -> float:
        label_unit = time.unit or (bare_unit if bare_unit in units else None) or unit
        if label_unit == unit:
            return time.value
        return (
            0
            if time.is_baseline
            else time.value * DAYS_IN.get(label_unit, np.nan) / DAYS_IN.get(unit, np.nan)
        )

    times = {label: round(converted(time), 9) for label, time in parsed.items() if time}
    if max(map(abs, times.values()), default=0) > 1e12:
        raise InputError(f"{text.name} holds a number that is too large to be a time.")
    values = by_distinct(text, lambda labels: labels.map(times).astype(float))
    timeless = text[needed & values.isna().to_numpy() & text.notna().to_numpy()]
    what = f"Left out visits with no fixed time: {listing(timeless.unique())}"
    return Times(values, unit, Note.about(what, timeless.index))


def _is_untimed(label: str) -> bool:
    """'Screening/Baseline' and 'Week 12 (end of treatment)' may have a time, so are asked about."""
    timed = r"(?i)baseline|day.0|(?=.*end.of).*(week|month|day).?\d"
    return bool(_UNTIMED.search(label)) and not re.search(timed, label)


def _refuse_unread(text: pd.Series, values: pd.Series, what: str) -> None:
    unread = text[values.isna().to_numpy() & text.notna().to_numpy()]
    if len(unread):
        asked = f"{text.name} is {unread.iloc[0]} in row {unread.index[0]}, not {what}."
        raise Question(asked, "skip", rows=unread.index)


def from_baseline(
    visits: pd.DataFrame, times: Times, first_seen: pd.Series
) -> tuple[pd.DataFrame, float, list[Note]]:
    """The visits on one clock, and the time of baseline on it.

    `first_seen` is the time of each patient's first row, whether or not it has a score.
    """
    time = visits["time"]
    first = time.groupby(visits["patient"]).transform("min")
    start = times.origin
    if start is None and not times.calendar:
        firsts = time[time >= 0].groupby(visits["patient"]).min()
        if firsts.value_counts().max() >= 0.5 * visits["patient"].nunique():
            start = float(firsts.min())
        elif time.min() >= 0 and first.median() <= 0.25 * (time - first).max():
            start = 0.0  # days since enrolment, say, where few are seen on day 0 itself
    if start is not None:
        notes = Note.about("Left out visits before baseline", visits.loc[time < start, "row"])
        return visits[time >= start], start, notes
    seen = visits["patient"].map(first_seen).astype(float)
    if (seen == first).mean() > 0.5:  # rows are visits, so one with no score is a missed baseline
        first = np.fmin(first, seen)
    since = (time - first) / (7 if times.calendar else 1)
    note = Note(f"Time is counted {'in weeks ' * times.calendar}from each patient's first visit")
    return visits.assign(time=since.round(9)), 0.0, [note]


def usual_step(visits: pd.DataFrame, start: float, unit: str) -> float:
    """The schedule's own step if there is one, or else a round number near the usual gap."""
    gaps = visits.groupby("patient")["time"].diff().dropna()
    if gaps.empty:
        return 1.0
    usual_gap = float(gaps.median())
    seen = (visits["time"] - start).value_counts()
    scheduled = seen.index[(seen >= max(2, 0.3 * visits["patient"].nunique())) & (seen.index > 0)]
    step = np.gcd.reduce((scheduled.to_numpy() * 7000).round().astype(np.int64)) / 7000
    on_grid = np.isclose((seen.index / (step or 1) + 0.5) % 1, 0.5)
    if step >= usual_gap / 6 and seen[on_grid].sum() >= 0.8 * seen.sum():
        return float(step)
    decade = 10 ** np.floor(np.log10(usual_gap))
    rounds = ROUND_STEPS.get(unit, ())
    if not rounds or not rounds[0] <= usual_gap <= 2 * rounds[-1]:
        rounds = (decade, 2 * decade, 5 * decade)
    return float(max(step for step in rounds if step <= 1.2 * usual_gap))
