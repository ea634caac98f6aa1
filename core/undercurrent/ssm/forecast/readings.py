"""A fit's parameters and checks in the words and units of the clinic."""

import numpy as np
import pandas as pd

from undercurrent.ssm.cohort import Study
from undercurrent.ssm.fit import Fit
from undercurrent.ssm.forecast import Forecaster
from undercurrent.ssm.forecast.outcomes import (
    ALIVE,
    DETECTABLE,
    missed_times,
)
from undercurrent.ssm.models.common.draws import Subject
from undercurrent.ssm.models.interface import StateSpaceModel
from undercurrent.words import listing

FEWEST_IN_BANDS = 0.75  # the share of points with which a predictive check passes
PRIORS = {
    "noise": "Typical noise",
    "level": "Long-run level",
    "level_sd": "Doubt about that level (sd)",
    "spread": "How much patients' levels differ",
    "usual": "Usual score",
    "variation": "How much scores vary (sd)",
}


def score_words(score: float, study: Study, as_recorded: bool = False) -> str:
    if as_recorded and study.scale.resolution >= 1:
        return f"{float(study.scale.recorded(np.array(score))) + 0:,.0f}"
    return f"{score:.{0 if abs(score) >= 10 else 1 if study.scale.span > 2 else 2}f}"


def forecast_reading(study: Study, who: str, at: pd.Series, is_ahead: bool) -> str:
    """`at` is one row of her outcomes."""
    if at.get(ALIVE) == 0:
        return f"By {study.when(at['time'])}, {who} had died, so there is no forecast."
    verb = "will probably score" if is_ahead else "would probably have scored"
    middle, low, high = (
        score_words(at[f"score_{n}"], study, as_recorded=True)
        for n in ("median", "lower90", "upper90")
    )
    if at.get(ALIVE, 1) < 1:
        chance = min(max(round(100 * at[ALIVE]), 1), 99)
        who = f"{who} has about {chance} chances in 100 of being alive, and if so"
    return (
        f"At {study.when(at['time'])}, {who} {verb} about {middle} on {study.scale.name}: "
        f"9 times in 10, between {low} and {high}."
    )


def misfit(fit: Fit, forecasts: pd.DataFrame, predictive: pd.DataFrame | None = None) -> str:
    """How the model fails its posterior predictive checks, if it does.

    Its effects are then no findings, as they may only be making up for the wrong course.
    """
    cohort = fit.cohort
    if missed := missed_times(cohort, forecasts):
        when = f"{cohort.study.time_unit} {listing(f'{time:g}' for time in missed)}"
        fault = f"The model's line misses the patients' average at {when}."
    elif predictive is not None and in_bands(predictive).mean() < FEWEST_IN_BANDS:
        fault = predictive_reading(predictive, "posterior")
    else:
        return ""
    return f"{fault} {fit.model.if_misfit}".strip()


def plain_parameters(forecaster: Forecaster) -> pd.DataFrame:
    """A row a quantity: what it is, its median and 90% interval, its unit and its meaning."""
    model = forecaster.fit.model
    assert isinstance(model, StateSpaceModel)
    noise, spread = model.posterior["sigma_meas"].to_numpy().ravel(), model.level_spread()
    average = Subject(np.mean([subject.design for subject in forecaster.subjects.values()], axis=0))
    rows = [
        ("Measurement noise", noise, "points",
         f"How far a recorded score typically is from the underlying severity{model.noise_holds}."),
        *model.quantities(average),
        ("Spread of long-run levels", spread, "points",
         "How much patients differ in where they are heading."),
        ("Smallest detectable change", DETECTABLE * noise, "points",
         "Two scores of an unchanged patient differ by less, 19 times in 20 (1.96 × √2 × noise)."),
    ]  # fmt: skip
    return pd.DataFrame(
        [
            (name, *np.quantile(x, [0.5, 0.05, 0.95]), unit, meaning)
            for name, x, unit, meaning in rows
        ],
        columns=["quantity", "median", "lower90", "upper90", "unit", "meaning"],
    )


def in_bands(predictive: pd.DataFrame) -> pd.Series:
    return predictive["seen"].between(predictive["lower90"], predictive["upper90"])


def predictive_reading(predictive: pd.DataFrame, source: str) -> str:
    inside = in_bands(predictive)
    count = f"{inside.sum()} of {len(inside)} points are in their bands"
    good = inside.mean() >= FEWEST_IN_BANDS
    if source == "prior":
        verb = "allows for" if good else "hardly expects"
        return f"Before seeing the data, the model {verb} a cohort like yours: {count}."
    return f"Once fitted, it simulates cohorts {'like' if good else 'unlike'} yours: {count}."


def recovery_reading(recovery: pd.DataFrame) -> str:
    held = recovery["truth"].between(recovery["lower90"], recovery["upper90"]).mean()
    verdict = "finds" if held >= 0.75 else "often misses"
    return f"On simulated cohorts it {verdict} the truth: {held:.0%} of its 90% intervals hold it."
