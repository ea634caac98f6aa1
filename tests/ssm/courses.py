"""Simulated cohorts that no model here is written for. Time runs from 0 to 10 years."""

import numpy as np
import pandas as pd

from undercurrent.ssm.cohort import Cohort, Study
from undercurrent.ssm.scales import Scale

LENGTH, NOISE = 10.0, 2.0
SCALE = Scale(name="Simulated score", low=0, high=200, resolution=0.1)


def _rates(rng, count):
    return rng.gamma(6, 0.4, (count, 1))


def steady(rng, t):
    return _rates(rng, len(t)) * t


def accelerating(rng, t):
    return _rates(rng, len(t)) * t * (0.3 + t / 14)


def oscillating(rng, t):
    phases, periods = rng.uniform(0, 2 * np.pi, (len(t), 1)), rng.uniform(4, 7, (len(t), 1))
    return 7 * np.sin(phases + 2 * np.pi * t / periods)


def two_classes(rng, t):
    return -28 * (rng.random((len(t), 1)) < 0.4) * (1 - np.exp(-t))


def settling(rng, t):
    return rng.normal(-15, 5, (len(t), 1)) * (1 - np.exp(-t / 2))


def wild(rng, t):
    slips = rng.choice([-1, 1], t.shape) * rng.uniform(15, 35, t.shape)
    return settling(rng, t) + (rng.random(t.shape) < 0.02) * slips


COURSES = {f.__name__: f for f in (steady, accelerating, oscillating, two_classes, settling, wild)}


def visits_of(course, times, rng):
    """`times` is [patient, visit], with NaN for none."""
    scores = rng.normal(55, 8, (len(times), 1)) + course(rng, times)
    return _long(times, SCALE.recorded(rng.normal(scores, NOISE)))


def _long(times, scores):
    patients = np.repeat([f"SIM{k:04}" for k in range(len(times))], times.shape[1])
    visits = pd.DataFrame({"patient": patients, "time": times.ravel(), "score": scores.ravel()})
    return visits.dropna().drop_duplicates(["patient", "time"])


def as_cohort(visits, baseline=None, **study):
    study = {"scale": SCALE, "step": 0.5, "time_unit": "year"} | study
    baseline = pd.DataFrame(baseline, index=visits["patient"].unique())
    return Cohort(Study(name="Simulated", simulated=True, **study), visits, baseline)


def yearly(patients, until=LENGTH):
    return np.tile(np.arange(until + 1), (patients, 1))


def irregular(patients, visits, rng):
    """About that many visits each. A tenth have only one, and some come back the next day."""
    times = np.sort(rng.uniform(0, LENGTH, (patients, 2 * visits)), axis=1)
    times[:, 0] = 0
    next_day = rng.random(patients) < 0.1
    times[next_day, 2] = times[next_day, 1] + 1 / 365
    counts = np.where(rng.random(patients) < 0.1, 1, rng.integers(2, 2 * visits, patients))
    return np.where(np.arange(2 * visits) < counts[:, None], times, np.nan)


def mortal(patients, rng, association=0.06, visits=8):
    """Each declines steadily, and dies at a Weibull rate times exp(association × severity)."""
    times, fine = irregular(patients, visits, rng), np.linspace(0, LENGTH, 1_001)
    starts, rates = rng.normal(55, 8, (patients, 1)), _rates(rng, patients)
    hazards = 0.02 * (1 + fine) ** 0.3 * np.exp(association * (starts + rates * fine - 55))
    is_dead = hazards.cumsum(axis=1) * fine[1] > rng.exponential(size=(patients, 1))
    deaths = np.where(is_dead[:, -1], fine[is_dead.argmax(axis=1)] + fine[1] / 2, np.inf)
    ends = np.minimum(deaths, rng.uniform(0.7, 1, patients) * LENGTH)
    times[times > ends[:, None]] = np.nan
    scores = SCALE.recorded(rng.normal(starts + rates * times, NOISE))
    follow_up = {"until": ends, "died": 1.0 * (ends == deaths)}
    return as_cohort(_long(times, scores), follow_up, followed="until", status="died")


def any_cohort(seed):
    """Of random size, spacing, course and coarseness. In some, scores are copied forward."""
    rng = np.random.default_rng(seed)
    patients, visits = int(np.exp(rng.uniform(np.log(12), np.log(400)))), rng.integers(3, 10)
    if rng.random() < 0.15:
        return mortal(patients, rng, rng.uniform(0, 0.1), visits)
    times = irregular(patients, visits, rng)
    if rng.random() < 0.4:
        times = (times / (LENGTH / visits)).round() * (LENGTH / visits)
    table = visits_of(rng.choice(list(COURSES.values())), times, rng)
    is_copied = (rng.random(len(table)) < rng.choice([0, 0, 0.2])) & (table["time"] > 0)
    low, high, resolution = [(0, 200, 0.1), (0, 200, 1), (40, 70, 1), (30, 80, 10)][rng.integers(4)]
    scale = Scale(name=SCALE.name, low=low, high=high, resolution=resolution)
    table["score"] = scale.recorded(table["score"].mask(is_copied).ffill().to_numpy())
    return as_cohort(table, scale=scale)
