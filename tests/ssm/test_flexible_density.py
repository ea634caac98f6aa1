"""The compiled density that nutpie calls, against the `flexible` model written out plainly.

The plain density is over the parameters as the manual names them, with a dense covariance for each
patient. The sampler's change of variables is measured by finite differences.
"""

from ctypes import POINTER, c_double

import numpy as np
import pandas as pd
import pytest
from scipy import special, stats

from undercurrent.ssm.cohort import Cohort, Study
from undercurrent.ssm.models.common.compiling import compiled_model, log_density
from undercurrent.ssm.models.flexible import sampling
from undercurrent.ssm.models.flexible.formulas import SCALARS, TYPICAL_NOISE
from undercurrent.ssm.models.flexible.frame import Frame
from undercurrent.ssm.models.flexible.model import REPORTED, flexible_model
from undercurrent.ssm.models.interface import Priors, Problem
from undercurrent.ssm.scales import Scale

LOW, SPAN, PATIENTS, COVARIATES = 5.0, 30.0, 6, 3


def random_cohort(rng):
    """With irregular visits, two arms, and whole scores of which some are at each end."""
    rows = [
        (f"p{k}", time, LOW + np.clip(rng.normal(15, 14), 0, SPAN).round())
        for k in range(PATIENTS)
        for time in np.unique(rng.integers(0, 9, 4)) * 1.5
    ]
    visits = pd.DataFrame(rows, columns=["patient", "time", "score"])
    visits.loc[[0, 5], "score"] = LOW, LOW + SPAN
    scale = Scale(name="", low=LOW, high=LOW + SPAN, resolution=1)
    arms = pd.DataFrame({"arm": ["a", "b"] * (PATIENTS // 2)}, visits["patient"].unique())
    return Cohort(Study(name="", scale=scale, step=1, arm="arm"), visits, arms)


def stretched(p, score, centre):
    def logit(y):
        return np.log((y + p["floor"]) / (SPAN - y + p["ceiling"]))

    def slope(y):
        return 1 / (y + p["floor"]) + 1 / (SPAN - y + p["ceiling"])

    return centre + (logit(score) - logit(centre)) / slope(centre), slope(score) / slope(centre)


def log_prior(p, unit):
    medians_and_sds = {
        "sigma_meas": (0.3 * unit, 0.7), "sigma_lat": (0.4 * unit, 0.7),
        "sigma_start": (0.7 * unit, 0.7), "sigma_inf": (0.5 * unit, 0.7), "sigma_gain": (0.3, 0.7),
        "pace": (3, 1), "forgetting": (2, 1.2), "unevenness": (0.35, 0.5),
        "floor": (0.37 * SPAN, 1.5), "ceiling": (SPAN, 1.5),
    }  # fmt: skip
    total = sum(stats.lognorm.logpdf(p[n], sd, scale=m) for n, (m, sd) in medians_and_sds.items())
    total += stats.norm.logpdf(p["carry"], 0.7, 0.5) + stats.norm.logpdf(p["course"]).sum()
    total += stats.norm.logpdf(special.logit(p["slowing"]), 0.8, 1.1)
    total -= np.log(p["slowing"] * (1 - p["slowing"]))

    expected = COVARIATES / 2
    scale = expected / (COVARIATES - expected) * p["sigma_inf"] / np.sqrt(PATIENTS)
    total += (
        stats.halfcauchy.logpdf(p["tau"], scale=scale) + stats.halfcauchy.logpdf(p["local"]).sum()
    )
    total += stats.invgamma.logpdf(p["c2"], 2.5, scale=2.5 * unit**2)
    wide = p["tau"] * p["local"]
    return (
        total + stats.norm.logpdf(p["beta"], 0, wide * np.sqrt(p["c2"] / (p["c2"] + wide**2))).sum()
    )


def log_likelihood(p, cohort, design):
    """`beyond` holds the latent value of each score that is at an end of the range."""
    frame, scores = Frame.of(cohort, Priors()), cohort.visits["score"].to_numpy() - LOW
    centre, unit, at_an_end = scores.mean(), scores.std(ddof=1), scores % SPAN == 0
    latent, slopes = stretched(p, scores, centre)
    latent[at_an_end], total = p["beyond"], np.log(slopes[~at_an_end]).sum()
    for patient, covariates in zip(cohort.patients, design, strict=True):
        hers = (cohort.visits["patient"] == patient).to_numpy()
        t = cohort.visits["time"].to_numpy()[hers] / cohort.last_time
        basis, expected = frame.course(
            t, np.tile(frame.membership(cohort.arms[patient]), (len(t), 1))
        )
        change, rise = basis @ p["course"] + expected, 1 - np.exp(-p["pace"] * t)
        mean = centre + 2 * unit * p["course"][0] + change + covariates @ p["beta"] * rise
        effects = np.array([
            p["sigma_start"] * (1 - (1 - p["carry"]) * rise),
            p["sigma_inf"] * rise,
            p["sigma_gain"] * change,
        ])  # fmt: skip
        early = np.log1p(t / 0.15) / np.log1p(1 / 0.15)
        clock = p["forgetting"] * (p["slowing"] * early + (1 - p["slowing"]) * t)
        wander = np.exp(-abs(clock - clock[:, None])) - np.exp(-clock - clock[:, None])
        residual = p["sigma_lat"] ** 2 * wander + p["sigma_meas"] ** 2 * np.eye(len(t))
        logs = [
            stats.multivariate_normal.logpdf(
                latent[hers], mean, effects.T @ effects + size**2 * residual
            )
            for size in np.exp([-p["unevenness"], p["unevenness"]])
        ]
        total += special.logsumexp(logs, b=0.5)
    return total


def parameters(model, point, cohort):
    """As the sampler reports them, and those that it does not report."""
    reported = np.empty(model.n_expanded)
    pointers = (x.ctypes.data_as(POINTER(c_double)) for x in (point, reported, model.user_data))
    model.compiled_expand_func.ctypes(len(point), len(reported), *pointers)
    p = dict(zip(SCALARS, reported, strict=False))
    p["course"], p["beta"] = np.split(reported[len(SCALARS) :], [-COVARIATES])
    rest = point[len(reported) - COVARIATES :]
    [tau], local, [c2], _, depth = np.split(rest, np.cumsum([1, COVARIATES, 1, COVARIATES]))
    scores = cohort.visits["score"].to_numpy() - LOW
    unit, outwards = scores.std(ddof=1), np.sign(scores[scores % SPAN == 0] - 1)
    bounds, _ = stretched(p, np.where(outwards > 0, SPAN - 0.5, 0.5), scores.mean())
    return p | {
        "tau": np.exp(tau) * p["sigma_inf"] / np.sqrt(PATIENTS),
        "local": np.exp(local),
        "c2": np.exp(c2) * unit**2,
        "beyond": bounds + outwards * TYPICAL_NOISE * unit * np.logaddexp(0, depth),
    }


def slopes(function, point, step=1e-5):
    ways = step * np.eye(len(point))
    return np.array([function(point + way) - function(point - way) for way in ways]) / (2 * step)


@pytest.mark.parametrize(("seed", "is_large"), [(0, False), (1, False), (2, True)])
def test_density_and_gradient_are_the_plain_models(seed, is_large, monkeypatch):
    monkeypatch.setattr(sampling, "LARGE_COHORT", 1 if is_large else 100)
    rng = np.random.default_rng(seed)
    cohort, design = random_cohort(rng), rng.normal(size=(PATIENTS, COVARIATES))
    data = sampling.flexible_data(Problem(cohort, Priors(), design, np.zeros(COVARIATES)))
    model = compiled_model(flexible_model, REPORTED).with_data(*data)

    gaps = []
    for point in rng.normal(size=(4, model.n_dim)):
        p = parameters(model, point, cohort)
        jacobian = slopes(lambda x: np.hstack(list(parameters(model, x, cohort).values())), point)
        plain = log_prior(p, cohort.visits["score"].std()) + log_likelihood(p, cohort, design)
        logp, gradient = log_density(model, point)
        gaps.append(logp - plain - np.linalg.slogdet(jacobian)[1])
        expected = slopes(lambda x: log_density(model, x)[0], point)
        np.testing.assert_allclose(gradient, expected, rtol=1e-5, atol=1e-5)
    assert np.ptp(gaps) < 1e-6  # they differ by a constant
