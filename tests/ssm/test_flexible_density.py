"""The `flexible` model's filter and forecasts, against the manual's model written out plainly.

Where the filter is exact, the oracle is a dense normal. Elsewhere it is simulated
patients, each weighted by the chance of what was seen.
"""

from ctypes import POINTER, c_double
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
import xarray as xr
from scipy import special, stats

from tests.ssm.courses import as_cohort, irregular, mortal, settling, visits_of, yearly
from undercurrent.ssm.cohort import History
from undercurrent.ssm.models.common.compiling import log_density
from undercurrent.ssm.models.common.draws import Subject
from undercurrent.ssm.models.flexible import sampling
from undercurrent.ssm.models.flexible.forecast import Flexible
from undercurrent.ssm.models.interface import Priors, Problem
from undercurrent.ssm.scales import Scale

EFFECTS = ("start", "inf", "gain", "slope")
P = {
    "sigma_meas": 2.0, "sigma_lat": 3.0, "sigma_start": 6.0, "sigma_inf": 4.0, "sigma_gain": 0.3,
    "sigma_slope": 5.0, "class_start": 3.0, "class_inf": -7.0, "class_gain": 0.4,
    "class_slope": 6.0, "unevenness": 0.5, "class_share": 0.3, "wild_share": 0.06,
    "sigma_wild": 5.0, "flare": 3.0, "steadiness": 0.4, "carry": 0.8, "pace": 2.5,
    "forgetting": 3.0, "slowing": 0.6, "floor": 30.0, "ceiling": 90.0, "association": 0.06,
    "slope_association": 0.02,
}  # fmt: skip
SLOPES = np.array([1.3, 0.8, 1.0, 1.2, 0.7, 1.1])
BETA, BETA_START, BETA_DEATH, LOG_HAZARD = 4.0, -3.0, 0.4, np.linspace(-0.8, 0.2, 6)
SUBJECT = Subject(np.array([0.7]))
PATIENTS = 2_000_000


def model_of(cohort, **changes):
    """With every draw the same."""
    bare = Flexible(cohort, Priors(), 1, xr.Dataset())
    terms = bare.frame.course(np.zeros(1), bare.frame.shares[None]).change.shape[1]
    variables = P | {
        "link": ("segment", SLOPES),
        "course": ("term", np.random.default_rng(0).normal(0, 0.3, terms)),
        "log_hazard": ("level", LOG_HAZARD),
        "beta": ("covariate", [BETA]),
        "beta_start": ("covariate", [BETA_START]),
        "beta_death": ("covariate", [BETA_DEATH]),
    } | changes  # fmt: skip
    return replace(bare, posterior=xr.Dataset(variables).expand_dims(chain=[0], draw=[0]))


def cohort_on(scale):
    rng = np.random.default_rng(0)
    visits = visits_of(settling, yearly(30), rng)
    scores = scale.recorded(rng.normal(visits["score"], 0.1))
    return as_cohort(visits.assign(score=scores), scale=scale)


def linked(model, scores):
    """By integrating the link's slope from the centre."""
    link = model.link
    grid = np.linspace(link.low, link.low + link.span, 400_001)

    def slope(y):
        return 1 / (y - link.low + P["floor"]) + 1 / (link.low + link.span - y + P["ceiling"])

    middles = (grid[1:] + grid[:-1]) / 2
    steps = slope(middles) * SLOPES[np.searchsorted(link.knots, middles)] * np.diff(grid)
    whole = np.append(0, steps.cumsum()) / slope(link.centre)
    return np.interp(scores, grid, whole) - np.interp(link.centre, grid, whole)


