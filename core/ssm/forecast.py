"""Forecasts for one patient under any model, from a fit's population draws and with no refit.

Given the population, patients are independent. So a refit in which one patient's visits differ
is the stored posterior, reweighted by her likelihood now over her likelihood as she was fitted.
That covers a new patient, an added visit, and the view from an earlier visit, whose later
scores are thereby taken back out of the population too.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from core.arrays import Floats
from core.errors import InputError
from core.ssm.cohort import MAX_STEPS, History, Study
from core.ssm.covariates import design_matrix
from core.ssm.draws import Forecast, Subject
from core.ssm.fit import Fit
from core.ssm.flexible.forecast import Flexible
from core.ssm.mmrm import MMRM
from core.ssm.paper.forecast import Paper
from core.ssm.references import Reference

FEWEST_STEPS_AHEAD = 6

type Model = Flexible | Paper | MMRM | Reference
type Covariates = Mapping[str, float | str | None]

_KINDS: dict[str, type[Model]] = {"flexible": Flexible, "paper": Paper, "mmrm": MMRM}


@dataclass(frozen=True, eq=False)
class Forecaster:
    fit: Fit

    @cached_property
    def model(self) -> Model:
        return _KINDS.get(self.fit.settings.model, Reference).of(self.fit)

    @cached_property
    def subjects(self) -> dict[str, Subject]:
        return dict(
            zip(self.fit.cohort.patients, self.describe(self.fit.cohort.baseline), strict=True)
        )

    def describe(self, baseline: pd.DataFrame) -> list[Subject]:
        """Anyone's covariates and arm, as this fit takes them. A lacking column is missing."""
        design, arms = (
            design_matrix(self.fit.covariates, baseline),
            self.fit.cohort.study.arms(baseline),
        )
        return list(map(Subject, design, arms))

    def grid(self, history: History | None = None) -> Floats:
        """Every step from baseline to half as far again as the last visit."""
        study, last = self.fit.cohort.study, self.fit.cohort.last_step
        if history is not None:
            last = max(last, int(study.steps(history.times).max(initial=0)))
        return study.times(np.arange(last + max(FEWEST_STEPS_AHEAD, last // 2) + 1.0))

    def for_patient(
        self, patient: str, history: History | None = None, times: Floats | None = None
    ) -> Forecast:
        """A patient of the cohort. A `history` replaces the visits that she was fitted with."""
        if patient not in self.subjects:
            raise InputError(f"There is no patient {patient} in this fit.")
        fitted = self.fit.cohort.histories[patient]
        return self.forecast(history or fitted, fitted, self.subjects[patient], times)

    def for_new_patient(
        self, history: History, covariates: Covariates | None = None, times: Floats | None = None
    ) -> Forecast:
        """Covariates that are not given count as missing. The arm may be among them."""
        [subject] = self.describe(pd.DataFrame([dict(covariates or {})]))
        return self.forecast(history, None, subject, times)

    def forecast(
        self, history: History, fitted: History | None, subject: Subject, times: Floats | None
    ) -> Forecast:
        """`fitted` holds her visits as this fit saw them, if it did."""
        study = self.fit.cohort.study
        check_history(history, study)
        times = self.grid(history) if times is None else np.asarray(times, dtype=float)
        if not ((study.steps(times) >= 0) & (study.steps(times) <= 2 * MAX_STEPS)).all():
            raise InputError(f"Forecasts run from baseline for up to {2 * MAX_STEPS:,} steps.")
        return self.model.forecast(history, fitted, subject, times)


def check_history(history: History, study: Study) -> None:
    scale, steps = study.scale, study.steps(history.times)
    if not len(steps) or len(steps) != len(history.scores):
        raise InputError("A forecast needs at least one visit, each with a time and a score.")
    if not ((history.scores >= scale.low) & (history.scores <= scale.high)).all():
        raise InputError(f"{scale.name} runs from {scale.low:g} to {scale.high:g}.")
    if not ((steps >= 0) & (steps <= MAX_STEPS)).all():
        last = study.times(np.array(MAX_STEPS))
        raise InputError(f"A visit has to be between {study.when(study.start)} and {last:g}.")
    if len(np.unique(steps)) < len(steps):
        raise InputError(f"Two visits have the same {study.time_unit}.")
