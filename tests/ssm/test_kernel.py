"""The compiled density that nutpie calls, against the plain model after the change of variables.

The change of variables is rebuilt here from dense matrices, and differentiated by complex steps.
"""

import numpy as np
import pandas as pd
import pytest
from pymc.model.transform.conditioning import remove_value_transforms
from scipy import special

from tests.ssm.plain_model import node_times, readable_model, wall_unit
from undercurrent.ssm.cohort import Cohort, Study
from undercurrent.ssm.models.common import vector_math
from undercurrent.ssm.models.common.compiling import log_density
from undercurrent.ssm.models.interface import Priors, Problem
from undercurrent.ssm.models.paper import model as paper
from undercurrent.ssm.models.paper.forecast import Paper
from undercurrent.ssm.models.paper.nodes import LANES
from undercurrent.ssm.models.paper.sampling import compiled_paper, paper_data
from undercurrent.ssm.scales import Scale

LAST_STEP = 3


def random_series(rng, patients, span, off_grid):
    series = []
    for _ in range(patients):
        steps = np.flatnonzero(rng.random(LAST_STEP + 1) < 0.6).astype(float)
        extra = rng.uniform(0, LAST_STEP + 0.9, rng.integers(3)).round(3) if off_grid else []
        steps = np.union1d(steps if len(steps) and series else [1.0, LAST_STEP], extra)
        series.append((steps, rng.uniform(-0.2 * span, 1.1 * span, len(steps)).clip(0, span)))
    return sorted(series, key=lambda own: -len(node_times(own[0], LAST_STEP)))


def model_data(series, span, design):
    """On a scale so fine that no score is moved in from its ends."""
    rows = [(str(k), *visit) for k, own in enumerate(series) for visit in zip(*own, strict=True)]
    study = Study(name="", scale=Scale(name="", low=0, high=span, resolution=1e-15), step=1)
    visits = pd.DataFrame(rows, columns=["patient", "time", "score"])
    cohort = Cohort(study, visits, pd.DataFrame(index=visits["patient"].unique()))
    problem = Problem(cohort, Priors(), design, np.zeros(design.shape[1]))
    return paper_data(problem, Paper.prior_values(cohort, Priors()))


def cholesky(matrix):
    """Without conjugation, so that complex steps pass through."""
    lower = np.zeros_like(matrix)
    for j in range(len(matrix)):
        column = matrix[j:, j] - lower[j:, :j] @ lower[j, :j]
        lower[j:, j] = column / np.sqrt(column[0])
    return lower


def gaussian_posterior(steps, scores, span, alpha, drift, values):
    """The mean and Cholesky factor of one patient's (level, x), without walls or truncation."""
    times = node_times(steps, LAST_STEP)
    size = len(times) + 1
    unit = np.eye(size, dtype=complex)
    terms = [
        (unit[0], values["mu_inf"], values["sigma_inf"] ** 2),
        (unit[1], span / 2, (span / 4) ** 2),
    ]
    for i, gap in enumerate(np.diff(times), 2):
        keep = alpha**gap
        row = unit[i] - keep * unit[i - 1] - (1 - keep) * unit[0]
        variance = values["sigma_lat"] ** 2 * (1 - keep**2) / (1 - alpha**2)
        terms.append((row, (1 - keep) * drift / (1 - alpha), variance))
    for i, score in zip(np.searchsorted(times, steps) + 1, scores, strict=True):
        terms.append((unit[i], score, values["sigma_meas"] ** 2))
    covariance = np.linalg.inv(sum(np.outer(row, row) / variance for row, _, variance in terms))
    return covariance @ sum(row * mean / variance for row, mean, variance in terms), cholesky(
        covariance
    )


