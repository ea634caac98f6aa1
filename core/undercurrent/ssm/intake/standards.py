"""Which rows are measurements, and what CDISC and REDCap exports say about themselves."""

import re
from dataclasses import replace

import pandas as pd

from undercurrent.errors import InputError, Question
from undercurrent.ssm.intake import cdisc
from undercurrent.ssm.intake.columns import PATIENT_NAMES, named, time_candidates
from undercurrent.ssm.intake.mapping import Mapping
from undercurrent.ssm.scales import known_scale
from undercurrent.tables.table import Note, Table, name_rows, plain
from undercurrent.tables.values import NULL_FLAVOURS, to_categories
from undercurrent.words import listing

REDCAP_ARM = "REDCap arm"
_SUMMARY = r"(?i)(mean|average|median|sd|std|stdev|sem|totals?|sum|count|min|max)[.:]?"
_MEASURE = (
    "paramcd|..testcd|test(name|code)?|measure|instrument|scale|variable|questionnaire|parameter"
)


def keep_rows(table: Table, conditions: tuple[str, ...]) -> Table:
    """Only the rows that meet each COLUMN=value."""
    for condition in conditions:
        name, _, value = condition.partition("=")
        text = table.cells[table.column(name)]
        kept = text.str.lower() == value.strip().lower()
        if not kept.any():
            raise InputError(f"{name} is never {value}. It is {listing(text.dropna().unique())}.")
        table = table.without(text.index[~kept], f"rows where {name} is not {value}")
    return table


def without_summaries(table: Table, key: tuple[str, ...]) -> Table:
    """A spreadsheet's rows of means and totals are no patients."""
    names = table.cells[key[0]]
    summary = names.str.fullmatch(_SUMMARY, na=False)
    if not summary.any() or summary.all():
        return table
    return table.without(names.index[summary], f"summaries: {listing(names[summary].unique())}")


def _one_measure(table: Table, has: dict[str, str]) -> Table:
    """Where one column holds the values of several measures, name it for the chosen one."""
    plain_value = next((has[n] for n in ("aval", "value", "result", "score") if n in has), None)
    value = cdisc.result_column(has) or plain_value
    code = has.get("paramcd") or next((has[n] for n in has if re.fullmatch(_MEASURE, n)), None)
    if not value or not code or not table.cells[code].count():
        return table
    codes = to_categories(table.cells[code])
    names = (
        table.cells[has.get("param") or has.get(plain(code).removesuffix("cd"), code)]
        .groupby(codes)
        .first()
        .fillna("")
    )
    if len(names) > 1:
        choices = {f"{code}={key}": name or key for key, name in names.items()}
        raise Question(
            f"The file holds several measures: {listing(names.index)}.", "where", choices
        )
    [(key, name)] = names.items()
    return replace(
        table, labels=table.labels | {value: key if known_scale(key) or not name else name}
    )


def measured_records(table: Table, mapping: Mapping) -> tuple[Table, Mapping]:
    """The rows that were chosen and measured, and the columns that a standard names."""
    usual: dict[str, object] = {}
    has = {plain(column): column for column in table.columns}
    result = cdisc.result_column(has)
    if strangers := sorted(set(mapping.skip) - set(table.cells.index)):
        raise InputError(f"There is no {name_rows(strangers)} of data to leave out.")
    table = table.without(pd.Index(mapping.skip).unique(), "as asked")
    # An analysis flag is applied later, as the baseline record need not have it.
    flags = [
        c for c in mapping.where if result and re.fullmatch(f"{cdisc.ANALYSIS_FLAG}y", plain(c))
    ]
    table = _one_measure(keep_rows(table, tuple(c for c in mapping.where if c not in flags)), has)
    if result:
        flag = table.column(flags[-1].partition("=")[0]) if flags else None
        table = cdisc.analysed_records(table, has, result, flag)
        time = cdisc.time_column(table, has, result)
        usual = {"patient": (has["usubjid"],), "time": time, "score": result}
    elif has.keys() & {"recordid", "redcapeventname", "eventname", "redcaprepeatinstance"}:
        table, usual = _redcap(table, has, mapping.score)
    unsaid = {field: value for field, value in usual.items() if not getattr(mapping, field)}
    return table, mapping.model_copy(update=unsaid)


def _redcap(
    table: Table, has: dict[str, str], score: str | None
) -> tuple[Table, dict[str, object]]:
    """Raw or with labels. The event is the time, unless the score's instrument repeats."""
    cells, first, notes = table.cells, table.columns[0], list(table.notes)
    first = first if named([first], PATIENT_NAMES) else has.get("recordid", first)
    event = has.get("redcapeventname") or has.get("eventname")
    instance = has.get("redcaprepeatinstance") or has.get("repeatinstance")
    for column in cells.columns.drop(first):
        coded = cells[column].str.fullmatch(NULL_FLAVOURS, na=False)
        # Among free text, a bare NI may be Northern Ireland.
        if coded.any() and (
            cells[column][coded].str.endswith(")").all()
            or cells[column][~coded].dropna().str.fullmatch(r"(?i)[-+<>]?[\d.,:/ -]+|yes|no").all()
        ):
            notes += Note.about(
                f"Took REDCap's missing codes in {column} as missing", cells.index[coded]
            )
            cells = cells.assign(**{column: cells[column].mask(coded)})
    if event:
        cells = cells.assign(**{event: cells[event].str.replace("\u00a0", " ")})
        arms = cells[event].str.extract(r"(?i)\(arm \d+: (.*)\)$|(arm[ _]\d+)").bfill(axis=1)[0]
        cells = cells.assign(
            **{event: cells[event].str.replace(r" \(Arm \d+: .*\)$", "", regex=True)}
        )
        if arms.nunique() > 1:
            cells = cells.assign(**{REDCAP_ARM: arms.str.replace("_", " ").astype(str)})
    table = replace(table, cells=cells, notes=notes)
    time = event or instance
    if not time:
        return table, {}
    if instance and (not event or (cells[instance].dropna() != "1").any()):
        repeated = replace(table, cells=cells.dropna(subset=instance).dropna(axis=1, how="all"))
        scores = [table.column(score)] if score else list(filter(known_scale, table.columns))
        if (not event or {*scores} & {*repeated.columns}) and (
            found := time_candidates(repeated, (first, time, instance))
        ):
            time = found[0] if len(found) == 1 else None
    return table, {"patient": () if first in (event, instance) else (first,), "time": time}
