import json
from dataclasses import replace
from pathlib import Path

import arviz as az
import numpy as np
import pytest

from tests.real_data import real_cohort
from undercurrent.errors import InputError
from undercurrent.ssm import fitting
from undercurrent.ssm.fit import Settings
from undercurrent.ssm.fitting.attempts import attempts
from undercurrent.ssm.forecast import Forecaster
from undercurrent.ssm.models.paper.simulate import POPULATION
from undercurrent.ssm.scales import Scale, known_scale

STAN = json.loads(Path(__file__).with_name("stan_posteriors.json").read_text())["fits"]


def fit_paper(cohort, **settings):
    return fitting.fit_cohort(cohort, Settings(model="paper", **settings))


@pytest.mark.parametrize("stan", STAN, ids=lambda fit: f"{fit['file']}-{fit['covariates']}")
def test_the_posterior_is_that_of_the_authors_stan_program(stan):
    covariates = [f"x{j:02}" for j in range(1, 31)] if stan["covariates"] else []
    cohort = real_cohort(stan["file"], covariates=covariates)
    fit = fit_paper(cohort, draws=3000)
    ours = {row.parameter: (row.mean, row.sd) for row in fit.summary.itertuples()}
    for place, patient in zip(("first", "second"), cohort.patients, strict=False):
        latent = Forecaster(fit).for_patient(patient).latent[cohort.last_step]
        ours[f"last_latent[{place} patient]"] = latent.mean(), latent.std()
    for name, (mean, sd) in stan["parameters"].items():
        assert abs(ours[name][0] - mean) < 0.2 * sd, name
        assert name == "phi_alpha" or abs(ours[name][1] / sd - 1) < 0.25, name


@pytest.mark.parametrize("file", ["twstrs.csv", "pasi.csv"])
def test_real_trials_converge_by_default(file):
    trace = fit_paper(real_cohort(file)).trace
    assert not trace["sample_stats"]["diverging"].any()
    for name in POPULATION:
        assert az.rhat(trace)[name] <= 1.01
        assert az.ess(trace)[name] >= 400


def test_a_fit_goes_on_until_it_has_converged(trial):
    convergence = fit_paper(trial, draws=100).convergence
    assert convergence.converged
    assert convergence.draws > 100


def test_a_fit_that_runs_out_of_draws_says_so(trial):
    convergence = fit_paper(trial, draws=100, max_draws=100).convergence
    assert not convergence.converged
    assert "too few effective samples" in convergence.warning


def test_a_fit_that_runs_out_of_time_says_so(trial):
    with pytest.raises(InputError, match="still warming up"):
        fit_paper(trial, max_minutes=1e-9)


def test_divergences_raise_the_target_acceptance(trial, monkeypatch):
    monkeypatch.setattr("undercurrent.ssm.models.paper.forecast.Paper.target_accepts", (0.02, 0.9))
    convergence = fit_paper(trial).convergence
    assert (convergence.target_accept, convergence.converged) == (0.9, True)


def test_stuck_chains_are_given_up_as_soon_as_tuning_ends(trial, monkeypatch):
    monkeypatch.setattr("undercurrent.ssm.models.paper.forecast.Paper.target_accepts", (0.001, 0.9))
    first, *_, last = attempts(trial, Settings(model="paper"))
    assert (first.convergence.draws, first.convergence.is_stuck) == (20, True)
    assert last.convergence.converged


def test_a_seed_gives_one_fit(trial, trial_fit):
    assert fit_paper(trial).summary.equals(trial_fit.summary)
    assert not fit_paper(trial, seed=2).summary.equals(trial_fit.summary)


def test_a_shifted_and_mirrored_scale_gives_the_same_fit(trial, trial_fit):
    scale = Scale(name="Wellness", low=10, high=82, higher_is_better=True)
    mirrored = replace(
        trial,
        study=trial.study.model_copy(update={"scale": scale}),
        visits=trial.visits.assign(score=82 - trial.visits["score"]),
    )
    fit = fit_paper(mirrored)
    expected = trial_fit.summary.set_index("parameter")
    expected.loc["mu_inf", "mean"] = 82 - expected.loc["mu_inf", "mean"]
    assert (
        abs(fit.summary.set_index("parameter")["mean"] - expected["mean"]) < 0.2 * expected["sd"]
    ).all()
    ours, theirs = (Forecaster(each).for_patient("SIM01").score for each in (fit, trial_fit))
    np.testing.assert_allclose(82 - ours.mean(axis=1), theirs.mean(axis=1), atol=0.4)


@pytest.mark.parametrize("name", ["PASI", "POEM"])
def test_many_exact_zeros_converge_and_cleared_patients_stay_low(trial, name):
    scale = known_scale(name)
    scores = (trial.visits["score"] - 14).clip(0, scale.high).round(int(name == "PASI"))
    study = trial.study.model_copy(update={"scale": scale})
    fit = fit_paper(replace(trial, study=study, visits=trial.visits.assign(score=scores)))
    assert (scores == 0).mean() > 0.25
    assert fit.convergence.converged
    cleared = next(p for p, own in fit.cohort.histories.items() if not own.scores[-3:].any())
    forecast = Forecaster(fit).for_patient(cleared)
    assert np.quantile(fit.trace["posterior"]["sigma_meas"], 0.01) > scale.resolution / 4
    assert np.quantile(forecast.score[13], 0.95) < scale.high / 2


def test_a_cohort_with_no_second_visit_is_refused(trial):
    with pytest.raises(InputError, match="No patient has two scores"):
        fit_paper(replace(trial, visits=trial.visits[trial.visits["time"] == 0]))
