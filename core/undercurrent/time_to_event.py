"""Cox regression, and two scores for predictions of survival. `died` is false where censored."""

import numpy as np
from numpy.typing import NDArray

from undercurrent.arrays import Floats

type Flags = NDArray[np.bool_]


def cox(design: Floats, times: Floats, died: Flags, ridge: float) -> Floats:
    """Log hazard ratios, by Newton's method on Breslow's partial likelihood less ridge |b|² / 2."""
    beta = np.zeros(design.shape[1])
    for _ in range(100):
        risks = np.exp(design @ beta)
        at_risk = _at_risk(risks, times)
        # Each patient's risk times the baseline hazard that she lived through, and each risk set's
        # mean covariates.
        expected = risks * _at_risk(died / at_risk, -times)
        means = _at_risk(risks[:, None] * design, times)[died] / at_risk[died, None]
        information = (design.T * expected) @ design - means.T @ means + ridge * np.eye(len(beta))
        step = np.linalg.solve(information, design.T @ (died - expected) - ridge * beta)
        beta += step / max(1, largest := abs(step).max(initial=0))
        if largest < 1e-9:
            break
    return beta


def baseline_survival(risks: Floats, times: Floats, died: Flags, horizon: float) -> float:
    """Breslow's estimate of the chance of outliving the horizon, at a hazard ratio of 1."""
    return float(np.exp(-(died / _at_risk(risks, times))[times <= horizon].sum()))


def concordance(surviving: Floats, times: Floats, died: Flags) -> float:
    """Harrell's C: of pairs whose order of death is known, the share predicted in that order."""
    first = times[died, None]
    outlives = (times > first) | ((times == first) & ~died)
    gaps = (surviving - surviving[died, None])[outlives]
    return float(np.where(abs(gaps) <= 1e-8, 0.5, gaps > 0).mean())


def brier(surviving: Floats, times: Floats, died: Flags, horizon: float) -> float:
    """The mean squared error at the horizon, weighted for censoring (Graf et al. 1999)."""
    distinct, place = np.unique(times, return_inverse=True)
    censored = np.bincount(place, ~died)
    later = len(times) - np.bincount(place).cumsum()
    followed = np.cumprod(1 - censored / np.maximum(censored + later, 1))
    weights = np.append(1, followed)[np.searchsorted(distinct, times.clip(max=horizon), "right")]
    known = died | (times > horizon)
    return float((((times > horizon) - surviving)[known] ** 2 / weights[known]).sum() / len(times))


def _at_risk(values: Floats, times: Floats) -> Floats:
    """For each patient, the sum over those whose time is at least hers."""
    order = np.argsort(-times)
    return values[order].cumsum(axis=0)[np.searchsorted(-times[order], -times, "right") - 1]
