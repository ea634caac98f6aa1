"""A cohort: who was scored when, and what was known of each at baseline."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pydantic import PositiveFloat

from undercurrent.arrays import Floats
from undercurrent.errors import InputError
from undercurrent.records import Frozen
from undercurrent.ssm.scales import Scale
from undercurrent.words import listing

MAX_PATIENTS = 200_000
MAX_STEPS = 2_000
MAX_NODES = 5_000_000  # patients × steps
MAX_COVARIATES = 1_000
SCHEDULED_SHARE = 0.15
FEW_PATIENTS = 10
FEW_WARNING = "With so few patients, forecasts lean heavily on the model's prior assumptions."
NO_ARM = "Arm not recorded"
STEP_DECIMALS = 9  # so that 0.3 / 0.1 is on the grid


def check_patients(count: int) -> None:
    if count > MAX_PATIENTS:
        raise InputError(f"There are {count:,} patients. The limit is {MAX_PATIENTS:,}.")


class Study(Frozen):
    """What a cohort's numbers mean."""

    name: str
    scale: Scale
    step: PositiveFloat  # the model's time step, in `time_unit`s
    start: float = 0.0  # the time of baseline
    time_unit: str = "week"
    covariates: tuple[str, ...] = ()
    arm: str | None = None
    # The baseline's columns with the end of each patient's follow-up, and 1 if that was her death.
    followed: str | None = None
    status: str | None = None
    simulated: bool = False

    @property
    def follows_survival(self) -> bool:
        return self.followed is not None

    @property
    def title(self) -> str:
        labelled = not self.simulated or "simulated" in self.name.lower()
        return self.name if labelled else f"{self.name} (simulated)"

    def steps(self, times: Floats) -> Floats:
        return ((np.asarray(times, dtype=float) - self.start) / self.step).round(STEP_DECIMALS)

    def times(self, steps: Floats | int) -> Floats:
        return (self.start + np.asarray(steps) * self.step).round(STEP_DECIMALS)

    def nearest(self, times: Floats) -> Floats:
        """The time of the step that is nearest to each."""
        return self.times(self.steps(times).round())

    def check_visits(self, times: Floats, scores: Floats) -> None:
        scale = self.scale
        if not len(times):
            raise InputError("There has to be at least one visit, with a time and a score.")
        low, high = scale.limits
        if not (np.isfinite(scores) & (scores >= low) & (scores <= high)).all():
            raise InputError(f"{scale.name} {scale.must_be}.")
        if not (np.isfinite(times) & (self.steps(times) >= 0)).all():
            raise InputError(f"A visit has to be at {self.when(self.start)} or later.")

    def with_follow_up(self, baseline: pd.DataFrame, until: Any, died: Any) -> pd.DataFrame:
        if self.followed is None or self.status is None:
            return baseline
        return baseline.assign(**{self.followed: until, self.status: np.asarray(died, float)})

    def file_name(self, name: str) -> str:
        """A download says that it is simulated, too."""
        return f"simulated-{name}" if self.simulated else name

    def arms(self, baseline: pd.DataFrame) -> pd.Series:
        if self.arm is None:
            return pd.Series("All patients", index=baseline.index)

        def label(value: float | str | None) -> str:
            if value is None or pd.isna(value):
                return NO_ARM
            return value if isinstance(value, str) else f"{self.arm} {value:g}"

        return baseline.reindex(columns=[self.arm])[self.arm].astype(object).map(label).astype(str)

    @property
    def units(self) -> str:
        return "time units" if self.time_unit == "time" else f"{self.time_unit}s"

    def lasting(self, time: float) -> str:
        return f"{time:.4g} {self.units[:-1] if time == 1 else self.units}"

    def when(self, time: float) -> str:
        return f"{self.time_unit} {round(time, 2):g}"


