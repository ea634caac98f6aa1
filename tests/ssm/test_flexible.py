from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import undercurrent as uc
from tests.benchmarks.courses import coverage
from tests.benchmarks.shapes import diaries
from tests.real_data import real_cohort, real_export
from tests.ssm.courses import any_cohort, as_cohort, mortal, settling, steady, visits_of, yearly
from undercurrent.ssm.fit import Settings
from undercurrent.ssm.fitting import fit_cohort
from undercurrent.ssm.forecast import Forecaster
from undercurrent.ssm.intake.reading import read_cohort
from undercurrent.ssm.models.common.draws import Subject
from undercurrent.ssm.models.flexible.forecast import Flexible
from undercurrent.ssm.models.flexible.link import Link
from undercurrent.ssm.models.interface import Priors
from undercurrent.ssm.scales import Scale, known_scale
from undercurrent.ssm.trials.effects import effects
from undercurrent.ssm.validation.checks import recoveries
from undercurrent.tables.reading import read_table

QUICK = Settings(draws=200, max_draws=200)


def test_it_finds_the_values_that_cohorts_were_simulated_from(flexible_fit):
    found = recoveries(flexible_fit, flexible_fit.cohort, 5, np.random.default_rng(0))
    held = [own["truth"].between(own["lower90"], own["upper90"]).mean() for own in found]
    assert np.mean(held) > 0.8


def test_it_follows_a_treatment_that_wears_off_and_differs_by_arm():
    cohort = real_cohort("twstrs.csv")
    fit = fit_cohort(cohort)
    assert fit.convergence.converged
    model = fit.model
    assert isinstance(model, Flexible)
    for (arm, week), seen in cohort.visits.groupby(
        [cohort.visits["patient"].map(cohort.arms), "time"]
    )["score"]:
        typical = model.typical(Subject(np.empty(0), arm), week).mean()
        assert abs(typical - seen.mean()) < 2.5 * seen.sem()


def test_exact_zeros_have_mass_and_a_cleared_patient_may_stay_clear(trial):
    scores = (trial.visits["score"] - 14).clip(0, 28).round()
    study = trial.study.model_copy(update={"scale": known_scale("POEM")})
    fit = fit_cohort(replace(trial, study=study, visits=trial.visits.assign(score=scores)))
    assert fit.convergence.converged
    cleared = next(p for p, own in fit.cohort.histories.items() if not own.scores[-3:].any())
    assert (Forecaster(fit).for_patient(cleared).score[13] < 0.5).mean() > 0.6


def test_a_small_cohort_with_irregular_visits_is_forecast_beyond_its_last():
    eczema = real_export(
        "eczema/biomap_phenotype_all_visit.csv", score="baseline_disease_activity_EASI"
    ).cohort
    fit = fit_cohort(eczema)
    assert fit.convergence.converged
    forecast = Forecaster(fit).for_patient(eczema.visits["patient"].mode()[0])
    widths = np.ptp(np.quantile(forecast.latent, [0.05, 0.95], axis=1), axis=0)
    assert forecast.times[-1] > 1.4 * eczema.last_time
    assert widths[-1] > widths[eczema.last_step]


def test_a_chosen_prior_moves_a_small_cohorts_fit(trial):
    few = trial.keeping(trial.visits[trial.visits["patient"] <= "SIM04"])
    low, high = (
        fit_cohort(few, Settings(priors=Priors(noise=noise), max_draws=500)).summary["mean"][0]
        for noise in (0.3, 8)
    )
    assert low < high / 2


@pytest.mark.long
def test_long_diaries_of_like_patients_converge_on_their_true_noise():
    table = read_table(diaries(30, 300, seed=3).to_csv(index=False).encode(), "simulated.csv")
    fit = fit_cohort(read_cohort(table).cohort, Settings(max_draws=2_000))
    means = fit.summary.set_index("parameter")["mean"]
    assert fit.convergence.converged
    assert means["sigma_meas"] == pytest.approx(2, abs=0.15)
    assert means["unevenness"] < 0.1


@pytest.mark.parametrize("course", ["accelerating", "two_classes"])
def test_intervals_hold_on_courses_from_outside_the_model(course):
    next_visit, half, beyond = coverage(course, 0, QUICK)
    assert 0.85 < next_visit < 0.95
    assert 0.42 < half < 0.58
    assert beyond > 0.8


def test_arms_that_differ_only_at_baseline_show_no_effect():
    rng = np.random.default_rng(0)
    one = visits_of(settling, yearly(30, 5), rng)
    twins = one.assign(patient=one["patient"] + "b", score=one["score"] + 10)
    arms = np.repeat(["a", "b"], 30)
    fit = fit_cohort(as_cohort(pd.concat([one, twins]), {"arm": arms}, arm="arm"), QUICK)
    [effect] = effects(Forecaster(fit), 5, 3).itertuples()
    assert effect.lower90 < 0 < effect.upper90
    assert abs(effect.effect) < 1.5


