"""The `flexible` model's formulas, which serve both PyTensor (`xp` = pt) and NumPy.

A score is what a latent value u rounds to, through a monotone link that is learned. For patient k
at time t, which is a share of the study's length,

    u = start[arm] + z[k]·beta_start + change[arm](t)     the course of her arm
      + e1[k] (1 - (1 - carry) rise(t))                   her baseline, part of which lasts
      + e2[k] rise(t)                                     her long-run departure
      + e3[k] change[arm](t)                              how strongly she follows the course
      + e4[k] t                                           her slope, which does not fade
      + w[k](t) + noise

The random effects e are normal. Her class and z[k]·beta move their means. w is an
Ornstein-Uhlenbeck process that starts at 0. At a wild visit, both w's change since the visit before
and the noise are larger. In NumPy a parameter's last axis runs over draws.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from undercurrent.arrays import Floats

type Parameters = Mapping[str, Any]

EFFECTS = ("start", "inf", "gain", "slope")  # e1 to e4
SCALARS = (
    "sigma_meas", "sigma_lat", *(f"sigma_{e}" for e in EFFECTS), *(f"class_{e}" for e in EFFECTS),
    "unevenness", "class_share", "wild_share", "sigma_wild", "flare", "steadiness",
    "carry", "pace", "forgetting", "slowing", "floor", "ceiling",
)  # fmt: skip
ASSOCIATIONS = ("association", "slope_association")  # of the hazard of death


def base_link(p: Parameters, score: Any, centre: Any, span: Any, xp: Any) -> Any:
    """It is 0 at the `centre`, with a slope of 1. A small `floor` makes it a logarithm."""
    below, above = centre + p["floor"], span - centre + p["ceiling"]
    odds = (score + p["floor"]) / (span - score + p["ceiling"])
    return xp.log(odds * above / below) / (1 / below + 1 / above)


def base_slope(p: Parameters, score: Any, centre: float, span: float) -> Floats:
    at_score, at_centre = (
        1 / (y + p["floor"]) + 1 / (span - y + p["ceiling"]) for y in (score, centre)
    )
    return at_score / at_centre


def base_score(p: Parameters, linked: Floats, centre: float, span: float) -> Floats:
    """The inverse of `base_link`."""
    below, above = centre + p["floor"], span - centre + p["ceiling"]
    odds = below / above * np.exp(np.minimum(linked * (1 / below + 1 / above), 500))
    return (below + above) * odds / (1 + odds) - p["floor"]


def bent(linked: Any, at_knots: Any, slopes: Any, segments: Any, passed: Any, product: Any) -> Any:
    """The base link, stretched by the slope of each segment between two knots.

    `segments` is [score, segment], with 1 for its own. `passed` is [score, knot], with 1 or -1 for
    a knot that lies between the centre and a score above or below it.
    """
    kinks = at_knots * (slopes[1:] - slopes[:-1])
    return linked * product(segments, slopes) - product(passed, kinks)


def rise(pace: Any, time: Any, xp: Any) -> Any:
    return 1 - xp.exp(-pace * time)


def loadings(p: Parameters, time: Any, change: Any, xp: Any) -> tuple[Any, Any, Any, Any]:
    """What e1 to e4 are each multiplied by."""
    risen = rise(p["pace"], time, xp)
    return 1 - (1 - p["carry"]) * risen, risen, change, time


def log_hazard(p: Parameters, time: Any, mean: Any, change: Any, rate: Any, xp: Any) -> list[Any]:
    """What her latent severity and her own slope add: a constant, and loadings on e and on w.

    `mean` is the arm's latent course, and `rate` is that of its change.
    """
    rising = p["pace"] * (1 - rise(p["pace"], time, xp))
    slopes = (p["carry"] - 1) * rising, rising, rate, 1
    by_value, by_slope = (p[name] for name in ASSOCIATIONS)
    pairs = zip(loadings(p, time, change, xp), slopes, strict=True)
    return [
        by_value * mean,
        *(by_value * x + by_slope * dx for x, dx in pairs),
        by_value + 0 * time,
    ]


def memory(p: Parameters, gap: Any, warped_gap: Any, xp: Any) -> Any:
    """The share of w that is left after a gap."""
    return xp.exp(-p["forgetting"] * (gap + p["slowing"] * (warped_gap - gap)))
