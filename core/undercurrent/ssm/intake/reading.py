"""Read a table as a cohort, keeping an account of all that was changed or left out."""

import re
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import PurePath

import numpy as np
import pandas as pd

from undercurrent.errors import InputError, Question
from undercurrent.ssm.cohort import Cohort, Study, check_patients
from undercurrent.ssm.intake.codes import check_whose
from undercurrent.ssm.intake.columns import (
    MAX_ARMS,
    guess_arm,
    guess_score,
    guess_time,
    is_fair_covariate,
)
from undercurrent.ssm.intake.joining import join_baseline
from undercurrent.ssm.intake.layout import find_layout, wide_families
from undercurrent.ssm.intake.mapping import Mapping
from undercurrent.ssm.intake.patients import (
    in_natural_order,
    patient_key,
    read_baseline,
    read_patients,
    steady_columns,
)
from undercurrent.ssm.intake.standards import measured_records, without_summaries
from undercurrent.ssm.intake.times import usual_step
from undercurrent.ssm.intake.visits import Visits, read_visits
from undercurrent.ssm.intake.wide import choose_family, families
from undercurrent.tables.reading import choose_sheet
from undercurrent.tables.survival import records_death, times_deaths
from undercurrent.tables.table import Note, Table
from undercurrent.tables.values import table_decimal_mark
from undercurrent.words import listing

_FILE_NAME = re.compile(r"\.[A-Za-z]\w*$")


@dataclass(frozen=True, eq=False)
class Source:
    """The sheets of the file of visits, and of a second file of baseline values if there is one."""

    sheets: list[Table]
    joined: list[Table] = field(default_factory=list)


@dataclass(frozen=True, eq=False)
class Reading:
    source: Source
    cohort: Cohort
    mapping: Mapping  # with its columns filled in, fit to be saved
    notes: list[Note]
    offered: list[str]  # the columns that are fit to be covariates
    unused: list[str]

    def check_direction(self) -> None:
        if (scale := self.cohort.study.scale).higher_is_better is None:
            choices = {way: f"{way.capitalize()} is better" for way in ("lower", "higher")}
            raise Question(f"Is a lower or a higher {scale.name} better?", "better", choices)


def measured_rows(source: Source, mapping: Mapping) -> tuple[Table, Mapping]:
    return measured_records(choose_sheet(source.sheets, mapping.sheet), mapping)


def propose(table: Table, mapping: Mapping) -> tuple[Mapping, list[str]]:
    """The columns as far as they can be guessed and, for a wide table, the measures that it has."""
    guesses: dict[str, object] = {}
    measures: list[str] = []
    with suppress(InputError):
        guesses["patient"] = key = patient_key(table, mapping)[0]
        keyed = mapping.model_copy(update=guesses)
        if found := wide_families(table, keyed, read_patients(table, keyed, None)[0]):
            measures = [family.name for family in found]
            guesses["score"] = choose_family(found, mapping.score).name
        else:
            guesses["time"] = time = mapping.time or guess_time(table, key)
            guesses["score"] = mapping.score or guess_score(table, key, time)
    return mapping.model_copy(update=guesses), measures


