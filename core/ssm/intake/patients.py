"""Who each row is about, and what was known of her at baseline."""

import re

import pandas as pd

from core.errors import InputError, Question, listing
from core.ssm.intake.mapping import Mapping
from core.ssm.intake.scores import ask_if_missing, likely_codes, read_numbers
from core.tables.table import Note, name_rows
from core.tables.values import by_distinct, looks_numeric, to_categories, without_missing

KEY_JOINER = "/"


def read_patients(
    key: pd.DataFrame, scored: pd.Series, mapping: Mapping
) -> tuple[pd.Series, list[Note]]:
    """Each row's patient, from the `key` columns. `scored` marks the rows that have a visit."""
    unnamed = key.index[key.isna().any(axis=1) & scored]
    notes = []
    if len(unnamed) and mapping.unnamed is None:
        raise Question(
            f"There is a score but no {listing(key.columns)} in {name_rows(unnamed)}.",
            "unnamed",
            {"above": "It belongs to the patient above", "skip": "Leave it out"},
        )
    if mapping.unnamed == "above":
        key = key.ffill()
        notes += Note.about("Took the patient from the row above", unnamed)
    patients = key.iloc[:, 0]
    for _, part in key.iloc[:, 1:].items():
        patients = patients + KEY_JOINER + part
    if key.shape[1] > 1 and patients.nunique() != len(key.dropna().drop_duplicates()):
        raise InputError(f"Joined by {KEY_JOINER}, the patient columns run two people together.")
    return patients, notes


def unify_spellings(patients: pd.Series, times: pd.Series) -> tuple[pd.Series, list[Note]]:
    """Take p01 for P01, and 7 for 007, unless both have the same visit and so are two people."""
    loose = by_distinct(
        patients, lambda ids: ids.str.lower().str.replace(r"^0*(\d+)(\.0+)?$", r"\1", regex=True)
    )
    if loose.nunique() == patients.nunique():
        return patients, []
    rows = pd.DataFrame({"loose": loose, "patient": patients, "time": times})
    sharing = rows.groupby(["loose", "time"])["patient"].nunique()
    apart = loose.isin(sharing[sharing > 1].index.get_level_values("loose"))
    counts = rows.value_counts(["loose", "patient"]).sort_index()
    commonest = counts.sort_values(ascending=False, kind="stable").reset_index()
    spelling = commonest.drop_duplicates("loose").set_index("loose")["patient"]
    unified = patients.where(apart, loose.map(spelling))
    changed = patients[(unified != patients) & patients.notna()]
    what = f"Took {listing(changed.unique(), 4)} for other spellings of the same patients"
    notes = Note.about(what, changed.index)
    if apart.any():
        notes.append(Note(f"Kept apart as different people: {listing(patients[apart].unique())}"))
    return unified, notes


def in_natural_order(patients: pd.Series) -> list[str]:
    """P2 before P10, whatever the order of the file."""

    def key(patient: str) -> tuple[str, str]:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(24), patient.lower()), patient

    return sorted(patients.unique().tolist(), key=key)


def steady_columns(cells: pd.DataFrame, patients: pd.Series) -> list[str]:
    """The columns that have values, and never two for one patient."""
    codes = pd.factorize(patients)[0]

    def steady(text: pd.Series) -> bool:
        values = by_distinct(without_missing(text), lambda distinct: distinct.str.lower())
        pairs = pd.DataFrame({"patient": codes, "value": pd.factorize(values)[0]})
        pairs = pairs[(pairs >= 0).all(axis=1)].drop_duplicates()
        return len(pairs) > 0 and pairs["patient"].is_unique

    return [str(column) for column, text in cells.items() if steady(text)]


def read_baseline(
    text: pd.Series, patients: pd.Series, times: pd.Series, start: pd.Series, mapping: Mapping
) -> tuple[pd.Series, list[Note]]:
    """One value a patient. `start` is, for each row, the time of its patient's first score."""
    text = without_missing(text, mapping.missing)
    if looks_numeric(text.dropna()).mean() > 0.5:
        values = read_numbers(text, mapping)
        if (codes := likely_codes(values)).any():
            raise ask_if_missing("far from every other value", text[codes])
    else:
        values = to_categories(text)
    if values.groupby(patients).nunique().max() <= 1:
        return values.groupby(patients).first(), []
    early = values[~(times > start)]
    ordered = early.loc[times[early.index].sort_values(na_position="first", kind="stable").index]
    note = Note(f"{text.name} changes over time, so only its value at baseline is used")
    return ordered.groupby(patients).last(), [note]
