"""The `flexible` model's formulas, which serve both PyTensor (`xp` = pt) and NumPy.

A score y is seen on a latent scale, u = stretch(y), and a score at an end of the range is any u
beyond it. For patient k at time t,

    u = start + change(t)                                the course of her arm
      + sigma_start (1 - (1 - carry) rise(t)) e1[k]      her baseline, part of which lasts
      + (sigma_inf e2[k] + z[k]·beta) rise(t)            her own long-run departure
      + sigma_gain change(t) e3[k]                       how strongly she follows the course
      + size[k] (w[k](t) + sigma_meas noise)

The e are standard normal. w is an Ornstein-Uhlenbeck process that starts at 0, with a long-run sd
of sigma_lat. size is exp(±unevenness), with even odds. Time is a share of the study's length.
In NumPy a parameter's last axis runs over draws.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from core.arrays import Floats
from core.ssm.cohort import Cohort
from core.ssm.fit import Priors, prior_values

type Parameters = Mapping[str, Any]

SCALARS = (
    "sigma_meas", "sigma_lat", "sigma_start", "sigma_inf", "sigma_gain", "carry", "pace",
    "forgetting", "slowing", "unevenness", "floor", "ceiling",
)  # fmt: skip
SIZES = np.array([-1.0, 1.0])
MOST_KNOTS = 9
EARLY = 0.15  # the share of the study in which half of the course's bending is expected
APPROACH_RATES = np.array([2.0, 7.0])
# Prior sds of the course, in sds of the score: its start, its bends, and how arms differ.
START_SD, BEND_SD, ARM_APPROACH_SD, ARM_BEND_SD = 2.0, 1.0, 0.35, 0.4


def warped(time: Floats) -> Floats:
    """A clock that runs fast at first, as treatments do."""
    return np.log1p(time / EARLY) / np.log1p(1 / EARLY)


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
        chosen = prior_values(cohort, "flexible", priors)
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
        """An unknown arm is the cohort's average."""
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
            own = np.hstack([ARM_APPROACH_SD * self.unit * approach, ARM_BEND_SD * bends])
            parts += [own * member[:, None] for member in membership.T]
        return np.hstack(parts), (self.level - self.centre) * approach.mean(axis=1)


def start(p: Parameters, centre: Any, unit: Any) -> Any:
    return centre + START_SD * unit * p["course"][0]


def stretch(p: Parameters, score: Any, centre: Any, span: Any, xp: Any) -> tuple[Any, Any]:
    """The latent value of a score, and the slope there. A small `floor` makes it a logarithm."""

    def curve(y: Any) -> tuple[Any, Any]:
        below, above = y + p["floor"], span - y + p["ceiling"]
        return xp.log(below / above), 1 / below + 1 / above

    (own, slope), (usual, usual_slope) = curve(score), curve(centre)
    return centre + (own - usual) / usual_slope, slope / usual_slope


def unstretch(p: Parameters, latent: Floats, centre: float, span: float) -> Floats:
    below, above = centre + p["floor"], span - centre + p["ceiling"]
    odds = below / above * np.exp(np.minimum((latent - centre) * (1 / below + 1 / above), 500))
    return ((below + above) * odds / (1 + odds) - p["floor"]).clip(0, span)


def rise(pace: Any, time: Any, xp: Any) -> Any:
    return 1 - xp.exp(-pace * time)


def loadings(p: Parameters, time: Any, change: Any, xp: Any) -> tuple[Any, Any, Any, Any]:
    """What e1, e2, e3 and z·beta are each multiplied by."""
    risen = rise(p["pace"], time, xp)
    lasting = 1 - (1 - p["carry"]) * risen
    return p["sigma_start"] * lasting, p["sigma_inf"] * risen, p["sigma_gain"] * change, risen


def memory(p: Parameters, gap: Any, warped_gap: Any, xp: Any) -> Any:
    """The share of w that is left after a gap."""
    return xp.exp(-p["forgetting"] * (gap + p["slowing"] * (warped_gap - gap)))
