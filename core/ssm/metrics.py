"""What validation's forecasts add up to. Reading them needs no sampler."""

import numpy as np
import pandas as pd
from pydantic import Field

from core.records import Frozen
from core.ssm.cohort import FEW_PATIENTS, Study
from core.ssm.fit import MODELS, STATE_SPACE, ModelName
from core.ssm.scales import Scale
from core.words import counted

WITHOUT = " without covariates"
CLEAR = 2.0  # standard errors
MOST_POINTS = 12  # along a curve
SCORES = [
    "model",
    "fold",
    "patient",
    "cutoff",
    "time",
    "observed",
    "lpd",
    "crps",
    "lower90",
    "upper90",
]
FORECAST = ["patient", "cutoff", "time"]
MEANINGS = {
    "flexible": "the flexible model",
    "paper": "the paper's model",
    "uniform": "a blind guess",
    "rw": "carrying the last score forward",
    "ar": "one drift for everyone",
    "mixed-ar": "a drift for each patient",
    "mmrm": "a trial statistician's MMRM",
}


_SHORT = {
    "flexible": "Flexible",
    "paper": "The paper's",
    "uniform": "Blind guess",
    "rw": "Last score",
    "ar": "One drift",
    "mixed-ar": "Own drift",
    "mmrm": "MMRM",
}


def in_words(label: str, short: bool = False) -> str:
    """A model's name for someone who has not read the manual."""
    model = label.removesuffix(WITHOUT)
    if short:
        return _SHORT[model] + ", no covariates" * (model != label)
    return MEANINGS[model] + label.removeprefix(model)


class Plan(Frozen):
    models: tuple[ModelName, ...] = Field(default=MODELS, min_length=1)
    folds: int = Field(default=7, ge=2, le=100)
    refit: bool = False
    compare_covariates: bool = True  # the first model that takes them is also run without


def usual_folds(patients: int) -> int:
    return max(2, min(Plan().folds, patients))


def small_error(scale: Scale) -> float:
    """A forecast within this is accurate: the MCID, or else a tenth of the range."""
    return scale.mcid or scale.span / 10


def next_visits(scores: pd.DataFrame) -> pd.DataFrame:
    return scores[scores["ahead"] == 1]


def mean_and_error(values: pd.Series, patients: pd.Series) -> tuple[float, float]:
    """One patient's forecasts are not independent, so the standard error is over patients."""
    sums = (values - values.mean()).groupby(patients.to_numpy()).sum()
    return values.mean(), float(np.sqrt((sums**2).sum() * len(sums) / max(len(sums) - 1, 1))) / len(
        values
    )


def difference(
    scores: pd.DataFrame, model: str, other: str, metric: str = "crps"
) -> tuple[float, float]:
    """The first model's mean less the other's, on the same forecasts; and its standard error."""
    by_model = scores[scores["model"].isin([model, other])].pivot(
        index=FORECAST, columns="model", values=metric
    )
    return mean_and_error(by_model[model] - by_model[other], by_model.index.to_frame()["patient"])


def summary(scores: pd.DataFrame, scale: Scale) -> pd.DataFrame:
    """A row a model, the best CRPS first. Differences are from the first model validated."""
    observed, lead = scores["observed"], scores["model"].iloc[0]
    each = scores[["lpd", "crps"]].assign(
        rmse=(scores["mean"] - observed) ** 2,
        accuracy=abs(scores["median"] - observed) < small_error(scale),
        probabilistic_accuracy=scores["p_close"],
        coverage50=observed.between(scores["lower50"], scores["upper50"]),
        coverage90=observed.between(scores["lower90"], scores["upper90"]),
    )
    table = each.groupby(scores["model"]).mean().astype(float).sort_values("crps")
    table["rmse"] **= 0.5
    for metric in ("crps", "lpd"):
        pairs = [difference(scores, model, lead, metric) for model in table.index]
        table[[f"{metric}_difference", f"{metric}_error"]] = pairs
    return table.reset_index()


def _binned(values: pd.Series, study: Study) -> pd.Series:
    """Times as they are if they are few, or else each as the middle one of its group."""
    if values.nunique() <= MOST_POINTS:
        return values
    steps = (values / study.step).round() * study.step
    if steps.nunique() <= MOST_POINTS:
        return steps
    return values.groupby(pd.qcut(values, MOST_POINTS, duplicates="drop")).transform("median")


