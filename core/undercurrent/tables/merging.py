"""Several tables about the same patients, with genes in rows or in columns, as one."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Literal, NamedTuple

import pandas as pd

from undercurrent.errors import InputError, Question
from undercurrent.tables.barcodes import FIRST_NORMAL_CODE, is_tcga, match, patient_of, sample_code
from undercurrent.tables.table import Table, plain
from undercurrent.tables.values import (
    DecimalMark,
    looks_numeric,
    spelling,
    table_decimal_mark,
    to_numbers,
    without_missing,
)
from undercurrent.words import counted, listing

type Repeats = Literal["first", "mean"]

HEADINGS, ROW_NUMBERS = "(the headings)", "(row numbers)"
_HOW_TO_CHOOSE = (
    "Choose its column of patients, under the file's name or in the spec's `identifiers`."
)

_PERSON = re.compile(r"(?i)patient|case|subject|participant|cell.?line")
_IDENTIFIER = re.compile(
    r"(?i)(^|[\W_])(id|identifier|barcode|accession|mrn|usubjid|subjid)$|^(title|name|(sample|patient|case|subject)"
    r".?(id|name|no|number)?|participant|cell.?line.*)$"
)
_MEASUREMENT = re.compile(r"(?i)(hugo|gene|probe|drug|feature|ensembl|id.?ref)(s|[\W_].*)?|symbol")
_ANNOTATION = re.compile(r"(?i)entrez.*|description|cytoband|locus.?id|gene.*|hugo.*|symbol")
_CLINICAL = re.compile(r"(?i)(^|[\W_])(age|survival|vital|os)($|[\W_])")
_SUMMARIES = ("total", "sum", "mean", "average", "median")  # rows that are no patient
_SYMBOLS = re.compile(r"(?i)((hugo|hgnc|gene).?)?symbol|gene(.?name)?")
_ASSAY = re.compile(r"(?i)[\W_](rna.?seq|mrna|expr|expression)$|\|\d+$")


@dataclass(frozen=True, eq=False)
class Sheet:
    table: Table
    identifier: str  # the column that names patients, or HEADINGS, or ROW_NUMBERS
    patients: pd.Series  # whose each row is, or each column; only those that are used
    strangers: list[str]  # the labels that matched no patient
    other_samples: int  # normal tissue, or later tumours of a patient who has a primary one

    @property
    def title(self) -> str:
        stem = Path(self.table.name).stem
        return f"{stem}, {self.table.sheet}" if self.table.sheet else stem

    @cached_property
    def names(self) -> pd.Series:
        """What is measured, indexed by where it is: a column, or a row."""
        if self.identifier == HEADINGS:
            return self.table.cells[_names_column(self.table)].dropna()
        return pd.Series(self.table.columns, self.table.columns)

    @cached_property
    def mark(self) -> DecimalMark | None:
        return table_decimal_mark(self.table.sample[:200])

    @cached_property
    def _places(self) -> dict[str, list[object]]:
        places: dict[str, list[object]] = {}
        for place, name in self.names.items():
            for form in dict.fromkeys([f"={name}", plain(name), plain(_ASSAY.sub("", name))]):
                places.setdefault(form, []).append(place)
        return places

    def find(self, name: str) -> list[object]:
        return self._places.get(f"={name}") or self._places.get(plain(name), [])

    def values(self, name: str) -> pd.Series:
        return without_missing(self.written(name)).dropna().rename(name)

    def written(self, name: str) -> pd.Series:
        """As text, indexed by patient. A patient may have several."""
        cells, patients = self.table.cells, self.patients
        parts = [
            (cells.loc[place] if self.identifier == HEADINGS else cells[place])[patients.index]
            .astype(str)
            .set_axis(patients.to_numpy())
            for place in self.find(name)
        ]
        return pd.concat(parts)


@dataclass(frozen=True, eq=False)
class Merged:
    sheets: list[Sheet]  # the first says who the patients are

    @cached_property
    def patients(self) -> pd.Index:
        return pd.Index(self.sheets[0].patients.unique(), name="patient")

    @cached_property
    def in_every_table(self) -> pd.Index:
        counts = Counter(patient for sheet in self.sheets for patient in set(sheet.patients))
        return self.patients[[counts[patient] == len(self.sheets) for patient in self.patients]]

    @cached_property
    def offered(self) -> list[str]:
        """Every column. A name that two tables have is followed by its table, in brackets."""
        by_sheet = [list(dict.fromkeys(sheet.names)) for sheet in self.sheets]
        counts = Counter(name for names in by_sheet for name in names)
        return [
            name if counts[name] == 1 else f"{name} [{sheet.title}]"
            for sheet, names in zip(self.sheets, by_sheet, strict=True)
            for name in names
        ]

    def holders(self, column: str) -> tuple[str, list[Sheet]]:
        """The plain name, and the tables that have it. Brackets hold part of a table's name."""
        name, sheets = column, [sheet for sheet in self.sheets if sheet.find(column)]
        if not sheets and (parts := re.fullmatch(r"(.+?) \[(.+)\]", column)):
            name, sheets = parts[1], [sheet for sheet in self.sheets if sheet.find(parts[1])]
            exact = [sheet for sheet in sheets if sheet.title == parts[2]]
            sheets = exact or [sheet for sheet in sheets if plain(parts[2]) in plain(sheet.title)]
        return name, sheets

    def text(self, column: str, repeats: Repeats | None = None) -> pd.Series:
        return self._one_each(column, repeats, numeric=False)

    def written(self, column: str, repeats: Repeats | None = None) -> pd.Series:
        """As `text`, but with words such as 'unknown' left in."""
        text, (name, sheets) = self.text(column, repeats), self.holders(column)
        return text.fillna(sheets[0].written(name).groupby(level=0).first()).rename(name)

    def numbers(self, column: str, repeats: Repeats | None = None) -> pd.Series:
        return self._one_each(column, repeats, numeric=True).astype(float)

    def is_numeric(self, column: str) -> bool:
        name, sheets = self.holders(column)
        return bool(sheets) and bool(looks_numeric(sheets[0].values(name)).all())

    def _one_each(self, column: str, repeats: Repeats | None, numeric: bool) -> pd.Series:
        name, sheets = self.holders(column)
        if not sheets:
            raise InputError(f"No table has {column}. They have: {listing(self.offered, 20)}.")
        found = [_settled(sheet, name, repeats, numeric) for sheet in sheets]
        values = pd.concat(found)
        if clash := _clashes(values):
            choices = " or ".join(f"{name} [{sheet.title}]" for sheet in sheets)
            raise InputError(f"The tables disagree on {name}, as for {clash[0]}. Use {choices}.")
        return values[~values.index.duplicated()].reindex(self.patients).rename(column)

    def summary(self) -> str:
        everyone, everywhere = counted(len(self.patients), "patient"), len(self.in_every_table)
        strangers = sum(len(sheet.strangers) for sheet in self.sheets)
        rest = f" {strangers:,} more matched no one, and are left out." if strangers else ""
        if len(self.sheets) == 1:
            return f"{everyone} in {self.sheets[0].title}.{rest}"
        return f"{everyone}, and {everywhere:,} of them in every table.{rest}"

    def report(self) -> pd.DataFrame:
        """Who matched, a row a table."""
        rows = [
            {
                "table": sheet.title,
                "joined on": sheet.identifier,
                "columns": sheet.names.nunique(),
                "matched": sheet.patients.nunique(),
                "lacking": len(self.patients) - sheet.patients.nunique(),
                "unmatched": len(sheet.strangers),
                "other samples": sheet.other_samples,
            }
            for sheet in self.sheets
        ]
        return pd.DataFrame(rows)

    def unmatched(self) -> pd.DataFrame:
        first, rows = self.sheets[0].title, []
        for sheet in self.sheets:
            lacking = self.patients[~self.patients.isin(sheet.patients)]
            rows += [(patient, first, sheet.title) for patient in lacking]
            rows += [(label, sheet.title, "the cohort") for label in sheet.strangers]
        return pd.DataFrame(rows, columns=["patient", "is in", "but not in"])


