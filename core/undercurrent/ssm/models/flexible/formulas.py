"""The `flexible` model's formulas, which serve both PyTensor (`xp` = pt) and NumPy.

A score y is seen on a latent scale, u = stretch(y), and a score at an end of the range is any u
beyond it. For patient k at time t,

    u = start + change(t)                                the course of her arm
      + sigma_start (1 - (1 - carry) rise(t)) e1[k]      her baseline, part of which lasts
      + (sigma_inf e2[k] + z[k]·beta) rise(t)            her long-run departure
      + sigma_gain change(t) e3[k]                       how strongly she follows the course
      + size[k] (w[k](t) + sigma_meas noise)

The random effects e are standard normal. w is an Ornstein-Uhlenbeck process that starts at 0, with
a long-run sd of sigma_lat. size is exp(±unevenness), with even odds. Time is a share of the study's
length. In NumPy a parameter's last axis runs over draws.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from undercurrent.arrays import Floats

type Parameters = Mapping[str, Any]

SCALARS = (
    "sigma_meas", "sigma_lat", "sigma_start", "sigma_inf", "sigma_gain", "carry", "pace",
    "forgetting", "slowing", "unevenness", "floor", "ceiling",
)  # fmt: skip
SIZES = np.array([-1.0, 1.0])
TYPICAL_NOISE = 0.6  # in sds of the score. It shapes the sampler's coordinates, and no result.
START_SD = 2.0  # the prior sd of the course's start, in sds of the score


def stretch(p: Parameters, score: Any, centre: Any, span: Any, xp: Any) -> tuple[Any, Any]:
    """The latent value of a score, and the slope there. A small `floor` makes it a logarithm."""

    def curve(y: Any) -> tuple[Any, Any]:
        below, above = y + p["floor"], span - y + p["ceiling"]
        return below / above, 1 / below + 1 / above

    (odds, slope), (usual, usual_slope) = curve(score), curve(centre)
    return centre + xp.log(odds / usual) / usual_slope, slope / usual_slope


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
