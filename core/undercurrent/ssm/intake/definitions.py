"""What counts as a response, and the thresholds between bands, as users type them."""

import re
from collections.abc import Iterable
from itertools import pairwise

import numpy as np

from undercurrent.errors import InputError, Question
from undercurrent.ssm.scales import FEW_VALUES, Band, Response, Scale

MOST_DEFINITIONS = 12
STRICTLY = 1e-6

_RESPONSE = re.compile(
    r"(?i)\s*(?P<sign><=?|>=?|≤|≥)?\s*(?P<number>-?\d*[.,]?\d+)\s*(?P<unit>%|points?|pts?)?\s*"
)


def with_definitions(scale: Scale, responses: Iterable[str], thresholds: Iterable[float]) -> Scale:
    """The user's responses come before a known scale's, and her thresholds replace its bands."""
    own, cuts = [_response(scale, typed) for typed in responses], sorted(set(thresholds))
    if max(len(own), len(cuts)) > MOST_DEFINITIONS:
        raise InputError(f"The limit is {MOST_DEFINITIONS} responses, and as many thresholds.")
    changes: dict[str, object] = {}
    if own:
        usual = (
            () if scale.responses == Scale.model_fields["responses"].default else scale.responses
        )
        changes["responses"] = tuple({r.name: r for r in (*own, *usual)}.values())
    if cuts:
        changes |= {"bands": _bands(scale, cuts), "band_source": ""}
    elif scale.has_few_values:
        values = np.unique(scale.recorded(np.linspace(scale.low, scale.high, 4 * FEW_VALUES)))
        changes["bands"] = tuple(Band(name=f"score {value:g}", lowest=value) for value in values)
    return scale.model_copy(update=changes)


def _bands(scale: Scale, cuts: list[float]) -> tuple[Band, ...]:
    if not scale.limits[0] < cuts[0] <= cuts[-1] <= scale.limits[1]:
        raise InputError(
            f"A threshold has to be above the lowest possible score, and {scale.name} is "
            f"{scale.range_words}."
        )
    between = [Band(name=f"{a:g} to under {b:g}", lowest=a) for a, b in pairwise(cuts)]
    lowest = Band(name=f"under {cuts[0]:g}", lowest=min(scale.low, cuts[0]))
    return lowest, *between, Band(name=f"{cuts[-1]:g} or more", lowest=cuts[-1])


def _response(scale: Scale, typed: str) -> Response:
    found = _RESPONSE.fullmatch(typed)
    if not found:
        raise InputError(
            f"{typed} is not a response, which is an improvement. Write one as 50%, as 4 points, "
            f"or as {'>' if scale.higher_is_better else '<'}=7. For the chance of passing any "
            "other score, set a threshold."
        )
    if re.fullmatch(r"-?[1-9]\d{0,2},\d{3}", found["number"]):
        raise InputError(f"{found['number']} could be two numbers. Write it with no comma.")
    number, sign = float(found["number"].replace(",", ".")), found["sign"]
    if scale.higher_is_better is None:
        raise Question(f"Is a lower or a higher {scale.name} better?", "better")
    if not found["unit"]:
        if not sign:
            raise InputError(
                f"Does a response of {number:g} mean {number:g}%, {number:g} points, or a score of "
                f"{'>' if scale.higher_is_better else '<'}={number:g}? Write it so."
            )
        return _reaching(scale, sign, number)
    if number <= 0 or sign in ("<", "<=", "≤"):
        raise InputError(f"{typed} is not a response. Give the least improvement, such as 50%.")
    over, margin = ("over ", STRICTLY) if sign == ">" else ("", 0)
    if found["unit"] == "%":
        if number + margin > 100 and np.isfinite(scale.best):
            raise InputError(f"{typed} cannot be a response, as 100% is the best possible score.")
        return Response(name=f"{over}{number:g}% improvement", share=number / 100, points=margin)
    owner = "point's" if number == 1 else "points'"
    return Response(name=f"{over}{number:g} {owner} improvement", points=number + margin)


def _reaching(scale: Scale, sign: str, score: float) -> Response:
    is_up, is_strict = sign[0] in ">≥", sign in "<>"
    margin = STRICTLY * is_strict * (1 if is_up else -1)
    if is_up != scale.higher_is_better or not scale.limits[0] <= score + margin <= scale.limits[1]:
        raise InputError(
            f"{sign}{score:g} cannot be a response, as {scale.name} is {scale.range_words} and "
            f"{'higher' if scale.higher_is_better else 'lower'} is better."
        )
    words = ("{:g} or less", "under {:g}", "{:g} or more", "over {:g}")[2 * is_up + is_strict]
    return Response(name=f"a score of {words.format(score)}", score=score + margin)
