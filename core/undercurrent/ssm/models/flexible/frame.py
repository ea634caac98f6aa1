"""The parts of the `flexible` model that the cohort's design fixes: its clock and its course."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from undercurrent.arrays import Floats
from undercurrent.ssm.cohort import Cohort
from undercurrent.ssm.models.interface import Priors

MOST_KNOTS = 9
EARLY = 0.15  # the share of the study in which half of the course's bending is expected
APPROACH_RATES = np.array([2.0, 7.0])
# Prior sds of the course, in sds of the score: its bends, and how arms differ.
BEND_SD, ARM_APPROACH_SD, ARM_BEND_SD = 1.0, 0.35, 0.4


def warped(time: Floats) -> Floats:
    """A clock that runs fast at first, as treatments do."""
    return np.log1p(time / EARLY) / np.log1p(1 / EARLY)


def prior_values(cohort: Cohort, priors: Priors) -> dict[str, float]:
    """By default they follow the mean and the sd of all the scores."""
    chosen, scores = priors.chosen(cohort.study), cohort.visits["score"]
    usual = chosen.get("usual", float(scores.mean()))
    unit = chosen.get("variation", float(max(scores.std(), cohort.study.scale.span / 100)))
    defaults = {"noise": 0.3 * unit, "level": usual, "level_sd": 2 * unit, "spread": unit / 2}
    return defaults | {"usual": usual, "variation": unit} | chosen


@dataclass(frozen=True)
class Frame:
    """What the model takes from the cohort's design and the priors. The scale's floor is 0."""

    span: float
    centre: float  # the usual score, at which the latent scale is in score points
    unit: float  # the scores' sd
    level: float  # the expected long-run score
    level_sd: float
    length: float  # in steps
    knots: Floats
    arms: list[str]
    shares: Floats  # of the patients, by arm

    @classmethod
    def of(cls, cohort: Cohort, priors: Priors) -> Self:
        study, scale = cohort.study, cohort.study.scale
        steps = study.steps(cohort.visits["time"].to_numpy())
        length = max(steps.max(), 1e-6)
        knots = np.unique(steps)
        if len(knots) > MOST_KNOTS:
            knots = np.quantile(steps[steps > 0], np.linspace(0, 1, MOST_KNOTS - 1))
        chosen = prior_values(cohort, priors)
        shares = cohort.arms.value_counts(normalize=True).sort_index()
        return cls(
            span=scale.span,
            centre=chosen["usual"] - scale.low,
            unit=chosen["variation"],
            level=chosen["level"] - scale.low,
            level_sd=chosen["level_sd"],
            length=length,
            knots=np.union1d([0], knots) / length,
            arms=shares.index.tolist(),
            shares=shares.to_numpy(),
        )

    def membership(self, arm: str | None) -> Floats:
        """An arm that is not given is the cohort's average."""
        return np.eye(len(self.arms))[self.arms.index(arm)] if arm in self.arms else self.shares

    def course(self, time: Floats, membership: Floats) -> tuple[Floats, Floats]:
        """The change since baseline, as [row, term] × standard normal terms + [row].

        The first term is the start, and so changes nothing. `membership` is [row, arm].
        """
        approach = 1 - np.exp(-time[:, None] * APPROACH_RATES)
        steps = np.arange(len(self.knots))
        ramps = np.column_stack([np.interp(time, self.knots, steps >= i) for i in steps[1:]])
        bends = self.unit * ramps * np.sqrt(np.diff(warped(self.knots)))
        parts = [np.zeros((len(time), 1)), self.level_sd / 2**0.5 * approach, BEND_SD * bends]
        if len(self.arms) > 1:
            departure = np.hstack([ARM_APPROACH_SD * self.unit * approach, ARM_BEND_SD * bends])
            parts += [departure * member[:, None] for member in membership.T]
        return np.hstack(parts), (self.level - self.centre) * approach.mean(axis=1)
