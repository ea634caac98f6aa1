import numpy as np
import pytest
from scipy import integrate, special, stats
from statsmodels.regression.mixed_linear_model import MixedLM

from tests.ssm.courses import SCALE, as_cohort, irregular, steady, visits_of
from undercurrent.errors import InputError
from undercurrent.ssm.cohort import History
from undercurrent.ssm.fit import Settings
from undercurrent.ssm.fitting import fit_cohort
from undercurrent.ssm.forecast import Forecaster
from undercurrent.ssm.models import references
from undercurrent.ssm.models.mixed import transforms


def moves(cohort):
    visits = cohort.visits.assign(step=cohort.study.steps(cohort.visits["time"]))
    before = visits.groupby("patient")[["score", "step"]].shift()
    later = before["score"].notna()
    return np.array(
        [before["score"][later], visits["score"][later], (visits["step"] - before["step"])[later]]
    )


def log_moves(before, after, gap, alpha, level, sigma):
    keep = alpha**gap
    spread = sigma * np.sqrt((1 - keep**2) / (1 - alpha**2))
    return stats.norm.logpdf(after, keep * before + (1 - keep) * level, spread)


def test_ar_and_rw_match_sums_over_a_grid(trial):
    few = trial.keeping(trial.visits[trial.visits["patient"] <= "SIM10"])
    alpha, level, sigma = np.meshgrid(
        np.arange(0.01, 1, 0.02), np.arange(-20, 40, 0.6), np.arange(2, 9, 0.1)
    )
    prior = stats.lognorm.logpdf(sigma, np.log(5) / 2, scale=3.6) + stats.norm.logpdf(level, 36, 18)
    for model, own in (("ar", alpha), ("rw", 1 - 1e-9)):
        weights = special.softmax(
            prior + sum(log_moves(*move, own, level, sigma) for move in moves(few).T)
        )
        fit = fit_cohort(few, Settings(model=model))
        assert fit.convergence.converged
        for name, mean, sd in fit.summary[["parameter", "mean", "sd"]].to_numpy():
            grid = {"sigma": sigma, "alpha": alpha, "mu_inf": level}[name]
            assert mean == pytest.approx((weights * grid).sum(), abs=0.15 * sd)
            assert sd == pytest.approx(np.sqrt((weights * (grid - mean) ** 2).sum()), rel=0.15)


def test_a_patients_own_alpha_and_level_are_summed_out():
    own = np.array([[30, 22, 1], [22, 15, 1.5], [15, 16, 4.0]])
    sums = references._sums(references.ALPHAS, own).sum(axis=1)
    shares = references._log_shares({"mu_alpha": np.array([0.6]), "phi_alpha": np.array([9.0])})
    ours = special.logsumexp(references._level(sums, 3.0, 12.0, 4.0)[0] + shares)

    def density(level, alpha):
        prior = stats.beta.pdf(alpha, 5.4, 3.6) * stats.norm.pdf(level, 12, 4)
        return prior * np.exp(sum(log_moves(*move, alpha, level, 3.0) for move in own))

    levels, alphas = np.linspace(-15, 40, 400), np.linspace(0.001, 0.999, 400)
    expected = integrate.trapezoid(
        integrate.trapezoid(density(levels, alphas[:, None]), levels), alphas
    )
    assert ours - 1.5 * np.log(2 * np.pi) == pytest.approx(np.log(expected), abs=0.02)


def test_mmrm_with_drop_out_is_the_chain_of_regressions(trial):
    """With monotone drop-out, maximum likelihood has this closed form."""
    wide = trial.visits.pivot(index="patient", columns="time", values="score")[[0, 2]].dropna()
    stayed = wide[wide[0] < wide[0].quantile(0.7)]
    visits = trial.visits.query(
        "(time == 0 and patient in @wide.index) or (time == 2 and patient in @stayed.index)"
    )
    cohort = trial.keeping(visits)
    cohort = type(cohort)(
        cohort.study.model_copy(update={"arm": None}), cohort.visits, cohort.baseline
    )
    forecaster = Forecaster(fit_cohort(cohort, Settings(model="mmrm")))
    line = stats.linregress(stayed[0], stayed[2])
    forecast = forecaster.for_new_patient(History(np.zeros(1), np.array([40.0])), times=[2])
    assert forecast.score.mean() == pytest.approx(line.intercept + 40 * line.slope, abs=0.1)


def test_mmrm_says_when_there_are_too_few_patients(trial):
    with pytest.raises(InputError, match="twice as many patients"):
        fit_cohort(trial.keeping(trial.visits[:30]), Settings(model="mmrm"))


def test_the_mixed_model_is_statsmodels():
    rng = np.random.default_rng(0)
    visits = visits_of(steady, irregular(80, 5, rng), rng)
    fit = fit_cohort(as_cohort(visits), Settings(model="lmm"))
    transform = transforms(SCALE)[int(fit.trace["posterior"]["transform"].item())]
    powers = np.vander(visits["time"] / visits["time"].max(), 4, increasing=True)
    scores = transform.apply(visits["score"].to_numpy())
    peer = MixedLM(scores, powers, visits["patient"].to_numpy(), powers[:, :2]).fit(reml=False)
    hers = (visits["patient"] == "SIM0003").to_numpy()
    ours = Forecaster(fit).for_patient("SIM0003", times=visits["time"][hers].to_numpy())
    expected = transform.undo(peer.fittedvalues[hers])
    assert np.median(ours.latent, axis=1) == pytest.approx(expected, abs=0.02)
    assert fit.trace["posterior"]["sigma"].item() == pytest.approx(peer.scale**0.5, rel=0.005)
