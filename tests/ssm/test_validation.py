from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from statsmodels.duration.hazard_regression import PHReg

import undercurrent as uc
from tests.real_data import real_cohort
from tests.ssm.courses import mortal
from undercurrent.errors import ConvergenceWarning
from undercurrent.examples.trial import EFFECTS, simulated_trial, trial_mapping
from undercurrent.ssm.cohort import History
from undercurrent.ssm.fit import Settings
from undercurrent.ssm.fitting import fit_cohort
from undercurrent.ssm.forecast import Forecaster
from undercurrent.ssm.forecast.outcomes import cohort_outcomes, missed_times
from undercurrent.ssm.forecast.readings import misfit
from undercurrent.ssm.intake.reading import read_cohort
from undercurrent.ssm.models import MODELS
from undercurrent.ssm.models.common.draws import Forecast
from undercurrent.ssm.trials.dropout import drop_out
from undercurrent.ssm.trials.effects import effects
from undercurrent.ssm.validation import folds, metrics, survival
from undercurrent.ssm.validation.folds import cross_validate
from undercurrent.ssm.validation.metrics import Plan
from undercurrent.tables.export import to_csv
from undercurrent.tables.reading import read_table

FORECASTS = ["lower90", "median", "mean", "upper90"]


def simulated(patients, seed=0, covariates=True):
    table = read_table(to_csv(simulated_trial(patients, seed)).encode(), "simulated.csv")
    mapping = trial_mapping()
    return read_cohort(
        table, mapping if covariates else mapping.model_copy(update={"covariates": ()})
    ).cohort


@pytest.mark.parametrize("model", MODELS)
@pytest.mark.parametrize("refit", [False, True])
def test_nothing_after_a_cut_off_changes_its_forecasts(model, refit):
    cohort = simulated(24)
    cohort = replace(cohort, study=cohort.study.model_copy(update={"covariates": ("age",)}))
    held_out, visits = cohort.patients[:4], cohort.visits
    later = visits["patient"].isin(held_out) & (visits["time"] > 4)
    changed = replace(cohort, visits=visits.assign(score=visits["score"].mask(later, 70.0)))
    if not refit:  # nor may the other held-out patients, or their covariates' scaling
        changed = replace(
            changed,
            baseline=cohort.baseline.assign(
                age=cohort.baseline["age"].mask(cohort.baseline.index == held_out[1], 99)
            ),
        )
    settings, cutoff = folds._quick(Settings(), model), 4.0 if refit else None
    one, two = (
        pd.DataFrame(
            folds._run(
                folds._Job(model, settings, own, 1, held_out, held_out[:1], cutoff, None)
            ).scores
        ).query("cutoff <= 4")
        for own in (cohort, changed)
    )
    assert one[FORECASTS].equals(two[FORECASTS])
    assert not one["observed"].equals(two["observed"])


def test_scores_match_their_definitions(trial):
    draws = np.random.default_rng(0).gamma(4, 3, (1, 500))
    forecast = Forecast(np.array([2.0]), draws, draws, lambda y: y / 72)
    [row] = folds._scored(forecast, History(np.array([0, 2.0]), np.array([5, 9.0])), trial)
    draws = draws.round(1)  # as EASI is recorded
    assert row["crps"] == pytest.approx(abs(draws - 9).mean() - abs(draws - draws.T).mean() / 2)
    assert row["lpd"] == pytest.approx(-np.log(72))
    assert row["p_close"] == pytest.approx((abs(draws - 9) < 6.6).mean(), abs=0.01)


def test_a_learning_curve_takes_the_horizon_out(trial):
    pairs = [(c, t, i + 1) for c in (0, 2, 4) for i, t in enumerate(range(c + 2, 12, 2))]
    scores = pd.DataFrame(pairs, columns=["cutoff", "time", "ahead"]).assign(model="rw")
    scores["crps"] = (5 - scores["cutoff"] / 2) * ((scores["time"] - scores["cutoff"]) / 2) ** 0.4
    assert metrics.learning_curve(scores, trial.study, "crps")["y"].tolist() == pytest.approx(
        [5, 4, 3]
    )


