"""Tables as CSV in which users' text stays text."""

import pandas as pd

from undercurrent.tables.values import by_distinct


def to_csv(table: pd.DataFrame) -> str:
    """A spreadsheet would run a cell that starts with = + - or @, so those get an apostrophe."""
    text = pd.DataFrame(
        {i: by_distinct(values, _written) for i, (_, values) in enumerate(table.items())}
    )
    header = _written(table.columns.to_series()).tolist()
    return text.to_csv(index=False, header=header, lineterminator="\n")


def _written(values: pd.Series) -> pd.Series:
    if pd.api.types.is_float_dtype(values):
        return values.map("{:.12g}".format).astype(object)
    text = values.astype(str)
    risky = text.str.match(r"[=+\-@\t\r]") & ~text.str.fullmatch(
        r"[-+]+|[-+]?\d*\.?\d+([eE][-+]?\d+)?"
    )
    return text.mask(risky, "'" + text).astype(object)
