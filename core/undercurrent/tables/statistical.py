"""SPSS, Stata, SAS and Parquet files, and DataFrames, which name their own columns."""

import io
from collections.abc import Callable
from typing import Any

import pandas as pd
import pyarrow.parquet
import pyreadstat

from undercurrent.errors import InputError
from undercurrent.tables.files import check_bytes
from undercurrent.tables.table import Note, Table, check_size
from undercurrent.tables.typed import cell_text, frame_text

READERS: dict[str, Callable[..., Any]] = {
    "SPSS": pyreadstat.read_sav,
    "Stata": pyreadstat.read_dta,
    "SAS transport": pyreadstat.read_xport,
    "SAS": pyreadstat.read_sas7bdat,
}


def read_labelled(data: bytes, name: str, kind: str) -> Table:
    read = READERS[kind]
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
