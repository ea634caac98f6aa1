"""Fit a specification to other tables, which may call the same things by other names."""

import re
from collections.abc import Mapping

import numpy as np
import pandas as pd

from undercurrent.errors import InputError, Question
from undercurrent.rbn.learning.patients import YEARS, Coding, gather, groups_of
from undercurrent.rbn.learning.spec import MAX_STATES, Measure, Outside, Spec, Survival
from undercurrent.tables.merging import Merged, Sheet
from undercurrent.tables.table import plain
from undercurrent.tables.values import to_numbers
from undercurrent.words import listing

# What cBioPortal, GDC, Xena, GEO and TCGA's own tables call each thing, the likeliest first.
_AJCC = "American Joint Committee on Cancer"
SYNONYMS = [
    [name.strip() for name in names.split(";")]
    for names in (
        "age; diagnosis age; age at index; age at initial pathologic diagnosis; age at diagnosis",
        "subtype; tumour subtype; tumor subtype; pam50; pam50 subtype; pam50call rnaseq; "
        "idh codel subtype",
        f"path n stage; nodes; lymph node status; Neoplasm Disease Lymph Node Stage {_AJCC} Code; "
        "ajcc nodes pathologic pn; ajcc pathologic n; pathologic n",
        f"path m stage; metastasis; {_AJCC} Metastasis Stage Code; ajcc metastasis pathologic pm; "
        "ajcc pathologic m; pathologic m",
        "radiation therapy; radiotherapy; radiation treatment adjuvant",
        "hrd score; hrd",
        "mutload nonsilent; tmb nonsynonymous; tmb; mutation count",
        "os months; overall survival months; survival months; os days; overall survival days; "
        "survival days; os years; survival years; os time; days to death",
        "os status; overall survival status; overall survival event; os event; os; vital status; "
        "death; died; censorship",
        "days to last follow up; days to last followup; last contact days to",
        "MRE11; MRE11A",
        "H2AX; H2AFX",
    )
]
LONGEST_MONTHS = 600


def locate(column: str, merged: Merged) -> str | None:
    """The column that means the same here. A gene's name means its expression."""
    bare = re.sub(r" \[.+\]$", "", column)
    kin = next((names for names in SYNONYMS if plain(bare) in map(plain, names)), [])
    for candidate in (column, bare, *kin):
        name, sheets = merged.holders(candidate)
        if sheets:
            sheet = min(sheets, key=lambda sheet: _is_methylation(sheet, name))
            column_name = sheet.names[sheet.find(name)[0]]
            return (
                column_name
                if len(merged.holders(column_name)[1]) == 1
                else f"{column_name} [{sheet.title}]"
            )
    return None


def _is_methylation(sheet: Sheet, name: str) -> bool:
    return bool(to_numbers(sheet.values(name), sheet.mark or "point").between(0, 1).all())


def adapt(spec: Spec, merged: Merged) -> tuple[Spec, list[str]]:
    """A start for learning from these tables, and what had to change."""
    variables, notes, lacking = dict(spec.variables), [], []
    for name, measure in spec.variables.items():
        if (found := _located(measure, merged, False, {})) is None:
            lacking.append(name)
            continue
        if len(found.sources) < len(measure.sources):
            words = f"{found.surrogate} Only {listing(found.sources)} could be found."
            found = found.model_copy(update={"surrogate": words.strip()})
        if found.cuts and merged.is_numeric(found.columns[0]):
            bands = np.searchsorted(
                found.cuts, merged.numbers(found.columns[0], "first").dropna(), "right"
            )
            if len(set(bands)) < 2:  # as when age is in days
                lacking.append(name)
        elif found.is_categorical:
            values = merged.text(found.columns[0], "first").dropna().unique()
            meant = [groups_of(value, found) for value in values] if found.groups else [None]
            if len(values) < 2 or (None in meant and len(values) > MAX_STATES):
                lacking.append(name)
            elif None in meant:
                found = found.model_copy(update={"groups": {}, "ordered": False})
            else:
                used = {
                    s for group in meant if group and len(group) < len(found.groups) for s in group
                }
                groups = {state: values for state, values in found.groups.items() if state in used}
                found = found.model_copy(update={"groups": groups})
                lacking += [name] * (len(groups) < 2)
        variables[name] = found
    fitted = spec.changed(variables=variables)
    # Genes whose superior is lacking should not rise into the clinic.
    host = [n for n in spec.network_variables if n in spec.members(None) and n not in lacking][:1]
    for name in lacking:
        orphans = [] if fitted.variables[name].beneath else fitted.members(name)
        moved = {
            n: fitted.variables[n].model_copy(update={"beneath": tuple(host)}) for n in orphans
        }
        fitted = fitted.changed(variables=fitted.variables | moved).without(name)
    if lacking:
        notes.append(f"No usable column was found for {listing(lacking, 30)}.")
    if spec.survival and (survival := _survival(spec.survival, merged, Outside())):
        fitted = fitted.changed(survival=survival)
    elif spec.survival:
        fitted = fitted.without(spec.survival.name)
        notes.append("No columns were found for the survival time and who died.")
    return fitted, notes


def outside_patients(spec: Spec, merged: Merged) -> tuple[pd.DataFrame, list[str]]:
    """Another cohort's patients, for the same variables and states; and the variables it lacks."""
    outside = spec.outside
    located = {n: _located(m, merged, True, outside.columns) for n, m in spec.variables.items()}
    variables = {name: found or spec.variables[name] for name, found in located.items()}
    if not (survival := spec.survival and _survival(spec.survival, merged, outside)):
        raise InputError(
            "The outside cohort's survival columns, or their unit, could not be found."
        )
    theirs = spec.changed(variables=variables, survival=survival)
    try:
        patients = gather(theirs, merged, partial=True)
    except Question as question:
        setting = question.setting.replace("death", "outside death")
        raise Question(
            f"In the outside cohort, {question}", setting, question.choices
        ) from question
    Coding.of(theirs, patients).evidence(patients)
    return patients, [name for name, found in located.items() if found is None]


def _located(
    measure: Measure, merged: Merged, keep_lacking: bool, stated: Mapping[str, str]
) -> Measure | None:
    """None if the variable cannot be worked out at all."""
    found = {column: stated.get(column) or locate(column, merged) for column in measure.sources}
    parts = measure.pathways.values() or [measure.columns]
    if not all(any(map(found.get, part)) for part in parts):
        return None

    def renamed(columns: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(found[column] or column for column in columns if keep_lacking or found[column])

    pathways = {state: renamed(genes) for state, genes in measure.pathways.items()}
    return measure.model_copy(update={"columns": renamed(measure.columns), "pathways": pathways})


def _survival(survival: Survival, merged: Merged, stated: Outside) -> Survival | None:
    time, status = (
        stated.columns.get(c) or locate(c, merged) for c in (survival.time, survival.status)
    )
    if not (time and status):
        return None

    name = plain(merged.holders(time)[0])
    named = (unit for unit in YEARS if unit in name)
    unit: str | None = stated.unit or next(named, None)
    if unit is None and merged.numbers(time, "first").max() > LONGEST_MONTHS:
        unit = "day"
    same = plain(survival.status.partition(" [")[0]) == plain(merged.holders(status)[0])
    death = stated.death or (survival.death if same else None)
    changes = {"time": time, "status": status, "unit": unit, "death": death}
    living = survival.last_contact or "days to last follow up"
    changes["last_contact"] = (
        locate(living, merged) if name == "daystodeath" or survival.last_contact else None
    )
    if name == "daystodeath" and not changes["last_contact"]:
        return None
    return survival.model_copy(update=changes) if unit else None
