"""The cohort's log density in whitened coordinates, with its gradient.

Without walls and truncation, a patient's intercept b and path x have a Gaussian posterior. A
backward filter and a forward pass map independent standard normals u onto it, and the sampler
works on u. The density of u is the model's density at the mapped point times the Jacobian, which is

    Gaussian evidence × Normal(u | 0, 1) × walls(x) / mass in range(x).

So the map changes no result, and there is no funnel whichever noise dominates.

The gradient is reverse-mode differentiation by hand: each `_pull_` step undoes the step of the
same name. A name that starts with d_ is the log density's derivative by that quantity.

Patients go through in groups, one to a lane `k`, and every loop over lanes is vectorised. A step
takes one `node` (a NODE_ROW), the `cell` that holds the working at that node, and the `group`.
"""

import math
from typing import Any

import numpy as np

from undercurrent.arrays import Floats
from undercurrent.jit import compiled, inlined
from undercurrent.ssm.models.common.vector_math import LANES, lanes, log
from undercurrent.ssm.models.paper.nodes import NODE_ROW
from undercurrent.ssm.models.paper.steps import (
    LOG_SQRT_2PI,
    Message,
    baseline_prior,
    condition,
    log_mass,
    log_wall,
    pass_back,
    transition,
)

CELL = np.dtype(
    lanes("keep", "gain", "variance")  # the transition into the node
    + lanes("keep_slope", "gain_slope", "log_variance_slope")  # and its change with logit(alpha)
    + lanes("xx", "xb", "x1", "shrink", "sd")  # the message at the node, and what it narrows
    + lanes("normal", "before", "x", "d_x")
)
GROUP = np.dtype(
    lanes("alpha", "mean", "sd", "normal", "b", "latest")
    + lanes("xx", "xb", "bb", "x1", "b1")  # the travelling message, and later its derivative
    + lanes("total", "d_latest", "d_b", "d_logit", "d_mean", "d_sd", "d_normal")
    + lanes("d_sigma_meas", "d_log_variance")
)


@inlined
def _message(group: Any, k: int) -> Message:
    return group.xx[k], group.xb[k], group.bb[k], group.x1[k], group.b1[k]


@inlined
def _set_message(group: Any, k: int, message: Message) -> None:
    group.xx[k], group.xb[k], group.bb[k], group.x1[k], group.b1[k] = message


@compiled
def _baseline(cell: Any, span: float) -> None:
    """Baseline is one more transition: from the prior's mean, with the prior's variance."""
    for k in range(LANES):
        cell.keep[k], cell.gain[k], cell.variance[k] = 1.0, 0.0, baseline_prior(span)[1]
        cell.keep_slope[k] = cell.gain_slope[k] = cell.log_variance_slope[k] = 0.0


@compiled
def _transition(node: Any, cell: Any, group: Any, sigma_lat: float) -> None:
    if node.regular:
        for k in range(LANES):
            cell.keep[k], cell.gain[k], cell.variance[k] = group.alpha[k], 1.0, sigma_lat**2
            cell.keep_slope[k] = group.alpha[k] * (1.0 - group.alpha[k])
            cell.gain_slope[k] = cell.log_variance_slope[k] = 0.0
        return
    for k in range(LANES):
        alpha, gap = group.alpha[k], node.gap[k]
        keep, gain, spread = transition(alpha, gap)
        cell.keep[k], cell.gain[k], cell.variance[k] = keep, gain, spread * sigma_lat**2
        cell.keep_slope[k] = gap * keep * (1.0 - alpha)
        cell.gain_slope[k] = alpha * gain - gap * keep
        cell.log_variance_slope[k] = (
            cell.gain_slope[k] / gain
            + cell.keep_slope[k] / (1.0 + keep)
            - alpha * (1.0 - alpha) / (1.0 + alpha)
        )


@compiled
def _filter(node: Any, cell: Any, group: Any, sigma_meas: float) -> None:
    """Add the node's measurement to the message, and pass it back."""
    precision = 1.0 / sigma_meas**2
    log_normaliser = log(sigma_meas) + LOG_SQRT_2PI
    for k in range(LANES):
        xx, xb, bb, x1, b1 = _message(group, k)
        xx += precision * node.seen[k]
        x1 += precision * node.score[k]
        earlier, shrink, exponent = pass_back(
            (xx, xb, bb, x1, b1), cell.keep[k], cell.gain[k], cell.variance[k]
        )
        _set_message(group, k, earlier)
        cell.xx[k], cell.xb[k], cell.x1[k] = xx, xb, x1
        cell.shrink[k], cell.sd[k] = shrink, math.sqrt(cell.variance[k] * shrink)
        measured = 0.5 * precision * node.score[k] ** 2 + node.seen[k] * log_normaliser
        group.total[k] += exponent + 0.5 * log(shrink) - measured


