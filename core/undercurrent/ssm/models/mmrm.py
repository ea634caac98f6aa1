"""`mmrm`: a free mean for each scheduled visit and arm, and an unstructured covariance.

It is fitted by EM, and forecasts by conditioning. Every time counts as its nearest scheduled
visit, so it has nothing new to say between the visits or after the last.
"""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import xarray as xr
from scipy import special

from undercurrent.arrays import Floats
from undercurrent.errors import InputError
from undercurrent.ssm.cohort import Cohort, History
from undercurrent.ssm.models.common.draws import Forecast, Subject, normal_quantiles
from undercurrent.ssm.models.interface import Model, Problem, Run
from undercurrent.words import counted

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


def _estimates(cohort: Cohort) -> xr.Dataset:
    schedule, (arms, names) = cohort.schedule, cohort.arms.factorize(sort=True)
    if not 2 <= len(schedule) <= min(MOST_VISITS, (len(arms) - len(names)) / 2):
        raise InputError(
            f"An MMRM needs 2 to {MOST_VISITS} scheduled visits, and twice as many patients. This "
            f"one had {counted(len(schedule), 'such visit')} and {counted(len(arms), 'patient')}."
        )
    scores = np.array([_on_schedule(history, schedule) for history in cohort.histories.values()])
    _, patterns = np.unique(np.isnan(scores), axis=0, return_inverse=True)
    members = np.eye(len(names))[arms]
    means = np.tile(np.nanmean(scores, axis=0), (len(names), 1))
    floor = (cohort.study.scale.grain**2 / 12) * np.eye(len(schedule))
    covariance, filled = np.diag(np.nanvar(scores, axis=0)) + floor, scores.copy()
    for _ in range(MAX_ROUNDS):
        doubt = np.zeros_like(covariance)
        for pattern in range(patterns.max() + 1):
            alike = patterns == pattern
            filled[alike], left = _condition(means[arms[alike]], covariance, scores[alike])
            doubt += alike.sum() * left
        means = members.T @ filled / members.sum(axis=0)[:, None]
        residuals, before = filled - means[arms], covariance
        covariance = (residuals.T @ residuals + doubt) / (len(arms) - len(names)) + floor
        if abs(covariance - before).max() < 1e-4 * covariance.max():
            break
    return xr.Dataset(
        {"mean": (("arm", "visit"), means), "covariance": (("visit", "other"), covariance)},
        {"arm": names.tolist(), "visit": schedule, "other": schedule},
    ).expand_dims(chain=[0], draw=[0])


class MMRM(Model):
    name, title, meaning, order = "mmrm", "MMRM", "a trial statistician's MMRM", 7
    is_reference = takes_arm = True

    @classmethod
    def sample(cls, problem: Problem, run: Run) -> Iterator[xr.DataTree]:
        yield xr.DataTree.from_dict({"posterior": _estimates(problem.cohort)})

    @cached_property
    def _estimated(self) -> tuple[Floats, dict[str | None, Floats], Floats]:
        """The schedule, each arm's means, and the covariance."""
        found = self.posterior.isel(chain=0, draw=0)
        means = dict(zip(found["arm"].to_numpy(), found["mean"].to_numpy(), strict=True))
        means[None] = found["mean"].to_numpy().mean(axis=0)
        return found["visit"].to_numpy(), means, found["covariance"].to_numpy()

    def forecast(
        self, history: History, fitted: History | None, subject: Subject, times: Floats
    ) -> Forecast:
        scale, centre, sigma = self.study.scale, *np.empty((2, len(times), 1))
        schedule, by_arm, covariance = self._estimated
        visits = abs(times[:, None] - schedule).argmin(axis=1)
        means = by_arm.get(subject.arm, by_arm[None])[None]
        for visit in set(visits):
            # A second visit near one time is not known from the first.
            known = _on_schedule(history, schedule)
            known[visit] = np.nan
            [mean], left = _condition(means, covariance, known[None])
            centre[visits == visit], sigma[visits == visit] = mean[visit], left[visit, visit] ** 0.5
        draws = (centre + sigma * normal_quantiles(self.draw_count)).clip(*scale.limits)
        return Forecast(
            times, draws, draws, lambda y: special.ndtr((y - centre[:, 0]) / sigma[:, 0])
        )
