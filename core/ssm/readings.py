"""A fit's parameters and checks in the words and units of the clinic."""

import numpy as np
import pandas as pd

from core.arrays import Floats
from core.ssm.cohort import Study
from core.ssm.draws import Subject
from core.ssm.flexible.forecast import Flexible
from core.ssm.forecast import Forecaster
from core.ssm.outcomes import DETECTABLE

PRIORS = {
    "noise": "Typical noise",
    "level": "Long-run level",
    "level_sd": "Doubt about that level (sd)",
    "spread": "How much patients' levels differ",
    "usual": "Usual score",
    "variation": "How much scores vary (sd)",
}

type Row = tuple[str, Floats, str, str]


def score_words(score: float, study: Study) -> str:
    return f"{score:.{0 if abs(score) >= 10 else 1 if study.scale.span > 2 else 2}f}"


def forecast_reading(study: Study, who: str, at: pd.Series, is_ahead: bool) -> str:
    """`at` is one row of her outcomes."""
    verb = "will probably score" if is_ahead else "would probably have scored"
    middle, low, high = (
        score_words(at[f"score_{n}"], study) for n in ("median", "lower90", "upper90")
    )
    return (
        f"At {study.when(at['time'])}, {who} {verb} about {middle} on {study.scale.name}: "
        f"9 times in 10, between {low} and {high}."
    )


def plain_parameters(forecaster: Forecaster) -> pd.DataFrame:
    """A row a quantity: what it is, its median and 90% interval, its unit and its meaning."""
    posterior, model = forecaster.fit.trace["posterior"], forecaster.model
    draws = {str(name): own.to_numpy().ravel() for name, own in posterior.data_vars.items()}
    own = _flexible(forecaster, model) if isinstance(model, Flexible) else _paper(forecaster, draws)
    where = " at the cohort's average score" if isinstance(model, Flexible) else ""
    rows = [
        ("Measurement noise", draws["sigma_meas"], "points",
         f"How far a recorded score typically is from the underlying severity{where}."),
        *own,
        ("Spread of long-run levels", draws["sigma_inf"], "points",
         "How much patients differ in where they settle."),
        ("Smallest detectable change", DETECTABLE * draws["sigma_meas"], "points",
         "Two scores of an unchanged patient differ by less, 19 times in 20 (1.96 × √2 × noise)."),
    ]  # fmt: skip
    return pd.DataFrame(
        [
            (name, *np.quantile(x, [0.5, 0.05, 0.95]), unit, meaning)
            for name, x, unit, meaning in rows
        ],
        columns=["quantity", "median", "lower90", "upper90", "unit", "meaning"],
    )


def _paper(forecaster: Forecaster, draws: dict[str, Floats]) -> list[Row]:
    study = forecaster.fit.cohort.study
    return [
        ("Real fluctuation", draws["sigma_lat"], "points",
         f"How far the underlying severity typically wanders in {study.lasting(study.step)}."),
        ("Time to get halfway", study.step * np.log(0.5) / np.log(draws["mu_alpha"]),
         study.units, "How soon a typical patient is halfway to the long-run level."),
        ("Long-run level", draws["mu_inf"].clip(study.scale.low, study.scale.high), "points",
         "Where a typical patient tends, leaving aside the ends of the scale"
         + (", with average covariates and default categories." if "beta" in draws else ".")),
    ]  # fmt: skip


def _flexible(forecaster: Forecaster, model: Flexible) -> list[Row]:
    cohort = forecaster.fit.cohort
    study, average = cohort.study, np.mean([s.design for s in forecaster.subjects.values()], axis=0)
    first, last = (model.typical(Subject(average), t) for t in (study.start, cohort.last_time))
    return [
        ("Real fluctuation", model.p["sigma_lat"], "points",
         "How far the underlying severity strays from a patient's own course, in time."),
        ("Typical score at baseline", first, "points", "Half of the patients start above this."),
        (f"Typical score at {study.when(cohort.last_time)}", last, "points",
         "Over all arms, and counting those who left."),
    ]  # fmt: skip


def predictive_reading(predictive: pd.DataFrame, source: str) -> str:
    inside = predictive["seen"].between(predictive["lower90"], predictive["upper90"])
    count, good = (
        f"{inside.sum()} of {len(inside)} points are in their bands",
        inside.mean() >= 0.75,
    )
    if source == "prior":
        verb = "allows for" if good else "hardly expects"
        return f"Before seeing the data, the model {verb} a cohort like yours: {count}."
    return f"Once fitted, it simulates cohorts {'like' if good else 'unlike'} yours: {count}."


def recovery_reading(recovery: pd.DataFrame) -> str:
    held = recovery["truth"].between(recovery["lower90"], recovery["upper90"]).mean()
    verdict = "finds" if held >= 0.75 else "often misses"
    return f"On simulated cohorts it {verdict} the truth: {held:.0%} of its 90% intervals hold it."
