"""The chosen columns of a cohort, and what they say of each variable."""

import re
from dataclasses import dataclass
from fnmatch import fnmatchcase
from typing import Self

import numpy as np
import pandas as pd

from undercurrent.arrays import Floats
from undercurrent.errors import InputError, Question
from undercurrent.rbn.learning.spec import MAX_STATES, Measure, Spec, check_spec
from undercurrent.rbn.matching import UNOBSERVED
from undercurrent.rbn.scoring import as_likelihoods
from undercurrent.tables.merging import Merged
from undercurrent.tables.survival import to_died
from undercurrent.tables.values import likely_codes, spelling, to_categories, to_numbers
from undercurrent.words import listing

MIN_PATIENTS, MAX_PATIENTS = 10, 200_000
YEARS = {"day": 1 / 365.25, "week": 7 / 365.25, "month": 1 / 12, "year": 1.0}
LONGEST_LIFE_YEARS = 120
FEW_AT_RISK = 5  # patients still followed; fewer support no figure for survival
SHORT_YEARS = (0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 1, 2, 3, 5)
NEAR_CERTAIN = 0.8  # the share of a likelihood at which the search for arrows takes a state as seen
TIME, DIED = "years", "died"


def key(name: str, column: int) -> str:
    """A column of the patients' table."""
    return f"{name} #{column + 1}"


def gather(spec: Spec, merged: Merged, partial: bool = False) -> pd.DataFrame:
    """A row a patient. If `partial`, a variable's column that no table has is left empty."""
    columns = {}
    for name, measure in spec.variables.items():
        for i, column in enumerate(measure.sources):
            if partial and not merged.holders(column)[1]:
                columns[key(name, i)] = pd.Series(np.nan, merged.patients)
            elif not measure.is_categorical:
                numbers = merged.numbers(column, spec.repeats)
                codes = to_numbers(pd.Series(measure.unknown, dtype=str))
                columns[key(name, i)] = numbers = numbers.mask(numbers.isin(codes))
                if not partial:
                    _refuse_likely_codes(name, numbers, measure)
            else:
                columns[key(name, i)] = to_categories(merged.text(column, spec.repeats))
    if survival := spec.survival:
        times = merged.numbers(survival.time, spec.repeats)
        if survival.last_contact:
            times = times.fillna(merged.numbers(survival.last_contact, spec.repeats))
        years = times * YEARS[survival.unit]
        if (wrong := (years < 0) | (years > LONGEST_LIFE_YEARS)).any():
            raise InputError(
                f"{survival.time}, in {survival.unit}s, is below 0 or over {LONGEST_LIFE_YEARS} "
                f"years for {listing(years.index[wrong], 4)}. Check its unit and those values."
            )
        status = merged.written(survival.status, spec.repeats)
        status = status[status.notna() | years.notna()]  # or a patient in no such table is a blank
        died = to_died(status, survival.death).reindex(years.index)
        columns |= {TIME: years.where(died.notna()), DIED: died.where(years.notna())}
    table = pd.DataFrame(columns)
    if spec.patients == "every table":
        table = table.loc[merged.in_every_table]
    table = table.dropna(how="all").sort_index()  # so that the order of rows changes nothing
    if not MIN_PATIENTS <= len(table) <= MAX_PATIENTS:
        raise InputError(
            f"There are {len(table):,} patients. Learning takes {MIN_PATIENTS} to {MAX_PATIENTS:,}."
        )
    return table


def _refuse_likely_codes(name: str, numbers: pd.Series, measure: Measure) -> None:
    for patient, number in numbers[likely_codes(numbers)].items():
        if f"not {(code := f'{number:g}')}" not in measure.unknown:
            asked = f"{numbers.name} is {code} for {patient}, far from every other value."
            choices = {f"{name}={code}": "It means unknown", f"{name}=not {code}": "It is real"}
            raise Question(asked, "missing", choices)