def _clashes(values: pd.Series) -> list[str]:
    repeated = values[values.index.duplicated(keep=False)]
    alike = repeated.round(9) if repeated.dtype == float else repeated.map(spelling)
    counts = alike.groupby(level=0, sort=False).nunique()
    return counts.index[counts > 1].tolist()


def _settled(sheet: Sheet, name: str, repeats: Repeats | None, numeric: bool) -> pd.Series:
    """One value for each patient who has any."""
    values = sheet.values(name)
    if numeric:
        try:
            text, values = values, to_numbers(values, sheet.mark)
        except Question as doubt:
            raise InputError(f"{doubt} Save {sheet.title} with no thousands separator.") from doubt
        if len(wrong := text[values.isna().to_numpy()]):
            raise InputError(
                f"In {sheet.title}, {name} is {wrong.iloc[0]} for {wrong.index[0]}, which is no "
                "number. Correct it, or leave the cell empty."
            )
    if repeats is None and (clashes := _clashes(values)):
        raise Question(
            f"{sheet.title} has different values of {name} for one patient. That is so for "
            f"{counted(len(clashes), 'patient')}: {listing(clashes, 4)}.",
            "repeats",
            {
                "first": "Keep each patient's first",
                "mean": "Average numbers, and keep the first word",
            },
        )
    if numeric and repeats == "mean":
        return values.groupby(level=0, sort=False).mean()
    return values[~values.index.duplicated()]


