"""From a DataFrame or a file, and keywords, to a cohort."""

import logging
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal, TypedDict, Unpack

import pandas as pd

from undercurrent.errors import InputError, Question
from undercurrent.ssm.cohort import Cohort
from undercurrent.ssm.intake.mapping import Mapping, mapping_from_json
from undercurrent.ssm.intake.reading import Reading, Source, read_cohort
from undercurrent.tables.files import read_bytes
from undercurrent.tables.reading import TableLike, choose_sheet, tables_of
from undercurrent.tables.table import plain
from undercurrent.tables.typed import cell_text
from undercurrent.words import counted, listing

log = logging.getLogger(__name__)


class ReadKeywords(TypedDict, total=False):
    """The command line's mapping options, with the meanings that the manual gives them."""

    patient: str | Sequence[str]
    time: str
    score: str
    range: tuple[float, float]
    better: Literal["lower", "higher"]
    arm: str
    covariates: str | Sequence[str]
    baseline: str
    stop: str
    followed: str
    status: str
    death: str | float | Sequence[str | float]
    mcid: float
    response: str | Sequence[str]
    threshold: float | Sequence[float]
    unit: str
    step: float
    where: str | Sequence[str] | dict[str, Any]
    at: str | Sequence[str] | dict[str, Any]
    missing: float | str | Sequence[float | str] | dict[str, Any]
    decimal: str
    dates: str
    repeats: str
    unnamed: str
    lookalikes: str
    order: str
    skip: int | Sequence[int]
    encoding: str
    sheet: str
    join_sheet: str
    join: TableLike
    mapping: str | Path
    name: str


def read_visits(visits: TableLike, **keywords: Unpack[ReadKeywords]) -> Reading:
    if unknown := sorted(keywords.keys() - ReadKeywords.__optional_keys__):
        raise InputError(f"There is no keyword {listing(unknown)}. help(uc.fit) lists them.")
    chosen: dict[str, Any] = {key: value for key, value in keywords.items() if value is not None}
    if file := chosen.pop("mapping", None):
        chosen = dict(mapping_from_json(read_bytes(Path(file)))) | chosen
    name, encoding = chosen.pop("name", None), chosen.get("encoding")
    source = Source(
        tables_of(visits, encoding, name),
        tables_of(chosen.pop("join"), encoding) if "join" in chosen else [],
    )
    columns = {column for table in source.sheets + source.joined for column in table.columns}
    for key in chosen.keys() & {"patient", "covariates"}:
        if isinstance(typed := chosen[key], str) and typed not in columns:
            chosen[key] = [column.strip() for column in typed.split(",") if column]
    for key in chosen.keys() & {
        "patient",
        "covariates",
        "where",
        "at",
        "missing",
        "skip",
        "response",
        "threshold",
    }:
        chosen[key] = texts(chosen[key])
    if chosen.get("death") is not None:
        chosen["death"] = "|".join(texts(chosen["death"]))
    reading = read_cohort(source, Mapping.checked(chosen, "An option"))

    cohort, used = reading.cohort, reading.mapping
    better = {True: "; higher is better", False: "; lower is better", None: ""}[
        cohort.study.scale.higher_is_better
    ]
    log.info(
        f"{cohort.study.title}: {counted(len(cohort.baseline), 'patient')} "
        f"({', '.join(used.patient)}), {counted(len(cohort.visits), 'score')} "
        f"({used.score}{better}), time from {used.time or 'the column names'} "
        f"in steps of {cohort.study.lasting(cohort.study.step)}."
    )
    if cohort.study.follows_survival:
        log.info(f"{counted(int(cohort.survival[1].sum()), 'death')}, by {cohort.study.status}.")
    for note in reading.notes:
        log.warning(note)
    if not better:
        log.warning(
            f"Chances of response and improvement are left out until `better` says whether a lower "
            f"or a higher {cohort.study.scale.name} is better."
        )
    if reading.unused:
        log.info(f"Columns not used: {listing(reading.unused, 60)}.")
    return reading


def with_more_visits(reading: Reading, visits: TableLike) -> Cohort:
    """Both tables are read as one, so that a date or a label means in the new what it did before.

    The new one may also call its columns patient, time and score.
    """
    mapping = reading.mapping.model_copy(update={"skip": (), "order": "any"})
    old = choose_sheet(reading.source.sheets, mapping.sheet).without(
        pd.Index(reading.mapping.skip), ""
    )
    new = choose_sheet(tables_of(visits, mapping.encoding), None)
    roles = {"patient": mapping.patient[-1], "time": mapping.time, "score": mapping.score}
    names = roles | {plain(column): column for column in old.columns}
    cells = new.cells.rename(columns=lambda c: c if c in old.cells else names.get(plain(c)) or c)
    needed = [
        *mapping.patient,
        *roles.values(),
        *(rule.partition("=")[0] for rule in mapping.where),
    ]
    if lacking := {column for column in needed if column in old.cells and column not in cells}:
        raise InputError(f"The new visits need the column {listing(sorted(map(str, lacking)))}.")
    used = [column for column in (mapping.arm, *mapping.covariates) if column in old.cells]
    if absent := listing(column for column in dict.fromkeys(used) if column not in cells):
        if strangers := [column for column in cells if column not in old.cells]:
            raise InputError(
                f"The new visits lack {absent}, and have the unknown {listing(strangers)}."
            )
        log.warning(f"The new visits lack {absent}, which counts as missing for a new patient.")
    # The new rows come first, so that a message gives their numbers.
    both = pd.concat([cells, old.cells.set_axis(old.cells.index + cells.index.max())])
    table = replace(old, cells=both.reindex(columns=old.columns).astype(str), codes={})
    try:
        more = read_cohort(Source([table], reading.source.joined), mapping)
    except Question as question:
        raise InputError(f"With the new visits as the first rows, {question.asked}") from question
    for note in more.notes:
        if rows := tuple(row for row in note.rows if row <= cells.index.max()):
            log.warning(replace(note, rows=rows))
    return more.cohort


def texts(values: object) -> list[str]:
    """One value or several, as a table's cells hold them. A dict gives KEY=value."""
    if isinstance(values, dict):
        return [
            f"{key}={'' if value is None else cell_text(value)}" for key, value in values.items()
        ]
    several = isinstance(values, Iterable) and not isinstance(values, str)
    return [cell_text(value) for value in (values if several else [values])]  # type: ignore[attr-defined]
