"""The parts of the `flexible` model that the cohort's design fixes: its clock and its course."""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from undercurrent.arrays import Floats
from undercurrent.ssm.cohort import Cohort
from undercurrent.ssm.models.flexible.link import Link
from undercurrent.ssm.models.interface import Priors

MOST_KNOTS = 9
EARLY = 0.15  # the share of the study in which half of the course's bending is expected
APPROACH_RATES = np.array([2.0, 7.0])
# Prior sds of the course, in sds of the score; and of how an arm departs from it.
START_SD, BEND_SD, TREND_SD = 2.0, 1.0, 1.0
ARM_START_SD, ARM_APPROACH_SD, ARM_BEND_SD, ARM_TREND_SD = 0.5, 0.35, 0.4, 0.25
STRAY = 0.01  # the share of scores at each end that cannot sway an open scale's priors

# Follow-up is cut into equal stretches, in each of which a patient's hazard of death is taken at
# its middle. The baseline hazard has one level for every few of them.
STRETCHES, HAZARD_LEVELS = 18, 6


def warped(time: Floats) -> Floats:
    """A clock that runs fast at first, as treatments do."""
    return np.log1p(time / EARLY) / np.log1p(1 / EARLY)


def prior_values(cohort: Cohort, priors: Priors) -> dict[str, float]:
    """By default they follow the mean and the sd of all the scores."""
    chosen, scores, scale = priors.chosen(cohort.study), cohort.visits["score"], cohort.study.scale
    least = scale.span / 100
    if scale.open_below or scale.open_above:
        least = scores.std() / 1e4 or 1.0
        scores = scores.clip(scores.quantile(STRAY, "higher"), scores.quantile(1 - STRAY, "lower"))
    usual = chosen.get("usual", float(scores.mean()))
    unit = chosen.get("variation", float(max(scores.std(), least, scale.resolution / 4)))
    defaults = {"noise": 0.3 * unit, "level": usual, "level_sd": 2 * unit, "spread": unit / 2}
    return defaults | {"usual": usual, "variation": unit} | chosen


class Course(NamedTuple):
    """Linear in the course's standard normal terms. Matrices are [row, term]."""

    start: Floats
    change: Floats  # since baseline
    expected_change: Floats  # [row], where every term is 0


@dataclass(frozen=True)
class Frame:
    """What the model takes from the cohort's design and the priors."""

    link: Link
    unit: float  # the scores' sd
    level: float  # the expected long-run score
    level_sd: float
    length: float  # in steps. The model's times are shares of it
    followed: float  # the end of the longest follow-up for death
    short_gap: float  # a quarter of the gaps between a patient's visits are shorter
    knots: Floats
    arms: list[str]
    shares: Floats  # of the patients, by arm

    @classmethod
    def of(cls, cohort: Cohort, priors: Priors) -> Self:
        study = cohort.study
        steps = study.steps(cohort.visits["time"].to_numpy())
        length = max(steps.max(), 1e-6)
        knots, gaps = np.unique(steps), np.diff(steps)[cohort.visits["patient"].duplicated()[1:]]
        if len(knots) > MOST_KNOTS:
            knots = np.quantile(steps[steps > 0], np.linspace(0, 1, MOST_KNOTS - 1))
        chosen = prior_values(cohort, priors)
        shares = cohort.arms.value_counts(normalize=True).sort_index()
        return cls(
            link=Link.of(cohort, chosen["usual"], chosen["variation"]),
            unit=chosen["variation"],
            level=chosen["level"],
            level_sd=chosen["level_sd"],
            length=length,
            followed=max(float(study.steps(np.array(cohort.last_followed))) / length, 1.0),
            short_gap=float(np.quantile(gaps, 0.25)) / length if len(gaps) else 1.0,
            knots=np.union1d([0], knots) / length,
            arms=shares.index.tolist(),
            shares=shares.to_numpy(),
        )

    def membership(self, arm: str | None) -> Floats:
        """An arm that is not given is the cohort's average."""
        return np.eye(len(self.arms))[self.arms.index(arm)] if arm in self.arms else self.shares

    def course(self, time: Floats, membership: Floats) -> Course:
        """`membership` is [row, arm]. Past the last visit, only the smooth approaches move."""
        approach, trend = 1 - np.exp(-time[:, None] * APPROACH_RATES), np.minimum(time, 1)[:, None]
        steps, none = np.arange(len(self.knots)), np.zeros((len(time), 1))
        ramps = np.column_stack([np.interp(time, self.knots, steps >= i) for i in steps[1:]])
        bends = ramps * np.sqrt(np.diff(warped(self.knots)))
        membership = membership[:, : len(self.arms) if len(self.arms) > 1 else 0]
        departure = np.hstack([ARM_APPROACH_SD * approach, ARM_BEND_SD * bends])
        change = np.hstack([
            none, self.level_sd / self.unit / 2**0.5 * approach, BEND_SD * bends,
            *(departure * member[:, None] for member in membership.T),
            TREND_SD * trend, ARM_TREND_SD * trend * membership, 0 * membership,
        ])  # fmt: skip
        start = np.zeros_like(change)
        start[:, 0] = START_SD
        start[:, start.shape[1] - membership.shape[1] :] = ARM_START_SD * membership
        expected = (self.level - self.link.centre) * approach.mean(axis=1)
        return Course(self.unit * start, self.unit * change, expected)

    def rate(self, time: Floats, membership: Floats) -> tuple[Floats, Floats]:
        """How fast `change` and `expected_change` move, over one stretch about each time."""
        half = self.followed / STRETCHES / 2
        earlier, later = np.maximum(time - half, 0), time + half
        before, after = self.course(earlier, membership), self.course(later, membership)
        return (
            (after.change - before.change) / (later - earlier)[:, None],
            (after.expected_change - before.expected_change) / (later - earlier),
        )

    def cuts(self, until: float) -> Floats:
        """Where stretches begin and end. Far past the follow-up they grow longer."""
        doublings = np.log2(max(until / self.followed / 2, 1))
        far = 2 * 2 ** (np.arange(1, np.ceil(doublings * STRETCHES) + 1) / STRETCHES)
        return self.followed * np.append(np.linspace(0, 2, 2 * STRETCHES + 1), far)

    def hazard_level(self, time: Floats) -> np.ndarray:
        return np.minimum(time / self.followed * HAZARD_LEVELS, HAZARD_LEVELS - 1).astype(int)
