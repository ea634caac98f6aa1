"""Who died, from a status column. Sources disagree on what 1 means, so it is never assumed."""

import re

import pandas as pd

from core.errors import InputError, Question, listing
from core.tables.values import without_missing

_DEAD = r"(\d:)?(dead|deceased|died|death)( .*)?"
_ALIVE = r"(\d:)?(alive|living|censored)( .*)?"
_NAMES_DEATH = re.compile(r"(?i)(os|death|dead|died|deceased)(.?(status|event))?|.*survival.event")


def to_died(text: pd.Series, death: str | None = None) -> pd.Series:
    """1 for a death, 0 for alive when last seen, NaN if unknown. `death` is the code for 1."""
    status = without_missing(text).str.lower().str.replace(r"^(\d+)\.0+$", r"\1", regex=True)
    codes = sorted(status.dropna().unique())
    dead = [code for code in codes if re.fullmatch(_DEAD, code)]
    if death is not None:
        dead = [death.lower().removesuffix(".0")]
        if dead[0] not in codes:
            raise InputError(f"{text.name} is never {death}. It is {listing(codes)}.")
    elif set(codes) <= {"0", "1"} and _NAMES_DEATH.fullmatch(str(text.name)):
        dead = ["1"]
    elif not all(code in dead or re.fullmatch(_ALIVE, code) for code in codes):
        choices = {code: f"{code} means that the patient died" for code in codes}
        raise Question(f"{text.name} is {listing(codes)}. Which means death?", "death", choices)
    return status.isin(dead).astype(float).where(status.notna())
