from dataclasses import replace

import numpy as np
import pytest
from scipy import special, stats

from tests.benchmarks.shapes import diaries
from tests.real_data import real_cohort, real_export
from undercurrent.ssm.cohort import History
from undercurrent.ssm.fit import Settings
from undercurrent.ssm.fitting import fit_cohort
from undercurrent.ssm.forecast import Forecaster
from undercurrent.ssm.intake.reading import read_cohort
from undercurrent.ssm.models.common.draws import Subject
from undercurrent.ssm.models.flexible import formulas
from undercurrent.ssm.models.flexible.forecast import Flexible
from undercurrent.ssm.models.flexible.kernel import log_likelihood
from undercurrent.ssm.models.interface import Priors
from undercurrent.ssm.scales import known_scale
from undercurrent.ssm.validation.checks import recoveries
from undercurrent.tables.reading import read_table


def dense(loadings, kept, noise, wander, size):
    """The covariance of one patient's latent scores, written out."""
    left = np.cumprod(kept)
    between = np.minimum(np.divide.outer(left, left), np.divide.outer(left, left).T)
    own = wander * (between - np.outer(left, left)) + noise * np.eye(len(kept))
    return loadings @ loadings.T + size**2 * own


@pytest.mark.parametrize("seed", range(4))
def test_the_kernel_is_a_mixture_of_two_normals_and_has_their_gradient(seed):
    rng, patients = np.random.default_rng(seed), np.repeat([0, 1, 2], [4, 1, 7])
    visits = np.column_stack(
        [*(rng.integers(n, size=12) for n in (9, 5, 4)), patients, np.diff(patients, append=9) > 0]
    )
    inputs = [
        rng.normal(size=9),
        rng.normal(size=(5, 5)),
        rng.random(4),
        rng.normal(size=3),
        0.3,
        0.8,
        0.4,
    ]

    def oracle(values, cells, kept, shifts, noise, wander, unevenness):
        total = 0
        for k in range(3):
            value, cell, gap = visits[patients == k, :3].T
            mean = cells[cell, 0] + shifts[k] * cells[cell, 4]
            covariances = (
                dense(cells[cell, 1:4], kept[gap], noise, wander, np.exp(s * unevenness))
                for s in (-1, 1)
            )
            logs = [
                stats.multivariate_normal.logpdf(values[value], mean, own) for own in covariances
            ]
            total += special.logsumexp(logs, b=0.5)
        return total

    total, *slopes = log_likelihood(*inputs, visits.astype(float))
    assert total == pytest.approx(oracle(*inputs), abs=1e-9)
    for i, slope in enumerate(slopes):
        way = rng.normal(size=np.shape(slope))
        up, down = (
            oracle(*inputs[:i], inputs[i] + h * way, *inputs[i + 1 :]) for h in (1e-6, -1e-6)
        )
        assert np.sum(slope * way) == pytest.approx((up - down) / 2e-6, rel=1e-5, abs=1e-6)


@pytest.mark.parametrize(
    ("seen", "scores"),
    [([0, 1, 3], [30, 15, 20]), ([0, 3, 4], [15, 0, 0])],
    ids=["inside", "cleared"],
)
def test_a_forecast_is_the_prior_weighted_by_the_visits(flexible_fit, seen, scores):
    single = replace(flexible_fit.model, draws=np.zeros(1, int))
    p, model = single.p, replace(single, draws=np.zeros(Flexible.draw_count, int))
    frame, subject, rng = model.frame, Subject(np.empty(0)), np.random.default_rng(0)
    times = np.array([0.0, 3, 5, 16, 22])
    nodes = single._nodes(model._share(times), subject)
    noise = p["sigma_meas"].item()

    sizes = np.exp(p["unevenness"].item() * np.array([-1, 1]))
    covariances = [
        dense(
            nodes.loadings[..., 0], nodes.kept[:, 0].clip(max=1), 0, p["sigma_lat"].item() ** 2, s
        )
        for s in sizes
    ]
    paths = np.vstack(
        [rng.multivariate_normal(nodes.mean[:, 0], own, 1_200_000) for own in covariances]
    )
    values, _ = formulas.stretch(p, np.maximum(scores, 0.05), frame.centre, frame.span, np)
    errors = stats.norm(paths[:, seen], noise * sizes.repeat(1_200_000)[:, None])
    weights = np.where(np.equal(scores, 0), errors.cdf(values), errors.pdf(values)).prod(axis=1)
    assert weights.sum() ** 2 / (weights**2).sum() > 1_000
    expected = formulas.unstretch(
        p, paths[rng.choice(len(paths), 4_000, p=weights / weights.sum())], frame.centre, frame.span
    )

    ours = model.forecast(
        History(times[seen], np.array(scores, float)), None, subject, times
    ).latent
    spread = np.maximum(expected.std(axis=0), 0.5)
    assert (abs(ours.mean(axis=1) - expected.mean(axis=0)) < 0.15 * spread).all()
    assert (abs(ours.std(axis=1) - expected.std(axis=0)) < 0.12 * spread).all()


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


def test_long_diaries_of_like_patients_converge_on_their_true_noise():
    table = read_table(diaries(30, 300, seed=3).to_csv(index=False).encode(), "simulated.csv")
    fit = fit_cohort(read_cohort(table).cohort, Settings(max_draws=2_000))
    means = fit.summary.set_index("parameter")["mean"]
    assert fit.convergence.converged
    assert means["sigma_meas"] == pytest.approx(2, abs=0.15)
    assert means["unevenness"] < 0.1


@pytest.mark.long
def test_a_large_cohorts_coordinates_leave_the_posterior_as_it_is(trial, monkeypatch):
    plain = fit_cohort(trial, Settings(draws=3_000)).summary.set_index("parameter")
    monkeypatch.setattr("undercurrent.ssm.models.flexible.sampling.LARGE_COHORT", 1)
    unbent = fit_cohort(trial, Settings(draws=3_000)).summary.set_index("parameter")
    errors = np.hypot(*(own["sd"] / own["ess_bulk"] ** 0.5 for own in (plain, unbent)))
    assert 0 < (abs(plain["mean"] - unbent["mean"]) / errors).max() < 4
