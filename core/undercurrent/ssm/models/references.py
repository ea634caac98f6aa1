"""The paper's reference models: `uniform`, `rw`, `ar` and `mixed-ar`.

None has measurement noise, and each is truncated to the range only when it forecasts. Over g steps

    y' ~ Normal(A y + (1 - A) level, sigma² (1 - A²) / (1 - alpha²)),    A = alpha^g.

A level is summed out exactly, and in `mixed-ar` each patient's alpha on a grid. At most five
parameters are left, so an independence sampler serves, with nothing to compile.
"""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any

import numpy as np
import xarray as xr
from scipy import special

from undercurrent.arrays import Floats
from undercurrent.ssm.cohort import Cohort, History, Study
from undercurrent.ssm.models.common.draws import Forecast, Subject, measure, truncated_below
from undercurrent.ssm.models.common.resampling import tempered
from undercurrent.ssm.models.interface import CHAINS, Model, Problem, Run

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


def _sample(
    log_density: Callable[[Floats], Floats], size: int, draws: int, rng: np.random.Generator
) -> Floats:
    """Metropolis with Student-t proposals, fitted by importance sampling. Returns [draw, size]."""
    from scipy import optimize, stats  # slow to import, and forecasts do not need them

    steps = np.vstack([np.zeros(size), 1e-5 * np.eye(size)])

    def downhill(z: Floats) -> tuple[float, Floats]:
        logs = log_density(z + steps)
        return -logs[0], (logs[0] - logs[1:]) / 1e-5

    best = optimize.minimize(downhill, np.zeros(size), jac=True, options={"gtol": 0.05})
    centre, spread = best.x, best.hess_inv
    for count in (*[PROPOSALS] * ADAPTATIONS, draws):
        proposal = stats.multivariate_t(centre, 1.3 * spread + 1e-9 * np.eye(size), TAILS, seed=rng)
        z = proposal.rvs(count).reshape(count, size)
        log_weights = np.nan_to_num(log_density(z), nan=-np.inf) - proposal.logpdf(z)
        weights = special.softmax(tempered(log_weights, fewest=PROPOSALS // 20))
        centre, spread = weights @ z, np.atleast_2d(np.cov(z.T, aweights=weights))
    kept, held = np.arange(count), rng.choice(count, p=weights)
    for i, slack in enumerate(rng.exponential(size=count)):
        kept[i] = held = i if log_weights[i] + slack > log_weights[held] else held
    return z[kept]


class Uniform(Model):
    name, title, meaning, order = "uniform", "Blind guess", "a blind guess", 3
    is_reference = is_guess = True

    @classmethod
    def sample(cls, problem: Problem, run: Run) -> Iterator[xr.DataTree]:
        yield xr.DataTree.from_dict({"posterior": xr.Dataset()})

    def forecast(
        self, history: History, fitted: History | None, subject: Subject, times: Floats
    ) -> Forecast:
        scale, quantiles = self.study.scale, (np.arange(self.draw_count) + 0.5) / self.draw_count
        draws = np.tile(scale.low + scale.span * quantiles, (len(times), 1))
        return Forecast(times, draws, draws, lambda y: ((y - scale.low) / scale.span).clip(0, 1))


class RandomWalk(Model):
    """The simplest autoregression, with an alpha of 1. The others build on it."""

    name, title, meaning, order = "rw", "Last score", "carrying the last score forward", 4
    is_reference = True

    @classmethod
    def sample(cls, problem: Problem, run: Run) -> Iterator[xr.DataTree]:
        from scipy import stats

        scale, cohort = problem.cohort.study.scale, problem.cohort
        priors = {"sigma": stats.lognorm(np.log(5) / 2, scale=scale.span / 20)}
        priors |= cls._other_priors(stats, scale.span)
        summed_out, size = cls._summed_out(cohort)

        def values(z: Floats) -> Parameters:
            """From standard normals, so that the prior needs no density."""
            levels = zip(priors.items(), special.ndtr(z.T.clip(-8, 8)), strict=True)
            return {name: prior.ppf(level) for (name, prior), level in levels}

        def given(z: Floats) -> Floats:
            parts = np.array_split(z, min(len(z), 1 + len(z) * size // AT_ONCE))
            return np.hstack([summed_out(values(part)) for part in parts])

        for count in run.checkpoints:
            rng = np.random.default_rng(run.seed)
            z = _sample(
                lambda z: given(z)[0] - (z**2).sum(axis=1) / 2, len(priors), CHAINS * count, rng
            )
            draws = values(z)
            if "alpha" in draws:  # the one level that everyone drifts to
                draws["mu_inf"] = np.asarray(rng.normal(*given(z)[1:]))
            if "mu_inf" in draws:
                draws["mu_inf"] += scale.low
            chains = {name: (("chain", "draw"), x.reshape(CHAINS, -1)) for name, x in draws.items()}
            coordinates = {"chain": range(CHAINS), "draw": range(count)}
            yield xr.DataTree.from_dict({"posterior": xr.Dataset(chains, coordinates)})

    def forecast(
        self, history: History, fitted: History | None, subject: Subject, times: Floats
    ) -> Forecast:
        """Each time is forecast from the last visit before it. The population is not reweighted."""
        scale, count, rng = self.study.scale, len(self.p["sigma"]), np.random.default_rng(self.seed)
        quantiles = (rng.permutation(count) + 0.5) / count
        alpha, level = self._drift(history, rng)
        last = np.maximum(np.searchsorted(history.times, times, side="right") - 1, 0)
        gaps = abs(self.study.steps(times) - self.study.steps(history.times)[last])
        keep, variance = _transition(alpha, np.maximum(gaps, 1e-9)[:, None])
        centre = keep * (history.scores[last, None] - scale.low) + (1 - keep) * level
        sigma = self.p["sigma"] * np.sqrt(variance)
        draws = scale.low + measure(quantiles, centre, sigma, scale.span)
        return Forecast(
            times, draws, draws, lambda y: truncated_below(y - scale.low, centre, sigma, scale.span)
        )

    def log_likelihood(self, history: History, subject: Subject) -> Floats:
        """A first score is not modelled, and so counts as uniform on the range."""
        constant = (len(history.times) - 1) * np.log(2 * np.pi) / 2 + np.log(self.study.scale.span)
        return self._log_moves(history) - constant

    @classmethod
    def _other_priors(cls, stats: Any, span: float) -> dict[str, Any]:
        return {}

    @classmethod
    def _summed_out(cls, cohort: Cohort) -> tuple[Callable[[Parameters], Any], int]:
        """What gives [part, draw], starting with the log-likelihood; and its numbers a draw."""
        moves = np.vstack([_moves(cohort.study, history) for history in cohort.histories.values()])
        span = np.array(cohort.study.scale.span)

        def pooled(p: Parameters) -> tuple[Floats, Floats, Floats]:
            sums = _sums(p.get("alpha", np.ones(1)), moves).sum(axis=1)
            return _level(sums, p["sigma"], span / 2, span / 4)

        return pooled, 5 * len(moves)

    def _drift(self, history: History, rng: np.random.Generator | None) -> tuple[Floats, Floats]:
        """Draws of a patient's alpha and level."""
        ones = np.ones_like(self.p["sigma"])
        return self.p.get("alpha", ones), self.p.get("mu_inf", 0 * ones) - self.study.scale.low

    def _log_moves(self, history: History) -> Floats:
        alpha, level = self._drift(history, None)
        sums = _sums(alpha, _moves(self.study, history)).sum(axis=1)
        return _level(sums, self.p["sigma"], level, np.zeros(1))[0]


class Autoregression(RandomWalk):
    name, title, meaning, order = "ar", "One drift", "one drift for everyone", 5

    @classmethod
    def _other_priors(cls, stats: Any, span: float) -> dict[str, Any]:
        return {"alpha": stats.uniform()}


class MixedAutoregression(RandomWalk):
    """Each patient's alpha and level are random effects."""

    name, title, meaning, order = "mixed-ar", "Own drift", "a drift for each patient", 6

    @classmethod
    def _other_priors(cls, stats: Any, span: float) -> dict[str, Any]:
        return {
            "mu_alpha": stats.beta(2, 2),
            "phi_alpha": stats.lognorm(np.log(10) / 2, scale=10),
            "mu_inf": stats.norm(span / 2, span / 4),
            "sigma_inf": stats.halfnorm(0, span / 8),
        }

    @classmethod
    def _summed_out(cls, cohort: Cohort) -> tuple[Callable[[Parameters], Any], int]:
        moves = (_moves(cohort.study, history) for history in cohort.histories.values())
        sums = np.stack([_sums(ALPHAS, series).sum(axis=1) for series in moves], axis=1)[:, :, None]

        def by_patient(p: Parameters) -> Floats:
            logs = _level(sums, *(p[name][:, None] for name in ("sigma", "mu_inf", "sigma_inf")))[0]
            return special.logsumexp(logs + _log_shares(p), axis=-1).sum(axis=0, keepdims=True)

        return by_patient, sums[0].size

    def _drift(self, history: History, rng: Any) -> tuple[Floats, Floats]:
        logs, means, sds = self._on_grid(history)
        reached = special.softmax(logs, axis=1).cumsum(axis=1)
        cells = (reached[:, :-1] < rng.random((len(logs), 1))).sum(axis=1)
        drawn = np.arange(len(logs)), cells
        return ALPHAS[cells], rng.normal(means[drawn], sds[drawn])

    def _log_moves(self, history: History) -> Floats:
        return special.logsumexp(self._on_grid(history)[0], axis=1)

    def _on_grid(self, history: History) -> tuple[Floats, Floats, Floats]:
        """[draw, alpha]: log p(her moves, alpha), and then her level's mean and sd."""
        sums = _sums(ALPHAS, _moves(self.study, history)).sum(axis=1)[:, None]
        sigma, level, spread = (self.p[name][:, None] for name in ("sigma", "mu_inf", "sigma_inf"))
        logs, means, sds = _level(sums, sigma, level - self.study.scale.low, spread)
        return logs + self._log_shares, means, sds

    @cached_property
    def _log_shares(self) -> Floats:
        return _log_shares(self.p)
