"""R, SPSS, Stata, SAS and Parquet files, and DataFrames, which name their own columns."""

import io
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow.parquet
import pyreadstat

from undercurrent.errors import InputError
from undercurrent.tables.files import check_bytes
from undercurrent.tables.table import Note, Table, check_size
from undercurrent.tables.typed import cell_text, frame_text

READERS: dict[str, Callable[..., Any]] = {
    "SPSS": pyreadstat.read_sav,
    "SPSS portable": pyreadstat.read_por,
    "Stata": pyreadstat.read_dta,
    "SAS transport": pyreadstat.read_xport,
    "SAS": pyreadstat.read_sas7bdat,
}


def read_labelled(data: bytes, name: str, kind: str, encoding: str | None = None) -> Table:
    if kind == "SAS transport":  # which does not say what its encoding is
        try:
            return _labelled(data, name, kind, encoding=encoding or "utf-8")
        except UnicodeError, pyreadstat.ReadstatError:
            return _labelled(data, name, kind, encoding=encoding or "windows-1252")
    return _labelled(data, name, kind)


def _labelled(data: bytes, name: str, kind: str, **options: str) -> Table:
    read = partial(READERS[kind], **options)
    _, about = read(io.BytesIO(data), metadataonly=True)
    check_size(about.number_rows or 0, about.number_columns)
    frame, about = read(io.BytesIO(data))
    cells, notes = frame_text(frame), []
    if kind == "SPSS":
        with_codes = frame_text(read(io.BytesIO(data), user_missing=True)[0])
        for column in cells:
            coded = cells.index[cells[column].isna() & with_codes[column].notna()]
            notes += Note.about(f"Took the file's missing codes in {column} as missing", coded)

    codes = {}
    for column, labels in about.variable_value_labels.items():
        words = cells[column].map({cell_text(code): word for code, word in labels.items()})
        if words.count() == cells[column].count():  # a few labelled values do not make categories
            codes[column], cells[column] = cells[column], words.astype(str)
    labels = {column: label for column, label in about.column_names_to_labels.items() if label}
    return _table(name, cells, notes, labels=labels, codes=codes)


def read_r(data: bytes, name: str) -> list[Table]:
    """Each data frame or matrix of an .rds or .rda file. Times of day are in UTC."""
    import rdata

    def moments(unit: str) -> Callable[..., Any]:
        return lambda values, _: pd.to_datetime(
            np.ma.filled(np.ma.array(values, float), np.nan), unit=unit
        )

    constructors = {
        **rdata.conversion.DEFAULT_CLASS_MAP,
        "Date": moments("D"),
        "POSIXct": moments("s"),
    }
    is_workspace = data.startswith(b"RD")
    with warnings.catch_warnings(action="ignore"):  # a tibble is read as the data frame that it is
        parsed = rdata.parser.parse_data(data, extension=".rda" if is_workspace else ".rds")
        content = rdata.conversion.convert(parsed, constructors, default_encoding="utf-8")
    tables = []
    for sheet, value in content.items() if isinstance(content, dict) else [("", content)]:
        frame = value.to_pandas() if hasattr(value, "to_pandas") else value
        if isinstance(frame, pd.DataFrame):
            tables.append(
                replace(read_frame(frame.rename_axis(index=None), name), sheet=str(sheet))
            )
    if not tables:
        raise InputError(f"{name} holds no data frame.")
    return tables


def read_parquet(data: bytes, name: str) -> Table:
    file = pyarrow.parquet.ParquetFile(io.BytesIO(data))
    about = file.metadata
    check_size(about.num_rows, about.num_columns)
    groups = (about.row_group(i).total_byte_size for i in range(about.num_row_groups))
    check_bytes(sum(groups), "The unpacked table")
    frame = file.read().to_pandas(ignore_metadata=True, integer_object_nulls=True)
    return read_frame(frame, name)


def read_frame(frame: pd.DataFrame, name: str) -> Table:
    """An index counts as columns, unless it only numbers the rows."""
    check_size(*frame.shape)
    levels = [frame.index.get_level_values(i) for i in range(frame.index.nlevels)]
    columns = [
        (f"column {place}" if level.name is None else level.name, level.to_series())
        for place, level in enumerate(levels, 1)
        if level.name not in frame.columns and (level.name is not None or level.dtype.kind != "i")
    ]
    kept, notes = {}, []
    for label, values in [*columns, *frame.items()]:
        parts = label if isinstance(label, tuple) else [label]
        if (header := " ".join(map(cell_text, parts)).strip()) in kept:
            raise InputError(f"{name} has two columns named {header}.")
        if values.dtype == object and values.map(pd.api.types.is_list_like).any():
            notes.append(Note(f"Left out {header}, which holds lists or records"))
        else:
            kept[header] = values.array
    return _table(name, frame_text(pd.DataFrame(kept)), notes)


def _table(name: str, cells: pd.DataFrame, notes: list[Note], **more: Any) -> Table:
    if (cells := cells.dropna(how="all")).empty:
        raise InputError(f"{name} has no rows of data.")
    check_size(*cells.shape)
    return Table(name, cells, notes, **more)
