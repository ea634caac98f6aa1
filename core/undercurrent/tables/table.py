"""A table as a file gave it: text cells under a header, with the file's own row numbers."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from unicodedata import normalize

import pandas as pd

from undercurrent.errors import InputError
from undercurrent.words import listing

MAX_ROWS = 5_000_000
MAX_COLUMNS = 25_000
MAX_CELLS = 60_000_000


@dataclass(frozen=True)
class Note:
    """Something that was changed or left out, and the rows of the file where that happened."""

    text: str
    rows: tuple[int, ...] = ()

    @classmethod
    def about(cls, text: str, rows: Iterable[int]) -> list[Note]:
        """The note, or nothing if there are no such rows."""
        numbers = tuple(sorted({int(row) for row in rows}))
        return [cls(text, numbers)] if numbers else []

    def __str__(self) -> str:
        return f"{self.text} ({name_rows(self.rows)})." if self.rows else f"{self.text}."


def notes_table(notes: list[Note]) -> pd.DataFrame:
    rows = [(row, note.text) for note in notes for row in note.rows or (None,)]
    return pd.DataFrame(rows, columns=["row", "what was done"]).astype({"row": "Int64"})


def name_rows(rows: Iterable[int]) -> str:
    numbers = list(dict.fromkeys(rows))
    return f"row{'s' if len(numbers) > 1 else ''} {listing(numbers)}"


def plain(name: str) -> str:
    """A name without its letter case, accents, spaces and punctuation."""
    return re.sub(r"[\W_]+", "", unaccented(name).casefold())


def unaccented(name: str) -> str:
    return name if name.isascii() else re.sub("[\u0300-\u036f]", "", normalize("NFKD", name))


@dataclass(frozen=True, eq=False)
class Table:
    name: str
    cells: pd.DataFrame  # stripped text, NA where empty; indexed by row number
    notes: list[Note] = field(default_factory=list)
    sheet: str = ""
    labels: dict[str, str] = field(default_factory=dict)  # what the file calls each column
    codes: dict[str, pd.Series] = field(default_factory=dict)  # the numbers behind value labels

    def without(self, rows: pd.Index, what: str) -> Table:
        notes = self.notes + Note.about(f"Left out {what}", rows)
        return replace(self, cells=self.cells.drop(rows), notes=notes) if len(rows) else self

    def numbers(self, columns: list[str]) -> pd.DataFrame:
        """Those columns, with codes in place of their labels."""
        return self.cells[columns].assign(**{c: self.codes[c] for c in columns if c in self.codes})

    @property
    def columns(self) -> list[str]:
        return self.cells.columns.tolist()

    def column(self, name: str) -> str:
        """The column that `name` means, whatever its letter case and punctuation."""
        if name in self.cells:
            return name
        matches = [column for column in self.columns if plain(column) == plain(name)]
        if len(matches) != 1:
            raise InputError(f"There is no column {name}. There are: {listing(self.columns, 30)}.")
        return matches[0]

    @cached_property
    def sample(self) -> pd.DataFrame:
        """Enough rows to tell what kind of thing each column holds."""
        return self.cells.head(2_000)


def check_size(rows: int, columns: int) -> None:
    for count, most, what in (
        (rows, MAX_ROWS, "rows"),
        (columns, MAX_COLUMNS, "columns"),
        (rows * columns, MAX_CELLS, "cells"),
    ):
        if count > most:
            raise InputError(f"The file reaches {count:,} {what}. The limit is {most:,}.")
