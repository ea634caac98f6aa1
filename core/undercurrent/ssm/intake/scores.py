"""The scores, their scale, and what to do when a visit is recorded twice."""

import numpy as np
import pandas as pd

from undercurrent.errors import InputError, Question
from undercurrent.ssm.intake.codes import ask_if_missing, refuse_likely_codes
from undercurrent.ssm.intake.mapping import Mapping
from undercurrent.ssm.scales import Scale, known_scale
from undercurrent.tables.table import Note, name_rows
from undercurrent.tables.values import to_numbers
from undercurrent.words import listing


def read_numbers(text: pd.Series, mapping: Mapping) -> pd.Series:
    numbers = to_numbers(text, mapping.decimal)
    if len(unread := text[numbers.isna() & text.notna()]):
        raise ask_if_missing("which is not a number", unread)
    return numbers


def read_scale(text: pd.Series, scores: pd.Series, mapping: Mapping) -> tuple[Scale, bool]:
    """The scale, and whether its range is known. If it is not, it is that of the scores."""
    name = str(text.name)
    scale = known_scale(name)
    better = mapping.better or (scale and "lower")  # as it is on every known scale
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
    if better == "higher":
        scale = Scale(**scale.model_dump(include={"name", "low", "high", "resolution"}))
    changes: dict[str, object] = {
        "higher_is_better": better == "higher",
        "mcid": mapping.mcid or scale.mcid,
    }
    if better is None:
        changes |= {"higher_is_better": None, "responses": ()}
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
                rows=first["row"][1:],
            )
        what = f"Took the {mapping.repeats} of different scores at one visit"
        notes += Note.about(what, conflicts["row"])
    merged = visits.groupby(key, as_index=False, sort=False).agg(
        score=("score", mapping.repeats or "first"), row=("row", "first")
    )
    return merged, notes