@dataclass(frozen=True)
class History:
    """One patient's visits. They are put in time order."""

    times: Floats
    scores: Floats
    followed: float = -np.inf  # the end of her follow-up for death, if it is known
    died: bool = False  # at that time

    def __post_init__(self) -> None:
        times, scores = (np.asarray(values, dtype=float) for values in (self.times, self.scores))
        if times.ndim != 1 or times.shape != scores.shape or not np.isfinite(times + scores).all():
            raise InputError("Each visit needs a time and a score, as numbers.")
        order = times.argsort()
        object.__setattr__(self, "times", times := times[order])
        object.__setattr__(self, "scores", scores[order])
        if len(repeated := times[1:][times[1:] == times[:-1]]):
            raise InputError(f"Two visits have the same time, {repeated[0]:g}.")
        if self.died and (times > self.followed).any():
            raise InputError(
                f"A visit cannot come after the patient's death, at {self.followed:g}."
            )

    def __eq__(self, other: object) -> bool:
        return (
            isinstance(other, History)
            and np.array_equal([self.times, self.scores], [other.times, other.scores])
            and (self.last_contact, self.died) == (other.last_contact, other.died)
        )

    @property
    def last_contact(self) -> float:
        return float(self.times.max(initial=self.followed))

    def until(self, time: float) -> History:
        """What was known at that time: those visits, and that she was alive."""
        if time >= self.last_contact:
            return self
        known = self.times <= time
        followed = time if np.isfinite(self.followed) else -np.inf
        return History(self.times[known], self.scores[known], followed)