@pytest.mark.long
def test_fitting_once_a_fold_agrees_with_refitting_at_each_cut_off(trial):
    cheap, full = (
        cross_validate(trial, Settings(), Plan(models=("paper",), folds=3, refit=refit))[0]
        for refit in (False, True)
    )
    both = pd.concat([cheap.assign(model="cheap"), full.assign(model="full")])
    for metric in ("crps", "lpd"):
        gap, _ = metrics.difference(both, "cheap", "full", metric)
        assert abs(gap) < metrics.mean_and_error(full[metric], full["patient"])[1]


@pytest.mark.long
@pytest.mark.parametrize("model", ["flexible", "paper"])
def test_intervals_cover_on_a_simulated_cohort(model):
    cohort = simulated(400, covariates=False)
    scores = cross_validate(cohort, Settings(), Plan(models=(model,), folds=2)).scores
    [found] = metrics.summary(metrics.next_visits(scores), cohort.study.scale).itertuples()
    assert (found.coverage50, found.coverage90) == pytest.approx((0.5, 0.9), abs=0.03)


@pytest.mark.long
def test_two_strong_effects_among_thirty_rank_first_and_help():
    cohort = simulated(150)
    table = effects(Forecaster(fit_cohort(cohort, Settings(max_draws=500))), 24, 6.6)
    assert set(table["column"][:2]) == {f"{name} (pg/mL)" for name in EFFECTS}
    # The simulator adds this much a step, and keeps about 0.68 of it from one step to the next.
    assert table["effect"][0] == pytest.approx(EFFECTS["CCL17"] / 0.3, rel=0.35)
    scores = cross_validate(cohort, Settings(), Plan(models=("flexible",), folds=3)).scores
    assert metrics.covariates_help(scores)[0]


def test_covariates_with_no_effect_add_nothing():
    cohort = real_cohort("simulated_easi.csv", covariates=[f"x{j:02}" for j in range(1, 31)])
    scores = cross_validate(cohort, Settings(), Plan(models=("flexible",), folds=3)).scores
    helps, sentence = metrics.covariates_help(scores)
    assert (helps, "add nothing" in sentence) == (False, True)


@pytest.mark.parametrize("model", ["flexible", "paper"])
def test_an_unshrunk_covariate_keeps_a_wider_interval(model):
    cohort, widths = simulated(42), []
    for unshrunk in ((), ("sex",)):
        fit = fit_cohort(cohort, Settings(model=model, unshrunk=unshrunk, draws=200, max_draws=200))
        widths.append(fit.summary.set_index("parameter").loc["beta[sex]", "sd"])
    assert widths[1] > 1.3 * widths[0]


def test_coverage_on_few_values_shares_out_the_tied_chance(trial):
    """A forecast that is right about a three-valued score covers exactly as it says."""
    below, chances = np.array([0, 0.2, 0.7]), np.array([0.2, 0.5, 0.3])
    values = np.repeat([0, 1, 2], [2, 5, 3])
    scores = pd.DataFrame({"p_below": below[values], "p_at_most": (below + chances)[values]})
    found = metrics.calibration(scores.assign(model="rw"))
    assert found["y"].tolist() == pytest.approx(found["x"].tolist())


def test_a_fold_that_does_not_converge_leaves_no_verdict(trial, monkeypatch):
    monkeypatch.setattr(folds, "MIN_ESS", 10**6)
    monkeypatch.setattr(folds, "MOST_DRAWS", folds.DRAWS)
    with pytest.warns(ConvergenceWarning, match="No verdict can be given"):
        scores = uc.validate(trial, models=["ar", "rw", "lmm"], folds=2)
    assert list(scores.attrs["left_out"]) == ["rw"]
    assert "forecasts the next visit" not in scores.attrs["verdict"]


