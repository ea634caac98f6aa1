"""The one way in for a file."""

from core.tables.delimited import read_grid
from core.tables.header import table_from_grid
from core.tables.table import Table


def read_table(data: bytes, name: str) -> Table:
    return table_from_grid(name, read_grid(data))
