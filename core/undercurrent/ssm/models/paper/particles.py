"""One patient's latent path given population draws, by sequential Monte Carlo.

Each population draw is an *island* of particles, and each particle has its own alpha. A particle
draws its intercept and path from the Gaussian posterior that the backward filter gives, so it
already knows where the later measurements lie. Its weight then only has to correct for the walls
and the truncation.

Axes: `s` is the island, `p` the particle and `t` the node.
"""

import math
from typing import Any

import numpy as np

from undercurrent.arrays import Floats
from undercurrent.jit import compiled
from undercurrent.ssm.models.common.resampling import resample
from undercurrent.ssm.models.common.vector_math import exp, log
from undercurrent.ssm.models.paper.steps import (
    LOG_SQRT_2PI,
    baseline_prior,
    condition,
    log_mass,
    log_wall,
    pass_back,
    transition,
    wall_unit,
)

KEEP, GAIN, VARIANCE, XB, X1, SHRINK = range(6)
STAND_IN_POINTS = 48


@compiled
def _stand_in(score: float, sigma: float, span: float) -> tuple[float, float]:
    """The precision and pull of the Gaussian that stands in for a measurement.

    A score at the end of the range is also likely when x lies well beyond that end, so the plain
    Normal(score, sigma) would be too narrow. There we match the moments of likelihood × wall.
    """
    mean, variance = score, sigma**2
    if min(score, span - score) < 2.0 * sigma:
        reach = math.asinh(5.0 + 12.0 * wall_unit(span) / sigma)
        total = first = second = 0.0
        for i in range(STAND_IN_POINTS):
            growth = exp(reach * (2.0 * i / (STAND_IN_POINTS - 1) - 1.0))
            z = 0.5 * (growth - 1.0 / growth)
            x = score + sigma * z
            height = exp(log_wall(x, span)[0] - log_mass(x, sigma, span)[0] - 0.5 * z * z)
            height *= growth + 1.0 / growth
            total, first, second = total + height, first + height * z, second + height * z * z
        widening = second / total - (first / total) ** 2
        if widening > 1.0:
            mean, variance = score + sigma * first / total, variance * widening
    return 1.0 / variance, mean / variance


@compiled
def _filter(
    nodes: Any, stand_ins: Floats, span: float, sigma_lat: float, alpha: Floats, work: Floats
) -> tuple[Floats, Floats]:
    """Fills `work` [part, t, p]. Returns the messages to baseline [part, p] and their constants."""
    held, log_constant = np.zeros((5, len(alpha))), np.zeros(len(alpha))
    for t in range(len(nodes) - 1, -1, -1):
        for p in range(len(alpha)):
            keep, gain, spread = transition(alpha[p], nodes[t].gap) if t else (1.0, 0.0, 0.0)
            variance = spread * sigma_lat**2 if t else baseline_prior(span)[1]
            xx, x1 = held[0, p] + stand_ins[t, 0], held[3, p] + stand_ins[t, 1]
            earlier, shrink, exponent = pass_back(
                (xx, held[1, p], held[2, p], x1, held[4, p]), keep, gain, variance
            )
            work[KEEP, t, p], work[GAIN, t, p], work[VARIANCE, t, p] = keep, gain, variance
            work[XB, t, p], work[X1, t, p], work[SHRINK, t, p] = held[1, p], x1, shrink
            held[0, p], held[1, p], held[2, p], held[3, p], held[4, p] = earlier
            log_constant[p] += exponent
        for p in range(len(alpha)):
            log_constant[p] += 0.5 * log(work[SHRINK, t, p])
    return held, log_constant


@compiled
def _weigh(
    node: Any, precision: float, pull: float, sigma: float, span: float, x: Floats, weights: Floats
) -> None:
    """Multiply in the wall, and swap the stand-in for the true likelihood."""
    if node.walled:
        for p in range(len(x)):
            weights[p] += log_wall(x[p], span)[0]
    if node.seen:
        score, log_normaliser = node.score, log(sigma) + LOG_SQRT_2PI
        for p in range(len(x)):
            true = -0.5 * ((score - x[p]) / sigma) ** 2 - log_mass(x[p], sigma, span)[0]
            weights[p] += true - log_normaliser - x[p] * (pull - 0.5 * precision * x[p])