def test_a_refit_knows_of_no_held_out_death_after_its_cut_off():
    cohort = mortal(60, np.random.default_rng(0), visits=2)
    training = folds._training(cohort, held_out := cohort.patients[:30], 3.0)
    assert any(h.died and h.times[-1] < 3 < h.followed for h in cohort.histories.values())
    for patient, history in cohort.histories.items():
        assert training.histories[patient] == (
            history.until(3.0) if patient in held_out else history
        )


def test_scores_that_are_all_alike_at_a_visit_are_no_misfit(trial):
    cohort = replace(
        trial,
        visits=trial.visits.assign(score=trial.visits["score"].mask(trial.visits["time"] == 0, 40)),
    )
    assert not missed_times(cohort, cohort.visits.assign(score_mean=cohort.visits["score"] - 0.1))
    assert 0 in missed_times(cohort, cohort.visits.assign(score_mean=cohort.visits["score"] - 4))


def test_the_landmark_cox_model_is_statsmodels():
    cohort = mortal(400, np.random.default_rng(0))
    living = survival.at_landmark(cohort, 2)
    times, died = living["followed"].clip(upper=6), living["died"] & (living["followed"] <= 6)
    peer = PHReg(times.to_numpy(), living[[survival.LAST_SCORE]].to_numpy(), died.to_numpy()).fit()
    risks = np.exp(peer.params * living[survival.LAST_SCORE].to_numpy())
    hazard = sum(1 / risks[times >= time].sum() for time in times[died])
    ours = survival.cox_chances(cohort, cohort, living.index, 2, 6)
    assert ours == pytest.approx(np.exp(-hazard * risks), abs=0.01)


def test_held_out_survival_is_scored_on_those_alive_at_the_landmark():
    cohort = mortal(120, np.random.default_rng(1), association=0.1, visits=4)
    scores = uc.validate(cohort, models=["flexible"], folds=2, landmark=(2, 6))
    (ours, rival), (until, died) = scores.attrs["survival"], cohort.survival
    assert ours["patients"] == rival["patients"] == (until > 2).sum()
    assert ours["deaths"] == (died & (until > 2) & (until <= 6)).sum()
    assert ours["concordance"] > 0.6
    assert ours["brier"] < rival["brier"] + 0.02
    assert "Cox model" in scores.attrs["verdict"]


@pytest.mark.parametrize(("model", "fails"), [("paper", True), ("flexible", False)])
def test_a_model_with_the_wrong_course_is_found_out(model, fails):
    cohort = real_cohort("twstrs.csv", covariates=["treat"])
    fit = fit_cohort(cohort, Settings(model=model, draws=200, max_draws=200))
    assert bool(misfit(fit, cohort_outcomes(fit))) == fails


def test_drop_out_is_tied_to_scores_only_when_it_is():
    cohort = simulated(300, covariates=False)
    visits, rng = cohort.visits, np.random.default_rng(0)
    for leaves, words in (
        (visits["score"] < 8, "doing better"),
        (rng.random(len(visits)) < 0.1, "much like"),
    ):
        gone = pd.Series(leaves, visits.index).groupby(visits["patient"]).shift(fill_value=False)
        kept = cohort.keeping(visits[~gone.groupby(visits["patient"]).cummax()])
        assert words in drop_out(kept).verdict(kept)


def test_a_large_cohort_runs_only_enough_folds_and_each_is_the_same(trial, monkeypatch):
    plan = Plan(models=("rw",))
    every = cross_validate(trial, Settings(), plan).scores
    monkeypatch.setattr("undercurrent.ssm.validation.folds.ENOUGH_PATIENTS", 12)
    some = cross_validate(trial, Settings(), plan).scores
    assert some["patient"].nunique() == 12
    assert some.equals(every[every["fold"] <= 2])
