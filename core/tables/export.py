"""Tables as CSV in which users' text stays text."""

import pandas as pd


def to_csv(table: pd.DataFrame) -> str:
    """A spreadsheet would run a cell that starts with = + - or @, so those get an apostrophe."""
    safe = table.copy()
    for position, dtype in enumerate(table.dtypes):
        if not pd.api.types.is_numeric_dtype(dtype):
            safe.isetitem(position, _inert(table.iloc[:, position]))
    header = _inert(table.columns.to_series()).tolist()
    return safe.to_csv(index=False, header=header, lineterminator="\n", float_format="%.10g")


def _inert(text: pd.Series) -> pd.Series:
    text = text.astype(str)
    risky = text.str.match(r"[=+\-@\t\r]", na=False) & ~text.str.fullmatch(r"[-+]?\d*\.?\d+")
    return text.mask(risky, "'" + text)
