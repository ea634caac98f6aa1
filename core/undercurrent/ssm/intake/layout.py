"""Find the visits in a table, whether it is long or wide."""

import re
from dataclasses import dataclass

import pandas as pd

from undercurrent.errors import InputError, Question
from undercurrent.ssm.intake.codes import score_codes
from undercurrent.ssm.intake.columns import guess_score, guess_time, time_candidates
from undercurrent.ssm.intake.mapping import Mapping
from undercurrent.ssm.intake.wide import Family, choose_family, dates_beside, families
from undercurrent.ssm.scales import known_scale
from undercurrent.tables.table import Note, Table, plain
from undercurrent.tables.values import to_numbers, without_missing
from undercurrent.words import listing

_BASELINE = "basval|base|baseline|bl"


@dataclass(frozen=True, eq=False)
class Layout:
    """`time` and `score` hold a visit's text, under its row in the file. Wide rows repeat."""

    time: pd.Series
    score: pd.Series  # named for the measure
    mapping: Mapping
    columns: list[str]  # those that it used
    notes: list[Note]
    erased: pd.Series  # the scores that the user's missing codes took out
    wide: bool = False


def wide_families(table: Table, mapping: Mapping, patients: pd.Series) -> list[Family]:
    """Nothing, unless the table is wide."""
    if mapping.time or (
        not patients.dropna().is_unique and time_candidates(table, mapping.patient)
    ):
        return []
    return families(table, mapping.patient)


def find_layout(table: Table, mapping: Mapping, patients: pd.Series) -> Layout:
    if found := wide_families(table, mapping, patients):
        return _wide(table, mapping, choose_family(found, mapping.score))
    time = table.column(mapping.time) if mapping.time else guess_time(table, mapping.patient)
    score = (
        table.column(mapping.score) if mapping.score else guess_score(table, mapping.patient, time)
    )
    if len({*mapping.patient, time, score}) < len(mapping.patient) + 2:
        raise InputError("The patient, the time and the score each need a column of their own.")
    label = table.labels.get(score, score)
    name = (
        label
        if re.fullmatch("aval|..stresn", plain(score))
        or (known_scale(label) and not known_scale(score))
        else score
    )
    written = without_missing(table.numbers([score])[score]).rename(name)
    scores = without_missing(written, score_codes(mapping, score, name))
    times = without_missing(table.cells[time])
    notes = Note.about("Left out rows with no score", scores.index[scores.isna()])
    notes += Note.about("Left out scores with no time", scores.index[scores.notna() & times.isna()])
    filled = mapping.model_copy(update={"time": time, "score": score})
    return Layout(times, scores, filled, [time, score], notes, written[scores.isna()].dropna())


def _wide(table: Table, mapping: Mapping, family: Family) -> Layout:
    columns = list(family.labels)
    scores = pd.concat([text for _, text in table.numbers(columns).items()]).rename(family.name)
    labels = pd.Series(list(family.labels.values()), dtype=str).repeat(len(table.cells))
    notes = [Note(f"Read a visit from each of {listing(columns, 20)}")]
    labels = labels.set_axis(scores.index).rename("The columns’ time")
    if dates := dates_beside(table, family):
        labels = without_missing(pd.concat([table.cells[column] for column in dates])).rename(
            "The date"
        )
        notes.append(Note(f"Took their times from {listing(dates, 20)}"))
        notes += Note.about(
            "Left out scores with no date", scores.index[scores.notna() & labels.isna()]
        )
        columns += dates
    untimed = [c for c in table.columns if c not in columns and plain(family.name) in plain(c)]
    if untimed:
        notes.append(Note(f"Left out columns with no fixed time: {listing(untimed)}"))
    measured = without_missing(scores, score_codes(mapping, family.name, *family.labels))
    notes += Note.about(
        "Took a missing code as a missed visit", scores.index[scores.notna() & measured.isna()]
    )
    return Layout(
        labels,
        measured,
        mapping.model_copy(update={"score": family.name}),
        columns + untimed,
        notes,
        scores[measured.isna().to_numpy()].dropna(),
        wide=True,
    )


def baseline_column(table: Table, layout: Layout, steady: list[str]) -> str | None:
    """The column that holds the score at baseline, for a table with no row for that visit."""
    mapping, score = layout.mapping, plain(str(layout.score.name))
    if mapping.baseline is not None:
        return table.column(mapping.baseline) if mapping.baseline else None
    pattern = f"({_BASELINE}){re.escape(score)}|{re.escape(score)}({_BASELINE}|0)"
    if named := [column for column in steady if re.fullmatch(pattern, plain(column))]:
        return named[0]
    column = next(
        (c for c in steady if re.fullmatch(f"({_BASELINE})(score|value)?", plain(c))), None
    )
    if column is None or plain(mapping.score or "") == "aval" or _is_origin(table, layout, column):
        return column
    choices = {column: f"Yes, {column} is the first score", "": "No, it is something else"}
    raise Question(
        f"Is {column} the score of {layout.score.name} at baseline?", "baseline", choices
    )


def _is_origin(table: Table, layout: Layout, column: str) -> bool:
    """Whether the table has a change from baseline that is the score less this column."""
    if layout.wide:
        return False
    mark, sample = layout.mapping.decimal, table.sample
    difference = to_numbers(sample[layout.mapping.score], mark) - to_numbers(sample[column], mark)
    changes = [name for name in table.columns if re.match("change|chg|delta|diff", plain(name))]
    return any((difference - to_numbers(sample[name], mark)).abs().max() < 1e-6 for name in changes)
