"""Who each row is about, and what was known of her at baseline."""

import re

import numpy as np
import pandas as pd

from undercurrent.errors import InputError, Question
from undercurrent.ssm.intake.codes import covariate_codes, refuse_likely_codes
from undercurrent.ssm.intake.columns import SITE_NAMES, guess_patient, named, time_candidates
from undercurrent.ssm.intake.mapping import Mapping
from undercurrent.ssm.intake.scores import read_numbers
from undercurrent.tables.table import Note, Table, name_rows
from undercurrent.tables.values import (
    by_distinct,
    looks_numeric,
    to_categories,
    without_missing,
)
from undercurrent.words import listing

KEY_JOINER = "/"


def patient_key(table: Table, mapping: Mapping) -> tuple[tuple[str, ...], list[Note]]:
    """The columns that tell patients apart. Sites often each number their own from 1."""
    key = tuple(dict.fromkeys(map(table.column, mapping.patient))) or (guess_patient(table),)
    sites = named([column for column in table.columns if column not in key], SITE_NAMES)
    if not sites:
        return key, []
    site, cells = sites[0], table.cells
    if not cells[site].str.lower().groupby(joined_key(cells[list(key)])).nunique().max() > 1:
        return key, []
    times = [table.column(mapping.time)] if mapping.time else time_candidates(table, key)[:1]
    clash = cells.groupby([*key, *times])[site].nunique().max() > 1  # at two sites at once
    reason = f"The same {listing(key)} occurs at more than one {site}"
    if clash and not mapping.patient:
        return (site, *key), [Note(f"{reason}, so a patient is told by both")]
    if clash or not mapping.patient:
        choices = {",".join([site, *key]): "They are different people"}
        choices |= {} if clash else {",".join(key): "It is one person, seen at several"}
        raise Question(f"{reason}{', at the same visit' if clash else ''}.", "patient", choices)
    return key, []


def joined_key(key: pd.DataFrame) -> pd.Series:
    patients = key.iloc[:, 0]
    for _, part in key.iloc[:, 1:].items():
        patients = patients + KEY_JOINER + part
    if key.shape[1] > 1 and patients.nunique() != len(key.dropna().drop_duplicates()):
        raise InputError(f"Joined by {KEY_JOINER}, the patient columns run two people together.")
    return patients


def read_patients(
    table: Table, mapping: Mapping, scored: pd.Index | None
) -> tuple[pd.Series, list[Note]]:
    """Each row's patient. If one of the `scored` rows has none, the user has to say whose it is."""
    key = table.cells[list(mapping.patient)]
    unnamed = key.index[key.isna().any(axis=1) & key.index.isin([] if scored is None else scored)]
    if len(unnamed) and mapping.unnamed is None:
        raise Question(
            f"There is a score but no {listing(key.columns)} in {name_rows(unnamed)}.",
            "unnamed",
            {"above": "It belongs to the patient above", "skip": "Leave it out"},
        )
    if mapping.unnamed != "above":
        return joined_key(key), []
    return joined_key(key.ffill()), Note.about("Took the patient from the row above", unnamed)


def in_natural_order(patients: pd.Series) -> list[str]:
    """P2 before P10, whatever the order of the file."""

    def key(patient: str) -> tuple[str, str]:
        return re.sub(r"\d+", lambda digits: digits[0].zfill(24), patient.lower()), patient

    return sorted(patients.unique().tolist(), key=key)


def steady_columns(cells: pd.DataFrame, patients: pd.Series) -> tuple[list[str], list[Note]]:
    """The columns that have one value a patient, give or take what may be a typing slip."""
    codes, steady, notes = pd.factorize(patients)[0], [], []
    for column, text in cells.items():
        values, distinct = pd.factorize(without_missing(text))
        rows = np.flatnonzero((values >= 0) & (codes >= 0))
        who, values = codes[rows], pd.factorize(distinct.str.lower())[0][values[rows]]
        first = ~pd.Series(who * len(distinct) + values).duplicated().to_numpy()
        odd = cells.index[rows[first][pd.Series(who[first]).duplicated()]]
        seen_twice = int((np.bincount(who) > 1).sum())
        if len(rows) and len(odd) <= max(seen_twice >= 4, seen_twice // 20):
            steady.append(str(column))
            notes += Note.about(f"Check {column}, which is otherwise the same at each visit", odd)
    return steady, notes


def read_baseline(
    text: pd.Series, patients: pd.Series, times: pd.Series, late: pd.Series, mapping: Mapping
) -> tuple[pd.Series, list[Note]]:
    """One value a patient. If it changes, the last from the rows that are not `late`."""
    written = without_missing(text)
    text = without_missing(written, covariate_codes(mapping, written))
    notes = Note.about(
        f"Took a missing code in {text.name} as missing", text.index[written.notna() & text.isna()]
    )
    bare = by_distinct(text, lambda values: values.str.replace(r"^[<>≤≥]=? *", "", regex=True))
    if looks_numeric(bare.dropna().drop_duplicates()).mean() >= 0.5 and not _are_bands(text):
        below, above = (text.str.startswith(signs, na=False) for signs in (("<", "≤"), (">", "≥")))
        values = read_numbers(bare, mapping)
        refuse_likely_codes(text, values, mapping)
        values = values.mask(below, values / 2)
        notes += Note.about(
            f"Took {text.name} below its detection limit as half of it", text.index[below]
        )
        notes += Note.about(
            f"Took {text.name} above its upper limit as that limit", text.index[above]
        )
    else:
        values = to_categories(text)
    if not values.groupby(patients).nunique().max() > 1:
        return values.groupby(patients).first(), notes
    early = pd.DataFrame({"patient": patients, "time": times, "value": values})[~late].dropna(
        subset="value"
    )
    if early["time"].notna().any():  # an undated row may be from any time
        early = early.dropna(subset="time")
    early = early[
        early["time"].fillna(0)
        == early["time"].fillna(0).groupby(early["patient"]).transform("max")
    ]
    if len(torn := early[early.groupby("patient")["value"].transform("nunique") > 1]):
        rows = torn.index[torn["patient"] == (patient := torn["patient"].iloc[0])]
        asked = f"{text.name} has two values for patient {patient} at baseline ({name_rows(rows)})."
        raise Question(asked, "skip", rows=rows[1:])
    notes.append(Note(f"{text.name} changes over time, so only its value at baseline is used"))
    return early.groupby("patient")["value"].first(), notes


def _are_bands(text: pd.Series) -> bool:
    """'<65' and '>=65' are categories, where '<0.5' among plain numbers is a detection limit."""
    return not looks_numeric(text.drop_duplicates()).any()
