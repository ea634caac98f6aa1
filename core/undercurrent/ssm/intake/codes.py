"""Values that mean 'not measured'. Each of the user's codes belongs to one column."""

import re

import pandas as pd

from undercurrent.errors import Question
from undercurrent.ssm.intake.mapping import Mapping
from undercurrent.tables.table import name_rows, plain
from undercurrent.tables.values import (
    LIKELY_CODES,
    far_from_the_rest,
    likely_codes,
    looks_numeric,
    to_numbers,
)
from undercurrent.words import listing

REAL = "not "  # among the missing codes, "not 99" says that 99 is none


def stated_codes(mapping: Mapping, *names: object) -> tuple[list[str], list[str]]:
    """Those given for the column with one of these names, and those that name no column."""
    split = (re.split("(?<![<>])=", typed, maxsplit=1) for typed in mapping.missing)  # not at >=
    parts = [(plain("".join(column)), code) for *column, code in split]
    placed = {code for column, code in parts if column}
    ours = [code for column, code in parts if column in {plain(str(name)) for name in names} - {""}]
    return ours, [code for column, code in parts if not column and code not in placed]


def score_codes(mapping: Mapping, *names: object) -> list[str]:
    return [code for codes in stated_codes(mapping, *names) for code in codes]


def covariate_codes(mapping: Mapping, text: pd.Series) -> list[str]:
    """A number that names no column counts here only if it could be no real value."""
    ours, loose = stated_codes(mapping, text.name)
    if not loose:
        return ours
    codes = pd.Series(loose, dtype=str)
    values, numbers = to_numbers(text, mapping.decimal), to_numbers(codes, "point")
    coded = values.isin(numbers.dropna())
    outside = ~values.between(values[~coded].min(), values[~coded].max())
    unreal = values[far_from_the_rest(values, coded) | (outside & values.isin(LIKELY_CODES))]
    is_text = not looks_numeric(text.dropna()).mean() > 0.5
    return ours + codes[numbers.isna() | numbers.isin(unreal) | is_text].tolist()


def ask_if_missing(problem: str, text: pd.Series, fix: str = "") -> Question:
    """`text` holds the cells that cannot be used as they stand."""
    values = text.unique().tolist()
    return Question(
        f"{text.name} is {listing(values, 4)} in {name_rows(text.index)}, {problem}. "
        f"Correct the file{fix}, or say that this means 'not measured'.",
        "missing",
        {f"{text.name}={value}": f"{value} means not measured" for value in values[:4]},
    )


def refuse_likely_codes(
    text: pd.Series, numbers: pd.Series, mapping: Mapping, lone_negative: bool = False
) -> None:
    """With `lone_negative`, so is a whole number such as -1 if no other value is below 0."""
    suspect, negatives = likely_codes(numbers), numbers[numbers < 0].unique()
    problem = "far from every other value"
    if lone_negative and not suspect.any() and len(negatives) == 1 and negatives[0] % 1 == 0:
        suspect, problem = numbers < 0, "and never otherwise below 0"
    real = [c.removeprefix(REAL) for c in score_codes(mapping, text.name) if c.startswith(REAL)]
    if len(suspects := text[suspect & ~text.isin(real)]):
        question, value = ask_if_missing(problem, suspects), suspects.iloc[0]
        question.choices[f"{text.name}={REAL}{value}"] = f"{value} is a real value"
        raise question


def check_whose(
    mapping: Mapping, erased: pd.Series, text: pd.Series, low: float, high: float
) -> None:
    """Ask about a code that this covariate needs, if it also `erased` possible scores."""
    if erased.empty:
        return
    shared = (
        set(stated_codes(mapping)[1]) & set(covariate_codes(mapping, text)) & set(text.dropna())
    )
    possible = erased[to_numbers(erased, mapping.decimal).between(low, high).to_numpy()]
    for code in shared & set(possible):
        choices = {f"{name}={code}": f"In {name}" for name in (text.name, erased.name)}
        asked = f"{code} occurs in both {erased.name} and {text.name}. Where does it mean missing?"
        raise Question(asked, "missing", choices)
