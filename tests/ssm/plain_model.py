"""The `paper` model in plain PyMC: the kernel's oracle, and the benchmarks' peer."""

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt


def wall_unit(span):
    return 1.0 if 28 <= span <= 103 else span / 28 if span < 28 else span / 103


def population(span, patients):
    sigma_tot = span * pm.LogNormal("sigma_tot", -np.log(20), np.log(5) / 2)
    rho2 = pm.Beta("rho2", 4, 2)
    sigma_meas = pm.Deterministic("sigma_meas", sigma_tot * pt.sqrt(rho2))
    sigma_lat = pm.Deterministic("sigma_lat", sigma_tot * pt.sqrt(1 - rho2))
    mu_inf = pm.Normal("mu_inf", span / 2, span / 4)
    sigma_inf = pm.HalfNormal("sigma_inf", span / 8)
    mu_alpha = pm.Beta("mu_alpha", 2, 2)
    phi = pm.LogNormal("phi_alpha", np.log(10), np.log(10) / 2)
    alpha = pm.Beta("alpha", mu_alpha * phi, (1 - mu_alpha) * phi, shape=patients)
    return sigma_meas, sigma_lat, mu_inf, sigma_inf, alpha


def horseshoe(design, sigma_lat, span):
    patients, count = design.shape
    p0 = min(5, count / 2)
    tau = pm.HalfCauchy("tau", p0 / (count - p0) * sigma_lat / np.sqrt(patients))
    local = pm.HalfCauchy("local", 1, shape=count)
    c2 = wall_unit(span) ** 2 * pm.InverseGamma("c2", 2.5, 2.5)
    return tau * local * pt.sqrt(c2 / (c2 + tau**2 * local**2)) * pm.Normal("n", shape=count)


def node_times(steps, last_step):
    return np.union1d(steps, np.arange(last_step + 1))


def readable_model(series, last_step, span, design):
    """The model as the docs state it. `x` holds each patient's nodes, one patient after another."""
    times = [node_times(steps, last_step) for steps, _ in series]
    patient = np.repeat(range(len(series)), [len(own) for own in times])
    seen = np.concatenate(
        [np.isin(own, steps) for own, (steps, _) in zip(times, series, strict=True)]
    )
    time = np.concatenate(times)
    later = np.flatnonzero(time > 0)
    gap, who = time[later] - time[later - 1], patient[later]

    with pm.Model() as model:
        sigma_meas, sigma_lat, mu_inf, sigma_inf, alpha = population(span, len(series))
        level = pm.Normal("level", mu_inf, sigma_inf, shape=len(series))
        if design.shape[1]:
            level = level + design @ horseshoe(design, sigma_lat, span) / (1 - alpha)

        x = pm.Flat("x", shape=len(time))
        pm.Potential("baseline", pm.logp(pm.Normal.dist(span / 2, span / 4), x[time == 0]))
        keep = alpha[who] ** gap
        mean = keep * x[later - 1] + (1 - keep) * level[who]
        sd = sigma_lat * pt.sqrt((1 - keep**2) / (1 - alpha[who] ** 2))
        pm.Potential("moves", pm.logp(pm.Normal.dist(mean, sd), x[later]))

        on_grid, unit = x[time % 1 == 0], wall_unit(span)
        wall = pt.sigmoid((on_grid + 0.01 * span) / unit) - pt.sigmoid(
            (on_grid - 1.01 * span) / unit
        )
        pm.Potential("walls", pt.log(wall))
        scores = np.concatenate([scores for _, scores in series])
        pm.TruncatedNormal("y", x[seen], sigma_meas, lower=0, upper=span, observed=scores)
    return model


def fast_plain_model(series, last_step, span, loop="scan"):
    """The fastest plain form that we found, for visits on the grid and no covariates.

    It is non-centred, with fixed shapes, no bounds checks and truncation on observed cells only.
    The centred form gave 2 to 40 times fewer effective samples a second.
    """
    patients = len(series)
    cells = np.concatenate(
        [steps.astype(int) * patients + k for k, (steps, _) in enumerate(series)]
    )
    with pm.Model(check_bounds=False) as model:
        sigma_meas, sigma_lat, mu_inf, sigma_inf, alpha = population(span, patients)
        level = mu_inf + sigma_inf * pm.Normal("level", shape=patients)
        pushes = (1 - alpha) * level + sigma_lat * pm.Normal("noise", shape=(last_step, patients))
        path = [pm.Normal("start", span / 2, span / 4, shape=patients)]
        if loop == "scan":
            later = pytensor.scan(
                lambda push, before, alpha: alpha * before + push,
                sequences=[pushes],
                outputs_info=path,
                non_sequences=[alpha],
                return_updates=False,
            )
            x = pt.concatenate([path[0][None], later])
        else:
            for t in range(last_step):
                path.append(alpha * path[-1] + pushes[t])
            x = pt.stack(path)

        unit = wall_unit(span)
        walls = pt.softplus(-(x + 0.01 * span) / unit) + pt.softplus((x - 1.01 * span) / unit)
        pm.Potential("walls", -walls.sum())
        seen, root_two_sigma = x.ravel()[cells], np.sqrt(2) * sigma_meas
        pm.Normal("y", seen, sigma_meas, observed=np.concatenate([y for _, y in series]))
        mass = pt.erfc(-seen / root_two_sigma) - pt.erfc((span - seen) / root_two_sigma)
        pm.Potential("truncation", -pt.log(mass / 2).sum())
    return model