def by_horizon(scores: pd.DataFrame, study: Study, metric: str) -> pd.DataFrame:
    horizon = _binned((scores["time"] - scores["cutoff"]).round(9), study).rename("x")
    return scores.groupby(["model", horizon], sort=False)[metric].mean().rename("y").reset_index()


def learning_curve(scores: pd.DataFrame, study: Study, metric: str) -> pd.DataFrame:
    """By cut-off, as if each forecast looked the usual gap ahead: early ones look further."""
    horizon = np.log(scores["time"] - scores["cutoff"])
    far = horizon - horizon[scores["ahead"] == 1].median()
    # An error grows by a factor, and a log density falls by an amount.
    is_error = metric == "crps"
    table = pd.DataFrame(
        {"y": np.log(scores[metric] + 1e-9) if is_error else scores[metric], "far": far}
    )
    groups = [scores["model"], _binned(scores["cutoff"], study).rename("x")]
    within = table - table.groupby(groups).transform("mean")
    sums = within.mul(within["far"], axis=0).groupby(scores["model"]).transform("sum")
    adjusted = table["y"] - far * (sums["y"] / sums["far"].where(sums["far"] > 1e-9)).fillna(0)
    adjusted = np.exp(adjusted) if is_error else adjusted
    return adjusted.groupby(groups, sort=False).mean().rename("y").reset_index()


def calibration(scores: pd.DataFrame) -> pd.DataFrame:
    """How often the score fell below each quantile. A tie at an end of the range is shared out."""
    levels, parts = np.linspace(0, 1, 21), []
    for model, own in scores.groupby("model", sort=False):
        below, tied = own["p_below"].to_numpy(), (own["p_at_most"] - own["p_below"]).to_numpy()
        shares = ((levels[:, None] - below) / np.maximum(tied, 1e-9)).clip(0, 1).mean(axis=1)
        parts.append(pd.DataFrame({"model": model, "x": 100 * levels, "y": 100 * shares}))
    return pd.concat(parts)


def verdict(scores: pd.DataFrame, scale: Scale) -> str:
    """The first model at the next visit, against the best of the simple ones."""
    scores = next_visits(scores)
    lead, table = scores["model"].iloc[0], summary(scores, scale).set_index("model")
    if (patients := scores["patient"].nunique()) < FEW_PATIENTS:
        return f"With {counted(patients, 'patient')} to test on, these results may well be chance."
    held = table.loc[lead, "coverage90"]
    honest = (
        "as they should"
        if 0.85 <= held <= 0.95
        else "too seldom"
        if held < 0.9
        else "with room to spare"
    )
    ranges = f"its 9-in-10 ranges held {held:.0%} of the time, {honest}."
    others = [m for m in table.index if m != lead and not m.endswith(WITHOUT)]
    if not (rivals := [m for m in others if m not in STATE_SPACE] or others):
        return f"For {MEANINGS[lead]}, {ranges}"
    gap, error = difference(scores, lead, rivals[0])
    size = f"{abs(gap) / table.loc[rivals[0], 'crps']:.0%}"
    place = f"{size} better than" if gap < 0 else f"{size} worse than"
    place = place if abs(gap) > CLEAR * error else "about as well as"
    return (
        f"{MEANINGS[lead].capitalize()} forecasts the next visit {place} its best simple rival, "
        f"{MEANINGS[rivals[0]]}, and {ranges}"
    )


def covariates_help(scores: pd.DataFrame) -> tuple[bool, str] | None:
    """Over all forecasts, as covariates tell most before a patient's own scores do."""
    plain = next((m for m in scores["model"].unique() if m.endswith(WITHOUT)), None)
    if plain is None or (model := plain.removesuffix(WITHOUT)) not in set(scores["model"]):
        return None
    if scores["patient"].nunique() < FEW_PATIENTS:
        return False, "There are too few patients to tell whether the covariates help."
    gap, error = difference(scores, model, plain)
    usual = scores.loc[scores["model"] == plain, "crps"].mean()
    change, margin = gap / usual, CLEAR * error / usual
    helps = change < -margin
    lead = "The covariates help" if helps else "The covariates add nothing clear"
    return helps, (
        f"{lead}: with them, the error in forecasts for new patients changes by {change:+.0%} "
        f"(plausibly {change - margin:+.0%} to {change + margin:+.0%})."
    )