def merge(tables: Sequence[Table], identifiers: Mapping[str, str] | None = None) -> Merged:
    """The patients are those of the first clinical table, or else the first with them in rows.

    `identifiers` names a file's column of patients, where it should not be guessed.
    """
    if not tables:
        raise InputError("There is no table.")
    chosen = identifiers or {}
    labels = {table: _candidates(table, chosen.get(table.name)) for table in tables}
    first, *waiting = sorted(
        tables,
        key=lambda table: (
            next(iter(labels[table])) == HEADINGS,
            not any(map(_CLINICAL.search, table.columns)),
        ),
    )
    identifier, ours = next(iter(labels[first].items()))
    if identifier == ROW_NUMBERS and waiting:
        raise InputError(f"{first.name} has no column that names its patients. {_HOW_TO_CHOOSE}")
    spellings = {patient_of(label).casefold(): patient_of(label) for label in ours.dropna()[::-1]}
    named = {label: spellings[patient_of(label).casefold()] for label in ours.dropna()}
    sheets = [_sheet(first, identifier, ours, named)]
    # Another table may use the sample's name, where this one has both that and the patient's.
    known = _aliases(sheets[0], labels[first])
    while waiting:
        ways = [
            _Way(table, column, theirs, ours.map(match(ours.dropna().unique(), names)))
            for table in waiting
            for column, ours in labels[table].items()
            if column != ROW_NUMBERS
            for theirs, names in known
        ]
        if not (ways := [way for way in ways if way.matched]):
            theirs = listing(next(iter(labels[waiting[0]].values())).dropna(), 3)
            raise InputError(
                f"No patient of {waiting[0].name} ({theirs}) is in {first.name} "
                f"({listing(sheets[0].patients.unique(), 3)}). {_HOW_TO_CHOOSE}"
            )
        table, column, _, patients = _surest(ways)
        ours = labels[table][column]
        waiting.remove(table)
        sheets.append(_sheet(table, column, ours, dict(zip(ours, patients, strict=True))))
        known += _aliases(sheets[-1], labels[table])
    return Merged([sheets[0], *sorted(sheets[1:], key=lambda sheet: tables.index(sheet.table))])