def test_a_covariate_acts_on_the_start_and_on_the_slope_apart():
    rng = np.random.default_rng(0)
    visits, baseline = visits_of(settling, yearly(120, 5), rng), rng.integers(2, size=(2, 120))
    visits["score"] += 12 * baseline[0].repeat(6) + 2 * baseline[1].repeat(6) * visits["time"]
    columns = {"start": baseline[0], "slope": baseline[1]}
    forecaster = Forecaster(
        fit_cohort(as_cohort(visits, columns, covariates=tuple(columns)), QUICK)
    )
    for time, expected in ((0, [12, 0]), (5, [12, 10])):
        found = effects(forecaster, time, 3).set_index("column")["effect"]
        assert found[list(columns)].tolist() == pytest.approx(expected, abs=3)


def test_one_wild_score_leaves_the_noise_as_it_was(trial, flexible_fit):
    visits = trial.visits.copy()
    visits.loc[visits["score"].idxmin(), "score"] = 70
    before, after = (
        f.summary["mean"][0] for f in (flexible_fit, fit_cohort(replace(trial, visits=visits)))
    )
    assert after == pytest.approx(before, rel=0.12)


def test_an_open_scale_has_no_limit_for_a_forecast_to_depend_on():
    rng = np.random.default_rng(0)
    visits = visits_of(steady, yearly(30, 4), rng)
    visits["score"] = np.exp(visits["score"] / 12).round(1)
    forecasts = [
        Forecaster(fit_cohort(as_cohort(visits, scale=scale), QUICK)).for_patient(
            "SIM0001", times=[12.0]
        )
        for high in (2 * visits["score"].max(), 1e6)
        for scale in [Scale(name="", low=0, high=high, open_above=True, resolution=0.1)]
    ]
    assert np.array_equal(forecasts[0].score, forecasts[1].score)
    assert forecasts[0].score.max() > visits["score"].max()


def test_a_known_association_with_death_is_recovered_and_the_dead_have_no_forecast():
    cohort = mortal(150, np.random.default_rng(0), association=0.06, visits=5)
    result = uc.fit(cohort)
    assert result.converged
    association = result.summary().loc["association"]
    assert abs(association["mean"] - 0.06) < 2.5 * association["sd"] < 0.04

    forecasts = result.forecast(cohort.patients[:40])
    for patient, hers in forecasts.groupby("patient"):
        history, alive = cohort.histories[patient], hers["p_alive"]
        is_later = hers["time"] > history.followed
        assert (alive[~is_later] == 1).all()
        assert alive.is_monotonic_decreasing
        assert (alive[is_later] < 1).all()
        assert hers["score_mean"].isna().equals(is_later & history.died)
    dead = next(p for p in cohort.patients if cohort.histories[p].died)
    chart = result.plot(dead)
    assert "Died" in [note["text"] for note in chart.layout.annotations]
    assert max(chart.data[0].x) < cohort.histories[dead].followed < chart.layout.xaxis.range[1]


def test_the_unit_of_a_score_changes_nothing():
    rng = np.random.default_rng(0)
    visits, medians = visits_of(steady, yearly(15, 3), rng), []
    for unit in (1, 1e-11):
        scale = Scale(name="", low=0, high=200 * unit, open_above=True)
        fit = fit_cohort(as_cohort(visits.assign(score=visits["score"] * unit), scale=scale), QUICK)
        medians.append(np.median(Forecaster(fit).for_patient("SIM0001", times=[3.0]).score) / unit)
    assert medians[1] == pytest.approx(medians[0], abs=0.5)


@pytest.mark.parametrize(
    ("share", "value", "width"), [(0.95, None, 5), (0.5, None, 1), (0.95, 100, 1)]
)
def test_heaped_scores_are_taken_at_the_step_that_raters_use(share, value, width):
    rng = np.random.default_rng(0)
    visits = visits_of(steady, yearly(100, 5), rng).round()
    heaps = value or (visits["score"] / 5).round() * 5
    visits["score"] = visits["score"].mask(rng.random(len(visits)) < share, heaps).clip(0, 100)
    cohort = as_cohort(visits, scale=Scale(name="", low=0, high=100, resolution=1))
    assert Link.of(cohort, 50, 10).width == width


@pytest.mark.parametrize("seed", range(3))
def test_it_converges_on_cohorts_of_any_size_spacing_and_course(seed):
    cohort = any_cohort(seed)
    few = cohort.keeping(cohort.visits[cohort.visits["patient"].isin(cohort.patients[:60])])
    assert fit_cohort(few).convergence.converged
