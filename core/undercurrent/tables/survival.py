"""Who died, from a status column. Sources disagree on what 1 means, so it is never assumed."""

import re

import pandas as pd

from undercurrent.errors import InputError, Question
from undercurrent.tables.dates import looks_dated
from undercurrent.tables.values import looks_numeric, spelling, without_missing
from undercurrent.words import listing

BLANK_ALIVE, BLANK_UNKNOWN = "blank is alive", "not blank"

_DEAD = r"(?:\d:)?(?:dead|deceased|died|death)((?:[ ,:].*)?)"
_UNKNOWN = r"(?i)unk|not |missing|\?"  # where NA is only how a program writes a blank
_ALIVE = r"(\d:)?(alive|living|censored|lost to follow.?up)( .*)?"
_NAMES_DEATH = re.compile(r"(?i)(os|death|dead|died|deceased)(.?(status|event))?|.*survival.event")
_NAMES_TIME_OF_DEATH = re.compile(
    r"(?i)(date|day|week|month|year|time)s?.{0,4}death|(death|died).?(date|day|dt|on)|^(dod|dthdtc?)$"
)
_NAMES_MORE = re.compile(r"(?i)[\s_]or[\s_]|/|censor|last|follow")  # such as 'or last contact'


def to_died(text: pd.Series, death: str | None = None) -> pd.Series:
    """1 for a death, 0 for alive when last seen, NaN if unknown.

    `death` names the deaths, with | between several, and every other status is censored. Where
    only deaths are written, so is a blank, unless "not blank" is among them.
    """
    status = _plainly(without_missing(text))
    status = status.mask(is_code := status.str.fullmatch(r"-9+|99+", na=False))
    is_blank = status.isna() & ~is_code & ~text.astype(str).str.contains(_UNKNOWN, na=False)
    codes, blanks = sorted(status.dropna().unique()), is_blank.sum()
    if death is None:
        dead = _plain_deaths(str(text.name), codes)
    else:
        dead = _plainly(pd.Series(death.split("|"))).tolist()
        if not set(dead) <= {*codes, BLANK_ALIVE, BLANK_UNKNOWN}:
            raise InputError(f"{text.name} is never {death}. It is {listing(codes) or 'empty'}.")
    living = status.isin([c for c in codes if c not in dead and not re.fullmatch(_DEAD, c)]).sum()
    is_said = {BLANK_ALIVE, BLANK_UNKNOWN} & set(dead) or (death and not living)
    if codes and dead and blanks > 4 * living and not is_said:
        named = "|".join(dead)
        alive = f"{named}|{BLANK_ALIVE}" if living else named
        raise Question(
            f"{text.name} is {'almost ' * bool(living)}only filled in for the dead. "
            f"Were the {blanks:,} with a blank alive?",
            "death",
            {alive: "A blank means alive", f"{named}|{BLANK_UNKNOWN}": "A blank is unknown"},
        )
    blank_is_alive = BLANK_ALIVE in dead or bool(codes and not living and BLANK_UNKNOWN not in dead)
    return status.isin(dead).astype(float).where(status.notna() | (is_blank & blank_is_alive))


def times_deaths(text: pd.Series) -> bool:
    """Whether a column says when patients died, as a date of death does, and not just whether."""
    if not _NAMES_TIME_OF_DEATH.search(str(text.name)) or _NAMES_MORE.search(str(text.name)):
        return False
    written = without_missing(text).dropna().drop_duplicates()
    is_code = written.str.fullmatch(
        r"[012](\.0)?"
    ).all()  # as in 'died on study', or if it is empty
    return not is_code and (looks_dated(written) | looks_numeric(written)).mean() > 0.5


def records_death(text: pd.Series) -> bool:
    """Whether a column's name or values plainly say that it is about who died."""
    codes = _plainly(text.dropna().drop_duplicates().astype(str))
    is_named = bool(_NAMES_DEATH.fullmatch(str(text.name))) and len(codes) == 2
    return (
        is_named or times_deaths(text) or bool(len(codes) < 10 and codes.str.fullmatch(_DEAD).any())
    )


def _plainly(status: pd.Series) -> pd.Series:
    return (
        status.str.normalize("NFKC").str.lower().str.strip().str.replace(r"\.0*$", "", regex=True)
    )


def _plain_deaths(column: str, codes: list[str]) -> list[str]:
    if set(map(spelling, codes)) <= {"0", "1", "no", "yes"} and _NAMES_DEATH.fullmatch(column):
        return [code for code in codes if spelling(code) in ("1", "yes")]
    causes = {code: found[1] for code in codes if (found := re.fullmatch(_DEAD, code))}
    unclear = [code for code in codes if code not in causes and not re.fullmatch(_ALIVE, code)]
    if not unclear and len(set(causes.values())) <= 1:
        return list(causes)
    choices = {"|".join(causes): f"Only {listing(causes)}"} if causes else {}
    if len(set(causes.values())) > 1:
        choices |= {code: f"Only {code}, and other deaths are censored" for code in causes}
    choices |= {
        "|".join([*causes, code]): f"{code} means that the patient died" for code in unclear
    }
    if not causes and len(unclear) > 2:
        choices["|".join(unclear[1:])] = f"All but {unclear[0]}"
    raise Question(f"{column} is {listing(codes)}. Which count as deaths?", "death", choices)