@compiled
def _shares(log_weights: Floats, shares: Floats) -> tuple[float, float]:
    """Fills `shares`. Returns the log mean weight, and the effective share of particles."""
    top = -np.inf
    for p in range(len(shares)):
        top = max(top, log_weights[p])
    for p in range(len(shares)):
        shares[p] = exp(log_weights[p] - top)
    total = squares = 0.0
    for p in range(len(shares)):
        total, squares = total + shares[p], squares + shares[p] ** 2
    for p in range(len(shares)):
        shares[p] /= total
    return top + log(total / len(shares)), total**2 / squares / len(shares)


@compiled
def run_islands(
    nodes: Any,
    anchor: int,
    span: float,
    sigma_meas: Floats,
    sigma_lat: Floats,
    alpha: Floats,
    intercept_mean: Floats,
    intercept_sd: Floats,
    log_prior: Floats,
    normals: Floats,
    offsets: Floats,
) -> tuple[Floats, Floats, Floats]:
    """Returns x [t, s, p], log weights [t - anchor, s, p], and the weights before walls [s, p].

    Nodes up to `anchor` share its weights: they are conditioned on all that comes up to it. Each
    later node is conditioned only on what comes up to itself. An island's mean weight estimates
    the patient's likelihood. `normals` is [1 + t, s, p] and `offsets` is [t, s].
    """
    (islands, size), length = alpha.shape, len(nodes)
    x, log_weights = np.empty((length, islands, size)), np.empty((length - anchor, islands, size))
    gaussian = np.empty((islands, size))
    work, stand_ins = np.empty((6, length, size)), np.zeros((length, 2))
    parents, origins = np.empty((length, size), np.int64), np.empty((length, size), np.int64)
    intercept, weights, shares = np.empty(size), np.empty(size), np.empty(size)
    start = baseline_prior(span)[0]
    for s in range(islands):
        for t in range(length):
            if nodes[t].seen:
                stand_ins[t, 0], stand_ins[t, 1] = _stand_in(nodes[t].score, sigma_meas[s], span)
        held, log_constant = _filter(nodes, stand_ins, span, sigma_lat[s], alpha[s], work)
        for p in range(size):
            centre, shrink, exponent = condition(
                intercept_mean[s, p],
                intercept_sd[s, p] ** 2,
                held[2, p],
                held[4, p] - held[1, p] * start,
            )
            intercept[p] = centre + intercept_sd[s, p] * math.sqrt(shrink) * normals[0, s, p]
            exponent += start * (held[3, p] - 0.5 * held[0, p] * start) + 0.5 * log(shrink)
            gaussian[s, p] = weights[p] = log_prior[s, p] + log_constant[p] + exponent

        for t in range(length):
            log_mean, effective = _shares(weights, shares)
            for p in range(size):
                parents[t, p] = p
            if effective < 0.5:
                parents[t] = resample(shares, size, offsets[t, s])
                weights[:] = log_mean
            for p in range(size):
                origins[t, p] = o = origins[t - 1, parents[t, p]] if t else parents[t, p]
                before = x[t - 1, s, parents[t, p]] if t else start
                expected = work[KEEP, t, o] * before + work[GAIN, t, o] * intercept[o]
                pull = work[X1, t, o] - work[XB, t, o] * intercept[o]
                narrowed = work[VARIANCE, t, o] * work[SHRINK, t, o]
                noise = math.sqrt(narrowed) * normals[t + 1, s, p]
                x[t, s, p] = work[SHRINK, t, o] * expected + narrowed * pull + noise
            _weigh(
                nodes[t], stand_ins[t, 0], stand_ins[t, 1], sigma_meas[s], span, x[t, s], weights
            )
            if t >= anchor:
                for p in range(size):
                    log_weights[t - anchor, s, p] = weights[p]
        _trace_back(x, s, parents, anchor)
    return x, log_weights, gaussian


@compiled
def _trace_back(x: Floats, s: int, parents: Any, anchor: int) -> None:
    """Reorder the past, so that each particle at the anchor stands over its own ancestors."""
    line, values = np.arange(x.shape[2]), np.empty(x.shape[2])
    for t in range(anchor, 0, -1):
        for p in range(len(line)):
            line[p] = parents[t, line[p]]
            values[p] = x[t - 1, s, line[p]]
        for p in range(len(line)):
            x[t - 1, s, p] = values[p]
