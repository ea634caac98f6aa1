"""The scores, their scale, and what to do when a visit is recorded twice."""

from math import inf

import numpy as np
import pandas as pd

from undercurrent.errors import InputError, Question
from undercurrent.ssm.intake.codes import ask_if_missing, refuse_likely_codes
from undercurrent.ssm.intake.definitions import with_definitions
from undercurrent.ssm.intake.mapping import Mapping
from undercurrent.ssm.scales import Scale, known_scale
from undercurrent.tables.table import Note, name_rows
from undercurrent.tables.values import to_numbers
from undercurrent.words import listing

RESOLUTIONS = (10.0, 5.0, 1.0, 0.5, 0.1, 0.01, 0.001)
ENOUGH_SCORES = 30  # for it to be no accident that all are multiples of 5


def read_numbers(text: pd.Series, mapping: Mapping) -> pd.Series:
    numbers = to_numbers(text, mapping.decimal)
    if len(unread := text[numbers.isna() & text.notna()]):
        raise ask_if_missing("which is not a number", unread)
    return numbers


def read_scale(text: pd.Series, scores: pd.Series, mapping: Mapping) -> tuple[Scale, list[Note]]:
    """With no range known or given, it has no top, and a floor of 0 unless scores go below that."""
    name, notes = str(text.name), []
    scale = known_scale(name)
    better = mapping.better or (scale and "lower")  # as it is on every known scale
    if scale and mapping.range not in (None, (scale.low, scale.high)):
        scale = None  # another version of the instrument, whose bands we do not know
    if scale is None:
        if mapping.range is None:
            refuse_likely_codes(text, scores, mapping, lone_negative=True)
        scale = _unknown_scale(
            name, scores, *mapping.range or (None if scores.min() < 0 else 0, None)
        )
        if mapping.range is None:
            advice = "Give its range if it has a highest possible score"
            notes.append(Note(f"Took {name} to be {scale.range_words}. {advice}"))
    if len(outside := text[(scores < scale.limits[0]) | (scores > scale.limits[1])]):
        raise ask_if_missing(f"outside its range of {scale.range_words}", outside, " or the range")
    refuse_likely_codes(text, scores, mapping)
    if better == "higher":
        scale = Scale(**scale.model_dump(exclude={"mcid", "bands", "band_source", "responses"}))
    changes: dict[str, object] = {
        "higher_is_better": better == "higher",
        "mcid": mapping.mcid or scale.mcid,
    }
    if better is None:
        changes |= {"higher_is_better": None, "responses": ()}
    scale = scale.model_copy(update=changes)
    return with_definitions(scale, mapping.response, mapping.threshold), notes


def _unknown_scale(name: str, scores: pd.Series, low: float | None, high: float | None) -> Scale:
    if low is not None and high is not None and low >= high:
        raise InputError("The lowest possible score must be below the highest.")
    least, most = min(scores.min(), inf if high is None else high), scores.max()
    most = max(most, -inf if low is None else low)
    room = (most - least) / 2 or 1
    bottom, top = least - room if low is None else low, most + room if high is None else high
    span, values = top - bottom, scores.dropna().to_numpy()
    fitting = (
        step
        for step in RESOLUTIONS
        if step <= min(span, np.ptp(values) or span)
        and (step <= 1 or len(values) >= ENOUGH_SCORES)
        and np.allclose(values / step, (values / step).round(), rtol=0, atol=1e-4)
    )
    return Scale(
        name=name,
        low=bottom,
        high=top,
        open_below=low is None,
        open_above=high is None,
        resolution=next(fitting, 0.0),
    )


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
