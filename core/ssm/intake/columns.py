"""Which columns hold the patient, the time, the score and the arm."""

import re
from collections.abc import Callable

import pandas as pd

from core.errors import Question, listing
from core.ssm.scales import known_scale
from core.tables.dates import looks_dated
from core.tables.table import Table, plain
from core.tables.values import looks_numeric, without_missing

MAX_ARMS = 8

# Patterns for a column's plain name, the most telling first.
_PERSON = "(patient|subject|participant|subj|pat|pt|person|record|case|study)"
PATIENT_NAMES = (
    "usubjid",
    f"{_PERSON}(id|no|nr|num|number|code|identifier)|patient|subject|participant",
    "id|pid|sid|mrn|subj|pat|pt|person|case",
)
_UNIT = "(week|wk|day|month|year|hour)s?"
TIME_NAMES = (
    f"(study|visit|time|timein|followup)?{_UNIT}(no|num|number|(since|from|after).+)?",
    "time|timepoint|t",
    "(visit|assessment|exam)?(date|datum)(of)?(visit|assessment)?",
    "visit(no|num|number|name|label|id)?|event",
)
SCORE_NAMES = ("(total|severity)?score|severity|outcome",)
ARM_NAMES = ("(treatment|study|trial)?(arm|group)|treat(ment)?|trt|tx|therapy|drug",)


def named(columns: list[str], patterns: tuple[str, ...]) -> list[str]:
    """The columns that match the first pattern that any matches."""
    for pattern in patterns:
        if matches := [column for column in columns if re.fullmatch(pattern, plain(column))]:
            return matches
    return []


def the_one(role: str, candidates: list[str], columns: list[str]) -> str:
    if len(candidates) == 1:
        return candidates[0]
    doubt = (
        f"More than one column could be the {role}: {listing(candidates)}."
        if candidates
        else f"No column is plainly the {role}. The header has: {listing(columns, 20)}."
    )
    raise Question(doubt, role, {column: column for column in candidates or columns})


def guess_patient(table: Table) -> str:
    return the_one("patient", named(table.columns, PATIENT_NAMES), table.columns)


def guess_time(table: Table, taken: tuple[str, ...]) -> str:
    columns = [column for column in table.columns if column not in taken]
    candidates = named(columns, TIME_NAMES) or [
        column for column in columns if _mostly(looks_dated, table.sample[column])
    ]
    return the_one("time", candidates, columns)


def guess_score(table: Table, patient: tuple[str, ...], time: str) -> str:
    columns = [column for column in table.columns if column not in (*patient, time)]
    candidates = [column for column in columns if known_scale(column)]
    candidates = candidates or named(columns, SCORE_NAMES)
    if not candidates:
        numeric = [column for column in columns if _mostly(looks_numeric, table.sample[column])]
        changing = table.sample.groupby(list(patient))[numeric].nunique().max() > 1
        candidates = [column for column in numeric if changing[column]]
    return the_one("score", candidates, columns)


def guess_arm(table: Table, steady: list[str]) -> str | None:
    """`steady` are the columns that never change within a patient."""
    few = [c for c in named(steady, ARM_NAMES) if 1 < table.cells[c].nunique() <= MAX_ARMS]
    return few[0] if few else None


def _mostly(test: Callable[[pd.Series], pd.Series], text: pd.Series) -> bool:
    known = without_missing(text).dropna()
    return len(known) > 0 and test(known).mean() > 0.8
