"""Numbers, dates and flags from a typed file, as the text that every other reader gives."""

import re
from datetime import date, datetime, timedelta
from typing import Any

import pandas as pd

from undercurrent.tables.values import by_distinct

_LIKE_THOUSANDS = re.compile(r"-?[1-9]\d{0,2}\.\d{3}")


def cell_text(value: Any) -> str:
    if isinstance(value, float):
        text = f"{value:.0f}" if value.is_integer() and abs(value) < 1e18 else f"{value:.15g}"
        # 1.2340 cannot be taken for 1,234, whatever marks the file's other columns use.
        return f"{text}0" if _LIKE_THOUSANDS.fullmatch(text) else text
    if isinstance(value, datetime):
        return value.isoformat(" ", "seconds").removesuffix(" 00:00:00")
    if isinstance(value, timedelta):
        return f"day {value / timedelta(days=1):.10g}"
    return value.isoformat() if isinstance(value, date) else str(value)


def frame_text(frame: pd.DataFrame) -> pd.DataFrame:
    """With rows numbered from 1, and NA where a cell is empty."""

    def column_text(values: pd.Series) -> pd.Series:
        if values.dtype == "float32":  # or 20.1 would become 20.100000381
            values = by_distinct(values, lambda distinct: distinct.astype(str).astype(float))
        text = by_distinct(values, lambda d: d.astype(object).map(cell_text).astype(str))
        return by_distinct(text, lambda d: d.str.strip().replace("", None))

    text = pd.DataFrame({str(name): column_text(values) for name, values in frame.items()})
    return text.set_axis(pd.RangeIndex(1, len(text) + 1))