def to_plain(point, series, span, design, data):
    """The plain model's values at the sampler's `point`, and the log Jacobian."""
    patients, count = design.shape
    (noise, rho, mu, signed, mean, phi), rest = point[:6], point[6:]
    values = {
        "sigma_tot": np.exp(noise) / 20,
        "rho2": 1 / (1 + np.exp(-rho)),
        "mu_inf": span / 2 + span / 4 * mu,
        "sigma_inf": span / 8 * signed,
        "mu_alpha": 1 / (1 + np.exp(-mean)),
        "phi_alpha": 10 * np.exp(phi),
    }
    values["sigma_meas"] = span * values["sigma_tot"] * np.sqrt(values["rho2"])
    values["sigma_lat"] = span * values["sigma_tot"] * np.sqrt(1 - values["rho2"])
    slopes = [values["sigma_tot"], span / 4, span / 8, values["phi_alpha"]]
    slopes += [values[name] * (1 - values[name]) for name in ("rho2", "mu_alpha")]

    a, b = values["phi_alpha"] * np.array([values["mu_alpha"], 1 - values["mu_alpha"]])
    scale = np.sqrt(1 / a + 1 / b + paper.SMALL_SHAPE_WIDENING * (a**-2 + b**-2))
    lean, reach, standard = (1 / b - 1 / a) / 3, paper.SKEW_REACH, rest[:patients]
    bend, root = (
        lean / np.sqrt(scale**2 + (reach * lean) ** 2),
        np.sqrt(1 + (standard / reach) ** 2),
    )
    logit = np.log(a / b) + lean + scale * (standard + bend * reach**2 * (root - 1))
    values["alpha"] = alpha = 1 / (1 + np.exp(-logit))
    slopes += list(alpha * (1 - alpha) * scale * (1 + bend * standard / root))

    rest, drift = rest[patients:], np.zeros(patients)
    if count:
        p0 = min(5, count / 2)
        tau = np.exp(rest[0]) * p0 / (count - p0) * values["sigma_lat"] / np.sqrt(patients)
        local, c2 = np.exp(rest[1 : count + 1]), np.exp(rest[count + 1])
        slab = c2 * wall_unit(span) ** 2
        prior_sd = tau * local * np.sqrt(slab / (slab + tau**2 * local**2))
        widen = np.sqrt(1 + data["information"] * prior_sd**2)
        values |= {
            "tau": tau,
            "local": local,
            "c2": c2,
            "n": rest[count + 2 : 2 * count + 2] / widen,
        }
        slopes += [tau, c2, *local, *(1 / widen)]
        rest, drift = rest[2 * count + 2 :], design @ (prior_sd * values["n"])

    lengths = [len(node_times(steps, LAST_STEP)) for steps, _ in series]
    slots = sorted((k // LANES, t, k) for k in range(patients) for t in range(lengths[k]))
    owners = np.array([k for _, _, k in slots])
    draws = []
    for k, visits in enumerate(series):
        centre, lower = gaussian_posterior(*visits, span, alpha[k], drift[k], values)
        draws.append(centre + lower @ np.append(rest[k], rest[patients:][owners == k]))
        slopes += list(np.diag(lower))
    values |= {
        "level": np.array([d[0] for d in draws]),
        "x": np.concatenate([d[1:] for d in draws]),
    }
    return values, np.log(slopes).sum()


@pytest.mark.parametrize(
    ("patients", "span", "off_grid", "covariates"),
    [(3, 72.0, False, 0), (LANES + 3, 28.0, True, 3), (5, 6.0, True, 12), (4, 600.0, True, 1)],
)
def test_density_and_gradient_are_the_plain_models(patients, span, off_grid, covariates):
    rng = np.random.default_rng(patients)
    series, design = (
        random_series(rng, patients, span, off_grid),
        rng.normal(size=(patients, covariates)),
    )
    data, sizes = model_data(series, span, design)
    fast = compiled_paper(bool(covariates)).with_data(data, sizes)
    plain = remove_value_transforms(readable_model(series, LAST_STEP, span, design))
    names = [value.name for value in plain.value_vars]
    evaluate = plain.compile_fn([plain.logp(), plain.dlogp()], mode="FAST_COMPILE")

    for noise in (-0.5, 1.0, 2.0):
        point = rng.normal(size=fast.n_dim)
        point[0], point[3] = noise, abs(point[3])

        def changed(point):
            values, log_jacobian = to_plain(point, series, span, design, data)
            return values, np.concatenate([*(np.ravel(values[n]) for n in names), [log_jacobian]])

        values, flat = changed(point.astype(complex))
        jacobian = np.array(
            [changed(point + 1e-30j * e)[1].imag * 1e30 for e in np.eye(len(point))]
        )
        assert np.linalg.slogdet(jacobian[:, :-1])[1] == pytest.approx(flat[-1].real, abs=1e-8)

        plain_logp, plain_gradient = evaluate({name: np.real(values[name]) for name in names})
        logp, gradient = log_density(fast, point)
        # The sampler's sigma_inf has a sign, and each sign has half of the mass.
        assert logp + np.log(2) == pytest.approx(plain_logp + flat[-1].real, abs=1e-8, rel=0)
        np.testing.assert_allclose(
            gradient, jacobian @ np.append(plain_gradient, 1), atol=1e-8, rtol=0
        )


def test_the_sign_of_sigma_inf_does_not_matter():
    rng = np.random.default_rng(0)
    data = model_data(random_series(rng, 4, 72, True), 72.0, np.empty((4, 0)))
    model = compiled_paper(False).with_data(*data)
    point = rng.normal(size=model.n_dim)
    mirrored = point.copy()
    mirrored[[3, 10, 11, 12, 13]] *= -1
    assert log_density(model, mirrored)[0] == pytest.approx(log_density(model, point)[0])


def test_vector_math_agrees_with_scipy():
    x = np.random.default_rng(1).uniform(-600, 600, 2000)
    np.testing.assert_allclose([vector_math.exp(v) for v in x], np.exp(x), rtol=1e-13)
    np.testing.assert_allclose([vector_math.log(v) for v in np.exp(x / 9)], x / 9, rtol=1e-13)
    z = np.linspace(0, 37, 500)
    expected = special.erfcx(z / np.sqrt(2)) / 2
    np.testing.assert_allclose([vector_math.tail_ratio(v) for v in z], expected, rtol=1e-12)
