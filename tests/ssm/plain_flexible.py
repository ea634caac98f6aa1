"""The `flexible` model as one would write it in PyMC, with no covariates or deaths.

Every patient's random effects and path are sampled, non-centred and with no loop. Her class and
her wild visits are summed out. Nothing is approximated, so it is also an oracle for the filter.
"""

import numpy as np
import pymc as pm
import pytensor.tensor as pt

from undercurrent.ssm.models.flexible import formulas
from undercurrent.ssm.models.flexible.frame import Frame, prior_values, warped
from undercurrent.ssm.models.flexible.link import SEGMENTS
from undercurrent.ssm.models.flexible.priors import LINK_SD, scalar_priors
from undercurrent.ssm.models.interface import Priors

FAR = 30  # sds of the score, which stands for an open bound


def _scalar(name, prior):
    normal = prior.mean + prior.sd * pm.Normal(f"{name}_standard")
    value = prior.lowest + prior.width * pt.sigmoid(normal) if prior.width else normal
    return pm.Deterministic(name, pt.exp(normal) if prior.is_log else value)


def _log_between(lower, upper):
    """A standard normal's mass, from the nearer tail."""
    near, far = pt.maximum(lower, -upper), pt.maximum(upper, -lower)
    return pt.log((pt.erfc(near / 2**0.5) - pt.erfc(far / 2**0.5)) / 2 + 1e-300)


def plain_flexible(cohort):
    """Arrays are [class, patient, visit], padded with each patient's last visit."""
    frame, visits = Frame.of(cohort, Priors()), cohort.visits
    link, priors = frame.link, scalar_priors(frame, prior_values(cohort, Priors()))
    wide = visits.assign(visit=visits.groupby("patient").cumcount()).pivot(
        index="patient", columns="visit"
    )
    seen, arms = wide["score"].notna().to_numpy(), cohort.arms[wide.index]
    t = cohort.study.steps(wide["time"].ffill(axis=1).to_numpy()) / frame.length
    bounds = np.array(link.bounds(wide["score"].ffill(axis=1).to_numpy()))
    edges, edge = np.unique(np.where(np.isinf(bounds), link.centre, bounds), return_inverse=True)
    membership = np.array([frame.membership(arm) for arm in arms]).repeat(t.shape[1], axis=0)
    basis, side = frame.course(t.ravel(), membership), np.array([0.0, 1])[:, None, None]

    with pm.Model(check_bounds=False) as model:
        p = {name: _scalar(name, priors[name]) for name in formulas.SCALARS}
        logs = LINK_SD * pm.Normal("link", shape=SEGMENTS)
        linked, knots = (
            formulas.base_link(p, y - link.low, link.centre - link.low, link.span, pt)
            for y in (edges, link.knots)
        )
        latent = formulas.bent(
            linked, knots, pt.exp(logs - logs.mean()), *link.segments(edges), pt.dot
        )
        beyond = np.sign(bounds) * np.isinf(bounds) * FAR * frame.unit
        lower, upper = (latent[edge[i]] + beyond[i] for i in range(2))

        course = pm.Normal("course", shape=basis.change.shape[1])
        change = (basis.change @ course + basis.expected_change).reshape(t.shape)
        mean, effects = (
            (basis.start @ course).reshape(t.shape) + change,
            pm.Normal("e", shape=(4, len(t), 1)),
        )
        for i, loading in enumerate(formulas.loadings(p, t, change, pt)):
            sd, shift = (p[f"{kind}_{formulas.EFFECTS[i]}"] for kind in ("sigma", "class"))
            mean += loading * (sd * effects[i] + (side - p["class_share"]) * shift)

        steps = pt.zeros(t.shape)[seen].set(pm.Flat("steps", shape=int(seen.sum())))
        clock = p["forgetting"] * (t + p["slowing"] * (warped(t) - t))
        gaps = (np.diff(x, axis=1, prepend=0) for x in (t, warped(t)))
        fresh = pt.sqrt(1 - formulas.memory(p, *gaps, pt) ** 2 + 1e-12) * steps
        left = pt.exp(-abs(clock[:, :, None] - clock[:, None])) * np.tri(t.shape[1])
        size = pt.exp((2 * side - 1) * p["unevenness"])
        mean += size * p["sigma_lat"] * (left * fresh[:, None]).sum(axis=2)

        kinds = []
        for is_wild, share in enumerate((1 - p["wild_share"], p["wild_share"])):
            sd = pt.sqrt((size * p["sigma_meas"]) ** 2 + is_wild * p["sigma_wild"] ** 2)
            step = pm.logp(pm.Normal.dist(0, pt.sqrt(1 + is_wild * p["flare"])), steps)
            kinds.append(
                pt.log(share) + step + _log_between((lower - mean) / sd, (upper - mean) / sd)
            )
        by_class = (pt.logaddexp(*kinds) * seen).sum(axis=2)
        calm, other = (
            by_class[0] + pt.log1p(-p["class_share"]),
            by_class[1] + pt.log(p["class_share"]),
        )
        pm.Potential("patients", pt.logaddexp(calm, other).sum())
    return model