def read_cohort(source: Source | Table, mapping: Mapping | None = None) -> Reading:
    source, asked = Source([source]) if isinstance(source, Table) else source, mapping or Mapping()
    table, mapping = measured_rows(source, asked)
    if table.cells.empty:
        raise InputError("No measured row is left in the file.")
    key, notes = patient_key(table, mapping)
    table = without_summaries(table, key)
    if mapping.unnamed == "skip":
        unnamed = table.cells[list(key)].isna().any(axis=1)
        table = table.without(table.cells.index[unnamed], "rows with no patient")
    mark = mapping.decimal or table_decimal_mark(table.sample)
    mapping = mapping.model_copy(update={"patient": key, "decimal": mark})
    check_patients(table.cells[key[-1]].nunique())
    layout = find_layout(table, mapping, read_patients(table, mapping, None)[0])
    patients, naming = read_patients(table, mapping, layout.score.dropna().index)
    mapping, first_file = layout.mapping, table.columns
    if source.joined:
        other = choose_sheet(source.joined, mapping.join_sheet, "join_sheet")
        table = join_baseline(table, other, key, patients)

    others = [column for column in table.columns if column not in (*key, *layout.columns)]
    steady, slips = steady_columns(table.cells[others], patients)
    visits = read_visits(table, layout, patients, steady)
    stop = mapping.stop and table.column(mapping.stop)
    ending = [] if visits.follow_up is None else list(visits.follow_up)
    ending += [column for column in others if ending and times_deaths(table.cells[column])]
    timed = (
        {c for family in families(table, key) for c in family.labels if c in first_file}
        if layout.wide
        else set()
    )
    offered = [
        column
        for column in steady
        if column not in (*timed, *ending, stop, visits.baseline)
        and is_fair_covariate(table, column, visits.scale.name)
    ]
    covariates = tuple(dict.fromkeys(map(table.column, mapping.covariates)))
    arm = (
        guess_arm(table, offered)
        if mapping.arm is None
        else mapping.arm and table.column(mapping.arm)
    )
    if taken := [column for column in (*covariates, arm) if column and column not in others]:
        raise InputError(f"{listing(taken)} is already the patient, the time or the score.")
    if leaked := [column for column in (*covariates, arm) if column in ending]:
        raise InputError(f"{listing(leaked)} is the outcome, so it cannot be known at baseline.")

    for column in (*covariates, *filter(None, [arm])):
        check_whose(mapping, layout.erased, table.cells[column], *visits.scale.limits)
    order = pd.Index(in_natural_order(visits.table["patient"]), name="patient", dtype=str)
    baseline, remarks = _baseline(
        table, visits, [*covariates, *([arm] if arm else [])], order, mapping
    )
    if visits.follow_up is not None:
        baseline = baseline.join(visits.follow_up)
    elif ignored := [column for column in others if records_death(table.cells[column])]:
        remarks.append(
            Note(f"Forecasts take everyone to be alive, as {ignored[0]} is not chosen for deaths")
        )
    if arm and baseline[arm].nunique() > MAX_ARMS:
        raise InputError(f"{arm} has more than {MAX_ARMS} values, too many to show as arms.")
    rows = visits.table[["patient", "time", "score"]]
    rows = rows.iloc[np.lexsort([rows["time"], pd.factorize(rows["patient"])[0]])]
    study = Study(
        name=PurePath(table.name).stem if _FILE_NAME.search(table.name) else table.name,
        scale=visits.scale,
        step=mapping.step or usual_step(rows, visits.start, visits.unit),
        start=visits.start,
        time_unit=visits.unit,
        covariates=covariates,
        arm=arm or None,
        **dict(zip(("followed", "status"), ending, strict=False)),
        simulated=bool(re.search("simulated|synthetic", table.name.lower())),
    )
    filled = {
        "covariates": covariates,
        "arm": arm or "",
        "baseline": visits.baseline or asked.baseline,
        "step": study.step,
        "decimal": asked.decimal,
    }
    return Reading(
        source,
        Cohort(study, rows, baseline),
        mapping.model_copy(update=filled),
        table.notes + notes + layout.notes + naming + visits.notes + slips + remarks,
        offered,
        [column for column in others if column not in (*baseline, *ending, stop, visits.baseline)],
    )


def _baseline(
    table: Table, visits: Visits, columns: list[str], order: pd.Index, mapping: Mapping
) -> tuple[pd.DataFrame, list[Note]]:
    """Only the chosen columns are taken from the file, so nothing else can ever be stored."""
    values, notes, patients = {}, [], visits.patients
    if len(unscored := pd.Index(patients.dropna().unique()).difference(order, sort=False)):
        notes.append(Note(f"Left out patients with no score: {listing(unscored)}"))
    for column in dict.fromkeys(columns):
        by_patient, remarks = read_baseline(
            table.cells[column], patients, visits.row_times, visits.late, mapping
        )
        values[column] = by_patient.reindex(order)
        notes += remarks
    return pd.DataFrame(values, index=order), notes
