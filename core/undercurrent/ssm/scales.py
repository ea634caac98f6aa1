"""Severity scores: their ranges, bands and definitions of response."""

import re
from math import inf
from typing import Self

from pydantic import model_validator

from undercurrent.arrays import Floats
from undercurrent.records import Frozen
from undercurrent.tables.table import unaccented

FEW_VALUES = 7  # a scale with no more has a band for each


class Band(Frozen):
    name: str
    lowest: float


class Response(Frozen):
    """An improvement on baseline: a `share` of the way to the best score, plus `points`.

    Or else it is to reach a `score`. Where there is no best score, the share is of the baseline.
    """

    name: str
    share: float = 0.0
    points: float = 0.0
    score: float | None = None


class Scale(Frozen):
    name: str
    low: float
    high: float
    # At an open end, `low` or `high` is only a stand-in, for the models that must have a limit.
    open_below: bool = False
    open_above: bool = False
    higher_is_better: bool | None = False  # None if nobody has said, and then it has no `responses`
    resolution: float = 0.0  # scores are recorded to this; 0 if they are not rounded
    mcid: float | None = None  # the minimal clinically important difference
    bands: tuple[Band, ...] = ()
    band_source: str = ""
    responses: tuple[Response, ...] = (Response(name="50% improvement", share=0.5),)

    @model_validator(mode="after")
    def _ordered(self) -> Self:
        if not self.low < self.high:
            raise ValueError("the lowest possible score must be below the highest")
        return self

    @property
    def span(self) -> float:
        return self.high - self.low

    @property
    def limits(self) -> tuple[float, float]:
        """The lowest and highest possible score, which at an open end is infinite."""
        return -inf if self.open_below else self.low, inf if self.open_above else self.high

    @property
    def range_words(self) -> str:
        if self.open_above:
            return "any number" if self.open_below else f"{self.low:g} or more"
        return f"{self.high:g} or less" if self.open_below else f"{self.low:g} to {self.high:g}"

    @property
    def has_few_values(self) -> bool:
        return self.limits[1] - self.limits[0] < FEW_VALUES * self.resolution

    @property
    def is_ordinal(self) -> bool:
        """Whether forecasts are given in its own values, each of which has a band."""
        return self.has_few_values and bool(self.bands)

    @property
    def with_unit(self) -> str:
        """For an axis. A laboratory value's name has its own unit, or it has none that we know."""
        return self.name if self.open_above or self.name.endswith(")") else f"{self.name} (points)"

    @property
    def must_be(self) -> str:
        return (
            f"has to be {'from ' * (not self.open_above and not self.open_below)}{self.range_words}"
        )

    def recorded(self, scores: Floats) -> Floats:
        """As a visit would write them down."""
        if self.resolution:
            scores = (scores / self.resolution).round() * self.resolution
        return scores.clip(*self.limits)

    def modelled(self, scores: Floats) -> Floats:
        """Scores above a floor of 0, with those at either end moved just inside.

        A recorded 0 is anything that rounds to 0, so it takes the middle of that. At exactly 0
        the truncated normal's density has no bound, and a few such scores would drive
        sigma_meas to nothing.
        """
        margin = (self.resolution or self.span / 1000) / 4
        return (scores - self.low).clip(margin, self.span - margin)

    @property
    def grain(self) -> float:
        """How finely scores are told apart."""
        return self.resolution or self.span / 200

    @property
    def best(self) -> float:
        return self.limits[bool(self.higher_is_better)]


def _bands(**lowest: float) -> tuple[Band, ...]:
    return tuple(Band(name=name.replace("_", " "), lowest=low) for name, low in lowest.items())


def _percent(score: str, *percents: int) -> tuple[Response, ...]:
    return tuple(Response(name=f"{score}-{percent}", share=percent / 100) for percent in percents)


_CHOPRA = "Chopra et al. 2017"

# The first response of each is its usual one. The MCIDs are those that Hurault et al. use.
KNOWN_SCALES = (
    Scale(
        name="EASI", low=0, high=72, resolution=0.1, mcid=6.6,
        bands=_bands(clear=0, mild=0.1, moderate=6, severe=23), band_source=_CHOPRA,
        responses=_percent("EASI", 75, 50, 90),
    ),
    Scale(
        name="SCORAD", low=0, high=103, resolution=0.1, mcid=8.7,
        bands=_bands(clear=0, mild=10, moderate=29, severe=49), band_source=_CHOPRA,
        responses=_percent("SCORAD", 50, 75),
    ),
    Scale(
        name="oSCORAD", low=0, high=83, resolution=0.1, mcid=8.2,
        bands=_bands(clear=0, mild=8, moderate=24, severe=38), band_source=_CHOPRA,
        responses=_percent("oSCORAD", 50),
    ),
    Scale(
        name="POEM", low=0, high=28, resolution=1, mcid=3.4,
        bands=_bands(clear=0, mild=3, moderate=8, severe=17, very_severe=25),
        band_source="Charman et al. 2013",
        responses=(Response(name="POEM down by 4 or more", points=4),),
    ),
    Scale(name="PASI", low=0, high=72, resolution=0.1, responses=_percent("PASI", 75, 90)),
    Scale(name="TWSTRS", low=0, high=87, resolution=1),
    Scale(name="BDI", low=0, high=63, resolution=1),
    Scale(name="HAMD17", low=0, high=52, resolution=1),
)  # fmt: skip

# What a name may have besides the scale's: a range, and words that do not change its meaning.
_PLAIN_WORDS = re.compile(
    r"\(\d+ ?[-–] ?\d+\)|score|total|totl?|index|sum|points|baseline|disease|activity"
    r"|[\s_.,:()\[\]/*-]"
)
_OTHER_NAMES = {
    "EASI": "eczemaarea(and)?severity(easi)?",
    "oSCORAD": "obj(ective)?scorad|scoradobj(ective)?",
    "POEM": "patientorientedeczemameasure(poem)?",
    "PASI": "psoriasisarea(and)?severity(pasi)?",
    "BDI": "(bdi|beckdepressioninventory)(ii|2|ia?)?(bdi(ii)?)?",
    "HAMD17": "(hamd(tl)?|hdrs|hrsd|hamilton(depression)?(ratingscale)?)17(items?)?",
}


def known_scale(column: str) -> Scale | None:
    """The scale that a column's name stands for. 'EASI total' is EASI, and 'EASI (%)' is not."""
    core = _PLAIN_WORDS.sub("", unaccented(column).lower())
    named = (s for s in KNOWN_SCALES if re.fullmatch(_OTHER_NAMES.get(s.name, "$."), core))
    return next((s for s in KNOWN_SCALES if s.name.lower() == core), next(named, None))
