"""What forecasts say in clinical terms: intervals, and the chances of response and of each band."""

from itertools import pairwise

import numpy as np
import pandas as pd

from undercurrent.arrays import Floats
from undercurrent.errors import InputError
from undercurrent.running import Listener, each, unheard
from undercurrent.ssm.cohort import Cohort
from undercurrent.ssm.fit import Fit
from undercurrent.ssm.forecast import Forecaster
from undercurrent.ssm.models.common.draws import Forecast
from undercurrent.ssm.scales import Response, Scale
from undercurrent.words import listing

QUANTILES = {"lower90": 0.05, "lower50": 0.25, "median": 0.5, "upper50": 0.75, "upper90": 0.95}
IMPROVED, WORSENED = "p[improved]", "p[worsened]"
ALIVE = "p_alive"
TOLERANCE = 1e-9  # so that a score exactly at a threshold meets it
STEPS_PAST_THE_DATA = 2
DETECTABLE = 1.96 * 2**0.5  # times the noise of one measurement
MISS_ERRORS = 2.5  # standard errors
LEAST_MISS = 0.15  # sds of the scores, as the error is nothing where all score alike


def chance_column(name: str) -> str:
    return f"p[{name}]"


def usual_time(cohort: Cohort) -> float:
    """What a forecast is for, unless another time is chosen."""
    return float(cohort.study.times(cohort.last_step + STEPS_PAST_THE_DATA))


def meaningful_change(fit: Fit, score: float | None = None) -> float:
    """The scale's MCID or, where it has none, the smallest detectable change from that score.

    Two measurements of an unchanged patient differ by that much one time in twenty. By default
    the score is the cohort's mean.
    """
    scale = fit.cohort.study.scale
    if scale.mcid:
        return scale.mcid
    change = DETECTABLE * fit.model.noise_at(
        fit.cohort.visits["score"].mean() if score is None else score
    )
    if scale.is_ordinal:
        return np.ceil(change / scale.resolution) * scale.resolution
    return change


def change_words(scale: Scale) -> str:
    """What can be said of a `meaningful_change`. Only an MCID says that it matters."""
    return "matters to patients" if scale.mcid else "is larger than measurement noise"


def improvement(scale: Scale, baseline: Floats | float, scores: Floats) -> Floats:
    return scores - baseline if scale.higher_is_better else baseline - scores


def responded(scale: Scale, response: Response, baseline: Floats | float, scores: Floats) -> Floats:
    if response.score is not None:
        baseline = response.score
    way = np.abs(baseline if np.isinf(scale.best) else scale.best - baseline)
    needed = response.share * way + response.points
    return improvement(scale, baseline, scores) >= needed - TOLERANCE  # type: ignore[return-value]


def outcomes(forecast: Forecast, scale: Scale, baseline: float, change: float) -> pd.DataFrame:
    """A row a time. Chances are those of the recorded score, against the `baseline` score.

    Where death is modelled, all but `p_alive` are given that she is alive, and empty after a death.
    """
    return pd.DataFrame(_columns(forecast, scale, baseline, change))


def _columns(forecast: Forecast, scale: Scale, baseline: float, change: float) -> dict[str, Floats]:
    columns = {"time": forecast.times}
    recorded = scale.recorded(forecast.score)
    scores = recorded if scale.is_ordinal else forecast.score
    for name, draws in (("latent", forecast.latent), ("score", scores)):
        ordered = np.sort(draws.clip(*scale.limits), axis=1)
        columns[f"{name}_mean"] = ordered.mean(axis=1)
        for label, quantile in QUANTILES.items():
            columns[f"{name}_{label}"] = ordered[:, int(quantile * ordered.shape[1])].copy()
    events = {
        chance_column(response.name): responded(scale, response, baseline, recorded)
        for response in scale.responses
    }
    columns |= {name: happened.mean(axis=1) for name, happened in events.items()}
    if scale.higher_is_better is not None:
        gained = improvement(scale, baseline, recorded)
        columns[IMPROVED] = (gained >= change - TOLERANCE).mean(axis=1)
        columns[WORSENED] = (gained <= TOLERANCE - change).mean(axis=1)
    reached = [(recorded >= band.lowest - TOLERANCE).mean(axis=1) for band in scale.bands[1:]]
    for band, (at_least, beyond) in zip(
        scale.bands, pairwise([np.ones(len(recorded)), *reached, np.zeros(1)]), strict=False
    ):
        columns[chance_column(band.name)] = at_least - beyond
    if forecast.alive is None:
        return columns
    of_the_living = {name: np.where(forecast.alive > 0, x, np.nan) for name, x in columns.items()}
    return of_the_living | {"time": forecast.times, ALIVE: forecast.alive}


