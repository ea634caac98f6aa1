"""Vectors and symmetric matrices over a patient's state, which is e1 to e4 and then w.

They are tuples, which stay in the processor's registers where arrays would not. In memory each
entry has a lane `k` for each of several patients, and only a matrix's upper triangle is kept.
"""

from typing import Any

from undercurrent.jit import inlined

type Five = tuple[float, float, float, float, float]
type Square = tuple[Five, Five, Five, Five, Five]

W = 4  # the place of w


@inlined
def plus(a: Five, x: float, b: Five) -> Five:
    return a[0] + x * b[0], a[1] + x * b[1], a[2] + x * b[2], a[3] + x * b[3], a[4] + x * b[4]


@inlined
def scaled(x: float, a: Five, w: float) -> Five:
    """x times a, with `w` added in w's place."""
    return x * a[0], x * a[1], x * a[2], x * a[3], x * a[4] + w


@inlined
def faded(a: Five, keep: float) -> Five:
    return a[0], a[1], a[2], a[3], keep * a[4]


@inlined
def dot(a: Five, b: Five) -> float:
    return (a[0] * b[0] + a[1] * b[1]) + (a[2] * b[2] + a[3] * b[3]) + a[4] * b[4]


@inlined
def applied(s: Square, a: Five) -> Five:
    return dot(s[0], a), dot(s[1], a), dot(s[2], a), dot(s[3], a), dot(s[4], a)


@inlined
def plus_outer(s: Square, a: Five, b: Five) -> Square:
    """s + a b'"""
    return (
        plus(s[0], a[0], b),
        plus(s[1], a[1], b),
        plus(s[2], a[2], b),
        plus(s[3], a[3], b),
        plus(s[4], a[4], b),
    )


@inlined
def carried(s: Square, keep: float, fresh: float) -> Square:
    """With w's row and column times `keep`, and `fresh` added to its variance."""
    last = scaled(keep, faded(s[4], keep), fresh)
    return faded(s[0], keep), faded(s[1], keep), faded(s[2], keep), faded(s[3], keep), last


@inlined
def five(x: Any, k: int) -> Five:
    return x[0, k], x[1, k], x[2, k], x[3, k], x[4, k]


@inlined
def square(x: Any, k: int) -> Square:
    return (
        (x[0, k], x[1, k], x[2, k], x[3, k], x[4, k]),
        (x[1, k], x[5, k], x[6, k], x[7, k], x[8, k]),
        (x[2, k], x[6, k], x[9, k], x[10, k], x[11, k]),
        (x[3, k], x[7, k], x[10, k], x[12, k], x[13, k]),
        (x[4, k], x[8, k], x[11, k], x[13, k], x[14, k]),
    )


DIAGONAL = (0, 5, 9, 12)  # where `square` keeps the variances of e


@inlined
def set_five(x: Any, k: int, a: Five) -> None:
    x[0, k], x[1, k], x[2, k], x[3, k], x[4, k] = a


@inlined
def set_square(x: Any, k: int, s: Square) -> None:
    x[0, k], x[1, k], x[2, k], x[3, k], x[4, k] = s[0]
    _, x[5, k], x[6, k], x[7, k], x[8, k] = s[1]
    _, _, x[9, k], x[10, k], x[11, k] = s[2]
    x[12, k], x[13, k], x[14, k] = s[3][3], s[3][4], s[4][4]
