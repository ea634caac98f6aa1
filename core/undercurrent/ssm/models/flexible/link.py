"""The monotone link between a score and the latent scale, for many posterior draws at once."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from undercurrent.arrays import Floats
from undercurrent.ssm.cohort import Cohort
from undercurrent.ssm.models.flexible import formulas
from undercurrent.ssm.models.flexible.formulas import Parameters

KNOTS = (0.04, 0.2, 0.5, 0.8, 0.96)  # quantiles of the scores, at which its slope may change
SEGMENTS = len(KNOTS) + 1
FINEST = 1e-4  # the width of a score that is not rounded, in sds of the scores
HEAPED_SHARE = 0.9


def _heaped(scores: Floats, width: float) -> float:
    """The step that raters really use, where nearly all scores are rounder than they need be.

    Taken as finer, the many exact repeats would look like patients with no noise at all.
    """
    scores = scores[(scores > scores.min()) & (scores < scores.max())]  # an end is no rounding
    for step in (width * times for times in (100, 50, 10, 5, 2)):
        is_round = np.isclose(scores / step, (scores / step).round(), rtol=0, atol=1e-6)
        if len(np.unique(scores[is_round])) > 3 and is_round.mean() >= HEAPED_SHARE:
            return step
    return width


@dataclass(frozen=True)
class Link:
    """Past an open end it runs straight on from the furthest score, so it needs no limit there."""

    low: float
    span: float
    limits: tuple[float, float]  # of the scale
    centre: float  # the score whose latent value is 0
    knots: Floats
    width: float  # of all that rounds to one score
    end_width: float  # and to an end of the range

    @classmethod
    def of(cls, cohort: Cohort, centre: float, unit: float) -> Self:
        scale, scores = cohort.study.scale, cohort.visits["score"].to_numpy()
        width = scale.resolution or FINEST * unit
        low = min(scores.min(), centre) - width if scale.open_below else scale.low
        high = max(scores.max(), centre) + width if scale.open_above else scale.high
        knots = np.quantile(scores, KNOTS).clip(low, high)
        end_width = width if scale.open_below or scale.open_above else scale.grain
        return cls(low, high - low, scale.limits, centre, knots, _heaped(scores, width), end_width)

    def bounds(self, scores: Floats) -> tuple[Floats, Floats]:
        """Between which each was before it was rounded. An end of the range has all beyond it."""
        floor, ceiling = self.limits[0] + self.end_width / 2, self.limits[1] - self.end_width / 2
        lower = np.where(
            scores > ceiling, ceiling, np.maximum(scores - self.width / 2, self.limits[0])
        )
        upper = np.where(scores < floor, floor, np.minimum(scores + self.width / 2, self.limits[1]))
        return np.where(scores < floor, -np.inf, lower), np.where(scores > ceiling, np.inf, upper)

    def segments(self, scores: Floats) -> tuple[Floats, Floats]:
        """[score, segment] 1 for its own; and `passed`, as `formulas.bent` takes it."""
        above = scores[:, None] > self.knots
        return np.eye(SEGMENTS)[above.sum(axis=1)], above - 1.0 * (self.centre > self.knots)

    def latent(self, p: Parameters, scores: Floats) -> Floats:
        """[score, draw]"""
        linked, at_knots = self._base(p, scores), self._base(p, self.knots)
        return formulas.bent(linked, at_knots, p["link"], *self.segments(scores), np.matmul)

    def scores(self, p: Parameters, latent: Floats) -> Floats:
        """The inverse of `latent`, kept within the scale's limits."""
        slopes, knots = p["link"], self._base(p, self.knots)
        linked, at_knots = latent / slopes[0], self.latent(p, self.knots)
        linked += knots[0] - at_knots[0] / slopes[0]
        for at_knot, kink in zip(at_knots, np.diff(1 / slopes, axis=0), strict=True):
            linked += np.maximum(latent - at_knot, 0) * kink
        ends, place = np.array([[0], [self.span]]), (self.centre - self.low, self.span)
        inside = linked.clip(*formulas.base_link(p, ends, *place, np))
        beyond = (linked - inside) / np.where(
            linked < inside, *formulas.base_slope(p, ends, *place)
        )
        return (self.low + formulas.base_score(p, inside, *place) + beyond).clip(*self.limits)

    def _base(self, p: Parameters, scores: Floats) -> Floats:
        above_low, place = scores[:, None] - self.low, (self.centre - self.low, self.span)
        linked = formulas.base_link(p, inside := above_low.clip(0, self.span), *place, np)
        if (inside == above_low).all():
            return linked
        return linked + (above_low - inside) * formulas.base_slope(p, inside, *place)
