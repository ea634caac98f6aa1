"""Text as missing values, numbers and categories."""

import re
from collections.abc import Callable, Collection
from typing import Literal

import numpy as np
import pandas as pd

from undercurrent.errors import Question

type DecimalMark = Literal["point", "comma"]

MISSING = frozenset(
    {"na", "n/a", "n.a.", "n.a", "nan", "null", "nd", "n.d.", "n/d", ".", "-", "--", "–", "—", "?"}
    | {"missing", "unknown", "unk", "not done", "not available", "not applicable", "not reported"}
    | {"#n/a", "#na", "#null!", "#div/0!", "#value!", "#ref!", "#num!", "<na>", "'--", "nat"}
    | {"[not available]", "[not applicable]", "[unknown]", "[not evaluated]", "[discrepancy]"}
)
# REDCap's missing-data codes. Some are real values elsewhere, so they count only beside the first.
_SURE_FLAVOUR = re.compile(r"(.* \()?(NASK|ASKU|NAVU)\)?")
NULL_FLAVOURS = r"(.* \()?(NASK|ASKU|NAVU|MSK|NI|INV|UNK|NAV|NA|NP|QS|QI|TRC|UNC|DER|PINF|NINF)\)?"
LIKELY_CODES = (-9999, -999, -99, -88, -9, -1, 88, 99, 777, 888, 998, 999, 9998, 9999, 99999)
YES = frozenset({"yes", "y", "true"})
NO = frozenset({"no", "n", "false"})

_DASHES = frozenset({"-", "--", "–", "—"})
_WHOLE = re.compile(r"^(-?\d+)[.,]0+$")
_GAPS = "[ '’\u00a0\u202f]"
_EITHER_WAY = r"[-+]?[1-9]\d{0,2}[.,]\d{3}"  # 1,234 is a thousand or just over one


def _number_pattern(decimal: str, thousands: str) -> str:
    whole = rf"(\d+|[1-9]\d{{0,2}}(({thousands}|{_GAPS})\d{{3}})+)"
    return rf"[-+]?({whole}({decimal}\d*)?|{decimal}\d+)([eE][-+]?\d+)?"


_PATTERNS = {"point": _number_pattern(r"\.", ","), "comma": _number_pattern(",", r"\.")}


def by_distinct(text: pd.Series, convert: Callable[[pd.Series], pd.Series]) -> pd.Series:
    """Convert each distinct value once. `convert` sees them under the row where each first is."""
    codes, distinct = pd.factorize(text)
    first = np.flatnonzero(np.diff(np.maximum.accumulate(codes), prepend=-1))
    converted = convert(pd.Series(distinct, index=text.index[first], name=text.name))
    return pd.Series(converted.array.take(codes, allow_fill=True), text.index, name=text.name)


def without_missing(text: pd.Series, codes: Collection[str] = ()) -> pd.Series:
    """Blank the usual spellings of missing, and the user's own `codes`."""
    rows, distinct = pd.factorize(text)
    values, spellings = distinct.tolist(), MISSING | {code.strip().casefold() for code in codes}
    if not {"+", "++", "+++"}.isdisjoint(values):
        spellings -= _DASHES
    blank = [
        value.lower() in spellings or bool(codes and _WHOLE.sub(r"\1", value) in spellings)
        for value in values
    ]
    if any(_SURE_FLAVOUR.fullmatch(value) for value in values if value[-1:] in "KU)"):
        blank = [
            b or bool(re.fullmatch(NULL_FLAVOURS, v)) for b, v in zip(blank, values, strict=True)
        ]
    return text.mask(np.array([*blank, False])[rows]) if any(blank) else text


def likely_codes(numbers: pd.Series) -> pd.Series:
    """Where a value is one that databases use for missing, and lies far from all the others."""
    return far_from_the_rest(numbers, numbers.isin(LIKELY_CODES))


