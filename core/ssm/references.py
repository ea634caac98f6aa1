"""The paper's reference models: `uniform`, `rw`, `ar` and `mixed-ar`.

None has measurement noise, and each is truncated to the range only when it forecasts. Over g steps

    y' ~ Normal(A y + (1 - A) level, sigma² (1 - A²) / (1 - alpha²)),    A = alpha^g.

A level is summed out exactly, and in `mixed-ar` each patient's alpha on a grid. At most five
parameters are left, so an independence sampler serves, with nothing to compile.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from scipy import special

from core.arrays import Floats
from core.ssm.cohort import Cohort, History, Study
from core.ssm.draws import Forecast, Subject, measure, posterior_draws, softened, truncated_below
from core.ssm.fit import Fit

DRAWS = 2_000
ALPHA_EDGES = np.sin(np.linspace(0, np.pi / 2, 41)) ** 1.5  # finest near 1, where it matters most
ALPHAS = (ALPHA_EDGES[1:] + ALPHA_EDGES[:-1]) / 2
ALMOST_ONE = 1 - 1e-9
ADAPTATIONS, PROPOSALS, TAILS = 3, 600, 5
AT_ONCE = 2_000_000  # numbers

type Parameters = dict[str, Floats]


def _transition(alpha: Floats, gaps: Floats) -> tuple[Floats, Floats]:
    """The share that is kept over each gap, and the variance in units of sigma²."""
    log = np.log(np.clip(alpha, 1e-300, ALMOST_ONE))
    return np.exp(gaps * log), np.expm1(2 * gaps * log) / np.expm1(2 * log)


def _sums(alpha: Floats, moves: Floats) -> Floats:
    """What the likelihood needs of each move (from, to, gap), as [part, move, alpha]."""
    before, after, gaps = moves.T[..., None]
    keep, variance = _transition(alpha, gaps)
    rest, pull = after - keep * before, 1 - keep
    parts = (rest**2 / variance, rest * pull / variance, pull**2 / variance, np.log(variance), 1)
    return np.array(np.broadcast_arrays(*parts))


def _level(sums: Floats, sigma: Floats, mean: Floats, sd: Floats) -> tuple[Floats, Floats, Floats]:
    """The log likelihood with a Normal(mean, sd) level summed out; and its new mean and sd."""
    squares, pull, weight, log_variance, count = sums
    excess, shrink = pull - weight * mean, 1 / (sigma**2 + weight * sd**2)
    misfit = (squares - mean * (pull + excess) - (excess * sd) ** 2 * shrink) / sigma**2
    log = (np.log(sigma**2 * shrink) - misfit - log_variance) / 2 - count * np.log(sigma)
    return log, mean + excess * sd**2 * shrink, sd * sigma * np.sqrt(shrink)


def _moves(study: Study, history: History) -> Floats:
    scores = history.scores - study.scale.low
    return np.column_stack([scores[:-1], scores[1:], np.diff(study.steps(history.times))])


def _log_shares(p: Parameters) -> Floats:
    """log P(alpha is in each cell), [draw, alpha]."""
    a, b = p["mu_alpha"] * p["phi_alpha"], (1 - p["mu_alpha"]) * p["phi_alpha"]
    return np.log(np.diff(special.betainc(a[:, None], b[:, None], ALPHA_EDGES)).clip(1e-300))


def reference_posterior(
    model: str, cohort: Cohort, shape: tuple[int, int], seed: int
) -> Parameters:
    """Draws as [chain, draw], in score points."""
    from scipy import stats  # slow to import, and forecasts do not need it

    study, span, rng = cohort.study, cohort.study.scale.span, np.random.default_rng(seed)
    each = [_moves(study, history) for history in cohort.histories.values()]
    moves = np.vstack(each)
    priors = {"sigma": stats.lognorm(np.log(5) / 2, scale=span / 20)}
    if model == "ar":
        priors["alpha"] = stats.uniform()
    if model == "mixed-ar":
        priors["mu_alpha"], priors["phi_alpha"] = (
            stats.beta(2, 2),
            stats.lognorm(np.log(10) / 2, scale=10),
        )
        priors["mu_inf"], priors["sigma_inf"] = (
            stats.norm(span / 2, span / 4),
            stats.halfnorm(0, span / 8),
        )
        by_patient = np.stack([_sums(ALPHAS, own).sum(axis=1) for own in each], axis=1)[:, :, None]

    def values(z: Floats) -> Parameters:
        """From standard normals, so that the prior needs no density of its own."""
        levels = special.ndtr(z.T.clip(-8, 8))
        return {
            name: own.ppf(level) for (name, own), level in zip(priors.items(), levels, strict=True)
        }

    def pooled(p: Parameters) -> tuple[Floats, Floats, Floats]:
        sums = _sums(p.get("alpha", np.ones(1)), moves).sum(axis=1)
        return _level(sums, p["sigma"], np.array(span / 2), np.array(span / 4))

    def log_likelihood(p: Parameters) -> Floats:
        if model != "mixed-ar":
            return pooled(p)[0]
        logs = _level(by_patient, *(p[n][:, None] for n in ("sigma", "mu_inf", "sigma_inf")))[0]
        return special.logsumexp(logs + _log_shares(p), axis=-1).sum(axis=0)

    def in_parts(work: Callable[[Parameters], Floats], z: Floats) -> Floats:
        size = len(each) * len(ALPHAS) if model == "mixed-ar" else 5 * len(moves)
        parts = np.array_split(z, min(len(z), 1 + len(z) * size // AT_ONCE))
        return np.concatenate([work(values(part)) for part in parts])

    z = _sample(
        lambda z: in_parts(log_likelihood, z) - (z**2).sum(axis=1) / 2, len(priors), shape, rng
    )
    draws = values(z)
    if model == "ar":
        draws["mu_inf"] = in_parts(lambda p: rng.normal(*pooled(p)[1:]), z)
    if "mu_inf" in draws:
        draws["mu_inf"] += study.scale.low
    return {name: own.reshape(shape) for name, own in draws.items()}


def _sample(
    log_density: Callable[[Floats], Floats],
    size: int,
    shape: tuple[int, int],
    rng: np.random.Generator,
) -> Floats:
    """Metropolis with Student-t proposals, fitted by importance sampling. Returns [draw, size]."""
    from scipy import optimize, stats

    steps = np.vstack([np.zeros(size), 1e-5 * np.eye(size)])

    def downhill(z: Floats) -> tuple[float, Floats]:
        logs = log_density(z + steps)
        return -logs[0], (logs[0] - logs[1:]) / 1e-5

    best = optimize.minimize(downhill, np.zeros(size), jac=True, options={"gtol": 0.05})
    centre, spread = best.x, best.hess_inv
    for count in (*[PROPOSALS] * ADAPTATIONS, shape[0] * shape[1]):
        proposal = stats.multivariate_t(centre, 1.3 * spread + 1e-9 * np.eye(size), TAILS, seed=rng)
        z = proposal.rvs(count).reshape(count, size)
        log_weights = np.nan_to_num(log_density(z), nan=-np.inf) - proposal.logpdf(z)
        weights = special.softmax(softened(log_weights, fewest=PROPOSALS // 20))
        centre, spread = weights @ z, np.atleast_2d(np.cov(z.T, aweights=weights))
    kept, held = np.arange(count), rng.choice(count, p=weights)
    for i, slack in enumerate(rng.exponential(size=count)):
        kept[i] = held = i if log_weights[i] + slack > log_weights[held] else held
    return z[kept]


@dataclass(frozen=True)
class Reference:
    study: Study
    model: str
    p: Parameters
    seed: int

    @classmethod
    def of(cls, fit: Fit) -> Self:
        draws = {} if fit.settings.model == "uniform" else posterior_draws(fit, DRAWS)
        return cls(fit.cohort.study, fit.settings.model, draws, fit.settings.seed)

    def forecast(
        self, history: History, fitted: History | None, subject: Subject, times: Floats
    ) -> Forecast:
        """Each time is forecast from the last visit before it. The population is not reweighted."""
        scale, p, rng = self.study.scale, self.p, np.random.default_rng(self.seed)
        quantiles = (rng.permutation(DRAWS) + 0.5) / DRAWS
        if self.model == "uniform":
            draws = np.tile(scale.low + scale.span * quantiles, (len(times), 1))
            return Forecast(times, draws, draws, lambda scores: (scores - scale.low) / scale.span)
        alpha, level = p.get("alpha", np.ones(DRAWS)), p.get("mu_inf", np.zeros(DRAWS)) - scale.low
        if self.model == "mixed-ar":
            sums = _sums(ALPHAS, _moves(self.study, history)).sum(axis=1)[:, None]
            logs, means, sds = _level(
                sums, *(own[:, None] for own in (p["sigma"], level, p["sigma_inf"]))
            )
            reached = special.softmax(logs + self._log_shares, axis=1).cumsum(axis=1)
            own = np.arange(DRAWS), (reached[:, :-1] < rng.random((DRAWS, 1))).sum(axis=1)
            alpha, level = ALPHAS[own[1]], rng.normal(means[own], sds[own])
        last = np.maximum(np.searchsorted(history.times, times, side="right") - 1, 0)
        gaps = abs(self.study.steps(times) - self.study.steps(history.times)[last])
        keep, variance = _transition(alpha, np.maximum(gaps, 1e-9)[:, None])
        centre = keep * (history.scores[last, None] - scale.low) + (1 - keep) * level
        sigma = p["sigma"] * np.sqrt(variance)
        draws = scale.low + measure(quantiles, centre, sigma, scale.span)
        return Forecast(
            times, draws, draws, lambda y: truncated_below(y - scale.low, centre, sigma, scale.span)
        )

    @cached_property
    def _log_shares(self) -> Floats:
        return _log_shares(self.p)