@dataclass(frozen=True, eq=False)
class Cohort:
    """Its visits are put in the order of `baseline`, and then of time."""

    study: Study
    visits: pd.DataFrame  # patient, time, score
    baseline: pd.DataFrame  # a row a patient, indexed by her: the columns that the study names

    def __post_init__(self) -> None:
        study, patients = self.study, len(self.baseline)
        check_patients(patients)
        object.__setattr__(self, "visits", self._in_order())
        study.check_visits(self.visits["time"].to_numpy(), self.visits["score"].to_numpy())
        self._check_follow_up()
        if len(study.covariates) > MAX_COVARIATES:
            raise InputError(f"The limit is {MAX_COVARIATES:,} covariates.")
        most = min(MAX_STEPS, MAX_NODES // max(patients, 1))
        if self.last_step > most:
            raise InputError(
                f"A time step of {study.step:g} makes {self.last_step:,} steps up to the last "
                f"visit, at {study.when(self.last_time)}. The limit for this many patients is "
                f"{most:,}. Check that time, or choose a longer step."
            )

    def _in_order(self) -> pd.DataFrame:
        visits, patients, study = self.visits, self.baseline.index, self.study
        lacking = [column for column in ("patient", "time", "score") if column not in visits]
        named_columns = (*study.covariates, study.arm, study.followed, study.status)
        lacking += [column for column in named_columns if column and column not in self.baseline]
        if lacking:
            raise InputError(f"The cohort lacks the column {listing(lacking)}.")
        if patients.has_duplicates:
            raise InputError(f"The baseline repeats {listing(patients[patients.duplicated()])}.")
        rows, named = pd.factorize(visits["patient"], use_na_sentinel=False)
        places, times = patients.get_indexer(named), visits["time"].to_numpy(float)
        if len(named) != len(patients) or (places < 0).any():
            odd = patients.symmetric_difference(named, sort=False)
            raise InputError(f"A patient needs a visit and a row at baseline: {listing(odd)}.")
        places = places[rows]
        order = np.lexsort([times, places])
        if len(twice := order[1:][(np.diff(places[order]) == 0) & (np.diff(times[order]) == 0)]):
            patient, when = patients[places[twice[0]]], study.when(times[twice[0]])
            raise InputError(f"Patient {patient} has two visits at {when}.")
        return visits.iloc[order].reset_index(drop=True)

    def _check_follow_up(self) -> None:
        study = self.study
        if (study.followed is None) != (study.status is None):
            raise InputError("Death needs both the end of follow-up and the status at that time.")
        if study.followed is None:
            return
        until = self.baseline[study.followed].to_numpy(float)
        last = self.visits.groupby("patient", sort=False)["time"].last().to_numpy()
        is_fine = (until >= last) & (study.steps(until) <= 2 * MAX_STEPS)
        if len(odd := self.baseline.index[~(is_fine & self.baseline[study.status].isin([0, 1]))]):
            raise InputError(
                "Follow-up has to end at a patient's last visit or later, with a status of 0 or "
                f"1, and within {2 * MAX_STEPS:,} steps. It does not for {listing(odd)}."
            )

    @cached_property
    def survival(self) -> tuple[Floats, np.ndarray]:
        """Each patient's end of follow-up, and whether it was her death."""
        study, count = self.study, len(self.baseline)
        if study.followed is None:
            return np.full(count, -np.inf), np.zeros(count, bool)
        return self.baseline[study.followed].to_numpy(float), self.baseline[study.status].to_numpy(
            bool
        )

    @property
    def last_followed(self) -> float:
        return float(self.survival[0].max(initial=self.last_time))

    @property
    def patients(self) -> list[str]:
        return self.baseline.index.tolist()

    @cached_property
    def numbers(self) -> dict[str, str]:
        """What each patient is called where identifiers must not show."""
        return {patient: f"no. {place}" for place, patient in enumerate(self.patients, 1)}

    @cached_property
    def last_time(self) -> float:
        return float(self.visits["time"].max())

    @property
    def last_step(self) -> int:
        return int(self.study.steps(np.array(self.last_time)))

    @cached_property
    def histories(self) -> dict[str, History]:
        starts = np.flatnonzero(~self.visits["patient"].duplicated())[1:]
        times, scores = (
            np.split(self.visits[name].to_numpy(float), starts) for name in ("time", "score")
        )
        histories = map(
            History, times, scores, *(part.tolist() for part in self.survival), strict=True
        )
        return dict(zip(self.patients, histories, strict=True))

    @cached_property
    def arms(self) -> pd.Series:
        """Each patient's arm, as a label."""
        return self.study.arms(self.baseline)

    @cached_property
    def schedule(self) -> Floats:
        """The times of the steps at or near which a fair share of the patients were seen."""
        seen = self.visits["patient"].groupby(self.study.nearest(self.visits["time"])).nunique()
        return seen.index[seen >= SCHEDULED_SHARE * len(self.baseline)].to_numpy()

    def keeping(self, visits: pd.DataFrame) -> Cohort:
        """With only these of its visits, and only their patients.

        One who loses a later visit is known to be alive only up to the last that she keeps.
        """
        places = self.baseline.index.get_indexer(patients := visits["patient"].unique())
        last, real = (
            table.groupby("patient")["time"].max().loc[patients].to_numpy()
            for table in (visits, self.visits)
        )
        until, died = (part[places] for part in self.survival)
        baseline = self.study.with_follow_up(
            self.baseline.iloc[places], np.where(last == real, until, last), died & (last == real)
        )
        return Cohort(self.study, visits, baseline)

    def check_fittable(self) -> None:
        if len(self.visits) == len(self.baseline):
            raise InputError("No patient has two scores, so there is no change over time to learn.")
        if self.visits.groupby("patient")["score"].nunique().max() == 1:
            raise InputError(
                "No patient's score ever changes, so there is nothing to learn. Check that the "
                "score's column is not one that was measured only at baseline."
            )

    def table(self) -> pd.DataFrame:
        """A row a visit: patient, time, score, then the covariates and any follow-up."""
        columns = [*self.study.covariates, *filter(None, [self.study.followed, self.study.status])]
        covariates = self.baseline.loc[self.visits["patient"], columns]
        return pd.concat([self.visits, covariates.set_axis(self.visits.index)], axis=1)
