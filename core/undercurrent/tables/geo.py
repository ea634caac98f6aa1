"""A GEO series matrix: lines about the samples, and then a matrix with a row for each probe."""

import csv
from collections import Counter
from dataclasses import replace
from io import StringIO

import pandas as pd

from undercurrent.errors import InputError
from undercurrent.tables.delimited import read_grid
from undercurrent.tables.header import NoTable, table_from_grid
from undercurrent.tables.table import Table

MOST_PROBES_AS_COLUMNS = 2_000
_MATRIX = "!series_matrix_table_"


def is_series_matrix(text: str) -> bool:
    return text.lstrip('" \r\n').startswith(("!Series_", "!Sample_"))


def read_series_matrix(text: str, name: str) -> list[Table]:
    """A row a sample. A large matrix is a second sheet."""
    head, _, rest = StringIO(text, newline=None).read().partition(f"{_MATRIX}begin")
    rows = [row for row in csv.reader(head.splitlines(), delimiter="\t") if row]
    about: dict[str, dict[int, str]] = {"geo_accession": {}}
    seen: Counter[tuple[str, int]] = Counter()
    for field, *values in (row for row in rows if row[0].startswith("!Sample_")):
        for sample, value in enumerate(values, 1):
            column = field.removeprefix("!Sample_")
            # One line may hold different characteristics for different samples.
            if column.startswith("characteristics") and ":" in value:
                column, _, value = value.partition(":")
            if value.strip():
                seen[column, sample] += 1
                repeat = f" ({seen[column, sample]})" * (seen[column, sample] > 1)
                about.setdefault(column.strip() + repeat, {})[sample] = value.strip()
    if not about["geo_accession"]:
        raise InputError(f"{name} starts like a GEO series matrix, but names no sample.")
    samples = Table(name, pd.DataFrame(about, dtype=str))
    try:
        lines = rest.partition("\n")[2].partition(f"{_MATRIX}end")[0].rstrip('"')
        matrix = table_from_grid(name, *read_grid(lines))
    except NoTable:  # as for sequencing, whose counts are in another file
        return [samples]
    probes = matrix.cells.set_index(matrix.columns[0])
    names = samples.cells.columns.append(probes.index)
    if len(probes) > MOST_PROBES_AS_COLUMNS or names.has_duplicates or names.hasnans:
        return [replace(samples, sheet="samples"), replace(matrix, sheet="expression")]
    return [Table(name, samples.cells.join(probes.T, on="geo_accession"))]