def structure(model, times):
    """The course, the loadings [effect, time], and the clock on which w forgets."""
    t, frame = times / model.cohort.last_time, model.frame
    course, terms = frame.course(t, np.ones((len(t), 1))), model.p["course"][:, 0]
    change, rise = course.change @ terms + course.expected_change, 1 - np.exp(-P["pace"] * t)
    lasting = (1 - P["steadiness"]) * rise + P["steadiness"] * t
    mean = course.start @ terms + change + SUBJECT.design * (BETA_START + BETA * lasting)
    early = np.log1p(t / 0.15) / np.log1p(1 / 0.15)
    clock = P["forgetting"] * (P["slowing"] * early + (1 - P["slowing"]) * t)
    return mean, np.array([1 - (1 - P["carry"]) * rise, rise, change, t]), clock


def simulated(model, times, rng, count=PATIENTS, wild_share=P["wild_share"]):
    """[patient, time] The latent severity, the noise's sd, and the part from random effects."""
    mean, loadings, clock = structure(model, times)
    side = rng.random((count, 1)) < P["class_share"]
    shifts, sds = (np.array([P[f"{kind}_{e}"] for e in EFFECTS]) for kind in ("class", "sigma"))
    departure = rng.normal((side - P["class_share"]) * shifts, sds) @ loadings
    size = np.exp((2 * side - 1) * P["unevenness"])
    is_wild = rng.random(departure.shape) < wild_share
    keep = np.exp(-np.diff(clock, prepend=0))
    wander = rng.normal(
        0, size * P["sigma_lat"] * np.sqrt((1 - keep**2) * (1 + is_wild * P["flare"]))
    )
    for i in range(1, len(times)):
        wander[:, i] += keep[i] * wander[:, i - 1]
    noise = np.hypot(size * P["sigma_meas"], is_wild * P["sigma_wild"])
    return mean + departure + wander, noise, departure


def chances(model, scores, latent, noise):
    """[patient] Of all that rounds to her scores."""
    scale = model.study.scale
    lower, upper = (linked(model, scores + way * scale.resolution / 2) for way in (-1, 1))
    lower[scores == scale.low], upper[scores == scale.high] = -np.inf, np.inf
    return (special.ndtr((upper - latent) / noise) - special.ndtr((lower - latent) / noise)).prod(1)


@pytest.mark.parametrize("seed", range(3))
def test_with_fine_scores_and_none_wild_the_likelihood_is_two_dense_normals(seed):
    rng = np.random.default_rng(seed)
    model = model_of(cohort_on(Scale(name="", low=0, high=100, resolution=0.01)), wild_share=0.0)
    times, scores = np.sort(rng.uniform(0, 10, 7)), rng.normal(45, 5, 7).round(2)
    mean, loadings, clock = structure(model, times)
    shifts, sds = (np.array([P[f"{kind}_{e}"] for e in EFFECTS]) for kind in ("class", "sigma"))
    wander = np.exp(-abs(clock - clock[:, None])) - np.exp(-clock - clock[:, None])
    residual = P["sigma_lat"] ** 2 * wander + P["sigma_meas"] ** 2 * np.eye(7)
    logs = [
        stats.multivariate_normal.logpdf(
            linked(model, scores),
            mean + (side - P["class_share"]) * shifts @ loadings,
            loadings.T * sds**2 @ loadings
            + np.exp(2 * (2 * side - 1) * P["unevenness"]) * residual,
        )
        for side in (0, 1)
    ]
    stretch = (linked(model, scores + 0.005) - linked(model, scores - 0.005)) / 0.01
    expected = special.logsumexp(logs, b=[0.7, 0.3]) + np.log(stretch).sum()
    assert model.log_likelihood(History(times, scores), SUBJECT) == pytest.approx(
        expected, abs=1e-4
    )


