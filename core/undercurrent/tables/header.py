"""Find the table within a grid: past titles and comments, without empty rows."""

from collections import Counter

import numpy as np
import pandas as pd

from undercurrent.errors import InputError
from undercurrent.tables.table import Note, Table, name_rows
from undercurrent.tables.values import without_missing

HEADER_WITHIN_ROWS = 100
_UNIT = (
    r"(?i)[(\[].*[)\]]|.*[/%°].*|[\d.]+ ?[-–] ?[\d.]+|[dmy.-]{6,}|.?[gml]|mmhg|bpm|[a-z]mol|n"
    r"|(point|pt|score|unit|year|yr|month|week|wk|day|hour|min|lb|number|count|date)s?|numeric"
)
_NUMBER_START = r"[-+−<>.,]?\d(?!\d*\s*[-–]\s*\d{1,3}\)?$)"  # but not a range, such as 0-72


class NoTable(InputError):
    pass


def table_from_grid(name: str, grid: pd.DataFrame, widths: pd.Series | None = None) -> Table:
    """`grid` holds text, and is indexed by row number, as are a text file's `widths`."""
    cells = _tidied(grid)
    if len(cells) < 2:
        raise NoTable(f"{name} has no rows of data under a header.")
    position = _header_position(cells.head(HEADER_WITHIN_ROWS))
    header, body = cells.iloc[position], cells.iloc[position + 1 :]
    if widths is not None:
        header = _aligned(header, body, widths.get(header.name, len(grid.columns)))
    names, above = header, cells.index[:position]
    if (
        position
        and above[-1] + 1 == header.name
        and _is_upper_level(cells.iloc[position - 1], header)
    ):
        names, above = _combined(cells.iloc[position - 1], header), above[:-1]
    notes = Note.about("Skipped what stands above the header", above)

    first = header.first_valid_index()
    suspects = body[body[first] == header[first]]
    repeats = suspects.index[(suspects.fillna("") == header.fillna("")).all(axis=1)]
    notes += Note.about("Skipped repeats of the header", repeats)
    body = body.drop(repeats).set_axis(_distinct_names(names), axis=1)
    if body.empty:
        raise NoTable(f"{name} has no rows of data under its header.")
    table = Table(name, body, notes)
    return table.without(body.index[: int(_starts_with_units(body))], "a row of units")


def _starts_with_units(body: pd.DataFrame) -> bool:
    """Whether the first row has no number, and has units over two columns of numbers or dates."""
    top = body.iloc[:20, :200]
    if len(top) < 3 or top.iloc[0].astype(str).str.match(_NUMBER_START, na=False).any():
        return False
    top = top.apply(without_missing)
    numbers = top[1:].apply(lambda column: column.str.match(_NUMBER_START, na=False).sum())
    worded = (
        top.iloc[0].astype(str).str.fullmatch(_UNIT, na=False)
        & (numbers > 1)
        & (numbers == top[1:].count())
    )
    return bool(worded.sum() >= (1 if pd.isna(top.iat[0, 0]) else 2))


def _tidied(grid: pd.DataFrame) -> pd.DataFrame:
    """Strip every cell in one pass, however wide the grid, and drop what is empty."""
    if grid.empty:
        return grid
    flat = pd.concat([column for _, column in grid.items()], ignore_index=True).str.strip()
    empty = (flat.isna() | (flat == "")).to_numpy()
    values, rows = flat.mask(empty).array, len(grid)
    filled = ~empty.reshape(-1, rows)
    columns = {j: values[j * rows : (j + 1) * rows] for j in np.flatnonzero(filled.any(axis=1))}
    cells = pd.DataFrame(columns, index=grid.index)
    return cells if filled.any(axis=0).all() else cells[filled.any(axis=0)]


def _header_position(top: pd.DataFrame) -> int:
    """The first row that is as full as the data and is no comment."""
    filled = top.notna().to_numpy()
    counts = filled.sum(axis=1)
    needed = max(np.median(counts[len(counts) // 2 :]), min(2, counts.max()))
    if filled.shape[1] > 2:
        counts = counts + (~filled[:, 0] & filled[:, 1])  # a column of row names has no heading
    full = counts >= needed
    comment = top.iloc[:, 0].str.match(r"#.", na=False).to_numpy()
    plain_rows = np.flatnonzero(full & ~comment)
    first = int(plain_rows[0]) if len(plain_rows) else 0
    # A header may itself start with #, or have gaps. Then the row after it has numbers in it.
    numbers = top.iloc[max(first - 1, 0) : first + 1].apply(
        lambda row: row.str.fullmatch(r"[-\d.,]+", na=False).any(), axis=1
    )
    if first and counts[first - 1] > max(needed / 2, 1) and numbers.iloc[-1]:
        gaps_filled = first > 1 and (filled[first - 2] | filled[first - 1]).sum() >= needed
        if not numbers.iloc[0] or (gaps_filled and not comment[first - 1]):
            return first - 1
    return first


def _aligned(header: pd.Series, body: pd.DataFrame, width: int) -> pd.Series:
    """Refuse rows with more cells than the header, as their values may be in the wrong columns."""
    longer = body.loc[:, body.columns >= width].notna().any(axis=1)
    if not longer.any():
        return header
    names = body.iloc[:, 0]
    numbered = names.tolist() == [str(i + 1) for i in range(len(body))]
    # In a matrix of genes, every heading is a sample's name, and each has a number in it.
    matrix = longer.all() and names.is_unique and header.dropna().str.contains(r"\d").all()
    if longer.mean() > 0.5 and body.columns[-1] == width and (numbered or matrix):
        return header.shift()  # R writes no heading over its row names
    raise InputError(
        f"There are more cells than headings in {name_rows(body.index[longer])}. A heading may be "
        "missing, or a value may hold the separator, as 9,5 does, and need quotes."
    )


def _is_upper_level(upper: pd.Series, header: pd.Series) -> bool:
    """Whether the row above is needed to tell the columns apart."""
    needed = header.dropna().duplicated().any() or (header.isna() & upper.notna()).any()
    return bool(needed and upper.count() > 1 and not str(upper.iloc[0]).startswith("#"))


def _combined(upper: pd.Series, header: pd.Series) -> pd.Series:
    """An upper name spans the columns up to the next one, as a merged cell does."""
    spanning = upper.ffill()
    return (spanning + " " + header).fillna(header).fillna(upper)


def _distinct_names(header: pd.Series) -> list[str]:
    names: list[str] = []
    seen: Counter[str] = Counter()
    for position, cell in header.items():
        name = f"column {position + 1}" if pd.isna(cell) else " ".join(cell.split())
        while seen[name]:
            seen[name] += 1
            name = f"{name} ({seen[name]})"
        seen[name] += 1
        names.append(name)
    return names
