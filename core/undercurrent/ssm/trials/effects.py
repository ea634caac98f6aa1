"""What each covariate is worth, in score points at a chosen time."""

from dataclasses import replace

import numpy as np
import pandas as pd

from undercurrent.errors import InputError
from undercurrent.ssm.covariates import categories_of
from undercurrent.ssm.forecast import Forecaster
from undercurrent.ssm.models.common.draws import Subject
from undercurrent.ssm.models.interface import StateSpaceModel

COLUMNS = ["column", "contrast", "effect", "lower90", "upper90", "p_matters"]


def effects(forecaster: Forecaster, time: float, matters: float) -> pd.DataFrame:
    """For a typical patient, the surest first. `p_matters` is P(it moves the score that far)."""
    model, fit = forecaster.fit.model, forecaster.fit
    if not isinstance(model, StateSpaceModel):
        raise InputError(f"The {fit.settings.model} model takes no covariates.")
    study, contrasts = fit.cohort.study, []
    [usual] = forecaster.describe(pd.DataFrame(index=[0]))

    def given(column: str, value: object) -> Subject:
        return forecaster.describe(pd.DataFrame({column: [value]}))[0]

    terms = np.eye(len(usual.design))[np.cumsum([0, *(len(c.terms) for c in fit.covariates)])[:-1]]
    categories = {c.column: c.categories for c in fit.covariates}
    if model.takes_arm and study.arm and not categories.get(study.arm):
        categories[study.arm] = categories_of(study.arm, fit.cohort.baseline[study.arm].dropna())
    for covariate, term in zip(fit.covariates, terms, strict=True):
        if not categories[covariate.column]:
            contrasts.append(
                (covariate.column, covariate.one_sd, usual, replace(usual, design=term))
            )
    for column, names in categories.items():
        values = [as_recorded(fit.cohort.baseline[column], name) for name in names]
        for name, value in zip(names[1:], values[1:], strict=True):
            pair = given(column, values[0]), given(column, value)
            contrasts.append((column, f"{name} rather than {names[0]}", *pair))
    rows = []
    for column, words, before, after in contrasts:
        change = model.typical(after, time) - model.typical(before, time)
        limits = np.quantile(change, [0.05, 0.95])
        sureness = abs(change.mean()) / (change.std() or 1)
        rows.append(
            (sureness, column, words, change.mean(), *limits, (abs(change) >= matters).mean())
        )
    return pd.DataFrame([row[1:] for row in sorted(rows, reverse=True)], columns=COLUMNS)


def as_recorded(values: pd.Series, category: str) -> float | str:
    """A category that is a code stands in the table as a number."""
    return float(category) if pd.api.types.is_numeric_dtype(values) else category