@pytest.mark.parametrize(
    ("low", "high", "resolution", "scores"),
    [
        (0, 100, 1, [52, 47, 44]),
        (0, 100, 1, [50, 66, 47]),
        (40, 70, 1, [45, 40, 40]),
        (30, 70, 10, [50, 50, 40]),
    ],
    ids=["usual", "wild", "at the floor", "five values"],
)
def test_a_forecast_is_the_prior_weighted_by_the_visits(low, high, resolution, scores):
    model = model_of(cohort_on(Scale(name="", low=low, high=high, resolution=resolution)))
    times, scores = np.array([0.0, 2, 3, 5]), np.array(scores, float)
    latent, noise, _ = simulated(model, times, np.random.default_rng(1))
    weights = chances(model, scores, latent[:, :3], noise[:, :3])
    assert weights.sum() ** 2 / (weights**2).sum() > 5_000

    history = History(times[:3], scores)
    ours = model.log_likelihood(history, SUBJECT) + 3 * np.log(resolution)
    assert ours == pytest.approx(np.log(weights.mean()), abs=0.1)
    forecast = model.forecast(history, None, SUBJECT, times[3:])
    for cut in np.linspace(max(low, 35) + 0.5, 59.5, 7):
        below = special.ndtr((linked(model, cut) - latent[:, 3]) / noise[:, 3])
        expected = np.average(below, weights=weights)
        assert forecast.below(np.array([cut])) == pytest.approx(expected, abs=0.03)
        assert (forecast.score < cut).mean() == pytest.approx(expected, abs=0.04)


def test_severity_between_visits_is_given_the_later_ones_too():
    model = model_of(cohort_on(Scale(name="", low=0, high=100, resolution=1)), wild_share=0.0)
    times, scores, seen = np.array([0.0, 2, 3, 6]), np.array([52.0, 44, 55]), [0, 2, 3]
    latent, noise, _ = simulated(model, times, np.random.default_rng(1), wild_share=0)
    weights = chances(model, scores, latent[:, seen], noise[:, seen])
    expected = np.average(latent, axis=0, weights=weights)
    spread = np.average((latent - expected) ** 2, axis=0, weights=weights) ** 0.5
    ours = linked(model, model.forecast(History(times[seen], scores), None, SUBJECT, times).latent)
    assert ours.mean(axis=1) == pytest.approx(expected, abs=0.15)
    assert ours.std(axis=1) == pytest.approx(spread, rel=0.05)


@pytest.mark.parametrize("scores", [[50, 52], [58, 72]], ids=["steady", "worsening"])
def test_the_chance_of_being_alive_is_the_hazard_integrated_over_her_possible_paths(scores):
    model = model_of(mortal(40, np.random.default_rng(0)), wild_share=0.0)
    times, scores = np.arange(0, 7.01, 0.1).round(1), np.array(scores, float)
    latent, noise, departure = simulated(model, times, np.random.default_rng(1), 200_000, 0)
    shares = times / model.cohort.last_time
    lasting = (1 - P["steadiness"]) * (1 - np.exp(-P["pace"] * shares)) + P["steadiness"] * shares
    slope = np.gradient(departure + SUBJECT.design * BETA * lasting, shares, axis=1)
    level = LOG_HAZARD[(6 * times / model.cohort.last_followed).astype(int)]
    risk = P["association"] * latent + P["slope_association"] * slope + SUBJECT.design * BETA_DEATH
    hazard = np.exp(level + risk)
    alive = np.exp(-np.cumsum((hazard[:, 1:] + hazard[:, :-1]) / 2 * np.diff(shares), axis=1))
    weights = chances(model, scores, latent[:, [0, 20]], noise[:, [0, 20]])

    history = History(times[[0, 20]], scores, followed=3.0)
    expected = weights @ alive[:, [29, 49, 69]] / (weights @ alive[:, 29])
    assert 0.05 < expected[-1] < 0.95
    ours = model.forecast(history, None, SUBJECT, np.array([3.0, 5, 7])).alive
    assert ours == pytest.approx(expected, abs=0.02)
    dying = weights @ (alive[:, 29] * hazard[:, 30]) / len(weights) / model.cohort.last_time
    dead = model.log_likelihood(replace(history, died=True), SUBJECT) + 2 * np.log(0.1)
    assert dead == pytest.approx(np.log(dying), abs=0.1)


