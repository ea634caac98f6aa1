"""`mmrm`: a free mean for each scheduled visit and arm, and an unstructured covariance.

It is fitted by EM, and forecasts by conditioning. Every time counts as its nearest scheduled
visit, so it has nothing new to say between the visits or after the last.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
import xarray as xr
from scipy import special

from core.arrays import Floats
from core.errors import InputError
from core.ssm.cohort import Cohort, History, Study
from core.ssm.draws import Forecast, Subject
from core.ssm.fit import Fit
from core.words import counted

DRAWS = 2_000
MOST_VISITS = 20
MAX_ROUNDS = 200


def _on_schedule(history: History, schedule: Floats) -> Floats:
    """NaN where she was not seen. Of two visits near one time, the nearer counts."""
    distances = abs(history.times[:, None] - schedule)
    scores, order = np.full(len(schedule), np.nan), np.argsort(-distances.min(axis=1))
    scores[distances.argmin(axis=1)[order]] = history.scores[order]
    return scores


def _condition(means: Floats, covariance: Floats, scores: Floats) -> tuple[Floats, Floats]:
    """For rows [patient, visit] that all lack the same visits."""
    seen = ~np.isnan(scores[0])
    gain = np.linalg.solve(covariance[np.ix_(seen, seen)], covariance[seen])
    return means + (scores - means)[:, seen] @ gain, covariance - covariance[:, seen] @ gain


def mmrm_estimates(cohort: Cohort) -> xr.Dataset:
    schedule, (arms, names) = cohort.schedule, cohort.arms.factorize(sort=True)
    if not 2 <= len(schedule) <= min(MOST_VISITS, (len(arms) - len(names)) / 2):
        raise InputError(
            f"An MMRM needs 2 to {MOST_VISITS} scheduled visits, and twice as many patients. This "
            f"one had {counted(len(schedule), 'such visit')} and {counted(len(arms), 'patient')}."
        )
    scores = np.array([_on_schedule(own, schedule) for own in cohort.histories.values()])
    _, patterns = np.unique(np.isnan(scores), axis=0, return_inverse=True)
    members = np.eye(len(names))[arms]
    means = np.tile(np.nanmean(scores, axis=0), (len(names), 1))
    floor = (cohort.study.scale.grain**2 / 12) * np.eye(len(schedule))
    covariance, filled = np.diag(np.nanvar(scores, axis=0)) + floor, scores.copy()
    for _ in range(MAX_ROUNDS):
        doubt = np.zeros_like(covariance)
        for pattern in range(patterns.max() + 1):
            own = patterns == pattern
            filled[own], left = _condition(means[arms[own]], covariance, scores[own])
            doubt += own.sum() * left
        means = members.T @ filled / members.sum(axis=0)[:, None]
        residuals, before = filled - means[arms], covariance
        covariance = (residuals.T @ residuals + doubt) / (len(arms) - len(names)) + floor
        if abs(covariance - before).max() < 1e-4 * covariance.max():
            break
    return xr.Dataset(
        {"mean": (("arm", "visit"), means), "covariance": (("visit", "other"), covariance)},
        {"arm": names.tolist(), "visit": schedule, "other": schedule},
    ).expand_dims(chain=[0], draw=[0])


@dataclass(frozen=True)
class MMRM:
    study: Study
    schedule: Floats
    means: dict[str | None, Floats]
    covariance: Floats

    @classmethod
    def of(cls, fit: Fit) -> Self:
        found = fit.trace["posterior"].to_dataset().isel(chain=0, draw=0)
        means = dict(zip(found["arm"].to_numpy(), found["mean"].to_numpy(), strict=True))
        means[None] = found["mean"].to_numpy().mean(axis=0)
        return cls(
            fit.cohort.study, found["visit"].to_numpy(), means, found["covariance"].to_numpy()
        )

    def forecast(
        self, history: History, fitted: History | None, subject: Subject, times: Floats
    ) -> Forecast:
        scale, centre, sigma = self.study.scale, *np.empty((2, len(times), 1))
        visits = abs(times[:, None] - self.schedule).argmin(axis=1)
        means = self.means.get(subject.arm, self.means[None])[None]
        for visit in set(visits):
            # A second visit near one time is not known from the first.
            known = _on_schedule(history, self.schedule)
            known[visit] = np.nan
            [mean], left = _condition(means, self.covariance, known[None])
            centre[visits == visit], sigma[visits == visit] = mean[visit], left[visit, visit] ** 0.5
        normals = special.ndtri((np.arange(DRAWS) + 0.5) / DRAWS)
        draws = (centre + sigma * normals).clip(scale.low, scale.high)
        return Forecast(
            times, draws, draws, lambda y: special.ndtr((y - centre[:, 0]) / sigma[:, 0])
        )