@compiled
def _draw_intercept(group: Any, start: float) -> None:
    """Finish the evidence, and map one normal onto the intercept's posterior."""
    for k in range(LANES):
        xx, xb, bb, x1, b1 = _message(group, k)
        centre, shrink, exponent = condition(group.mean[k], group.sd[k] ** 2, bb, b1 - xb * start)
        group.b[k] = centre + group.sd[k] * math.sqrt(shrink) * group.normal[k]
        group.latest[k] = start
        group.total[k] += exponent + start * (x1 - 0.5 * xx * start) + 0.5 * log(shrink)
        group.total[k] -= 0.5 * group.normal[k] ** 2


@compiled
def _draw_path(cell: Any, group: Any) -> None:
    """Map one normal onto the node's posterior, given the intercept and the node before."""
    for k in range(LANES):
        expected = cell.keep[k] * group.latest[k] + cell.gain[k] * group.b[k]
        pull = cell.x1[k] - cell.xb[k] * group.b[k]
        x = cell.shrink[k] * (expected + cell.variance[k] * pull) + cell.sd[k] * cell.normal[k]
        cell.before[k] = group.latest[k]
        cell.x[k] = group.latest[k] = x
        group.total[k] -= 0.5 * cell.normal[k] ** 2


@compiled
def _walls(node: Any, cell: Any, group: Any, span: float) -> None:
    for k in range(LANES):
        height, slope = log_wall(cell.x[k], span)
        group.total[k] += node.walled[k] * height
        cell.d_x[k] = node.walled[k] * slope


@compiled
def _truncation(node: Any, cell: Any, group: Any, span: float, sigma_meas: float) -> None:
    if not node.measured:
        return
    for k in range(LANES):
        mass, by_x, by_sigma = log_mass(cell.x[k], sigma_meas, span)
        group.total[k] -= node.seen[k] * mass
        cell.d_x[k] -= node.seen[k] * by_x
        group.d_sigma_meas[k] -= node.seen[k] * by_sigma


@compiled
def _pull_path(cell: Any, group: Any) -> None:
    """Add the node's effect through later nodes to d_x, and pass it back."""
    for k in range(LANES):
        cell.d_x[k] = d_x = cell.d_x[k] + group.d_latest[k]
        group.d_b[k] += d_x * cell.shrink[k] * (cell.gain[k] - cell.variance[k] * cell.xb[k])
        group.d_latest[k] = d_x * cell.shrink[k] * cell.keep[k]


@compiled
def _pull_intercept(group: Any, start: float) -> None:
    """Replaces the message by its derivative."""
    for k in range(LANES):
        _, xb, bb, _, b1 = _message(group, k)
        sd, d_b = group.sd[k], group.d_b[k]
        shrink = 1.0 / (1.0 + sd**2 * bb)
        narrowed, noise = sd**2 * shrink, math.sqrt(shrink) * group.normal[k]
        pull = shrink * (b1 - xb * start - bb * group.mean[k])
        centre = group.mean[k] + sd**2 * pull
        group.d_normal[k] = d_b * sd * math.sqrt(shrink) - group.normal[k]
        group.d_mean[k] = pull + d_b * shrink
        group.d_sd[k] = sd * (pull**2 - shrink * bb) + d_b * shrink * (2.0 * sd * pull + noise)
        d_b1 = centre + d_b * narrowed
        d_bb = -0.5 * (centre**2 + narrowed) - d_b * narrowed * (centre + 0.5 * sd * noise)
        _set_message(group, k, (-0.5 * start**2, -start * d_b1, d_bb, start, d_b1))


