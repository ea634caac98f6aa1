"""A finished fit, read once for all its pages."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd
import streamlit as st

from pages.shared.memory import Memory
from undercurrent.ssm.cohort import Cohort
from undercurrent.ssm.fit import Fit
from undercurrent.ssm.forecast import Forecaster
from undercurrent.workspace.saved_fit import SavedFit


@dataclass(frozen=True)
class Loaded:
    saved: SavedFit
    fit: Fit
    forecaster: Forecaster
    forecasts: pd.DataFrame
    numbered: bool  # whether patients go by number, and not by their identifiers

    remembered: Memory = field(default_factory=Memory)

    def once[T](self, name: str, make: Callable[[], T]) -> T:
        """A fit never changes, so nor does what is worked out from it."""
        return self.remembered(name, None, make)


@st.cache_resource(max_entries=8, show_spinner=False)
def load(folder: Path, numbered: bool = False) -> Loaded:
    saved = SavedFit(folder)
    fit, forecasts = saved.fit(), saved.forecasts()
    if numbered:
        cohort = fit.cohort
        numbers = cohort.numbers
        visits = cohort.visits.assign(patient=cohort.visits["patient"].map(numbers))
        fit = replace(fit, cohort=Cohort(cohort.study, visits, cohort.baseline.rename(numbers)))
        forecasts = forecasts.assign(patient=forecasts["patient"].map(numbers))
    return Loaded(saved, fit, Forecaster(fit), forecasts, numbered)