def cohort_outcomes(
    fit: Fit,
    report: Listener = unheard,
    cohort: Cohort | None = None,
    patients: list[str] | None = None,
    times: Floats | None = None,
) -> pd.DataFrame:
    """Each patient's outcomes at each time, given all her visits in `cohort`.

    The defaults are the fitted cohort, all its patients, and every step.
    """
    forecaster, cohort = Forecaster(fit), cohort or fit.cohort
    patients = cohort.patients if patients is None else patients
    if strangers := [patient for patient in patients if patient not in cohort.histories]:
        raise InputError(
            f"There is no patient {listing(strangers)}, but {listing(cohort.patients)}."
        )
    if not patients:
        raise InputError("There is no patient to forecast, or no visit that the fit has not seen.")
    subjects = dict(zip(patients, forecaster.describe(cohort.baseline.loc[patients]), strict=True))
    latest = max((cohort.histories[patient] for patient in patients), key=lambda h: h.times[-1])
    times = forecaster.grid(latest) if times is None else np.asarray(times, dtype=float)

    def one(patient: str) -> dict[str, Floats]:
        history, subject = cohort.histories[patient], subjects[patient]
        forecast = forecaster.as_refitted(patient, cohort.baseline, history, subject, times)
        first = history.scores[0]
        return _columns(forecast, cohort.study.scale, first, meaningful_change(fit, first))

    parts = list(each(one, patients, "Forecasting each patient", report, here=True))
    table = pd.DataFrame(
        {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
    )
    table.insert(0, "patient", np.repeat(patients, len(times)))
    return table.assign(beyond_data=table["time"] > fit.cohort.last_time)


def flagged(fit: Fit, forecasts: pd.DataFrame) -> pd.DataFrame:
    """Every row says whether it can be trusted, as rows get copied without their context."""
    return forecasts.assign(
        converged=fit.convergence.converged, simulated=fit.cohort.study.simulated
    )


def observed_course(cohort: Cohort, response: Response | None = None) -> pd.DataFrame:
    """By arm and step: patients seen, their mean score with its standard error, and responders.

    For this summary alone, a visit off the grid counts at the nearest step.
    """
    study, visits = cohort.study, cohort.visits
    times = study.nearest(visits["time"])
    baseline = visits.groupby("patient")["score"].transform("first")
    nearest = visits.assign(
        arm=visits["patient"].map(cohort.arms),
        time=times,
        distance=abs(visits["time"] - times),
        responded=responded(study.scale, response, baseline, visits["score"])
        if response
        else np.nan,
    )
    nearest = nearest.sort_values("distance", kind="stable").drop_duplicates(["patient", "time"])
    return nearest.groupby(["arm", "time"], as_index=False).agg(
        seen=("score", "size"),
        score=("score", "mean"),
        error=("score", "sem"),
        responders=("responded", "mean"),
    )


def modelled_course(
    cohort: Cohort, forecasts: pd.DataFrame, response: Response | None = None
) -> pd.DataFrame:
    """By arm and step: the model's mean score and share of responders, among the living.

    It counts those who left.
    """
    names = {"score_mean": "score"} | (
        {chance_column(response.name): "responders"} if response else {}
    )
    groups = [forecasts["patient"].map(cohort.arms).rename("arm"), forecasts["time"]]
    alive = forecasts.get(ALIVE, pd.Series(1.0, forecasts.index))
    sums = forecasts[list(names)].rename(columns=names).mul(alive, axis=0).groupby(groups).sum()
    return sums.div(alive.groupby(groups).sum(), axis=0).dropna().reset_index()


def missed_times(cohort: Cohort, forecasts: pd.DataFrame) -> list[float]:
    """When the model's mean is well away from that of the patients seen.

    Only visits that most of an arm came to count, since those who stay may differ from the rest.
    """
    observed, modelled = observed_course(cohort), modelled_course(cohort, forecasts)
    both = observed.merge(modelled, on=["arm", "time"], suffixes=("", "_model"))
    attended = both["seen"] >= np.maximum(10, 0.8 * both.groupby("arm")["seen"].transform("max"))
    allowed = np.maximum(MISS_ERRORS * both["error"], LEAST_MISS * cohort.visits["score"].std())
    missed = attended & ((both["score"] - both["score_model"]).abs() > allowed)
    return sorted(set(both.loc[missed, "time"]))


def patients_at(cohort: Cohort, forecasts: pd.DataFrame, time: float) -> pd.DataFrame:
    """A row a patient: her arm, her visits so far, and her outcomes at one time."""
    seen = cohort.visits.groupby("patient", sort=False).agg(
        visits=("score", "size"),
        first_score=("score", "first"),
        last_score=("score", "last"),
        last_seen=("time", "last"),
    )
    at = forecasts[forecasts["time"] == time].set_index("patient")
    return seen.assign(arm=cohort.arms).join(at).reset_index()
