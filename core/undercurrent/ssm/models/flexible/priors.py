"""The `flexible` model's priors on its scalars, and the values that leave a part of it out."""

from typing import Any, NamedTuple

import numpy as np
import xarray as xr
from scipy import special

from undercurrent.ssm.models.flexible.formulas import EFFECTS
from undercurrent.ssm.models.flexible.frame import Frame
from undercurrent.ssm.models.flexible.link import SEGMENTS

LINK_SD = 0.2  # of the log of each segment's slope
HAZARD_SD, HAZARD_STEP_SD = 2.0, 0.35  # of the log baseline hazard, and its change between levels
MOST_GAIN = 1.2  # or a flat course, of either sign, could stand for any swing that patients share
MOST_UNEVEN = 1.25  # or patients whose scores repeat could be given ever less noise


class Prior(NamedTuple):
    """A normal on the scalar, on its logarithm, or on its logit between two bounds."""

    mean: float
    sd: float
    is_log: bool = False
    lowest: float = 0.0
    width: float = 0.0


def _positive(median: float, sd: float) -> Prior:
    return Prior(np.log(median), sd, is_log=True)


def _share(median: float, sd: float, most: float = 1.0) -> Prior:
    return Prior(special.logit(median / most), sd, width=most)


def scalar_priors(frame: Frame, chosen: dict[str, float]) -> dict[str, Prior]:
    """They are the same whichever class is called the first."""
    unit, link = frame.unit, frame.link
    is_open = np.isinf(link.limits)
    usual_floor = max(link.centre - link.low, unit / 10) if is_open[1] else 0.37 * link.span
    quickest = max(1 / frame.short_gap, 4)  # or w would be told from noise by its prior alone
    return {
        "sigma_meas": _positive(chosen["noise"], 0.7),
        "sigma_lat": _positive(0.4 * unit, 0.7),
        "sigma_start": _positive(0.7 * unit, 0.7),
        "sigma_inf": _positive(chosen["spread"], 0.7),
        "sigma_gain": _share(0.3, 0.9, most=MOST_GAIN),
        "sigma_slope": _positive(0.5 * unit, 0.8),
        "class_start": Prior(0, 0.5 * unit),
        "class_inf": Prior(0, 0.8 * unit),
        "class_gain": Prior(0, 0.5),
        "class_slope": Prior(0, 0.8 * unit),
        "unevenness": Prior(0, 0.7, lowest=-MOST_UNEVEN, width=2 * MOST_UNEVEN),
        "class_share": _share(0.5, 0.7),
        "wild_share": _share(0.04, 1.0, most=0.3),
        "sigma_wild": _positive(0.7 * unit, 0.8),
        "flare": _positive(4.0, 0.8),
        "steadiness": _share(0.5, 1.2),
        "carry": Prior(0.7, 0.5),
        "pace": _positive(3.0, 0.8),
        "forgetting": _share(min(2, quickest / 2.5), 1.4, most=quickest),
        "slowing": _share(0.69, 1.1),
        "floor": _positive(3 * link.span if is_open[0] else usual_floor, 1.5),
        "ceiling": _positive(3 * link.span if is_open[1] else link.span, 1.5),
        "association": Prior(0, 2 / unit),
        "slope_association": Prior(0, 0.5 / unit),
    }


def with_every_part(posterior: xr.Dataset, frame: Frame) -> xr.Dataset:
    """A posterior from before the model had trends, classes of course, wild visits and bends in
    its link, as the special case in which they do nothing."""
    if "link" in posterior:
        return posterior
    zero = 0 * posterior["sigma_meas"]
    absent = ("sigma_slope", "wild_share", "sigma_wild", "flare", "steadiness", "momentum")
    added: dict[str, Any] = dict.fromkeys([*absent, *(f"class_{e}" for e in EFFECTS)], zero)
    added |= {"class_share": zero + 0.5, "rounding": zero}
    added["link"] = (zero + 1).expand_dims(segment=SEGMENTS, axis=2)
    if "beta" in posterior:
        added["beta_start"] = 0 * posterior["beta"]
    terms = frame.course(np.zeros(1), frame.shares[None]).change.shape[1]
    return posterior.reindex(term=list(map(str, range(terms))), fill_value=0.0).assign(added)
