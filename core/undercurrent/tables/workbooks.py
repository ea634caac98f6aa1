"""Excel and OpenDocument sheets, as grids of text."""

import io
import re
from collections.abc import Iterator
from zipfile import ZipFile, is_zipfile

import pandas as pd
from python_calamine import load_workbook

from undercurrent.tables.files import check_bytes
from undercurrent.tables.table import check_size
from undercurrent.tables.typed import cell_text

_FILLED_CELL = re.compile(rb'<(?:\w+:)?c r="([A-Z]{1,3})(\d+)"[^>]*(?<!/)>')


def read_sheets(data: bytes) -> Iterator[tuple[str, pd.DataFrame]]:
    if is_zipfile(io.BytesIO(data)):
        _check_extent(ZipFile(io.BytesIO(data)))
    workbook = load_workbook(io.BytesIO(data))
    for name in workbook.sheet_names:
        sheet = workbook.get_sheet_by_name(name)
        check_size(sheet.total_height, sheet.total_width)
        rows = [[cell_text(cell) for cell in row] for row in sheet.to_python(skip_empty_area=False)]
        yield name, pd.DataFrame(rows, index=pd.RangeIndex(1, len(rows) + 1), dtype=str)


def _check_extent(archive: ZipFile) -> None:
    """The reader makes room for every cell up to the farthest, so one stray cell can be fatal."""
    check_bytes(sum(part.file_size for part in archive.infolist()), "The unpacked workbook")
    for part in archive.namelist():
        if part.startswith("xl/worksheets/") and part.endswith(".xml"):
            letters, row = set(), b"0"
            for cell in _FILLED_CELL.finditer(archive.read(part)):
                letters.add(cell[1])
                row = cell[2]
            check_size(int(row), max(map(_column_number, letters), default=0))


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters)))
