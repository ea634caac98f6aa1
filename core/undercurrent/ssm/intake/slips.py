"""Typing slips that leave a file readable and wrong."""

import numpy as np
import pandas as pd

from undercurrent.errors import Question
from undercurrent.ssm.intake.mapping import Mapping
from undercurrent.tables.table import Note
from undercurrent.tables.values import by_distinct
from undercurrent.words import listing

SLIP_SHARE = 0.1  # of steps from row to row. If more go back in time, the file has no order
WILD = 8  # times the usual change from one visit to the next
LONG_FOLLOW_UP = 4  # times the usual, which may be a mistyped year


def loosely(patients: pd.Series) -> pd.Series:
    """Without letter case, or the zeros that a spreadsheet adds to a number or drops from it."""
    return by_distinct(
        patients, lambda ids: ids.str.lower().str.replace(r"^0*(\d+)(\.0+)?$", r"\1", regex=True)
    )


def _as_seen(ids: pd.Series) -> pd.Series:
    """PO3, P 03, P-3 and P03 look alike."""
    ids = ids.str.lower().str.replace("o", "0").str.replace(r"(\D)[\s_-]+", r"\1", regex=True)
    return ids.str.replace(r"(^|\D)0+(\d)", r"\1\2", regex=True).str.replace(r"\s", "", regex=True)


def unify_spellings(
    patients: pd.Series, times: pd.Series, mapping: Mapping
) -> tuple[pd.Series, list[Note]]:
    """Take p01 for P01, and ask about PO1. Two who have the same visit are two people."""
    distinct = patients.dropna().drop_duplicates()
    if _as_seen(loosely(distinct)).is_unique:
        return patients, []
    unified, apart = _unified(patients, loosely(patients), times)
    if mapping.lookalikes != "different":
        further, _ = _unified(unified, by_distinct(unified, _as_seen), times)
        slips = unified[(further != unified) & unified.notna()].drop_duplicates()
        if len(slips) and mapping.lookalikes is None:
            pairs = listing(f"{slip} (row {row}) and {further[row]}" for row, slip in slips.items())
            choices = {"same": "Each pair is one patient", "different": "They are different people"}
            raise Question(f"Some identifiers look alike: {pairs}.", "lookalikes", choices)
        unified = further
    changed = patients[(unified != patients) & patients.notna()]
    what = f"Took {listing(changed.unique(), 4)} for other spellings of the same patients"
    notes = Note.about(what, changed.index)
    return unified, notes + [Note(f"Kept apart as different people: {listing(apart)}")] * bool(
        apart
    )


def _unified(patients: pd.Series, form: pd.Series, times: pd.Series) -> tuple[pd.Series, list[str]]:
    """The commonest spelling of each form; and the identifiers that have to stay apart."""
    if form.nunique() == patients.nunique():
        return patients, []
    rows = pd.DataFrame({"form": form, "patient": patients, "time": times})
    sharing = rows.groupby(["form", "time"])["patient"].nunique()
    apart = form.isin(sharing[sharing > 1].index.get_level_values("form"))
    counts = rows.value_counts(["form", "patient"]).sort_index()
    commonest = counts.sort_values(ascending=False, kind="stable").reset_index()
    spelling = commonest.drop_duplicates("form").set_index("form")["patient"]
    return patients.where(apart, form.map(spelling)), patients[apart].unique().tolist()


def check_date_order(visits: pd.DataFrame, written: pd.Series) -> None:
    """Where patients' dates run one way down the file, ask about one that does not.

    `visits` has patient and time, and is indexed by row. A wide row repeats, once for each visit.
    """
    if visits.index.has_duplicates:
        order = np.argsort(visits.index, kind="stable")
        visits, written = visits.iloc[order], written.iloc[order]
    follows = (visits["patient"] == visits["patient"].shift()).to_numpy()
    steps = np.where(follows, visits["time"].diff(), 0)
    steps *= np.sign(np.sign(steps).sum())
    back, count = np.flatnonzero(steps < 0), np.count_nonzero(steps)
    if len(back) and count >= 8 and len(back) <= max(1, SLIP_SHARE * count):
        at = back[0]
        at -= follows[at - 1] and steps[at - 1] + steps[at] > 0  # the one before is too late
        row, others = visits.index[at], f" So are {len(back) - 1:,} more." * (len(back) > 1)
        raise Question(
            f"{written.name} is {written.iloc[at]} in row {row}, which is out of order among the "
            f"dates of patient {visits['patient'].iloc[at]}.{others} Is it mistyped?",
            "order",
            {"any": "The dates are right as they stand"},
            rows=[row],
        )


def unusual_visits(visits: pd.DataFrame, start: float) -> list[Note]:
    """`visits` has patient, time, score and row."""
    who = pd.factorize(visits["patient"])[0]
    order = np.lexsort([visits["time"], who])
    visits, who = visits.iloc[order].reset_index(drop=True), who[order]
    first, last = np.diff(who, prepend=-1) != 0, np.diff(who, append=-1) != 0
    lengths = visits["time"][last] - start
    is_long = (lengths > LONG_FOLLOW_UP * lengths[lengths > 0].quantile(0.75, "lower")).to_numpy()
    long = visits[is_long[who]]
    what = (
        f"Check the times of {listing(long['patient'].unique())}, followed far longer than the rest"
    )
    notes = Note.about(what, long["row"])

    rise, fall = visits["score"].diff().mask(first), visits["score"].diff(-1).mask(last)
    # How far a score is beyond both its neighbours. A fall from baseline is expected.
    beyond = np.fmin(rise.abs(), fall.abs()).where(rise.notna() & ~(rise * fall <= 0))
    wild = beyond > max(WILD * rise.abs().median(), np.ptp(visits["score"].to_numpy()) / 3)
    wild = visits[wild & ~wild.shift(fill_value=False)]  # the next only looks so beside it
    scores = listing((f"{v.score:g} of patient {v.patient}" for v in wild.itertuples()), 4)
    return notes + Note.about(f"Check {scores}, far from the scores beside it", wild["row"])
