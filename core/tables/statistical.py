"""SPSS, Stata, SAS and Parquet files, which name their own columns."""

import io
from collections.abc import Callable
from typing import Any

import pandas as pd
import pyarrow.parquet
import pyreadstat

from core.errors import InputError
from core.tables.files import check_bytes
from core.tables.table import Note, Table, check_size
from core.tables.typed import cell_text, frame_text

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
    table = file.read()
    nested = [field.name for field in table.schema if field.type.num_fields]
    frame = table.drop_columns(nested).to_pandas(ignore_metadata=True, integer_object_nulls=True)
    notes = [Note(f"Left out {column}, which holds lists or records") for column in nested]
    return _table(name, frame_text(frame), notes)


def _table(name: str, cells: pd.DataFrame, notes: list[Note], **more: Any) -> Table:
    if (cells := cells.dropna(how="all")).empty:
        raise InputError(f"{name} has no rows of data.")
    check_size(*cells.shape)
    return Table(name, cells, notes, **more)