def test_past_the_data_she_keeps_her_own_pace_and_her_risk_follows_it():
    cohort, times = mortal(40, np.random.default_rng(0)), np.array([8.0, 10, 12, 14])
    terms = len(model_of(cohort).p["course"])
    rising = {"course": ("term", np.eye(terms)[-1] * 3), "sigma_gain": 0.8, "sigma_slope": 0.1}
    rising |= {"class_slope": 0.0, "sigma_lat": 0.1, "sigma_inf": 0.1, "class_inf": 0.0}
    years = np.arange(9.0)
    for pace in (0.5, 3):
        history = History(years, 55 + pace * years)
        still, onward = (
            model_of(cohort, momentum=momentum, **rising).forecast(history, None, SUBJECT, times)
            for momentum in (0.0, 1.0)
        )
        rates = np.diff(np.median(onward.latent, axis=1)) / 2
        assert rates[2] == pytest.approx(rates[0], rel=0.3)
        assert onward.alive[1] == pytest.approx(still.alive[1], abs=0.01)
        assert onward.alive[3] < still.alive[3]


def test_noise_is_given_at_each_patients_own_level():
    model = model_of(cohort_on(Scale(name="", low=0, high=100, resolution=0.1)))
    for score in (10, 80):
        slope = (linked(model, score + 0.5) - linked(model, score - 0.5)).item()
        assert model.noise_at(score) == pytest.approx(P["sigma_meas"] / slope, rel=0.01)


def posterior_at(compiled, point):
    values = np.empty(compiled.n_expanded)
    pointers = (x.ctypes.data_as(POINTER(c_double)) for x in (point, values, compiled.user_data))
    compiled.compiled_expand_func.ctypes(len(point), len(values), *pointers)
    parts = np.split(values, np.cumsum([shape[0] for shape in compiled.shapes.values()]))
    named = {
        name: (compiled.dims[name], x) for name, x in zip(compiled.shapes, parts, strict=False)
    }
    return sampling.by_name(xr.Dataset(named).expand_dims(chain=[0], draw=[0]))


@pytest.mark.parametrize("with_death", [False, True])
def test_the_sampler_sees_that_likelihood_and_its_gradient(with_death, monkeypatch):
    rng = np.random.default_rng(2)
    cohort = mortal(19, rng, visits=4)
    if not with_death:
        scale = Scale(name="", low=40, high=60, resolution=1)
        visits = visits_of(settling, irregular(19, 4, rng), rng)
        visits["score"] = scale.recorded(visits["score"].to_numpy())
        cohort = as_cohort(visits, {"arm": rng.choice(["a", "b"], 19)}, scale=scale, arm="arm")
    design = pd.DataFrame(rng.normal(size=(19, 2)), cohort.patients)
    problem = Problem(cohort, Priors(), design.to_numpy(), np.array([0.0, 1]))
    (data, sizes), (compiled, _) = (
        sampling.flexible_data(problem),
        sampling.compiled_flexible(problem),
    )
    nobody = data | {"patients": 0 * data["patients"]}
    monkeypatch.setattr(sampling, "flexible_data", lambda _: (nobody, sizes))
    prior, _ = sampling.compiled_flexible(problem)

    gaps = []
    for point in rng.normal(0, 0.5, (3, compiled.n_dim)):
        model = Flexible(cohort, Priors(), 1, posterior_at(compiled, point), np.zeros(1, int))
        by_patient = sum(
            model.log_likelihood(history, Subject(design.loc[name].to_numpy(), cohort.arms[name]))
            for name, history in cohort.histories.items()
        )
        logp, gradient = log_density(compiled, point)
        gaps.append(logp - log_density(prior, point)[0] - by_patient.item())
        ways = 1e-5 * np.eye(len(point))
        up, down = (
            np.array([log_density(compiled, point + w)[0] for w in s]) for s in (ways, -ways)
        )
        np.testing.assert_allclose(gradient, (up - down) / 2e-5, rtol=1e-4, atol=1e-4)
    assert np.ptp(gaps) < 1e-6  # they differ by the scores' widths
