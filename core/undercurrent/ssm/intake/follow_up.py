"""Each patient's end of follow-up, and whether it was her death."""

import pandas as pd

from undercurrent.errors import InputError, Question
from undercurrent.ssm.intake.mapping import Mapping
from undercurrent.ssm.intake.times import unit_of
from undercurrent.tables.survival import to_died
from undercurrent.tables.table import Note, Table, name_rows
from undercurrent.tables.values import without_missing
from undercurrent.words import listing

ROUNDING = 0.005  # of the longest follow-up: so little before a visit is the same day
FARTHEST = 20  # times the study's length. Beyond it, follow-up is in another unit


def follow_up_columns(table: Table, mapping: Mapping) -> tuple[str, str] | None:
    if not (mapping.followed or mapping.status or mapping.death):
        return None
    taken = (*mapping.patient, mapping.score, mapping.time, mapping.followed, mapping.status)
    rest = {column: column for column in table.columns if column not in taken}
    if not mapping.followed:
        raise Question("Which column has the time of death or last contact?", "followed", rest)
    if not mapping.status:
        raise Question("Which column says whether each patient died?", "status", rest)
    if (followed := table.column(mapping.followed)) == (status := table.column(mapping.status)):
        raise InputError(f"{status} cannot be both the end of follow-up and the status.")
    return followed, status


def read_follow_up(
    ends: pd.Series,
    status: pd.Series,
    patients: pd.Series,
    visits: pd.DataFrame,
    mapping: Mapping,
    is_dated: bool,
) -> tuple[pd.DataFrame, list[Note]]:
    """By patient, under the names of `ends` and `status`. Those are by row, on the visits' clock.

    A value may stand in all of a patient's rows or in one, and the last status may alone be death.
    """
    last = visits.groupby("patient")["time"].max()
    until = ends.groupby(patients).max().reindex(last.index)
    patients = patients.dropna()
    status = status.loc[patients.index]
    is_written = without_missing(status).notna()
    told = (is_written | ~is_written.groupby(patients).transform("any")) & patients.isin(last.index)
    once = ~pd.concat([patients, status], axis=1)[told].duplicated()
    died = to_died(status[told][once], mapping.death).groupby(patients).max().reindex(last.index)

    def rows(chosen: pd.Series) -> pd.Index:
        return patients[patients.isin(last.index[chosen])].drop_duplicates().index

    length = last.max() - visits["time"].min()
    is_far = until.median() - visits["time"].min() > FARTHEST * length
    if (is_far and not (is_dated or unit_of(str(ends.name)))) or (until < last).mean() > 0.5:
        raise InputError(
            f"{ends.name} does not fit the visits' times: it is typically {until.median():.4g} "
            f"where the last visit is at {last.median():.4g}. Give it in the same unit and from "
            "the same start, or put its unit in its name."
        )
    if (undated := (died == 1) & until.isna()).any():
        raise InputError(
            f"{ends.name} is empty for patients who died: {listing(last.index[undated])} "
            f"({name_rows(rows(undated))})."
        )
    early = until < last - ROUNDING * length
    if (ghosts := early & (died == 1)).any():
        after = visits["row"][visits["time"] > visits["patient"].map(until[ghosts])]
        raise Question(
            f"Patient {listing(last.index[ghosts])} has a visit after the death that {ends.name} "
            f"gives ({name_rows(after)}).",
            "skip",
            rows=after,
        )
    notes = Note.about(
        f"Took follow-up on to the last visit, as {ends.name} is earlier", rows(early)
    )
    unknown = until.isna() | died.isna()
    notes += Note.about(
        f"Took a patient with no {ends.name} or {status.name} as alive at the last visit, which "
        "overstates the risk of death if deaths after that visit would be known",
        rows(unknown),
    )
    if not (died == 1).any():
        notes.append(Note(f"Nobody died, by {status.name}"))
    until = until.mask(unknown | (until < last), last)
    return pd.DataFrame({ends.name: until, status.name: died.fillna(0)}), notes
