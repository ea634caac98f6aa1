"""The one way in for a file."""

from pathlib import Path

from core.errors import InputError
from core.tables.delimited import read_grid
from core.tables.header import table_from_grid
from core.tables.table import MAX_BYTES, Table


def read_bytes(path: Path, most: int = MAX_BYTES) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(most + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    if len(data) > most:
        raise InputError(f"{path.name} is over the limit of {most // 10**6:,} MB.")
    return data


def read_table(data: bytes, name: str) -> Table:
    return table_from_grid(name, read_grid(data))
