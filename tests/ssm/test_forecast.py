from functools import cache
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import special, stats

from undercurrent.errors import InputError
from undercurrent.examples.trial import FILE_NAME, trial_file, trial_mapping
from undercurrent.ssm.cohort import History, Study
from undercurrent.ssm.fit import Settings
from undercurrent.ssm.fitting import fit_cohort
from undercurrent.ssm.forecast import Forecaster
from undercurrent.ssm.intake.reading import read_cohort
from undercurrent.ssm.models.paper.patient import Patient, Population
from undercurrent.ssm.scales import Scale
from undercurrent.tables.reading import read_table

SPAN, LAST_STEP, ISLANDS = 28.0, 4, 512


def on_a_grid(truth, visits, time):
    """The mean and sd of x at `time`, by summing over grids of alpha, level and x."""
    x = np.arange(-14, SPAN + 10, 0.25)
    nodes = np.union1d([*visits, time], np.arange(np.floor(max(time, LAST_STEP, *visits)) + 1))
    mass = stats.norm.logcdf(np.minimum(x, SPAN - x) / truth["sigma_meas"])

    @cache
    def factor(t):
        wall = special.expit(x + 0.28) - special.expit(x - 28.28) if t % 1 == 0 else 1.0
        seen = (
            stats.norm.logpdf(
                np.clip(visits.get(t, 0), 0.007, SPAN - 0.007), x, truth["sigma_meas"]
            )
            - mass
        )
        return wall * (np.exp(seen) if t in visits else np.ones_like(x))

    a, b = truth["phi_alpha"] * np.array([truth["mu_alpha"], 1 - truth["mu_alpha"]])
    total = np.zeros_like(x)
    for alpha in np.arange(0.02, 1, 0.04):
        for z, weight in zip(*np.polynomial.hermite_e.hermegauss(15), strict=True):
            level, moves = truth["mu_inf"] + truth["sigma_inf"] * z, {}
            for gap in set(np.diff(nodes)):
                keep = alpha**gap
                sd = truth["sigma_lat"] * np.sqrt((1 - keep**2) / (1 - alpha**2))
                mean = keep * x[:, None] + (1 - keep) * level
                moves[gap] = np.exp(-0.5 * ((x - mean) / sd) ** 2) / sd
            forward, backward = stats.norm.pdf(x, SPAN / 2, SPAN / 4) * factor(0.0), np.ones_like(x)
            for before, t in pairwise(nodes[nodes <= time]):
                forward = forward @ moves[t - before] * factor(t)
            for t, before in pairwise(nodes[nodes >= time][::-1]):
                backward = moves[t - before] @ (backward * factor(t))
            total += weight * alpha ** (a - 1) * (1 - alpha) ** (b - 1) * forward * backward
    mean = np.average(x, weights=total)
    return mean, np.sqrt(np.average((x - mean) ** 2, weights=total))


@pytest.mark.parametrize(
    ("sigma_meas", "sigma_lat", "mu_inf", "visits"),
    [
        (2.0, 1.5, 10.0, {0.0: 20.0, 1.5: 15.0, 3.0: 16.0}),
        (1.2, 0.8, 0.5, {0.0: 9.0, 1.0: 4.0, 2.0: 1.0}),
        (0.6, 2.5, 2.0, {0.0: 8.0, 1.0: 0.0, 2.0: 0.0, 4.0: 0.0}),
        (2.0, 1.5, 27.0, {1.0: 28.0, 5.5: 26.0}),
    ],
    ids=["off the grid", "near the floor", "exact zeros", "at the ceiling, past the cohort"],
)
def test_particles_agree_with_summing_over_a_grid(sigma_meas, sigma_lat, mu_inf, visits):
    truth = {"sigma_meas": sigma_meas, "sigma_lat": sigma_lat, "mu_inf": mu_inf}
    truth |= {"mu_alpha": 0.6, "phi_alpha": 8.0, "sigma_inf": 1.5}
    draws = {name: np.full(ISLANDS, value) for name, value in truth.items()}
    study = Study(name="", scale=Scale(name="", low=0, high=SPAN), step=1)
    patient = Patient(
        study, LAST_STEP, Population(**draws, beta=np.empty((ISLANDS, 0))), np.empty(0)
    )
    history = History(np.array(list(visits)), np.array(list(visits.values())))
    times = np.array([2.0, 4.0, 9.0])
    for time, latent in zip(times, patient.forecast(history, None, times, 1).latent, strict=True):
        mean, sd = on_a_grid(truth, visits, time)
        assert latent.mean() == pytest.approx(mean, abs=0.07 * sd)
        assert latent.std() == pytest.approx(sd, rel=0.06)


def assert_alike(ours, refit):
    gap = abs(ours.latent.mean(axis=1) - refit.latent.mean(axis=1))
    assert (gap < 0.15 * refit.latent.std(axis=1)).all()
    # Beyond the data the tails are too heavy for an sd to be measured so closely.
    widths = [np.ptp(np.quantile(f.latent, [0.1, 0.9], axis=1), axis=0) for f in (ours, refit)]
    np.testing.assert_allclose(*widths, rtol=0.1)


