"""Survival as a penalised regression of the hazard on its causes, with no interactions.

The hazard is constant within each interval of time, so a patient counts for exactly as long as
she was followed. Coefficients are standard normal a priori; a `basis` turns a cause's into its
log hazard ratios.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import linalg

from undercurrent.arrays import Floats
from undercurrent.rbn.uncertainty import from_cumulative, indicators

CATEGORY_SD = 0.5  # of a log hazard ratio
TREND_SD = 0.5  # for one standard deviation along ordered states
BEND_SD = 0.1  # how far each ordered state strays from the trend
BASELINE_SD = 3.0
MAX_TABLE_ROWS = 4_000
DAY = 1 / 365.25


@dataclass(frozen=True)
class FollowUp:
    """Both are [patient, interval], and zero where a patient's survival is not recorded."""

    deaths: Floats
    exposure: Floats  # years at risk
    ends: Floats  # of every interval but the last

    @classmethod
    def of(cls, years: Floats, died: Floats, ends: tuple[float, ...]) -> Self:
        starts, years = np.array([0, *ends]), np.nan_to_num(np.maximum(years, DAY))
        exposure = (years[:, None] - starts).clip(0, np.diff(starts, append=np.inf))
        last = np.searchsorted(ends, years, side="left")
        return cls(np.eye(len(starts))[last] * np.nan_to_num(died)[:, None], exposure, starts[1:])

    def likelihoods(self) -> Floats:
        """A death is in its interval. A censored patient dies in what is left of hers, or later."""
        left = 1 - self.exposure / np.diff(self.ends, prepend=0, append=np.inf)
        return np.where(self.deaths.any(axis=1, keepdims=True), self.deaths, left)


def basis(states: int, ordered: bool) -> Floats:
    """[state, coefficient]"""
    if not ordered or states < 3:
        return CATEGORY_SD * np.eye(states)
    position = np.arange(states) - (states - 1) / 2
    return np.column_stack([TREND_SD * position / position.std(), BEND_SD * np.eye(states)])


def regress(design: Floats, deaths: Floats, exposure: Floats) -> tuple[Floats, Floats]:
    """The posterior's mode and precision: coefficients, then each interval's log hazard."""
    count, intervals = design.shape[1], deaths.shape[1]
    overall = np.log((deaths.sum() + 0.5) / (exposure.sum() + DAY))
    centre = np.repeat([0, overall], [count, intervals])
    prior = np.repeat([1, BASELINE_SD**-2], [count, intervals])
    mode = centre.copy()
    for _ in range(100):
        expected = exposure * np.exp((design @ mode[:count])[:, None] + mode[count:])
        excess, across = deaths - expected, design.T @ expected
        slope = np.concatenate([design.T @ excess.sum(axis=1), excess.sum(axis=0)])
        precision = np.diag(prior) + np.block(
            [
                [(design.T * expected.sum(axis=1)) @ design, across],
                [across.T, np.diag(expected.sum(axis=0))],
            ]
        )
        step = np.linalg.solve(precision, slope - prior * (mode - centre))
        mode += step / max(1, abs(step).max())
        if abs(step).max() < 1e-7:
            break
    return mode, precision


def choose_causes(
    designs: dict[str, Floats],
    sizes: dict[str, int],
    required: set[str],
    deaths: Floats,
    exposure: Floats,
) -> dict[str, bool]:
    """The causes to keep, and whether the data would keep each by themselves.

    Drop the least supported in turn. Its Bayes factor is the prior's density at zero over the
    posterior's (Savage and Dickey), so one regression serves for all.
    """
    if not designs:
        return {}
    mode, precision = regress(np.hstack(list(designs.values())), deaths, exposure)
    covariance = np.linalg.inv(precision)
    owners = np.array(
        [name for name, design in designs.items() for _ in design.T] + [""] * len(deaths.T)
    )
    kept = list(designs)

    def support(name: str) -> float:
        terms = np.flatnonzero(owners == name)
        spread = covariance[np.ix_(terms, terms)]
        return (
            mode[terms] @ np.linalg.solve(spread, mode[terms]) + np.linalg.slogdet(spread)[1]
        ) / 2

    while True:
        supports = {name: support(name) for name in kept}
        weakest = min((n for n in kept if n not in required), key=supports.__getitem__, default="")
        fits = np.prod([float(sizes[name]) for name in kept]) <= MAX_TABLE_ROWS
        if not weakest or (fits and supports[weakest] > 0):
            return {name: bool(supports[name] > 0) for name in kept}
        kept.remove(weakest)
        terms = np.flatnonzero(owners == weakest)
        pull = np.linalg.solve(covariance[np.ix_(terms, terms)], covariance[terms]).T
        mode, covariance = mode - pull @ mode[terms], covariance - pull @ covariance[terms]


def survival_table(
    bases: list[Floats], deaths: Floats, exposure: Floats, ends: Floats
) -> tuple[Floats, Floats]:
    """From deaths and exposure by [*causes, interval]: the table, and `CPT.hazard_covariance`."""
    shape, intervals = deaths.shape[:-1], deaths.shape[-1]
    effects = linalg.block_diag(*bases, np.eye(intervals))
    design = (indicators(shape) @ effects[:-intervals])[:, :-intervals]
    mode, precision = regress(design, *(each.reshape(-1, intervals) for each in (deaths, exposure)))
    hazards = np.exp((design @ mode[:-intervals])[:, None] + mode[-intervals:-1])
    table = from_cumulative(hazards * np.diff(ends, prepend=0)).reshape(deaths.shape)
    return table, (effects @ np.linalg.inv(precision) @ effects.T)[:-1, :-1]
