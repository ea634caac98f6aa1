"""One patient's posterior predictive distribution under any model, with no refit.

Given the population, patients are independent. So a refit in which one patient's visits differ
is the stored posterior, reweighted by her likelihood now over her likelihood as she was fitted.
That covers a new patient, an added visit, and the view from an earlier visit, whose later
scores are thereby taken back out of the population too. Where she is so unlike the cohort that
too few draws would carry the weight, the refit is really made.
"""

from collections.abc import Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
import pandas as pd

from undercurrent.arrays import Floats
from undercurrent.errors import InputError
from undercurrent.ssm.cohort import MAX_STEPS, NO_ARM, Cohort, History, Study
from undercurrent.ssm.covariates import design_matrix
from undercurrent.ssm.fit import Fit
from undercurrent.ssm.fitting import fit_cohort
from undercurrent.ssm.models.common.draws import Forecast, Subject
from undercurrent.words import listing

FEWEST_STEPS_AHEAD = 6
NEW_PATIENT = ""  # which no file can call anyone

type Covariates = Mapping[str, float | str | None]


@dataclass(frozen=True, eq=False)
class Forecaster:
    fit: Fit
    _refits: dict[str, Fit] = field(default_factory=dict)

    @cached_property
    def subjects(self) -> dict[str, Subject]:
        cohort = self.fit.cohort
        return dict(zip(cohort.patients, self.describe(cohort.baseline), strict=True))

    def describe(self, baseline: pd.DataFrame) -> list[Subject]:
        """Anyone's covariates and arm, as this fit takes them. A lacking column is missing."""
        study, known = self.fit.cohort.study, self.fit.cohort.arms.unique().tolist()
        arms = study.arms(baseline)
        arms = arms.mask((coded := f"{study.arm} " + arms).isin(known), coded)  # typed as text
        if unknown := sorted(set(arms) - {*known, NO_ARM}):
            raise InputError(
                f"{study.arm} is one of {listing(sorted(known))}, not {listing(unknown)}."
            )
        return list(map(Subject, design_matrix(self.fit.covariates, baseline), arms, strict=True))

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
        cohort = self.fit.cohort
        history = history or cohort.histories[patient]
        return self.as_refitted(patient, cohort.baseline, history, self.subjects[patient], times)

    def for_new_patient(
        self, history: History, covariates: Covariates | None = None, times: Floats | None = None
    ) -> Forecast:
        """Covariates that are not given count as missing. The arm may be among them."""
        given, columns = dict(covariates or {}), self.fit.cohort.baseline.columns
        if unknown := [name for name in given if name not in columns]:
            raise InputError(
                f"This fit has no {listing(unknown)}, but {listing(columns) or 'no covariate'}."
            )
        [subject] = self.describe(baseline := pd.DataFrame([given], [NEW_PATIENT]))
        return self.as_refitted(NEW_PATIENT, baseline, history, subject, times)

    def as_refitted(
        self,
        patient: str,
        baseline: pd.DataFrame,
        history: History,
        subject: Subject,
        times: Floats | None,
    ) -> Forecast:
        """What a fit with this history would forecast. `baseline` has her row among others."""
        cohort = self.fit.cohort
        forecast = self.forecast(history, cohort.histories.get(patient), subject, times)
        if not forecast.is_softened:
            return forecast
        hers = pd.DataFrame({"patient": patient, "time": history.times, "score": history.scores})
        row = cohort.study.with_follow_up(
            baseline.loc[[patient]], history.last_contact, history.died
        )
        if (refit := self._refits.get(key := hers.to_csv() + row.to_csv())) is None:
            visits = pd.concat([cohort.visits[cohort.visits["patient"] != patient], hers])
            row = row.reindex(columns=cohort.baseline.columns).astype(cohort.baseline.dtypes)
            everyone = pd.concat([cohort.baseline.drop(patient, errors="ignore"), row])
            refit = fit_cohort(Cohort(cohort.study, visits, everyone), self.fit.settings)
            self._refits.clear()  # the last is kept, as a page asks again at each click
            self._refits[key] = refit
        return Forecaster(refit).for_patient(patient, times=forecast.times)

    def forecast(
        self, history: History, fitted: History | None, subject: Subject, times: Floats | None
    ) -> Forecast:
        """By reweighting alone. `fitted` holds her visits as this fit saw them, if it did."""
        study = self.fit.cohort.study
        check_history(history, study)
        times = self.grid(history) if times is None else np.asarray(times, dtype=float)
        if not ((study.steps(times) >= 0) & (study.steps(times) <= 2 * MAX_STEPS)).all():
            raise InputError(f"Forecasts run from baseline for up to {2 * MAX_STEPS:,} steps.")
        return self.fit.model.forecast(history, fitted, subject, times)


def check_history(history: History, study: Study) -> None:
    study.check_visits(history.times, history.scores)
    if (steps := study.steps(history.times))[-1] > MAX_STEPS:
        last = study.times(np.array(MAX_STEPS))
        raise InputError(f"A visit has to be between {study.when(study.start)} and {last:g}.")
    if not np.diff(steps).all():
        raise InputError(f"Two visits have the same {study.time_unit}.")
