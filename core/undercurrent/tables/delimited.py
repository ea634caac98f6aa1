"""CSV and its relatives, as a grid of text."""

import csv
import io
from collections import Counter
from itertools import islice
from typing import Any
from unicodedata import normalize

import chardet
import numpy as np
import pandas as pd

from undercurrent.errors import InputError, Question
from undercurrent.tables.table import Note, check_size

SEPARATORS = "\t;,|"
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32", "cp1252"]
# Guessing among these too would garble short Western files, so they have to be chosen.
OTHER_ENCODINGS = {
    "cp1250": "Central European",
    "cp1251": "Cyrillic",
    "cp1253": "Greek",
    "cp1254": "Turkish",
    "mac_roman": "Older Mac",
    "cp932": "Japanese",
    "gb18030": "Chinese",
    "cp949": "Korean",
}
SAMPLE_ROWS = 200


def decode(data: bytes, encoding: str | None = None) -> tuple[str, list[Note]]:
    options: Any = {
        "include_encodings": ENCODINGS,
        "no_match_encoding": None,
        "compat_names": False,
    }
    found = encoding or chardet.detect(data, max_bytes=len(data) + 1, **options)["encoding"]
    try:
        text = normalize("NFC", data.decode(found or "utf-8").removeprefix("\ufeff"))
    except UnicodeError, LookupError:
        text = "\0"
    if "\0" in text:
        problem = f"This is not a text file in {encoding or 'Unicode or a Western encoding'}."
        raise Question(problem, "encoding", OTHER_ENCODINGS)
    note = Note("Read the text as Western European. If letters look wrong, choose the encoding")
    return text, [note] if not encoding and found == "cp1252" and not text.isascii() else []


def read_grid(content: str) -> tuple[pd.DataFrame, pd.Series]:
    """Every row of the file, numbered from 1, and how many cells each was written with."""
    text = io.StringIO(content, newline=None)
    try:
        separator = max(SEPARATORS, key=lambda candidate: _evenness(text, candidate))
        widths = pd.Series(np.fromiter(_widths(text, separator), int))
    except csv.Error as error:
        raise InputError(f"The file is not a table: {error}. Is a quote left open?") from error
    widths.index += 1
    check_size(len(widths), width := widths.to_numpy().max(initial=0))
    if not width:
        return pd.DataFrame(), widths
    text.seek(0)
    try:
        grid = pd.read_csv(
            text,
            sep=separator,
            header=None,
            names=range(width),
            dtype=str,
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        raise InputError(f"The file is not a table. Is a quote left open? ({error})") from error
    return grid.set_axis(grid.index + 1), widths


def _widths(text: io.StringIO, separator: str) -> map[int]:
    text.seek(0)
    return map(len, csv.reader(text, delimiter=separator, skipinitialspace=True))


def _evenness(text: io.StringIO, separator: str) -> int:
    """How many of the first rows the separator cuts into the same number of cells."""
    try:
        widths = Counter(islice(_widths(text, separator), SAMPLE_ROWS))
    except csv.Error:
        return 0
    return max((rows for width, rows in widths.items() if width > 1), default=0)
