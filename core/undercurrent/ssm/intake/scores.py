"""The scores, their scale, and what to do when a visit is recorded twice."""

import numpy as np
import pandas as pd

from undercurrent.errors import InputError, Question
from undercurrent.ssm.intake.mapping import Mapping
from undercurrent.ssm.scales import Scale, known_scale
from undercurrent.tables.table import Note, name_rows
from undercurrent.tables.values import to_numbers
from undercurrent.words import listing

REAL = "not "  # among the missing codes, "not 99" says that 99 is none
MISSING_CODES = (-9999, -999, -99, -88, -9, -1, 88, 99, 777, 888, 998, 999, 9998, 9999, 99999)


def ask_if_missing(problem: str, text: pd.Series, fix: str = "") -> Question:
    """`text` holds the cells that cannot be used as they stand."""
    values = text.unique().tolist()
    return Question(
        f"{text.name} is {listing(values, 4)} in {name_rows(text.index)}, {problem}. "
        f"Correct the file{fix}, or say that this means 'not measured'.",
        "missing",
        {value: f"{value} means not measured" for value in values[:4]},
    )


def refuse_likely_codes(text: pd.Series, numbers: pd.Series, mapping: Mapping) -> None:
    real = [code.removeprefix(REAL) for code in mapping.missing if code.startswith(REAL)]
    if len(suspects := text[likely_codes(numbers) & ~text.isin(real)]):
        question = ask_if_missing("far from every other value", suspects)
        question.choices[REAL + suspects.iloc[0]] = f"{suspects.iloc[0]} is a real value"
        raise question


def read_numbers(text: pd.Series, mapping: Mapping) -> pd.Series:
    numbers = to_numbers(text, mapping.decimal)
    if len(unread := text[numbers.isna() & text.notna()]):
        raise ask_if_missing("which is not a number", unread)
    return numbers


def likely_codes(numbers: pd.Series) -> pd.Series:
    """Where a value is one that databases use for missing, and lies far from all the others."""
    coded = numbers.isin(MISSING_CODES)
    others = numbers[~coded].dropna()
    if others.nunique() < 2:
        return coded & (numbers.abs() > 1) & (len(others) > 0)
    low, high = others.min(), others.max()
    below = (numbers < low - (high - low)) | ((low >= 0) & (numbers <= -9))
    return coded & (below | (numbers > high + (high - low)))


def read_scale(text: pd.Series, scores: pd.Series, mapping: Mapping) -> tuple[Scale, bool]:
    """The scale, and whether its range is known. If it is not, it is that of the scores."""
    name = str(text.name)
    scale = known_scale(name)
    if mapping.range and mapping.range[0] >= mapping.range[1]:
        raise InputError("The lowest possible score must be below the highest.")
    if scale and mapping.range not in (None, (scale.low, scale.high)):
        scale = None  # another version of the instrument, whose bands we do not know
    ranged = bool(scale or mapping.range)
    if scale is None:
        low, high = mapping.range or (scores.min(), max(scores.max(), scores.min() + 1))
        whole = bool((scores.dropna() % 1 == 0).all()) and high - low >= 3
        scale = Scale(name=name, low=low, high=high, resolution=float(whole))
    if len(outside := text[(scores < scale.low) | (scores > scale.high)]):
        problem = f"outside its range of {scale.low:g} to {scale.high:g}"
        raise ask_if_missing(problem, outside, " or the range")
    refuse_likely_codes(text, scores, mapping)
    if mapping.better == "higher":
        scale = Scale(**scale.model_dump(include={"name", "low", "high", "resolution"}))
    changes = {"higher_is_better": mapping.better == "higher", "mcid": mapping.mcid or scale.mcid}
    return scale.model_copy(update=changes), ranged


def without_repeats(visits: pd.DataFrame, mapping: Mapping) -> tuple[pd.DataFrame, list[Note]]:
    """One score a visit. `visits` has patient, time, score and row, in the file's order."""
    key = ["patient", "time"]
    repeated = visits[visits.duplicated(key, keep=False)]
    if repeated.empty:
        return visits, []
    differing = repeated.groupby(key)["score"].transform("nunique") > 1
    conflicts = repeated[differing]
    notes = Note.about(
        "Some rows repeat a visit and its score, which was counted once",
        repeated.loc[~differing, "row"],
    )
    if len(conflicts):
        if mapping.repeats is None:
            first = next(iter(conflicts.groupby(key, sort=False)))[1]
            raise Question(
                f"Patient {first['patient'].iloc[0]} has different scores at one visit: "
                f"{listing(np.format_float_positional(s, trim='-') for s in first['score'])} in "
                f"{name_rows(first['row'])}. There are {conflicts.groupby(key).ngroups:,} such "
                "visits. If these are different people, add a second patient column.",
                "repeats",
                {"mean": "Average them", "first": "Keep the first", "last": "Keep the last"},
            )
        what = f"Took the {mapping.repeats} of different scores at one visit"
        notes += Note.about(what, conflicts["row"])
    merged = visits.groupby(key, as_index=False, sort=False).agg(
        score=("score", mapping.repeats or "first"), row=("row", "first")
    )
    return merged, notes