def far_from_the_rest(numbers: pd.Series, suspect: pd.Series) -> pd.Series:
    others = numbers[~suspect].dropna()
    if others.nunique() < 2:
        return suspect & (numbers.abs() > 1) & (len(others) > 0)
    low, high = others.min(), others.max()
    below = (numbers < low - (high - low)) | ((low >= 0) & (numbers <= -9))
    return suspect & (below | (numbers > high + (high - low)))


def decimal_mark(text: pd.Series) -> DecimalMark | None:
    """The mark that these values show beyond doubt, if they show just one."""
    text = text.dropna().str.replace("−", "-").str.lstrip("<>≤≥= ")
    point, comma = (text.str.fullmatch(pattern) for pattern in _PATTERNS.values())
    shows_point, shows_comma = (point & ~comma).any(), (comma & ~point).any()
    if shows_point == shows_comma:
        return None
    return "point" if shows_point else "comma"


def table_decimal_mark(sample: pd.DataFrame) -> DecimalMark | None:
    return decimal_mark(pd.Series(pd.unique(sample.iloc[:, :200].to_numpy().ravel()), dtype=str))


def looks_numeric(text: pd.Series) -> pd.Series:
    either = "|".join(f"({pattern})" for pattern in _PATTERNS.values())
    return text.str.replace("−", "-").str.fullmatch(either, na=False)


def to_numbers(text: pd.Series, mark: DecimalMark | None = None) -> pd.Series:
    """NaN where the text is no number. `mark` decides only what the column itself leaves open."""
    return by_distinct(text, lambda distinct: _distinct_numbers(distinct, mark))


def _distinct_numbers(text: pd.Series, mark: DecimalMark | None) -> pd.Series:
    text = text.str.replace("−", "-")
    point, comma = (text.str.fullmatch(pattern) for pattern in _PATTERNS.values())
    mark = decimal_mark(text) or mark
    # A point is a decimal point, unless it comes with whole numbers in the hundreds: 950, 1.200.
    hundreds = text.str.fullmatch(r"[1-9]\d\d").any()
    doubtful = text[text.str.fullmatch(_EITHER_WAY) & (text.str.contains(",") | hundreds)]
    if mark is None and len(doubtful):
        value = doubtful.iloc[0]
        decimal, other = ("comma", "point") if "," in value else ("point", "comma")
        raise Question(
            f"{text.name} is {value} in row {doubtful.index[0]}, which can be read in two ways.",
            "decimal",
            {decimal: f"It is about {value[:-4]}", other: f"It is {value[:-4]}{value[-3:]}"},
        )
    uses_comma = comma & (~point | (mark == "comma"))
    digits = text.str.replace(_GAPS, "", regex=True)
    digits = digits.str.replace(",", "").mask(
        uses_comma, digits.str.replace(".", "").str.replace(",", ".")
    )
    numbers = digits.where(point | comma).astype(float)
    return numbers.where(np.isfinite(numbers))


def spelling(text: str) -> str:
    """A category as it may be typed. Signs such as < and + stay, as they tell them apart."""
    loose = re.sub(r"[\s_]+", "", text.casefold()).replace("–", "-").replace("−", "-")
    loose = _WHOLE.sub(r"\1", loose)
    return "yes" if loose in YES else "no" if loose in NO else loose


def to_categories(text: pd.Series) -> pd.Series:
    """One spelling for values that differ only in letter case, and yes and no for their kin."""

    def unify(distinct: pd.Series) -> pd.Series:
        lower = distinct.str.lower()
        if lower.isin(YES | NO).all():
            return lower.isin(YES).map({True: "yes", False: "no"}).astype(str)
        commonest = text.value_counts().sort_index().sort_values(ascending=False, kind="stable")
        spellings = {value.lower(): value for value in reversed(commonest.index)}
        return distinct.map(lambda value: spellings[value.lower()]).astype(str)

    return by_distinct(text, unify)
