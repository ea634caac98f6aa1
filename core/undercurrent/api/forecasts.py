"""Fit a model to a table of visits, forecast from it, and test it on held-out patients."""

import logging
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Unpack

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import xarray as xr

from undercurrent.api.visits import ReadKeywords, read_visits, texts, with_more_visits
from undercurrent.errors import ConvergenceWarning, InputError, naming_keywords
from undercurrent.running import Listener, each, unheard
from undercurrent.ssm import fitting
from undercurrent.ssm.cohort import FEW_PATIENTS, FEW_WARNING, Cohort
from undercurrent.ssm.fit import Fit, Settings
from undercurrent.ssm.forecast import Forecaster
from undercurrent.ssm.forecast.outcomes import cohort_outcomes, flagged, usual_time
from undercurrent.ssm.intake.reading import Reading
from undercurrent.ssm.validation import metrics
from undercurrent.ssm.validation.folds import cross_validate
from undercurrent.ssm.validation.survival import survival_verdict
from undercurrent.tables.reading import TableLike
from undercurrent.words import counted

log = logging.getLogger(__name__)

type Patient = str | int


class FitKeywords(ReadKeywords, total=False):
    model: str
    seed: int
    priors: dict[str, float]
    unshrunk: str | Sequence[str]
    draws: int
    max_draws: int
    max_minutes: float