@compiled
def _pull_filter(node: Any, cell: Any, group: Any, sigma_meas: float, moves: float) -> None:
    """`moves` is 0 at baseline, whose variance is not sigma_lat's, and 1 after it."""
    per_sigma = 1.0 / sigma_meas
    for k in range(LANES):
        keep, gain, shrink = cell.keep[k], cell.gain[k], cell.shrink[k]
        xx, xb, x1, narrowed = cell.xx[k], cell.xb[k], cell.x1[k], cell.variance[k] * shrink
        b, before, d_x = group.b[k], cell.before[k], cell.d_x[k]
        d_xx, d_xb, d_bb, d_x1, d_b1 = _message(group, k)

        # By the shrunk message, which `pass_back` carries through the transition.
        by_xx = keep * (keep * d_xx + gain * d_xb) + gain * gain * d_bb
        by_xb = keep * d_xb + 2.0 * gain * d_bb
        by_x1 = keep * d_x1 + gain * d_b1
        d_log_narrowed = 0.5 * d_x * cell.sd[k] * cell.normal[k] + narrowed * (
            0.5 * x1 * x1 - xb * (xb * d_bb + x1 * d_b1) + d_x * (x1 - xb * b)
        )
        d_log_shrink = (0.5 + d_log_narrowed) + shrink * (
            xx * by_xx + xb * by_xb + x1 * by_x1 + d_x * (keep * before + gain * b)
        )

        # By the transition.
        coupling = gain * xx + xb
        d_keep = shrink * (2.0 * keep * xx * d_xx + coupling * d_xb + x1 * d_x1 + d_x * before)
        d_gain = shrink * (keep * xx * d_xb + 2.0 * coupling * d_bb + x1 * d_b1 + d_x * b)
        d_log_variance = d_log_narrowed - narrowed * xx * d_log_shrink
        group.d_log_variance[k] += moves * d_log_variance
        group.d_logit[k] += (
            d_keep * cell.keep_slope[k]
            + d_gain * cell.gain_slope[k]
            + d_log_variance * cell.log_variance_slope[k]
        )

        # By the message as it reached the node, and so by the measurement's precision.
        d_xx = shrink * by_xx - narrowed * d_log_shrink
        d_xb = shrink * by_xb - narrowed * (2.0 * xb * d_bb + x1 * d_b1 + d_x * b)
        d_x1 = shrink * by_x1 + narrowed * (x1 - xb * d_b1 + d_x)
        _set_message(group, k, (d_xx, d_xb, d_bb, d_x1, d_b1))
        d_precision = node.seen[k] * d_xx + node.score[k] * (d_x1 - 0.5 * node.score[k])
        group.d_sigma_meas[k] -= (2.0 * d_precision * per_sigma**2 + node.seen[k]) * per_sigma


@inlined
def _run_group(
    nodes: Any, cells: Any, group: Any, sigma_meas: float, sigma_lat: float, span: float
) -> None:
    start, _ = baseline_prior(span)
    _baseline(cells[0], span)
    for t in range(1, len(nodes)):
        _transition(nodes[t], cells[t], group, sigma_lat)
    for t in range(len(nodes) - 1, -1, -1):
        _filter(nodes[t], cells[t], group, sigma_meas)
    _draw_intercept(group, start)
    for t in range(len(nodes)):
        _draw_path(cells[t], group)
        _walls(nodes[t], cells[t], group, span)
        _truncation(nodes[t], cells[t], group, span, sigma_meas)
    for t in range(len(nodes) - 1, -1, -1):
        _pull_path(cells[t], group)
    _pull_intercept(group, start)
    for t in range(len(nodes)):
        _pull_filter(nodes[t], cells[t], group, sigma_meas, 1.0 if t else 0.0)


@compiled
def log_density(
    sigma_meas: float,
    sigma_lat: float,
    logit_alpha: Floats,
    intercept_mean: Floats,
    intercept_sd: Floats,
    normals: Floats,
    rows: Floats,
    span: float,
) -> tuple[float, float, float, Floats, Floats, Floats, Floats]:
    """The log density, then its derivative by each of the first six arguments.

    `normals` has one for each patient's intercept, then one for each real lane of each row.
    """
    nodes, patients = rows.view(NODE_ROW), len(logit_alpha)
    cells, groups = np.empty(int(nodes[0].depth), CELL), np.empty(1, GROUP)
    d_logit, d_mean, d_sd = np.empty(patients), np.empty(patients), np.empty(patients)
    d_normals = np.empty(len(normals))
    total, d_sigma_meas, d_log_variance = -len(normals) * LOG_SQRT_2PI, 0.0, 0.0
    row, read, written = 0, patients, patients
    for first in range(0, patients, LANES):
        block = nodes[row : row + int(nodes[row].depth)]
        row += len(block)
        groups.view(np.float64)[:] = 0.0
        group = groups[0]
        for k in range(int(block[0].width)):
            group.alpha[k] = 1.0 / (1.0 + math.exp(-logit_alpha[first + k]))
            group.normal[k] = normals[first + k]
            group.mean[k], group.sd[k] = intercept_mean[first + k], intercept_sd[first + k]
        for t in range(len(block)):
            cell, width = cells[t], int(block[t].width)
            for k in range(LANES):
                cell.normal[k] = normals[np.uint64(read + k)] if k < width else 0.0
            read += width

        _run_group(block, cells, group, sigma_meas, sigma_lat, span)

        for t in range(len(block)):
            cell, width = cells[t], int(block[t].width)
            for k in range(width):
                d_normals[np.uint64(written + k)] = cell.d_x[k] * cell.sd[k] - cell.normal[k]
            written += width
        for k in range(int(block[0].width)):
            d_logit[first + k], d_normals[first + k] = group.d_logit[k], group.d_normal[k]
            d_mean[first + k], d_sd[first + k] = group.d_mean[k], group.d_sd[k]
            total += group.total[k]
            d_sigma_meas += group.d_sigma_meas[k]
            d_log_variance += group.d_log_variance[k]
    return total, d_sigma_meas, 2.0 * d_log_variance / sigma_lat, d_logit, d_mean, d_sd, d_normals
