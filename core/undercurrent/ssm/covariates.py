"""Baseline values as the numbers that the model multiplies, and an account of each change."""

import re

import numpy as np
import pandas as pd

from undercurrent.arrays import Floats
from undercurrent.errors import InputError
from undercurrent.records import Frozen
from undercurrent.tables.table import unaccented
from undercurrent.words import counted, listing

MAX_CATEGORIES = 30

_AGE = re.compile(r"(?i)(?<![a-z])age(?![a-z])")
_CONCENTRATION = re.compile(r"(?i)(g|u|mol)[/_ ][mdu]?l\b")
_CODED = re.compile(r"(?i)treat|trt|arm|group|drug|site|cent(er|re)|race|ethnic|country")
_DEFAULT_CATEGORY = re.compile(r"(?i)no|none|false|neg(ative)?|placebo|control|wild.?type|wt")


class Covariate(Frozen):
    """How one column is encoded. It is either categories, or a standardised number."""

    column: str
    categories: tuple[str, ...] = ()  # the first is the default, which the others are set against
    log_offset: float | None = None  # set where the value is log(value + log_offset)
    mean: float = 0.0
    sd: float = 1.0
    missing: int = 0

    @property
    def terms(self) -> list[str]:
        if len(self.categories) > 2:
            return [f"{self.column}={category}" for category in self.categories[1:]]
        return [self.column]

    def encode(self, values: pd.Series) -> Floats:
        """[patient, term]"""
        if self.categories:
            labels = _labels(values)
            if unknown := sorted(set(labels.dropna()) - set(self.categories)):
                raise InputError(
                    f"{self.column} is one of {listing(self.categories)}, not {listing(unknown)}."
                )
            return np.column_stack([labels == name for name in self.categories[1:]]).astype(float)
        numbers = values.to_numpy(float, na_value=np.nan)
        if self.log_offset is not None:
            if (numbers + self.log_offset <= 0).any():
                raise InputError(f"{self.column} is used as a logarithm, so it must be above 0.")
            numbers = np.log(numbers + self.log_offset)
        return np.nan_to_num((numbers - self.mean) / self.sd)[:, None]

    def familiar(self, values: pd.Series) -> pd.Series:
        """Other patients' values, with any that it cannot encode made missing or very low."""
        if self.categories:
            return values.where(_labels(values).isin(self.categories))
        if self.log_offset is None:
            return values
        return values.mask(
            values + self.log_offset <= 0, np.exp(self.mean - 3 * self.sd) - self.log_offset
        )

    @property
    def is_age(self) -> bool:
        return _AGE.search(unaccented(self.column)) is not None

    @property
    def one_sd(self) -> str:
        if self.log_offset is None:
            return f"{self.sd:.3g} higher"
        return f"{np.exp(self.sd):.1f} times higher"

    @property
    def account(self) -> str:
        if self.categories:
            default, *others = self.categories
            done, filler = f"{listing(others)} set against {default}", default
        else:
            offset = f" after adding {self.log_offset:g}" if self.log_offset else ""
            logged = "" if self.log_offset is None else f"log-transformed{offset}, then "
            done, filler = f"{logged}standardised", "the mean"
        if self.missing:
            done += f"; {counted(self.missing, 'missing value')} taken as {filler}"
        return done


def plan_covariates(baseline: pd.DataFrame) -> tuple[Covariate, ...]:
    return tuple(_plan(column, baseline[column]) for column in baseline)


def design_matrix(covariates: tuple[Covariate, ...], baseline: pd.DataFrame) -> Floats:
    """[patient, term]. A column that `baseline` lacks counts as missing."""
    values = baseline.reindex(columns=[covariate.column for covariate in covariates])
    blocks = [covariate.encode(values[covariate.column]) for covariate in covariates]
    return np.hstack([np.empty((len(baseline), 0)), *blocks])


def unshrunk_terms(covariates: tuple[Covariate, ...], columns: tuple[str, ...]) -> Floats:
    """1 for each term of those columns, and 0 for the rest."""
    return np.array([c.column in columns for c in covariates for _ in c.terms], float)


def _labels(values: pd.Series) -> pd.Series:
    return values.map(lambda v: v if isinstance(v, str) else f"{v:g}", na_action="ignore")


def _plan(column: str, values: pd.Series) -> Covariate:
    known, missing = values.dropna(), int(values.isna().sum())
    distinct = known.nunique()
    if distinct < 2:
        raise InputError(f"{column} does not differ between patients, so it cannot be a covariate.")
    numeric = pd.api.types.is_numeric_dtype(known)
    coded = numeric and _CODED.search(unaccented(column)) and (known % 1 == 0).all()
    if not numeric or distinct == 2 or (coded and distinct <= MAX_CATEGORIES):
        return Covariate(column=column, categories=categories_of(column, known), missing=missing)
    offset = _log_offset(column, known)
    if offset is not None:
        known = np.log(known + offset)
    return Covariate(
        column=column, log_offset=offset, mean=known.mean(), sd=known.std(), missing=missing
    )


def categories_of(column: str, known: pd.Series) -> tuple[str, ...]:
    names = _labels(known.drop_duplicates().sort_values()).tolist()
    if len(names) > MAX_CATEGORIES:
        raise InputError(
            f"{column} has {len(names):,} different values that are not all numbers, such as "
            f"{listing(names[-3:])}. A covariate may have up to {MAX_CATEGORIES} categories."
        )
    return tuple(sorted(names, key=lambda name: not _DEFAULT_CATEGORY.fullmatch(name)))


def _log_offset(column: str, known: pd.Series) -> float | None:
    """None unless the column is a concentration: by its unit, or by its skew."""
    if known.min() < 0 or _AGE.search(unaccented(column)):
        return None
    offset = 0.0 if known.min() > 0 else float(known[known > 0].min()) / 2
    skewed = known.skew() > 0.5 and abs(np.log(known + offset).skew()) < known.skew()
    return offset if skewed or _CONCENTRATION.search(column) else None