@pytest.mark.parametrize("model", ["paper", "flexible"])
def test_a_new_patient_gets_the_forecast_of_a_refit(trial, model):
    visits = trial.visits
    early = visits[(visits["patient"] != "SIM02") | (visits["time"] <= 2)]
    refit = Forecaster(
        fit_cohort(trial.keeping(early), Settings(model=model, draws=2000))
    ).for_patient("SIM02")
    without = fit_cohort(trial.keeping(visits[visits["patient"] != "SIM02"]), Settings(model=model))
    arm = trial.baseline.loc["SIM02"].to_dict()
    assert_alike(Forecaster(without).for_new_patient(trial.histories["SIM02"].until(2), arm), refit)


def test_an_earlier_view_takes_the_later_visits_out_of_the_population_too(trial):
    """In a small cohort, one patient's relapse moves the population's long-run level."""
    visits = trial.visits[trial.visits["patient"] <= "SIM08"].copy()
    later = (visits["patient"] == "SIM01") & (visits["time"] > 2)
    visits.loc[later, "score"] = 27.0
    small = trial.keeping(visits)
    early = small.histories["SIM01"].until(2)

    def pooled(cohort, history):
        """Over several seeds, as so few draws survive the reweighting that one is noisy."""
        fits = [fit_cohort(cohort, Settings(model="paper", draws=1000, seed=s)) for s in range(4)]
        draws = [Forecaster(fit).for_patient("SIM01", history).latent for fit in fits]
        own = [Forecaster(fit).for_patient("SIM01").latent for fit in fits]
        return SimpleNamespace(latent=np.hstack(draws)), SimpleNamespace(latent=np.hstack(own))

    looking_back, whole = pooled(small, early)
    looking_on, refit = pooled(trial.keeping(visits[~later]), small.histories["SIM01"])
    assert_alike(looking_back, refit)
    assert_alike(looking_on, whole)


def test_the_flexible_models_earlier_view_is_that_of_a_refit(trial, flexible_fit):
    visits, early = trial.visits, trial.histories["SIM01"].until(2)
    kept = trial.keeping(visits[(visits["patient"] != "SIM01") | (visits["time"] <= 2)])
    refit = Forecaster(fit_cohort(kept)).for_patient("SIM01")
    assert_alike(Forecaster(flexible_fit).for_patient("SIM01", early), refit)


@pytest.mark.parametrize("model", ["flexible", "paper"])
def test_an_outlier_in_a_small_cohort_gets_the_forecast_of_a_refit(trial, model):
    visits, settings = (
        trial.visits[trial.visits["patient"] <= "SIM09"].copy(),
        Settings(model=model),
    )
    hers = visits["patient"] == "SIM09"
    visits.loc[hers, "score"] = np.resize([70.0, 5], hers.sum())
    whole, without = (
        trial.keeping(visits),
        Forecaster(fit_cohort(trial.keeping(visits[~hers]), settings)),
    )
    history, given = whole.histories["SIM09"], whole.baseline.loc["SIM09"].to_dict()
    [subject] = without.describe(whole.baseline[-1:])
    assert without.forecast(history, None, subject, None).is_softened
    refit = Forecaster(fit_cohort(whole, Settings(model=model, seed=2, draws=1500)))
    assert_alike(without.for_new_patient(history, given), refit.for_patient("SIM09"))


def test_a_forecast_does_not_depend_on_how_far_the_chart_goes(trial_fit):
    near, far = (
        Forecaster(trial_fit).for_patient("SIM01", times=np.arange(0.0, end, 2)) for end in (30, 90)
    )
    np.testing.assert_array_equal(near.latent, far.latent[:15])


def test_recorded_scores_are_in_range_and_wider_than_the_latent_severity(trial_fit):
    forecast = Forecaster(trial_fit).for_patient("SIM01")
    assert forecast.score.min() >= 0
    assert (forecast.score.std(axis=1) > forecast.latent.std(axis=1)).all()


def test_covariates_steer_a_new_patients_forecast():
    table = read_table(trial_file(), FILE_NAME)
    forecaster = Forecaster(fit_cohort(read_cohort(table, trial_mapping()).cohort))
    history = History(np.zeros(1), np.array([30.0]))
    low, unknown, high = (
        forecaster.for_new_patient(history, given).latent[-1].mean()
        for given in ({"CCL17 (pg/mL)": 700}, {}, {"CCL17 (pg/mL)": 8000, "sex": "male"})
    )
    assert low + 2 < unknown < high - 2


@pytest.mark.parametrize(
    ("times", "scores", "message"),
    [
        ([0], [73], "has to be from 0 to 72"),
        ([0], [np.nan], "a time and a score"),
        ([-2], [5], "week 0 or later"),
        ([1e9], [5], "between week 0"),
        ([2, 2], [5, 6], "same time"),
        ([], [], "at least one visit"),
    ],
)
def test_impossible_visits_are_refused(trial_fit, times, scores, message):
    with pytest.raises(InputError, match=message):
        Forecaster(trial_fit).for_new_patient(
            History(np.array(times, float), np.array(scores, float))
        )
