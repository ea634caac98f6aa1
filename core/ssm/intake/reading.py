"""Read a table as a cohort, keeping an account of all that was changed or left out."""

import re
from dataclasses import dataclass
from pathlib import PurePath

import pandas as pd

from core.errors import InputError, Question, listing
from core.ssm.cohort import Cohort, Study
from core.ssm.intake.columns import MAX_ARMS, guess_arm, guess_patient, guess_score, guess_time
from core.ssm.intake.mapping import Mapping
from core.ssm.intake.patients import (
    in_natural_order,
    read_baseline,
    read_patients,
    steady_columns,
    unify_spellings,
)
from core.ssm.intake.scores import read_numbers, read_scale, without_repeats
from core.ssm.intake.times import from_baseline, read_times, usual_step
from core.tables.table import Note, Table
from core.tables.values import table_decimal_mark, without_missing


@dataclass(frozen=True, eq=False)
class Reading:
    as_read: Cohort  # if the score's range is not known, its scale spans the scores
    ranged: bool
    mapping: Mapping  # with every guess filled in
    notes: list[Note]
    steady: list[str]  # columns that could be covariates

    @property
    def cohort(self) -> Cohort:
        """The cohort, ready to fit."""
        if not self.ranged:
            scale = self.as_read.study.scale
            raise Question(
                f"What are the lowest and highest possible values of {scale.name}? "
                f"The file has {scale.low:g} to {scale.high:g}.",
                "range",
            )
        return self.as_read


def with_columns(table: Table, mapping: Mapping) -> Mapping:
    """The mapping with its columns named as the table names them, and guessed where unsaid."""
    patient = tuple(map(table.column, mapping.patient)) or (guess_patient(table),)
    time = table.column(mapping.time) if mapping.time else guess_time(table, patient)
    score = table.column(mapping.score) if mapping.score else guess_score(table, patient, time)
    covariates = tuple(dict.fromkeys(map(table.column, mapping.covariates)))
    roles = [*patient, time, score, *covariates]
    if twice := {column for column in roles if roles.count(column) > 1}:
        raise InputError(f"{listing(twice)} is chosen for two things. Each needs its own column.")
    return mapping.model_copy(
        update={
            "patient": patient,
            "time": time,
            "score": score,
            "covariates": covariates,
            "arm": mapping.arm and table.column(mapping.arm),
            "decimal": mapping.decimal or table_decimal_mark(table.sample),
        }
    )


def read_cohort(table: Table, mapping: Mapping | None = None) -> Reading:
    mapping = with_columns(table, mapping or Mapping())
    cells, notes = table.cells, list(table.notes)

    score_text = without_missing(cells[mapping.score], mapping.missing)
    time_text = without_missing(cells[mapping.time], mapping.missing)
    usable = score_text.notna() & time_text.notna()
    if not usable.any():
        raise InputError(f"No row has both a {mapping.time} and a {mapping.score}.")
    notes += Note.about("Left out rows with no score", cells.index[score_text.isna()])
    notes += Note.about("Left out scores with no time", cells.index[score_text.notna() & ~usable])

    times = read_times(time_text, mapping)
    usable &= times.values.notna()
    patients, naming = read_patients(cells[list(mapping.patient)], usable, mapping)
    patients, spelling = unify_spellings(patients, times.values)
    notes += times.notes + naming + spelling
    notes += Note.about("Left out scores with no patient", cells.index[usable & patients.isna()])
    usable &= patients.notna()
    if not usable.any():
        raise InputError("No row has a patient, a time and a score.")

    scores = read_numbers(score_text[usable], mapping)
    scale, ranged = read_scale(score_text[usable], scores, mapping)
    visits = pd.DataFrame(
        {"patient": patients[usable], "time": times.values[usable].round(9), "score": scores}
    ).reset_index(names="row")
    visits, repeats = without_repeats(visits, mapping)
    clock = visits["time"]
    visits, start, shifted = from_baseline(visits, times)
    notes += repeats + shifted
    if times.unit == "visit":
        notes.append(Note("Time is a visit's number, so visits count as evenly spaced"))

    order = pd.Index(in_natural_order(visits["patient"]), name="patient", dtype=str)
    first_score = patients.map(clock[visits.index].groupby(visits["patient"]).min())
    visits = visits.assign(rank=order.get_indexer(visits["patient"]))
    visits = visits.sort_values(["rank", "time"], ignore_index=True)[["patient", "time", "score"]]
    if len(unscored := patients[~patients.isin(order)].dropna().unique()):
        notes.append(Note(f"Left out patients with no score: {listing(unscored)}"))

    others = cells.drop(columns=[*mapping.patient, mapping.time, mapping.score])
    steady = steady_columns(others, patients)
    arm = guess_arm(table, steady) if mapping.arm is None else mapping.arm or None
    baseline = {}
    for column in dict.fromkeys([*mapping.covariates, *([arm] if arm else [])]):
        values, changing = read_baseline(
            cells[column], patients, times.values.round(9), first_score, mapping
        )
        baseline[column] = values.reindex(order)
        notes += changing
    if arm and baseline[arm].nunique() > MAX_ARMS:
        raise InputError(f"{arm} has more than {MAX_ARMS} values, too many to show as arms.")

    study = Study(
        name=PurePath(table.name).stem,
        scale=scale,
        step=mapping.step or usual_step(visits, start, times.unit),
        start=start,
        time_unit=times.unit,
        covariates=mapping.covariates,
        arm=arm,
        simulated=bool(re.search("simulated|synthetic", table.name.lower())),
    )
    cohort = Cohort(study, visits, pd.DataFrame(baseline, index=order))
    filled = mapping.model_copy(update={"arm": arm or "", "step": study.step})
    return Reading(cohort, ranged, filled, notes, steady)
