"""A cohort: who was scored when, and what was known of each at baseline."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd
from pydantic import PositiveFloat

from core.arrays import Floats
from core.errors import InputError
from core.records import Frozen
from core.ssm.scales import Scale

MAX_PATIENTS = 200_000
MAX_STEPS = 2_000
MAX_NODES = 5_000_000  # patients × steps
MAX_COVARIATES = 1_000
SCHEDULED_SHARE = 0.15
FEW_PATIENTS = 10
FEW_WARNING = "With so few patients, forecasts lean heavily on the model's prior assumptions."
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
    simulated: bool = False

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

    def file_name(self, name: str) -> str:
        """A download says that it is simulated, too."""
        return f"simulated-{name}" if self.simulated else name

    def arms(self, baseline: pd.DataFrame) -> pd.Series:
        if self.arm is None:
            return pd.Series("All patients", index=baseline.index)

        def label(value: float | str | None) -> str:
            if value is None or pd.isna(value):
                return "Arm not recorded"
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
    """One patient's visits, in time order."""

    times: Floats
    scores: Floats

    def until(self, time: float) -> "History":
        return History(self.times[self.times <= time], self.scores[self.times <= time])

    def same_as(self, other: "History") -> bool:
        return np.array_equal([self.times, self.scores], [other.times, other.scores])


@dataclass(frozen=True, eq=False)
class Cohort:
    study: Study
    visits: pd.DataFrame  # patient, time, score; in the order of `baseline`, then of time
    baseline: pd.DataFrame  # a row a patient, indexed by her: the covariates and the arm

    def __post_init__(self) -> None:
        study, patients = self.study, len(self.baseline)
        check_patients(patients)
        if len(study.covariates) > MAX_COVARIATES:
            raise InputError(f"The limit is {MAX_COVARIATES:,} covariates.")
        most = min(MAX_STEPS, MAX_NODES // max(patients, 1))
        if self.last_step > most:
            raise InputError(
                f"A time step of {study.step:g} makes {self.last_step:,} steps up to the last "
                f"visit, at {study.when(self.last_time)}. The limit for this many patients is "
                f"{most:,}. Check that time, or choose a longer step."
            )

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
        return dict(zip(self.patients, map(History, times, scores), strict=True))

    @cached_property
    def arms(self) -> pd.Series:
        """Each patient's arm, as a label."""
        return self.study.arms(self.baseline)

    @cached_property
    def schedule(self) -> Floats:
        """The times of the steps at or near which a fair share of the patients were seen."""
        seen = self.visits["patient"].groupby(self.study.nearest(self.visits["time"])).nunique()
        return seen.index[seen >= SCHEDULED_SHARE * len(self.baseline)].to_numpy()

    def keeping(self, visits: pd.DataFrame) -> "Cohort":
        """With only these of its visits, and only their patients."""
        return Cohort(self.study, visits, self.baseline.loc[visits["patient"].unique()])

    def check_fittable(self) -> None:
        if len(self.visits) == len(self.baseline):
            raise InputError("No patient has two scores, so there is no change over time to learn.")
        if self.visits["score"].nunique() == 1:
            raise InputError("Every score is the same, so there is nothing to learn.")

    def table(self) -> pd.DataFrame:
        """A row a visit: patient, time, score, then the covariates."""
        covariates = self.baseline.loc[self.visits["patient"], list(self.study.covariates)]
        return pd.concat([self.visits, covariates.set_axis(self.visits.index)], axis=1)
