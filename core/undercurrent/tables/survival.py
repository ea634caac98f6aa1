"""Who died, from a status column. Sources disagree on what 1 means, so it is never assumed."""

import re

import pandas as pd

from undercurrent.errors import InputError, Question
from undercurrent.tables.values import without_missing
from undercurrent.words import listing

_DEAD = r"(\d:)?(dead|deceased|died|death)( .*)?"
_ALIVE = r"(\d:)?(alive|living|censored|lost to follow.?up)( .*)?"
_NAMES_DEATH = re.compile(r"(?i)(os|death|dead|died|deceased)(.?(status|event))?|.*survival.event")


def to_died(text: pd.Series, death: str | None = None) -> pd.Series:
    """1 for a death, 0 for alive when last seen, NaN if unknown.

    `death` is the code for 1, or several with | between. Words that plainly mean it always do.
    """
    status = without_missing(text).str.lower().str.replace(r"^(\d+)\.0+$", r"\1", regex=True)
    codes = sorted(status.dropna().unique())
    dead = [code for code in codes if re.fullmatch(_DEAD, code)]
    unclear = [code for code in codes if code not in dead and not re.fullmatch(_ALIVE, code)]
    if death is not None:
        named = [code.strip().removesuffix(".0") for code in death.lower().split("|")]
        if not set(named) <= set(codes):
            raise InputError(f"{text.name} is never {death}. It is {listing(codes)}.")
        dead += named
    elif set(codes) <= {"0", "1"} and _NAMES_DEATH.fullmatch(str(text.name)):
        dead = ["1"]
    elif unclear:
        choices = {code: f"{code} means that the patient died" for code in unclear}
        if dead:
            choices = {dead[0]: f"Only {listing(dead)}"} | choices
        elif len(unclear) > 2:
            choices["|".join(unclear[1:])] = f"All but {unclear[0]}"
        raise Question(f"{text.name} is {listing(codes)}. Which means death?", "death", choices)
    return status.isin(dead).astype(float).where(status.notna())
