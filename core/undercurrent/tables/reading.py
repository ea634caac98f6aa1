"""The one way in for a file. Its first bytes, not its name, tell its format."""

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd

from undercurrent.errors import InputError, Question
from undercurrent.tables.delimited import decode, read_grid
from undercurrent.tables.files import read_bytes
from undercurrent.tables.geo import is_series_matrix, read_series_matrix
from undercurrent.tables.header import NoTable, table_from_grid
from undercurrent.tables.statistical import read_frame, read_labelled, read_parquet, read_r
from undercurrent.tables.table import Note, Table, plain
from undercurrent.tables.unpacking import apart, as_input_error, unzipped
from undercurrent.tables.workbooks import read_sheets
from undercurrent.words import listing

type TableLike = pd.DataFrame | str | Path

FORMATS = {  # how each starts
    "Excel": rb"PK\x03\x04|\xd0\xcf\x11\xe0",
    "Parquet": rb"PAR1",
    "R": rb"(RD[XAB][23]\n)?(X\n\0\0\0[\x02\x03]|A\n[23]\n\d{6}\n|B\n[\x02\x03]\0\0\0)",
    "SPSS": rb"\$FL[23]",
    "SPSS portable": rb"(?s).{400,480}SPSSPORT",
    "Stata": rb"<stata_dta>|[qrs][\x01\x02]\x01\0",
    "SAS transport": rb"HEADER RECORD\*{7}LIB",
    "SAS": rb"\0{12}\xc2\xea\x81\x60",
}


def read_tables(data: bytes, name: str, encoding: str | None = None) -> list[Table]:
    """A table for each sheet that holds one. Other formats give just one."""
    data, name = unzipped(data, name)
    kind = next((kind for kind, start in FORMATS.items() if re.match(start, data)), None)
    if kind is None:
        text, notes = decode(data, encoding)
        if is_series_matrix(text):
            with as_input_error(name, "GEO series matrix"):
                return read_series_matrix(text, name)
        table = table_from_grid(name, *read_grid(text))
        return [replace(table, notes=notes + table.notes)]
    with as_input_error(name, kind):
        if kind == "Parquet":
            return [read_parquet(data, name)]
        if kind in ("Excel", "R"):
            return apart(len(data), _sheets if kind == "Excel" else read_r, data, name)
        return [apart(len(data), read_labelled, data, name, kind, encoding)]


def tables_of(
    source: TableLike, encoding: str | None = None, name: str | None = None
) -> list[Table]:
    """A DataFrame, or a file's sheets. A DataFrame may give its `name` in `attrs`."""
    if isinstance(source, pd.DataFrame):
        return [read_frame(source, name or str(source.attrs.get("name", "The table")))]
    if not isinstance(source, str | Path):
        raise InputError(f"A table is a pandas DataFrame or a path, not {type(source).__name__}.")
    path = Path(source).expanduser()
    tables = read_tables(read_bytes(path), path.name, encoding)
    return [replace(table, name=name or table.name) for table in tables]


def read_table(data: bytes, name: str, sheet: str | None = None) -> Table:
    return choose_sheet(read_tables(data, name), sheet)


def choose_sheet(tables: list[Table], sheet: str | None, setting: str = "sheet") -> Table:
    if len(tables) == 1 and (sheet is None or not tables[0].sheet):
        return tables[0]
    exact = [table for table in tables if table.sheet == sheet]
    matches = exact or [table for table in tables if sheet and plain(table.sheet) == plain(sheet)]
    if len(matches) == 1:
        return matches[0]
    names = [table.sheet for table in tables]
    problem = "has several sheets of data" if sheet is None else f"has no sheet {sheet}. It has"
    choices = {t.sheet: f"{t.sheet} ({len(t.cells):,} rows)" for t in tables}
    raise Question(f"{tables[0].name} {problem}: {listing(names)}.", setting, choices)


def _sheets(data: bytes, name: str) -> list[Table]:
    tables, skipped = [], []
    for sheet, grid in read_sheets(data):
        try:
            table = table_from_grid(name, grid)
        except NoTable:
            continue
        if len(table.columns) > 1:
            tables.append(replace(table, sheet=sheet))
        else:
            skipped.append(Note(f"Skipped the sheet {sheet}, which is one column of text"))
    if not tables:
        raise InputError(f"{name} has no sheet with rows of data under a header.")
    return [replace(table, notes=skipped + table.notes) for table in tables]
