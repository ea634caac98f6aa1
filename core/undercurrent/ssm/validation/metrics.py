"""What validation's forecasts add up to. Reading them needs no sampler."""

from collections.abc import Iterable
from typing import Self

import numpy as np
import pandas as pd
from pydantic import Field

from undercurrent.records import Frozen
from undercurrent.ssm.cohort import FEW_PATIENTS, Cohort, Study
from undercurrent.ssm.fit import ModelName
from undercurrent.ssm.models import MODELS
from undercurrent.ssm.scales import Scale
from undercurrent.words import counted

CLEAR = 2.0  # standard errors
MOST_POINTS = 12  # along a curve
FORECAST = ["patient", "cutoff", "time"]
SCORES = ["model", "fold", *FORECAST, "observed", "lpd", "crps", "lower90", "upper90"]

# What the scores call a model when it is run without its covariates.
WITHOUT_COVARIATES = {name: f"{name} without covariates" for name in MODELS}
_MODEL_OF = {label: MODELS[name] for name, label in WITHOUT_COVARIATES.items()}


def in_words(label: str, short: bool = False) -> str:
    """A model's name for someone who has not read the manual."""
    if model := _MODEL_OF.get(label):
        return f"{model.title}, no covariates" if short else f"{model.meaning} without covariates"
    return MODELS[label].title if short else MODELS[label].meaning


def guesses(labels: Iterable[str]) -> list[str]:
    """Those that would squash a chart."""
    return [label for label in labels if label in MODELS and MODELS[label].is_guess]


class Plan(Frozen):
    models: tuple[ModelName, ...] = Field(default=tuple(MODELS), min_length=1)
    folds: int = Field(default=7, ge=2, le=100)
    refit: bool = False
    compare_covariates: bool = True  # the first model that takes them is also run without
    landmark: tuple[float, float] | None = None  # and the horizon, for the chance of being alive

    @classmethod
    def typed(
        cls,
        cohort: Cohort,
        judged: str | None = None,
        models: str | Iterable[str] | None = None,
        folds: int | None = None,
        refit: bool = False,
        compare_covariates: bool | None = None,
        landmark: tuple[float, float] | None = None,
    ) -> Self:
        """By default every model, and the first also without its covariates."""
        named = (
            models.split(",") if isinstance(models, str) else MODELS if models is None else models
        )
        chosen = {
            "models": list(dict.fromkeys([judged, *named] if judged else named)),
            "folds": max(2, min(cls().folds, len(cohort.baseline))) if folds is None else folds,
            "refit": refit,
            "landmark": landmark,
            "compare_covariates": not models if compare_covariates is None else compare_covariates,
        }
        return cls.checked(chosen, "An option")


def small_error(scale: Scale) -> float:
    """A forecast within this is accurate: the MCID, or else a tenth of the range."""
    return scale.mcid or scale.span / 10


def next_visits(scores: pd.DataFrame) -> pd.DataFrame:
    return scores[scores["ahead"] == 1]


def mean_and_error(values: pd.Series, patients: pd.Series) -> tuple[float, float]:
    """One patient's forecasts are not independent, so the standard error is over patients."""
    sums = (values - values.mean()).groupby(patients.to_numpy()).sum()
    variance = (sums**2).sum() * len(sums) / max(len(sums) - 1, 1)
    return values.mean(), float(np.sqrt(variance)) / len(values)


def difference(
    scores: pd.DataFrame, model: str, other: str, metric: str = "crps"
) -> tuple[float, float]:
    """The first model's mean less the other's, on the same forecasts; and its standard error."""
    by_model = scores[scores["model"].isin([model, other])].pivot(
        index=FORECAST, columns="model", values=metric
    )
    return mean_and_error(by_model[model] - by_model[other], by_model.index.to_frame()["patient"])


def _share_below(scores: pd.DataFrame, level: float) -> pd.Series:
    """How much of each score is below that quantile, where the chance of all that rounds to it is
    shared out evenly. It is what a randomised PIT averages to."""
    tied = (scores["p_at_most"] - scores["p_below"]).clip(1e-9)
    return ((level - scores["p_below"]) / tied).clip(0, 1)


def unconverged(scores: pd.DataFrame) -> list[str]:
    """The models whose chains did not converge in some fold."""
    return scores["model"][~scores.get("converged", scores["model"].notna())].unique().tolist()


def summary(scores: pd.DataFrame, scale: Scale) -> pd.DataFrame:
    """A row a model, the best CRPS first. Differences are from the first model validated."""
    observed, lead = scores["observed"], scores["model"].iloc[0]
    each = scores[["lpd", "crps"]].assign(
        rmse=(scores["mean"] - observed) ** 2,
        accuracy=abs(scores["median"] - observed) < small_error(scale),
        probabilistic_accuracy=scores["p_close"],
        coverage50=_share_below(scores, 0.75) - _share_below(scores, 0.25),
        coverage90=_share_below(scores, 0.95) - _share_below(scores, 0.05),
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
    """How often the score fell below each quantile."""
    levels, parts = np.linspace(0, 1, 21), []
    for model, rows in scores.groupby("model", sort=False):
        shares = np.array([_share_below(rows, level).mean() for level in levels])
        parts.append(pd.DataFrame({"model": model, "x": 100 * levels, "y": 100 * shares}))
    return pd.concat(parts)


def verdict(scores: pd.DataFrame, scale: Scale) -> str:
    """The first model at the next visit, against the best of the simple ones."""
    scores = next_visits(scores)
    lead, table = scores["model"].iloc[0], summary(scores, scale).set_index("model")
    if lead in unconverged(scores):
        return (
            f"No verdict can be given: {in_words(lead)} did not converge in every fold, so its "
            "forecasts there may be wrong."
        )
    if (patients := scores["patient"].nunique()) < FEW_PATIENTS:
        return f"With {counted(patients, 'patient')} to test on, these results may well be chance."
    held = table.loc[lead, "coverage90"]
    missed = "too seldom" if held < 0.9 else "with room to spare"
    honest = "as they should" if 0.85 <= held <= 0.95 else missed
    ranges = f"its 9-in-10 ranges held {held:.0%} of the time, {honest}."
    others = [m for m in table.index if m != lead and m in MODELS]
    if not (rivals := [m for m in others if MODELS[m].is_reference] or others):
        return f"For {in_words(lead)}, {ranges}"
    gap, error = difference(scores, lead, rivals[0])
    size = f"{abs(gap) / table.loc[rivals[0], 'crps']:.0%}"
    place = f"{size} better than" if gap < 0 else f"{size} worse than"
    place = place if abs(gap) > CLEAR * error else "about as well as"
    return (
        f"{in_words(lead).capitalize()} forecasts the next visit {place} its best simple rival, "
        f"{in_words(rivals[0])}, and {ranges}"
    )


def covariates_help(scores: pd.DataFrame) -> tuple[bool, str] | None:
    """Over all forecasts, as covariates tell most before a patient's own scores do."""
    labels = set(scores["model"])
    if not (pairs := [pair for pair in WITHOUT_COVARIATES.items() if labels.issuperset(pair)]):
        return None
    model, plain = pairs[0]
    if {model, plain} & set(unconverged(scores)):
        return False, "A fold did not converge, so it cannot be said whether the covariates help."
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
