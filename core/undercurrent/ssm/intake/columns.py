"""Which columns hold the patient, the time, the score and the arm."""

import re
from collections.abc import Callable

import pandas as pd

from undercurrent.errors import Question
from undercurrent.ssm.scales import known_scale
from undercurrent.tables.dates import looks_dated
from undercurrent.tables.table import Table, plain
from undercurrent.tables.values import looks_numeric, without_missing
from undercurrent.words import listing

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
    f"ady|(rel|study|visit|time|timein|followup)?{_UNIT}(no|num|number|(since|from|after).+)?",
    "time|timepoint|t",
    "(visit|assessment|exam)?(date|datum)(of)?(visit|assessment)?",
    "visit(no|num|number|name|label|id)?|event",
)
SCORE_NAMES = ("(total|severity)?score|severity|outcome",)
ARM_NAMES = (
    "(treatment|study|trial|redcap)?(arm|group)|treat(ment|f)?|trt(0?1?p)?|tx(drug)?|therapy|drug",
)
SITE_NAMES = ("(study|trial)?(site|cent(er|re)|clinic|hospital)(id|no|number|code)?",)

_NAME_OR_MAIL = r"\S+@\S+|[^\d_ ]{2,},? [^\d_]{2,}"
_PERSONAL = re.compile(
    "^name$|(first|last|sur|given|family|full|patient|contact|middle)name|initials|e?mail|phone"
    "|address|postcode|zipcode|birth|^dob$|^born$|brthdt|^mrn$|^ssn$|nhs(no|number)"
)
_CHANGE = re.compile(r"(?i)[%Δ∆]|(?<![a-z])(change|p?chg|delta|pct|percent\w*|improve\w*)(?![a-z])")
_AFTERWARDS = re.compile(
    r"(?i)(?<![a-z])(change|p?chg|delta|respon(se|der|ded)|remission|improve\w*|miss|drop.?out"
    r"|final|last|end|complete[dr]?|discon\w*|withdr\w*)(?![a-z])"
)


def named(columns: list[str], patterns: tuple[str, ...]) -> list[str]:
    """The columns that match the first pattern that any matches."""
    for pattern in patterns:
        if matches := [column for column in columns if re.fullmatch(pattern, plain(column))]:
            return matches
    return []


def the_one(role: str, candidates: list[str], columns: list[str]) -> str:
    candidates = [
        c for c in columns if re.sub(r" \(\d+\)$", "", c) in candidates or c in candidates
    ]
    if len(candidates) == 1:
        return candidates[0]
    doubt = (
        f"More than one column could be the {role}: {listing(candidates)}."
        if candidates
        else f"No column is plainly the {role}. The header has: {listing(columns, 20)}."
    )
    raise Question(doubt, role, {column: column for column in candidates or columns})


def guess_patient(table: Table) -> str:
    column = the_one("patient", named(table.columns, PATIENT_NAMES), table.columns)
    if _mostly(lambda text: text.str.fullmatch(_NAME_OR_MAIL), table.sample[column]):
        raise Question(
            f"{column} seems to hold names or e-mail addresses. The patient column is saved with "
            "the fit and shown on screen, so choose a study number if the file has one.",
            "patient",
            {name: name for name in dict.fromkeys([column, *table.columns])},
        )
    return column


def time_candidates(table: Table, taken: tuple[str, ...]) -> list[str]:
    columns = [c for c in table.columns if c not in taken and not _PERSONAL.search(plain(c))]
    return named(columns, TIME_NAMES) or [
        column for column in columns if _mostly(looks_dated, table.sample[column])
    ]


def guess_time(table: Table, taken: tuple[str, ...]) -> str:
    columns = [column for column in table.columns if column not in taken]
    return the_one("time", time_candidates(table, taken), columns)


def guess_score(table: Table, patient: tuple[str, ...], time: str) -> str:
    columns = [column for column in table.columns if column not in (*patient, time)]
    candidates = [
        column
        for column in columns
        if known_scale(column) or known_scale(table.labels.get(column, ""))
    ]
    changing = table.sample.groupby(list(patient))[columns].nunique().max() > 1
    candidates = [column for column in candidates if changing[column]] or candidates
    candidates = candidates or named(columns, SCORE_NAMES)
    if not candidates:
        candidates = [
            c for c in columns if changing[c] and mostly_numeric(table.numbers([c])[c][:2000])
        ]
        if len(candidates) == 1 and _CHANGE.search(column := candidates[0]):
            asked = (
                f"{column} looks like a change or a percentage. A forecast needs the score itself."
            )
            raise Question(
                asked, "score", {name: name for name in dict.fromkeys([column, *columns])}
            )
    return the_one("score", candidates, columns)


def guess_arm(table: Table, steady: list[str]) -> str | None:
    """`steady` are the columns that never change within a patient."""
    few = [c for c in named(steady, ARM_NAMES) if 1 < table.cells[c].nunique() <= MAX_ARMS]
    return few[0] if few else None


def is_fair_covariate(table: Table, column: str, score: str) -> bool:
    """False for what identifies a person, and for what is known only once the outcome is."""
    name = plain(column)
    derived = plain(score) in name and not re.search("base|pre|bl", name.replace(plain(score), ""))
    if derived or _PERSONAL.search(name) or _AFTERWARDS.search(column):
        return False
    values = table.sample[column].dropna()
    return not (values.str.contains(r"\S@\S").any() or _mostly(looks_dated, values))


def mostly_numeric(text: pd.Series) -> bool:
    return _mostly(looks_numeric, text)


def _mostly(test: Callable[[pd.Series], pd.Series], text: pd.Series) -> bool:
    known = without_missing(text).dropna()
    return len(known) > 0 and test(known).mean() > 0.8