def settle(spec: Spec, table: pd.DataFrame) -> Spec:
    """The specification with every variable's states spelled out, once they fit the patients."""
    variables = dict(spec.variables)
    for name, measure in spec.variables.items():
        values = table[key(name, 0)].dropna()
        if not measure.state_names:
            values = values[~values.isin(_matching(values.unique(), measure.unknown))]
            if values.nunique() > MAX_STATES:
                raise InputError(
                    f"{name} has {values.nunique():,} different values, and the limit is "
                    f"{MAX_STATES}. Cut it into bands, or put its values in groups."
                )
            groups = {value: (value,) for value in sorted(values.unique(), key=_natural)}
            variables[name] = measure.model_copy(update={"groups": groups})
        if values.nunique() < 2:
            raise InputError(f"{name} is empty, or the same for every patient. Leave it out.")
    if spec.survival and not table[DIED].any():
        raise InputError(
            f"No patient died, by {spec.survival.status}, so survival cannot be learned."
        )
    settled = _within_follow_up(spec, table)
    settled = check_spec(settled.changed(variables=variables))
    for name, likelihoods in Coding.of(settled, table).evidence(table).items():
        if len(met := np.flatnonzero(likelihoods[np.ptp(likelihoods, axis=1) > 0].any(axis=0))) < 2:
            only = listing(settled.variables[name].state_names[i] for i in met) or "unknown"
            raise InputError(
                f"{name} is {only} for every patient. Check its column, unit and cuts."
            )
    return settled