class _Way(NamedTuple):
    """To join a table: its column, the known column that it is set against, and who each row is."""

    table: Table
    column: str
    theirs: str
    patients: pd.Series

    @property
    def matched(self) -> int:
        return self.patients.nunique()

    @property
    def likeness(self) -> tuple[bool, bool]:
        both = (self.column, self.theirs)
        return all(map(_PERSON.search, both)), plain(self.column) == plain(self.theirs)


def _surest(ways: list[_Way]) -> _Way:
    """Numbered samples can match numbered patients by chance, so the columns' names come first."""
    most = max(ways, key=lambda way: way.matched)
    rivals = [way for way in ways if way.table is most.table and way.matched > most.matched / 10]
    best = max(rivals, key=lambda way: (way.likeness, way.matched))
    for rival in rivals:
        both = pd.concat([best.patients, rival.patients], axis=1, join="inner").dropna()
        if rival.likeness == best.likeness and (both.iloc[:, 0] != both.iloc[:, 1]).any():
            raise InputError(
                f"{best.table.name} can be joined in two ways that disagree: its {best.column} "
                f"with {best.theirs}, or its {rival.column} with {rival.theirs}. {_HOW_TO_CHOOSE}"
            )
    return best


def _names_column(table: Table) -> str:
    return next(filter(_SYMBOLS.fullmatch, table.columns), table.columns[0])


def _candidates(table: Table, chosen: str | None) -> dict[str, pd.Series]:
    """The ways in which a table may name its patients, the likeliest first."""
    cells, first = table.cells, _names_column(table)
    samples = [
        column for column in table.columns if column != first and not _ANNOTATION.fullmatch(column)
    ]
    # The reader numbers a repeated heading.
    headings = {
        HEADINGS: pd.Series(samples, samples, str).str.replace(r" \(\d+\)$", "", regex=True)
    }
    if chosen:
        return headings if chosen == HEADINGS else {chosen: cells[table.column(chosen)]}
    lists_genes = _MEASUREMENT.fullmatch(first) and not any(map(_IDENTIFIER.search, samples))
    if lists_genes or sum(map(is_tcga, samples)) > len(samples) / 2:
        return headings

    def names_patients(column: str) -> bool:
        distinct = cells[column].nunique() / len(cells)
        if _IDENTIFIER.search(column):
            return distinct > 0.2
        return distinct > 0.4 and not looks_numeric(cells[column].dropna()).all()

    columns = [
        c for c in table.columns if (c == first or _IDENTIFIER.search(c)) and names_patients(c)
    ]
    columns.sort(
        key=lambda c: (
            not is_tcga(cells[c].dropna().iloc[0]),
            not _PERSON.search(c),
            not _IDENTIFIER.search(c),
        )
    )
    numbered = {ROW_NUMBERS: pd.Series(cells.index.map("row {}".format), cells.index)}
    return (
        {column: without_missing(cells[column], _SUMMARIES) for column in columns} or numbered
    ) | headings


def _sheet(table: Table, identifier: str, labels: pd.Series, matched: dict[str, str]) -> Sheet:
    unnamed, labels = [f"row {row}" for row in labels.index[labels.isna()]], labels.dropna()
    patients = labels.map(matched).dropna()
    codes = labels[patients.index].map(sample_code)
    used = (codes == codes.groupby(patients).transform("min")) & (codes < FIRST_NORMAL_CODE)
    strangers = labels.drop(patients.index).unique().tolist() + unnamed
    return Sheet(table, identifier, patients[used], strangers, int((~used).sum()))


def _aliases(sheet: Sheet, candidates: dict[str, pd.Series]) -> list[tuple[str, dict[str, str]]]:
    """For each way in which the table names patients, the patient of each name that has one."""
    found = []
    for column, labels in candidates.items():
        if (column == HEADINGS) == (sheet.identifier == HEADINGS):
            pairs = pd.DataFrame({"label": labels, "patient": sheet.patients}).dropna()
            pairs = pairs.drop_duplicates().drop_duplicates("label", keep=False)
            found.append((column, dict(zip(pairs["label"], pairs["patient"], strict=True))))
    return found
