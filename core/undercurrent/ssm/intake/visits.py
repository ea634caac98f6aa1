"""From a layout's text to one score a visit, on one clock."""

from dataclasses import dataclass, replace
from itertools import pairwise

import numpy as np
import pandas as pd

from undercurrent.errors import InputError
from undercurrent.ssm.intake.codes import covariate_codes, score_codes
from undercurrent.ssm.intake.follow_up import follow_up_columns, read_follow_up
from undercurrent.ssm.intake.layout import Layout, baseline_column
from undercurrent.ssm.intake.scores import read_numbers, read_scale, without_repeats
from undercurrent.ssm.intake.slips import check_date_order, unify_spellings, unusual_visits
from undercurrent.ssm.intake.times import DAYS_IN, Times, from_baseline, read_times, unit_of
from undercurrent.ssm.scales import Scale
from undercurrent.tables.dates import looks_dated
from undercurrent.tables.table import Note, Table
from undercurrent.tables.values import looks_numeric, without_missing


@dataclass(frozen=True, eq=False)
class Visits:
    table: pd.DataFrame  # patient, time and score
    patients: pd.Series  # of each row of the file
    late: pd.Series  # the rows of the file that come after their patient's baseline
    row_times: pd.Series
    start: float
    unit: str
    scale: Scale
    follow_up: pd.DataFrame | None  # by patient: when it ended, and 1 if by her death
    baseline: str | None  # the column that gave baseline scores
    notes: list[Note]


def read_visits(table: Table, layout: Layout, patients: pd.Series, steady: list[str]) -> Visits:
    mapping = layout.mapping
    if not (layout.score.notna() & layout.time.notna()).any():
        raise InputError(f"No row has both a time and a value of {layout.score.name}.")
    of_death = follow_up_columns(table, mapping)
    elapsed = _elapsed_weeks(table, layout, of_death.followed)
    followed = of_death.followed if elapsed is None else None
    times, (stops, *ends) = _times(table, layout, mapping.stop, followed, of_death.died_at)
    row_times = pd.Series(float("nan"), patients.index) if layout.wide else times.values
    patients, spelling = unify_spellings(
        patients, row_times.fillna(0) if layout.wide else row_times, mapping
    )
    visits = pd.DataFrame(
        {"patient": patients.loc[layout.score.index], "time": times.values, "text": layout.score}
    ).dropna(subset=["time", "text"])
    notes = times.notes + spelling
    notes += Note.about("Left out scores with no patient", visits.index[visits["patient"].isna()])
    visits = visits.dropna()
    if times.calendar and not mapping.order:
        kept = layout.score.notna() & times.values.notna() & layout.score.index.isin(visits.index)
        check_date_order(visits, layout.time[kept.to_numpy()])

    first_day = times.origin or 0.0
    lacking = visits.groupby("patient")["time"].min() > first_day
    column = None
    if not times.calendar and (mapping.baseline or lacking.mean() > 0.5):
        column = baseline_column(table, layout, steady)
    if column:
        text = without_missing(table.cells[column], score_codes(mapping, column, layout.score.name))
        extra = pd.DataFrame({"patient": patients, "time": first_day, "text": text}).dropna()
        extra = extra[extra["patient"].map(lacking).ne(False)].drop_duplicates("patient")
        visits, times = pd.concat([extra, visits]), replace(times, origin=first_day)
        notes.append(Note(f"Took the baseline score from {column}"))
    if stops is not None:
        after = visits["time"] > visits["patient"].map(stops.groupby(patients).min()).astype(float)
        notes += Note.about(f"Left out visits after {mapping.stop}", visits.index[after])
        visits = visits[~after]
    if visits.empty:
        raise InputError("No row is left that has a patient, a time and a score.")

    text = visits.pop("text").rename(layout.score.name)
    visits["score"] = read_numbers(text, mapping)
    scale, assumed = read_scale(text, visits["score"], mapping)
    visits, repeats = without_repeats(visits.reset_index(names="row"), mapping)
    clock = visits["time"]
    visits, start, shifted = from_baseline(
        visits, times, times.values.groupby(patients.loc[layout.score.index].array).min()
    )
    if visits.empty:
        raise InputError("Every visit is before baseline.")
    # Where all share one baseline, a value from a patient's later first visit is not from it.
    per_unit = 7 if times.calendar else 1
    first = clock[visits.index] - (visits["time"] - start) * per_unit
    origins = patients.map(first.groupby(visits["patient"]).first()).astype(float)
    late = row_times > origins + 1e-6
    notes += assumed + repeats + shifted + unusual_visits(visits, start)
    follow_up = None
    if any(of_death):
        since = [((np.nan if end is None else end) - origins) / per_unit for end in ends]
        since[0] = since[0] if elapsed is None else elapsed
        follow_up, remarks = read_follow_up(
            table,
            of_death,
            [(start + each).round(9) for each in since],
            patients,
            visits,
            mapping,
            times.calendar,
        )
        notes += remarks
    if times.unit == "visit":
        notes.append(Note("Time is a visit's number, so visits count as evenly spaced"))
    return Visits(
        visits, patients, late, row_times, start, times.unit, scale, follow_up, column, notes
    )


def _elapsed_weeks(table: Table, layout: Layout, column: str | None) -> pd.Series | None:
    """Beside dated visits, a column of days, months or years counts from each patient's first."""
    if not column or (unit := unit_of(column)) not in DAYS_IN:
        return None
    text = without_missing(
        table.cells[column], covariate_codes(layout.mapping, table.cells[column])
    )
    if (
        looks_dated(layout.time.dropna()[:1_000]).mean() > 0.5
        and looks_numeric(text.dropna()).all()
    ):
        return read_numbers(text, layout.mapping) * DAYS_IN[str(unit)] / DAYS_IN["week"]
    return None


def _times(
    table: Table, layout: Layout, *others: str | None
) -> tuple[Times, list[pd.Series | None]]:
    """The visits' times, and those in each of the `others` that is named.

    They are read together, so that all have the same unit and the same order of day and month.
    """
    mapping, name = layout.mapping, str(layout.time.name)
    columns = [table.cells[table.column(other)] for other in others if other]
    columns = [without_missing(text, covariate_codes(mapping, text)) for text in columns]
    every = pd.concat([layout.time, *columns])
    every.name = " or ".join([name, *(str(text.name) for text in columns)])
    times = read_times(every, pd.concat([layout.score, *columns]).notna().to_numpy(), mapping, name)
    bounds = np.cumsum([0, len(layout.time), *map(len, columns)])
    own, *parts = (times.values.iloc[begin:end] for begin, end in pairwise(bounds))
    for i, text in enumerate(columns):
        unit, is_bare = unit_of(str(text.name)), looks_numeric(text.dropna()).all()
        if (
            is_bare
            and not times.calendar
            and {unit, times.unit} <= DAYS_IN.keys()
            and unit != times.unit
        ):
            parts[i] = parts[i] * DAYS_IN[str(unit)] / DAYS_IN[times.unit]
            times.notes.append(Note(f"Took {text.name} from {unit}s to {times.unit}s"))
    return replace(times, values=own), [parts.pop(0) if other else None for other in others]