def _within_follow_up(spec: Spec, table: pd.DataFrame) -> Spec:
    """Without the years of survival that too few patients were followed for."""
    if not (survival := spec.survival):
        return spec
    times = table[TIME].dropna()
    reach = times.nlargest(min(FEW_AT_RISK, 1 + len(times) // 10)).min()
    if survival.years[-1] <= reach:
        return spec
    years = [year for year in survival.years if year <= reach]
    years = years or [year for year in SHORT_YEARS if year <= reach][-1:]
    longest = times.max() / YEARS[survival.unit]
    unit = (
        f"the longest follow-up, in the column {survival.time}, is {longest:.3g} {survival.unit}s"
    )
    unit += ". Check that it is not in years." if longest < 40 and survival.unit != "year" else "."
    if not years:
        raise InputError(f"The follow-up is too short to state any survival: {unit}")
    horizon = survival.horizon if survival.horizon in years else years[-1]
    said = f"Too few were followed to state survival past year {years[-1]:g}: {unit}"
    return spec.changed(
        survival=dict(survival) | {"years": years, "horizon": horizon},
        description=f"{said} {spec.description}".strip(),
    )


def _natural(text: str) -> list[object]:
    return [
        int(part) if i % 2 else part.casefold() for i, part in enumerate(re.split(r"(\d+)", text))
    ]


def _closeness(value: str, patterns: tuple[str, ...]) -> float:
    """How many letters the closest matching pattern has; infinite if it has no *; -1 for none."""
    spelt, best = spelling(value), -1.0
    for pattern in map(spelling, patterns):
        if pattern == spelt:
            return np.inf
        if "*" in pattern and fnmatchcase(spelt, re.sub(r"([\[?])", r"[\1]", pattern)):
            best = max(best, len(pattern.replace("*", "")))
    return best


def _matching(values: np.ndarray, patterns: tuple[str, ...]) -> list[str]:
    return [value for value in values if _closeness(value, patterns) >= 0]


def groups_of(value: str, measure: Measure) -> list[str] | None:
    """The states that a value may mean: all if it is unknown, and None if it is in no group."""
    closeness = {state: _closeness(value, group) for state, group in measure.groups.items()}
    best, unknown = max(closeness.values()), _closeness(value, measure.unknown)
    if unknown >= max(best, 0):
        return list(closeness)
    return [state for state, score in closeness.items() if score == best] if best >= 0 else None


@dataclass(frozen=True)
class Coding:
    """What is learned from a cohort about its numbers: their centres, spreads and cut points."""

    spec: Spec
    centres: pd.Series
    spreads: pd.Series
    cuts: dict[str, Floats]

    @classmethod
    def of(cls, spec: Spec, table: pd.DataFrame) -> Self:
        numbers = table.select_dtypes(float)
        coding = cls(spec, numbers.mean(), numbers.std().replace(0, 1), {})
        for name, measure in spec.variables.items():
            if measure.is_banded:
                cut_points = measure.cuts or _at_quantiles(
                    coding.score(name, table), measure.quantiles
                )
                coding.cuts[name] = np.array(cut_points)
        return coding

    def score(self, name: str, table: pd.DataFrame) -> Floats:
        """The number that is cut into bands."""
        if self.spec.variables[name].is_combined:
            return self.z_scores(name, table).mean(axis=1).to_numpy(float)
        return table[key(name, 0)].to_numpy(float)

    def z_scores(self, name: str, table: pd.DataFrame) -> pd.DataFrame:
        keys = [key(name, i) for i in range(len(self.spec.variables[name].sources))]
        return (table[keys] - self.centres[keys]) / self.spreads[keys]

    def evidence(self, table: pd.DataFrame) -> dict[str, Floats]:
        """Each variable's likelihoods, [patient, state]. Survival is apart."""
        return {name: self._likelihoods(name, table) for name in self.spec.variables}

    def _likelihoods(self, name: str, table: pd.DataFrame) -> Floats:
        measure = self.spec.variables[name]
        states = measure.state_names
        if measure.is_banded:
            score = self.score(name, table)
            bands = np.searchsorted(self.cuts[name], score, side="right")
            return as_likelihoods(np.where(np.isnan(score), UNOBSERVED, bands), len(states))
        if measure.pathways:
            z = self.z_scores(name, table).set_axis(
                [state for state, genes in measure.pathways.items() for _ in genes], axis=1
            )
            means = np.column_stack([z[[state]].mean(axis=1) for state in states])
            highest = np.where(np.isnan(means).any(axis=1), UNOBSERVED, means.argmax(axis=1))
            return as_likelihoods(highest, len(states))
        if measure.likelihoods:
            weights = table[[key(name, i) for i in range(len(states))]].to_numpy(float)
            if (weights < 0).any():
                raise InputError(f"The likelihoods of {name} have to be 0 or more.")
            most = weights.max(axis=1, keepdims=True)
            return np.divide(weights, most, out=np.ones_like(weights), where=most > 0)
        rows, values = pd.factorize(table[key(name, 0)])
        meanings = [groups_of(value, measure) for value in values]
        if strangers := [
            value for value, meaning in zip(values, meanings, strict=True) if meaning is None
        ]:
            raise InputError(
                f"{measure.columns[0]} has values that are in none of the groups of {name}: "
                f"{listing(strangers)}. Put each in a group, or list it as unknown."
            )
        return np.array(
            [np.isin(states, meaning or states) for meaning in [*meanings, None]], float
        )[rows]


def _at_quantiles(values: Floats, quantiles: tuple[float, ...]) -> list[float]:
    """Cuts between values, never on one, so that ties fall on whichever side is nearer."""
    distinct, counts = np.unique(values[~np.isnan(values)], return_counts=True)
    if len(distinct) < 2:
        return [np.inf] * len(quantiles)
    below = np.cumsum(counts)[:-1] / counts.sum()
    return [distinct[i : i + 2].mean() for i in (abs(below - q).argmin() for q in quantiles)]


def seen_states(likelihoods: Floats) -> np.ndarray:
    """Each patient's state number, or UNOBSERVED where the evidence leaves it open."""
    sure = likelihoods.max(axis=1) >= NEAR_CERTAIN * likelihoods.sum(axis=1)
    return np.where(sure, likelihoods.argmax(axis=1), UNOBSERVED).astype(np.int8)
