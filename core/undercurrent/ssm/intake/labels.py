"""The time that a visit's label names, such as 'Week 4', 'V2 (Day 15)' or 'month_3_arm_1'."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from undercurrent.tables.table import unaccented

UNIT_WORDS = {
    "hour": "hours?|hrs?|h",
    "day": "days?|d",
    "week": "weeks?|wks?|w",
    "month": "months?|mos?|mths?|m",
    "year": "years?|yrs?|y",
    "visit": "visits?|v",
}
BASELINE_WORDS = "baseline|base|bl|pre.?treatment|pre|enrol+ment|randomi[sz]ation"

_NUMBER = r"(-?\d+(?:[.,]\d+)?)"


class LabelTime(NamedTuple):
    value: float
    unit: str | None  # none for a bare number, or for baseline alone
    is_baseline: bool = False
    rest: str = ""  # what else the label says


def word(pattern: str) -> str:
    return f"(?<![a-z])(?:{pattern})(?![a-z])"


_BASELINE = word(BASELINE_WORDS)
_ASIDES = rf"{_BASELINE}|{word('arm|visit|v')}[ _]*\d*|{word('at|end|of')}|[\W_]"


def label_times(labels: Iterable[str]) -> dict[str, LabelTime | None]:
    """None for a label with no time, or whose other words may put it on another clock.

    'Cycle 2 day 8' is not day 8, and beside a plain 'Week 4', 'Follow-up week 2' is not week 2.
    """
    labels = list(labels)
    # In 'week-4' the hyphen joins. Beside 'Week 4', it is a minus.
    minus = any(re.search(r"(?i)[a-z] \d", label) for label in labels)
    found = {
        label: _label_time(
            re.sub(r"(?<=[a-z])-(?=\d)", " -" if minus else " ", unaccented(label).lower())
        )
        for label in labels
    }
    rests = {time.rest for time in found.values() if time and not time.is_baseline}

    def is_plain(time: LabelTime) -> bool:
        return not time.rest or (rests == {time.rest} and not re.search(r"\d", time.rest))

    return {label: time if time and is_plain(time) else None for label, time in found.items()}


def _label_time(label: str) -> LabelTime | None:
    if re.fullmatch(_NUMBER, label):
        return LabelTime(float(label.replace(",", ".")), None)
    is_baseline = bool(re.search(_BASELINE, label))
    # With a time in brackets, the rest is the visit's name, or the same time in another unit.
    for part in (*re.findall(r"\((.*?)\)", label), label):
        for unit, words in UNIT_WORDS.items():
            after = re.search(rf"{word(words)}[ _.:]*{_NUMBER}", part)
            match = after or re.search(rf"(?<![\d.,]){_NUMBER}[ _-]*{word(words)}", part)
            if match and not (unit == "visit" and (is_baseline or part != label)):
                rest = re.sub(_ASIDES, "", part.replace(match[0], " ", 1))
                return LabelTime(float(match[1].replace(",", ".")), unit, is_baseline, rest)
    return LabelTime(0.0, None, True) if is_baseline and not re.sub(_ASIDES, "", label) else None
