"""exp, log and the normal tail in plain arithmetic, to a relative 1e-12.

A call into the C library stops a loop from being vectorised, and those calls would otherwise be
half of a fit.
"""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial
from scipy import special

from undercurrent.jit import inlined

LANES = 16  # patients, or draws, that the processor works on at once
LN2 = math.log(2)
LARGEST_EXPONENT = 700.0
TAIL_PIVOT = 4.0


def lanes(*names: str, size: int = 0) -> list[Any]:
    """Record fields that each hold one number a lane, or `size` numbers."""
    return [(name, np.float64, (size, LANES) if size else (LANES,)) for name in names]


def _fitted(function: Callable[[float], float], low: float, high: float, degree: int) -> Any:
    """Coefficients of the Chebyshev interpolant, highest power first."""
    fit = Chebyshev.interpolate(np.vectorize(function), degree, domain=(low, high))
    return tuple(fit.convert(kind=Polynomial).coef[::-1].tolist())


def _smooth_tail(t: float) -> float:
    """The normal tail, less its Gaussian and 1/z factors, at t = (z - pivot) / (z + pivot)."""
    z = TAIL_PIVOT * (1 + t) / (1 - t)
    return special.erfcx(z / math.sqrt(2)) / 2 * (z + TAIL_PIVOT)


_EXP = tuple(1 / math.factorial(power) for power in range(11, -1, -1))
_ATANH = tuple(2 / power for power in range(19, 0, -2))
_TAIL = _fitted(_smooth_tail, -1.0, 1.0, 19)


@inlined
def _polynomial(coefficients: Any, x: float) -> float:
    """Of odd degree. Odd and even powers go apart, so that neither waits on the other."""
    odd, even, square = coefficients[0], coefficients[1], x * x
    for i in range(1, len(coefficients) // 2):
        odd = odd * square + coefficients[2 * i]
        even = even * square + coefficients[2 * i + 1]
    return odd * x + even


@inlined
def exp(x: float) -> float:
    """Levels off beyond ±700."""
    x = min(max(x, -LARGEST_EXPONENT), LARGEST_EXPONENT)
    twos = np.floor(x / LN2 + 0.5)
    power_of_two = np.int64((np.int64(np.int32(twos)) + 1023) << 52).view(np.float64)
    return _polynomial(_EXP, x - twos * LN2) * power_of_two


@inlined
def log(x: float) -> float:
    """For positive, finite x."""
    bits = np.float64(x).view(np.int64)
    twos = (np.float64(x * math.sqrt(2)).view(np.int64) >> 52) - 1023
    near_one = np.int64(bits - (twos << 52)).view(np.float64)
    ratio = (near_one - 1.0) / (near_one + 1.0)
    return np.int32(twos) * LN2 + ratio * _polynomial(_ATANH, ratio * ratio)


@inlined
def tail_ratio(z: float) -> float:
    """P(Normal(0, 1) > z) / exp(-z² / 2), for z >= 0."""
    per_z = 1.0 / (z + TAIL_PIVOT)
    return _polynomial(_TAIL, (z - TAIL_PIVOT) * per_z) * per_z
