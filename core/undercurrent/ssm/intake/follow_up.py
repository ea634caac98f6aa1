"""Each patient's end of follow-up, and whether it was her death."""

from typing import NamedTuple

import pandas as pd

from undercurrent.errors import InputError, Question
from undercurrent.ssm.intake.mapping import Mapping
from undercurrent.ssm.intake.times import unit_of
from undercurrent.tables.survival import times_deaths, to_died
from undercurrent.tables.table import Note, Table, name_rows
from undercurrent.tables.values import without_missing
from undercurrent.words import listing

ROUNDING = 0.005  # of the longest follow-up: so little before a visit is the same day
FARTHEST = 20  # times the study's length. Beyond it, follow-up is in another unit


class Columns(NamedTuple):
    followed: str | None  # the time of death or last contact
    status: str | None
    died_at: str | None  # the time of death alone, which is empty for the living


def follow_up_columns(table: Table, mapping: Mapping) -> Columns:
    """A time of death may be named as either of the others. If it is not, it is still used."""
    named = [table.column(c) if c else None for c in (mapping.followed, mapping.status)]
    if not (any(named) or mapping.death):
        return Columns(None, None, None)
    timed = [column for column in table.columns if times_deaths(table.cells[column])]
    if chosen := [column for column in named if column in timed]:
        followed, status = (None if column in timed else column for column in named)
        if followed or status or table.cells[chosen[0]].isna().any():
            return Columns(followed or (chosen[0] if status else None), status, chosen[0])
    (followed, status), taken = named, (*mapping.patient, mapping.score, mapping.time, *named)
    rest = {column: column for column in table.columns if column not in taken}
    if not followed:
        raise Question("Which column has the time of death or last contact?", "followed", rest)
    if not status:
        raise Question("Which column says whether each patient died?", "status", rest)
    if followed == status:
        raise InputError(f"{status} cannot be both the end of follow-up and the status.")
    return Columns(followed, status, timed[0] if len(timed) == 1 else None)


def read_follow_up(
    table: Table,
    columns: Columns,
    times: list[pd.Series],
    patients: pd.Series,
    visits: pd.DataFrame,
    mapping: Mapping,
    is_dated: bool,
) -> tuple[pd.DataFrame, list[Note]]:
    """By patient, the end of follow-up and 1 for a death.

    `times` are those of `followed` and `died_at`, by row and on the visits' clock. A value may
    stand in all of a patient's rows or in one, and the last status may alone be death.
    """
    end_name, status_name = columns.followed or "last contact", columns.status or columns.died_at
    last = visits.groupby("patient")["time"].max()
    patients = patients.dropna()
    until, died_at = (each.groupby(patients).max().reindex(last.index) for each in times)
    died = 1.0 * died_at.notna()
    if columns.status:
        status = table.cells[columns.status].loc[patients.index]
        is_written = without_missing(status).notna()
        told = (is_written | ~is_written.groupby(patients).transform("any")) & patients.isin(
            last.index
        )
        once = ~pd.concat([patients, status], axis=1)[told].duplicated()
        died = (
            to_died(status[told][once], mapping.death).groupby(patients).max().reindex(last.index)
        )
    until = until.mask(died_at.notna() & (died == 1), died_at)

    def rows(chosen: pd.Series) -> pd.Index:
        return patients[patients.isin(last.index[chosen])].drop_duplicates().index

    length = last.max() - visits["time"].min()
    is_far = until.median() - visits["time"].min() > FARTHEST * length
    if (
        is_far and not (is_dated or unit_of(end_name if columns.followed else str(status_name)))
    ) or (until < last).mean() > 0.5:
        raise InputError(
            f"{end_name} does not fit the visits' times: it is typically {until.median():.4g} "
            f"where the last visit is at {last.median():.4g}. Give it in the same unit and from "
            "the same start, or put its unit in its name."
        )
    if (undated := (died == 1) & until.isna()).any():
        raise InputError(
            f"{end_name} is empty for patients who died: {listing(last.index[undated])} "
            f"({name_rows(rows(undated))})."
        )
    early = until < last - ROUNDING * length
    if (ghosts := early & (died == 1)).any():
        after = visits["row"][visits["time"] > visits["patient"].map(until[ghosts])]
        raise Question(
            f"Patient {listing(last.index[ghosts])} has a visit after the death that {end_name} "
            f"gives ({name_rows(after)}).",
            "skip",
            rows=after,
        )
    notes = Note.about(
        f"Took follow-up on to the last visit, as {end_name} is earlier", rows(early)
    )
    if columns.died_at and columns.status and columns.died_at != columns.followed:
        notes.append(Note(f"Took the time of each death from {columns.died_at}"))
    unknown = until.isna() | died.isna()
    notes += Note.about(
        "Took a patient with no end of follow-up or no status as alive at the last visit. If later "
        "deaths would be known, a fit to these overstates the risk",
        rows(unknown),
    )
    if not (died == 1).any():
        notes.append(Note(f"Nobody died, by {status_name}"))
    until = until.mask(unknown | (until < last), last)
    return pd.DataFrame({end_name: until, status_name: died.fillna(0)}), notes
