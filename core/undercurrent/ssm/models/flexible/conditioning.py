"""Condition one patient's latent variables on her latent scores, for many population draws at once.

The last axis of every array runs over draws.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from undercurrent.arrays import Floats
from undercurrent.ssm.models.common.kalman import look_back, observe
from undercurrent.ssm.models.flexible.formulas import SIZES, Parameters

CENSORED_PARTICLES = 64


@dataclass(frozen=True)
class Nodes:
    """A patient's prior at some times."""

    mean: Floats  # [node, draw]
    loadings: Floats  # [node, random effect, draw]
    kept: Floats  # [node, draw]: the autocorrelation of w with the node before

    def given(self, effects: Floats) -> Floats:
        return self.mean + (self.loadings * effects).sum(axis=1)


def _whitened(p: Parameters, columns: Floats, kept: Floats) -> tuple[Floats, Floats]:
    """Filter w and the noise out of [node, column, draw], in place. Also each innovation's sd."""
    noise, stationary = p["sigma_meas"] ** 2, p["sigma_lat"] ** 2
    state, variance, sds = 0.0, 0.0, np.empty_like(kept)
    for innovation, keep, sd in zip(columns, kept, sds, strict=True):
        spread, precision, variance = observe(keep, variance, stationary, noise)
        innovation -= keep * state
        state = keep * state + (1 - noise * precision) * innovation
        innovation /= np.sqrt(spread, out=sd)
    return columns, sds


def random_effects(
    p: Parameters, values: Floats, nodes: Nodes, rng: np.random.Generator
) -> tuple[Floats, Floats, Floats]:
    """Draws of e and of the size; and the log-likelihood, less a constant."""
    columns = np.concatenate([nodes.loadings, (values - nodes.mean)[:, None]], axis=1)
    columns, sds = _whitened(p, columns, nodes.kept)
    sizes = np.exp(SIZES[:, None] * p["unevenness"])
    # Cholesky's factor of this holds e's posterior, and in its corner what is left unexplained.
    table = np.einsum("nid,njd->ijd", columns, columns)[:, :, None] / sizes**2
    table[range(3), range(3)] += 1
    for i in range(3):
        table[i, i:] /= np.sqrt(table[i, i])
        table[i + 1 :, i + 1 :] -= table[i, i + 1 :, None] * table[i, None, i + 1 :]
    log_roots = np.log(table[0, 0] * table[1, 1] * table[2, 2]) + np.log(sds).sum(axis=0)
    logs = -table[3, 3] / 2 - log_roots - len(values) * np.log(sizes)
    is_calm = rng.random(sizes.shape[1]) < special.expit(logs[0] - logs[1])
    factor = np.where(is_calm, table[:, :, 0], table[:, :, 1])
    e = factor[:3, 3] + rng.standard_normal(factor[:3, 3].shape)
    for i in (2, 1, 0):
        e[i] = (e[i] - (factor[i, i + 1 : 3] * e[i + 1 :]).sum(axis=0)) / factor[i, i]
    return e, np.where(is_calm, *sizes), np.logaddexp(*logs)


def wander(
    p: Parameters, known: Floats, kept: Floats, sizes: Floats, rng: np.random.Generator
) -> Floats:
    """Draws of size × w, given it plus noise where `known` is not NaN."""
    noise, fresh = (sizes * p["sigma_meas"]) ** 2, (sizes * p["sigma_lat"]) ** 2 * (1 - kept**2)
    shrinks, pulls = np.zeros((2, *known.shape))
    precision = pull = np.zeros_like(sizes)
    for node in reversed(range(len(known))):
        if not np.isnan(known[node, 0]):
            precision, pull = precision + 1 / noise, pull + known[node] / noise
        pulls[node] = pull
        precision, pull, shrinks[node] = look_back(precision, pull, kept[node], fresh[node])
    path = fresh * shrinks * pulls + np.sqrt(fresh * shrinks) * rng.standard_normal(known.shape)
    for node in range(1, len(path)):
        path[node] += shrinks[node] * kept[node] * path[node - 1]
    return path


def censored_log_likelihood(
    p: Parameters, values: Floats, outwards: Floats, nodes: Nodes, rng: np.random.Generator
) -> Floats:
    """The log-likelihood of latent scores, of which some are known only to lie beyond a bound.

    Each is scored against its prediction from those before. With none censored this is exact.
    Otherwise it is the GHK estimate, in which each particle fills the censored ones in.
    Arrays are [particle, size, draw], after any axes for the random effects.
    """
    particles = CENSORED_PARTICLES if outwards.any() else 1
    sizes, noise = np.exp(SIZES[:, None] * p["unevenness"]), p["sigma_meas"] ** 2
    loadings, sds = _whitened(p, nodes.loadings.copy(), nodes.kept)
    effects, covariance = np.zeros((3, particles, *sizes.shape)), np.eye(3)[..., None, None, None]
    state, logs = 0.0, 0.0
    for loading, sd, keep, residual, [way] in zip(
        loadings[:, :, None, None], sds, nodes.kept, values - nodes.mean, outwards, strict=True
    ):
        cross = (covariance * loading).sum(axis=1)
        spread = np.sqrt((cross * loading).sum(axis=0) + sizes**2)
        expected = (effects * loading).sum(axis=0)
        z = ((residual - keep * state) / sd - expected) / spread
        if way:
            logs = logs + (log_tail := special.log_ndtr(-way * z))
            strata = (rng.permutation(particles)[:, None, None] + rng.random(z.shape)) / particles
            z = -way * special.ndtri_exp(log_tail + np.log(strata))
        else:
            logs = logs - z**2 / 2 - np.log(np.sqrt(2 * np.pi) * spread * sd)
        state = keep * state + (sd - noise / sd) * (expected + spread * z)
        effects = effects + cross * z / spread
        covariance = covariance - cross * cross[:, None] / spread**2
    return special.logsumexp(logs, axis=(0, 1)) - np.log(2 * particles)
