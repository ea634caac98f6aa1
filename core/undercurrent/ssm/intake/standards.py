"""Which rows are measurements, and what CDISC ADaM and REDCap exports say about themselves."""

import re
from dataclasses import replace

from undercurrent.errors import InputError, Question
from undercurrent.ssm.intake.mapping import Mapping
from undercurrent.ssm.scales import known_scale
from undercurrent.tables.table import Note, Table, plain
from undercurrent.tables.values import to_categories
from undercurrent.words import listing

REDCAP_ARM = "REDCap arm"
_SUMMARY = r"(?i)(mean|average|median|sd|std|stdev|sem|totals?|sum|count|min|max)[.:]?"
_MEASURE = "paramcd|test(name|code)?|measure|instrument|scale|variable|questionnaire|parameter"


def keep_rows(table: Table, conditions: tuple[str, ...]) -> Table:
    """Only the rows that meet each COLUMN=value."""
    for condition in conditions:
        name, _, value = condition.partition("=")
        text = table.cells[table.column(name)]
        kept = text.str.lower() == value.strip().lower()
        if not kept.any():
            raise InputError(f"{name} is never {value}. It is {listing(text.dropna().unique())}.")
        notes = Note.about(f"Left out rows where {name} is not {value}", text.index[~kept])
        table = replace(table, cells=table.cells[kept], notes=table.notes + notes)
    return table


def without_summaries(table: Table, key: tuple[str, ...]) -> Table:
    """A spreadsheet's rows of means and totals are no patients."""
    names = table.cells[key[0]]
    summary = names.str.fullmatch(_SUMMARY, na=False)
    if not summary.any() or summary.all():
        return table
    notes = Note.about(
        f"Left out summaries: {listing(names[summary].unique())}", names.index[summary]
    )
    return replace(table, cells=table.cells[~summary], notes=table.notes + notes)


def _one_measure(table: Table, has: dict[str, str]) -> Table:
    """Where one column holds the values of several measures, name it for the chosen one."""
    value = next((has[name] for name in ("aval", "value", "result", "score") if name in has), None)
    code = next((column for name, column in has.items() if re.fullmatch(_MEASURE, name)), None)
    if not value or not code or not table.cells[code].count():
        return table
    codes = to_categories(table.cells[code])
    names = table.cells[has.get("param", code)].groupby(codes).first().fillna("")
    if len(names) > 1:
        choices = {f"{code}={key}": name or key for key, name in names.items()}
        raise Question(
            f"The file holds several measures: {listing(names.index)}.", "where", choices
        )
    [(key, name)] = names.items()
    return replace(
        table, labels=table.labels | {value: key if known_scale(key) or not name else name}
    )


def apply_standard(table: Table, mapping: Mapping) -> tuple[Table, Mapping]:
    """The rows that were measured, and the columns that the standard names."""
    usual: dict[str, object]
    has = {plain(column): column for column in table.columns}
    table = _one_measure(table, has)
    if {"usubjid", "aval"} <= has.keys():
        table = _adam_rows(table, has)
        time = next((has[name] for name in ("ady", "avisit", "adt") if name in has), None)
        usual = {"patient": (has["usubjid"],), "time": time, "score": has["aval"]}
    elif (
        time := has.get("redcapeventname")
        or has.get("eventname")
        or has.get("redcaprepeatinstance")
    ):
        arms = (
            table.cells[time].str.extract(r"(?i)(arm[ _]\d+)", expand=False).str.replace("_", " ")
        )
        if arms.nunique() > 1:
            table = replace(table, cells=table.cells.assign(**{REDCAP_ARM: arms}))
        first = table.columns[0]
        usual = {"patient": () if first == time else (first,), "time": time}
    else:
        return table, mapping
    unsaid = {field: value for field, value in usual.items() if not getattr(mapping, field)}
    return table, mapping.model_copy(update=unsaid)


def _adam_rows(table: Table, has: dict[str, str]) -> Table:
    cells, notes = table.cells, list(table.notes)
    if kind := has.get("dtype"):
        imputed = cells[kind].dropna()
        what = f"Left out values that were imputed or derived ({listing(imputed.unique())})"
        notes += Note.about(what, imputed.index)
        cells = cells.drop(imputed.index)
    if (flag := has.get("ablfl")) and (day := has.get("ady")):
        early = cells.index[(cells[flag].str.upper() == "Y") & (cells[day] != "1")]
        notes += Note.about("Counted the baseline record as day 1", early)
        cells = cells.assign(**{day: cells[day].mask(cells.index.isin(early), "1")})
    return replace(table, cells=cells, notes=notes)