@dataclass(frozen=True, eq=False, repr=False)
class FitResult:
    """A fitted model, from `uc.fit`. Scores are in points, and times in the table's unit.

    Dates become weeks since each patient's first visit.

    >>> import undercurrent as uc
    >>> fit = uc.fit(uc.simulated_trial(), score="EASI")
    >>> fit.converged, fit.forecast("SIM01", times=[26, 28])["time"].tolist()
    (True, [26.0, 28.0])
    """

    fit: Fit
    reading: Reading | None = None

    @property
    def converged(self) -> bool:
        """Whether R-hat, the effective sample size and the count of divergences all pass."""
        return self.fit.convergence.converged

    def summary(self) -> pd.DataFrame:
        """The posterior's `mean`, `sd`, `ess_bulk` and `r_hat`, indexed by parameter."""
        return self.fit.summary.set_index("parameter")[["mean", "sd", "ess_bulk", "r_hat"]]

    def forecast(
        self,
        patients: Patient | Iterable[Patient] | None = None,
        *,
        visits: TableLike | None = None,
        times: float | Sequence[float] | None = None,
    ) -> pd.DataFrame:
        """The posterior predictive distribution: a row for each patient and time, as forecast.csv.

        Args:
            patients: By default everyone or, with `visits`, those whom they are about.
            visits: More visits, of known patients or new ones, with the columns of the fitted
                table. They are conditioned on exactly, with no refit.
            times: By default, every step from baseline to half as far again as the last visit.

        Returns:
            `patient` (as text) and `time`; the mean and quantiles of the latent severity
            (`latent_*`) and of the score that a visit would record (`score_*`); and the chance of
            each response and band (`p[...]`). Where death is modelled, these are given that she is
            alive, and `p_alive` is the chance of that.
        """
        if isinstance(patients, pd.DataFrame):
            raise InputError("Pass a table of new visits as `visits`.")
        return self._forecast(self._cohort(visits), patients, times)

    def plot(
        self, patient: Patient, visits: TableLike | None = None, time: float | None = None
    ) -> go.Figure:
        """Her fan chart, with the forecast for `time` marked. `visits` are as for `forecast`."""
        from undercurrent.figures.fan import fan_chart

        if np.ndim(patient) or isinstance(time, Iterable):
            raise InputError("A chart is of one patient, and marks one time.")
        cohort, [name] = self._cohort(visits), texts(patient)
        time = usual_time(cohort) if time is None else time
        times = np.union1d(Forecaster(self.fit).grid(cohort.histories.get(name)), [time])
        table = self._forecast(cohort, name, times.tolist())
        history = cohort.histories[name]
        return fan_chart(self.fit.cohort, table, history, history.last_contact, time)

    def to_arviz(self) -> xr.DataTree:
        """The groups `posterior`, `sample_stats`, `observed_data` and `log_likelihood`.

        The log-likelihood is by patient, with her random effects summed out, so `az.loo` leaves
        out one patient at a time. A model with no posterior draws, such as `mmrm`, lacks it.
        """
        fit, tree = self.fit, self.fit.trace.copy()
        cohort, model, subjects = fit.cohort, fit.model, Forecaster(fit).subjects
        visits = cohort.visits.rename_axis("visit").to_xarray()
        tree["observed_data"] = visits.set_coords(["patient", "time"])
        if not (shape := (fit.convergence.chains, fit.convergence.draws))[0]:
            return tree
        draws = np.array_split(np.arange(np.prod(shape)), -(-np.prod(shape) // model.draw_count))
        parts = [replace(model, draws=part) for part in draws]

        def by_draw(patient: str) -> list[Any]:
            return [p.log_likelihood(cohort.histories[patient], subjects[patient]) for p in parts]

        logs = list(each(by_draw, cohort.patients, here=True))
        if logs[0][0] is not None:
            values = np.transpose([np.concatenate(row) for row in logs]).reshape(*shape, -1)
            coordinates = {dim: tree["posterior"][dim].to_numpy() for dim in ("chain", "draw")}
            array = xr.DataArray(values, coordinates | {"patient": cohort.patients})
            tree["log_likelihood"] = array.to_dataset(name="score")
        return tree

    def __repr__(self) -> str:
        return f"{self._heading()}\n{self.summary().round(3)}"

    def _repr_html_(self) -> str:
        from html import escape

        return f"<p>{escape(self._heading())}</p>{self.summary().round(3).to_html(max_rows=60)}"

    def _heading(self) -> str:
        cohort, convergence = self.fit.cohort, self.fit.convergence
        what = f"{cohort.study.scale.name} of {counted(len(cohort.baseline), 'patient')}"
        return f"{cohort.study.title}: {what}, by {self.fit.model.meaning}. {convergence}"

    def _cohort(self, visits: TableLike | None) -> Cohort:
        if visits is None:
            return self.fit.cohort
        if self.reading is None:
            raise InputError("New visits are read like the fitted table, and this fit has none.")
        return with_more_visits(self.reading, visits)

    def _forecast(self, cohort: Cohort, patients: object, times: Any) -> pd.DataFrame:
        fitted = self.fit.cohort
        names = cohort.patients if patients is None else texts(patients)
        if patients is None and cohort is not fitted:
            names = [n for n in names if cohort.histories[n] != fitted.histories.get(n)]
        if times is not None and (times := np.atleast_1d(times)).dtype.kind not in "iuf":
            raise InputError(f"Times are numbers of {cohort.study.units}, as in the forecast.")
        return flagged(self.fit, cohort_outcomes(self.fit, unheard, cohort, names, times))


@naming_keywords()
def fit(
    visits: TableLike | Cohort, *, progress: Listener = unheard, **keywords: Unpack[FitKeywords]
) -> FitResult:
    """Fit a Bayesian state-space model to repeated scores. Nothing is written to disk.

    Args:
        visits: A DataFrame or a file's path, with a row a visit or a row a patient, in any order.
        patient, time, score: Their columns, each optional where the table makes it plain.
        range, better, mcid: The lowest and highest possible score, whether "lower" or "higher" is
            better, and the smallest change that matters. A known scale needs none of them. An
            end of the range may be infinite, and with no range the score has no upper limit.
        response, threshold: What counts as a response ("50%", "4 points" or "<=7"), and the
            scores at which bands start. Each may be a list.
        followed, status, death: The columns with the time of death or last contact, and with which
            it was; and the status that is death. Death is then modelled with the score.
        arm, covariates: The column with the treatment arm, and baseline columns to use.
        model: "flexible" (the default), "paper", "uniform", "rw", "ar", "mixed-ar", "mmrm" or
            "lmm".
        seed: The same seed gives the same fit.
        priors, unshrunk: Priors in score points, and covariates that the horseshoe leaves alone.
        draws, max_draws, max_minutes: The fewest and most draws a chain, and the time allowed.
        join, mapping, name: A second table with baseline values, a saved mapping's path, and a
            title for the study.
        baseline, stop, unit, step, where, at, missing, decimal, dates, repeats, unnamed,
            lookalikes, order, skip, encoding, sheet, join_sheet: As the command line's options.
        progress: Is called with each `stage` of the work and the `share` that is done.

    Raises:
        InputError: The table cannot be used, or is ambiguous. It names the keyword that settles it.

    Warns:
        ConvergenceWarning: The chains did not converge in the time allowed.

    >>> import undercurrent as uc
    >>> fit = uc.fit(uc.simulated_trial(), score="EASI", covariates=["age"], seed=1)
    >>> list(fit.summary().loc["beta[age]"].index)
    ['mean', 'sd', 'ess_bulk', 'r_hat']
    """
    cohort, reading, chosen = _read(visits, dict(keywords))
    result = fitting.fit_cohort(cohort, Settings.typed(cohort, **chosen), progress)
    if cohort.study.follows_survival and not result.model.models_death:
        log.warning(f"{result.model.meaning.capitalize()} ignores death, and gives no `p_alive`.")
    if not result.convergence.converged:
        warnings.warn(result.convergence.warning, ConvergenceWarning, stacklevel=3)
    return FitResult(result, reading)


@naming_keywords()
def validate(
    visits: TableLike | Cohort,
    *,
    models: str | Sequence[str] | None = None,
    folds: int | None = None,
    refit: bool = False,
    compare_covariates: bool | None = None,
    landmark: tuple[float, float] | None = None,
    detailed: bool = False,
    progress: Listener = unheard,
    **keywords: Unpack[FitKeywords],
) -> pd.DataFrame:
    """Cross-validate by patient: forecast each held-out visit from that patient's earlier ones.

    It takes the keywords of `fit`, where `model` is the one that is judged, and these:

    Args:
        models: Those to compare. By default, all of them.
        folds: Of patients. By default, 7.
        refit: Fit again at each cut-off, as the paper does. It is much slower.
        compare_covariates: Also run the first model without its covariates. It is done unless
            `models` are named.
        landmark: Where death is modelled, the time from which survival is forecast, and the time
            for which it is. By default, most of the deaths fall between them.
        detailed: Add each forecast's median, mean, 50% interval and tail probabilities.

    Returns:
        A row a forecast, as scores.csv: `model`, `fold`, `patient`, the `cutoff` up to which her
        visits were known, the `time` and score (`observed`) of a later one, its log predictive
        density `lpd`, the `crps` in points, and the interval from `lower90` to `upper90`.
        `attrs["verdict"]` sums it up, and `attrs["left_out"]` says why a model could not be run.
        `attrs["survival"]` has each model's concordance and Brier score, where death is modelled.

    >>> import undercurrent as uc
    >>> scores = uc.validate(uc.simulated_trial(), score="EASI", models=["ar", "uniform"], folds=3)
    >>> scores.groupby("model")["crps"].mean().idxmin()
    'ar'
    """
    cohort, _, chosen = _read(visits, dict(keywords))
    plan = metrics.Plan.typed(
        cohort, chosen.get("model"), models, folds, refit, compare_covariates, landmark
    )
    settings = Settings.typed(cohort, **chosen | {"model": plan.models[0]})
    scores, refusals, survival = cross_validate(cohort, settings, plan, progress)
    for model, reason in refusals.items():
        log.warning(f"{model} was left out. {reason}")
    verdict = metrics.verdict(scores, cohort.study.scale)
    if metrics.unconverged(scores):
        warnings.warn(verdict, ConvergenceWarning, stacklevel=3)
    elif len(survival):
        verdict += f" {survival_verdict(survival, cohort.study)}"
    scores = scores if detailed else scores[metrics.SCORES]
    scores.attrs = {
        "verdict": verdict,
        "left_out": refusals,
        "survival": survival.to_dict("records"),
    }
    return scores


def _read(
    visits: TableLike | Cohort, keywords: dict[str, Any]
) -> tuple[Cohort, Reading | None, dict[str, Any]]:
    """The cohort, its reading, and the keywords that are about the fit."""
    chosen = {name: keywords.pop(name) for name in Settings.model_fields if name in keywords}
    if isinstance(visits, Cohort) and not keywords:
        return visits, None, chosen
    reading = read_visits(visits, **keywords)
    if len(reading.cohort.baseline) < FEW_PATIENTS:
        log.warning(FEW_WARNING)
    return reading.cohort, reading, chosen
