"""Baseline columns from a second file."""

from dataclasses import replace

import pandas as pd

from undercurrent.errors import InputError, Question
from undercurrent.ssm.intake.columns import guess_patient
from undercurrent.ssm.intake.patients import joined_key, steady_columns
from undercurrent.ssm.intake.slips import loosely
from undercurrent.tables.table import Note, Table, plain
from undercurrent.words import listing


def join_baseline(table: Table, other: Table, key: tuple[str, ...], patients: pd.Series) -> Table:
    """Add those of `other`'s columns that hold one value a patient."""
    their_key = _key_columns(other, key)
    theirs = joined_key(other.cells[their_key])
    our_loose, their_loose = loosely(patients), loosely(theirs)
    if their_loose.nunique() == theirs.nunique() and our_loose.nunique() == patients.nunique():
        spelling = dict(zip(our_loose.dropna(), patients.dropna(), strict=True))
        theirs = their_loose.map(spelling).astype(str).fillna(theirs)
    lacking = patients[~patients.isin(theirs)].dropna().unique()
    if len(lacking) == patients.nunique():
        raise InputError(
            f"No patient is in both files. One has {listing(lacking, 3)}, and {other.name} has "
            f"{listing(theirs.dropna().unique(), 3)}."
        )
    taken = {plain(column) for column in (*table.columns, *their_key)}
    new = [column for column in other.columns if plain(column) not in taken]
    steady, slips = steady_columns(other.cells[new], theirs)
    values = other.cells[steady].groupby(theirs).first().reindex(patients).set_axis(patients.index)
    remarks = {
        f"Not in {other.name}, so its columns count as missing": lacking,
        f"Only in {other.name}, and left out": theirs[~theirs.isin(patients)].dropna().unique(),
        f"Left out of {other.name}, as empty or not one value a patient": [
            c for c in new if c not in steady
        ],
        f"In both files, and taken from {table.name}": [
            c for c in other.columns if c not in (*new, *their_key)
        ],
    }
    notes = [Note(f"{what}: {listing(names)}") for what, names in remarks.items() if len(names)]
    cells = pd.concat([table.cells, values], axis=1)
    return replace(
        table, cells=cells, notes=table.notes + notes + slips, labels=other.labels | table.labels
    )


def _key_columns(other: Table, key: tuple[str, ...]) -> list[str]:
    try:
        return [other.column(name) for name in key]
    except InputError:
        pass
    try:
        if len(key) == 1:
            return [guess_patient(other)]
    except Question:
        pass
    raise InputError(f"To be joined, {other.name} needs a column named {' and '.join(key)}.")
