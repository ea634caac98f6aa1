"""Held-out chances of being alive, against a Cox model at a landmark.

Those alive at the landmark are judged from their visits so far, on outliving the horizon.
"""

import numpy as np
import pandas as pd

from undercurrent.arrays import Floats
from undercurrent.errors import InputError
from undercurrent.ssm.cohort import Cohort, Study
from undercurrent.ssm.covariates import design_matrix, plan_covariates
from undercurrent.ssm.validation.metrics import in_words
from undercurrent.time_to_event import baseline_survival, brier, concordance, cox
from undercurrent.words import counted

COX = "landmark Cox"
FEWEST_DEATHS = 10
RIDGE = 0.1
LAST_SCORE = "\0last score"  # which no column can be called


def landmark_and_horizon(cohort: Cohort, chosen: tuple[float, float] | None) -> tuple[float, float]:
    """By default the times of a fifth and four fifths of the deaths, rounded down to one figure."""
    start, (until, died) = cohort.study.start, cohort.survival
    if chosen is None:
        times = (cohort.last_followed - start) * np.array([0.25, 0.5])
        if died.sum() >= FEWEST_DEATHS:
            early, late = np.quantile(until[died] - start, [0.2, 0.8]).clip(times[0] / 50)
            times = np.array([min(early, late / 2), late])
        digit = 10 ** np.floor(np.log10(times))
        landmark, horizon = (start + np.floor(times / digit + 1e-9) * digit).round(9)
        return float(landmark), float(horizon)
    if not start <= chosen[0] < chosen[1] < cohort.last_followed:
        raise InputError(
            f"The landmark has to come before the horizon, and both from "
            f"{cohort.study.when(start)} to before {cohort.last_followed:.4g}, when follow-up ends."
        )
    return chosen


def at_landmark(cohort: Cohort, landmark: float) -> pd.DataFrame:
    """A row for each patient who is still followed: her last score, and how her follow-up ended."""
    until, died = cohort.survival
    so_far = cohort.visits[cohort.visits["time"] <= landmark].groupby("patient")["score"].last()
    table = pd.DataFrame({"followed": until, "died": died}, cohort.baseline.index)
    return table.assign(**{LAST_SCORE: so_far})[until > landmark].dropna()


def cox_chances(
    training: Cohort, others: Cohort, patients: pd.Index, landmark: float, horizon: float
) -> Floats:
    """From the last score, as a logarithm if it is skewed, and the covariates."""
    columns, living = list(training.study.covariates), at_landmark(training, landmark)
    if living.empty:
        return np.full(len(patients), np.nan)
    taught = living[[LAST_SCORE]].join(training.baseline[columns])
    asked = at_landmark(others, landmark).loc[patients, [LAST_SCORE]].join(others.baseline[columns])
    covariates = plan_covariates(taught.loc[:, taught.nunique() > 1])
    asked = asked.assign(**{c.column: c.familiar(asked[c.column]) for c in covariates})
    times, died = _until(living, horizon)
    beta = cox(design := design_matrix(covariates, taught), times, died, RIDGE)
    surviving = baseline_survival(np.exp(design @ beta), times, died, horizon)
    return surviving ** np.exp(design_matrix(covariates, asked) @ beta)


def survival_summary(chances: pd.DataFrame, landmark: float, horizon: float) -> pd.DataFrame:
    """A row a model. `chances` has model, p_alive, followed and died."""
    rows = []
    for model, own in chances.dropna().groupby("model", sort=False):
        alive, (times, died) = own["p_alive"].to_numpy(), _until(own, horizon)
        row = {"model": model, "landmark": landmark, "horizon": horizon, "patients": len(own)}
        row |= {"deaths": int(died.sum()), "concordance": np.nan, "brier": np.nan}
        if died.any() and (times > times[died].min()).any():
            row["concordance"] = concordance(alive, times, died)
            row["brier"] = brier(alive, own["followed"].to_numpy(), own["died"].to_numpy(), horizon)
        rows.append(row)
    return pd.DataFrame(rows)


def survival_verdict(summary: pd.DataFrame, study: Study) -> str:
    lead, rival = summary.iloc[0], summary.iloc[-1]
    among = (
        f"Of {counted(lead['patients'], 'patient')} alive at {study.when(lead['landmark'])}, "
        f"{lead['deaths']:,} died by {study.when(lead['horizon'])}"
    )
    if lead["deaths"] < FEWEST_DEATHS:
        return f"{among}: too few to judge the chances of being alive."
    return (
        f"{among}. Given two patients, {in_words(lead['model'])} picked who would die first "
        f"{lead['concordance']:.0%} of the time, against {rival['concordance']:.0%} for a Cox "
        f"model on the last score{' and the covariates' * bool(study.covariates)}. Its Brier "
        f"score, an error, was {lead['brier']:.3f} against {rival['brier']:.3f}."
    )


def _until(table: pd.DataFrame, horizon: float) -> tuple[Floats, np.ndarray]:
    """Times and deaths, with follow-up stopped at the horizon."""
    times = table["followed"].to_numpy()
    return times.clip(max=horizon), table["died"].to_numpy() & (times <= horizon)
