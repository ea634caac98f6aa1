"""Fitting and forecasting at the usual size and far beyond it, on simulated cohorts."""

import resource
import subprocess
import sys
import time

import numpy as np
import pandas as pd

from core.examples.trial import simulated_trial
from core.ssm.cohort import Cohort, Study
from core.ssm.fitting import compiled_model, fit_cohort
from core.ssm.outcomes import cohort_outcomes
from core.ssm.scales import known_scale


def as_cohort(visits, step, covariates=0):
    patients = pd.Index(visits["patient"].unique())
    names = tuple(f"x{j}" for j in range(covariates))
    baseline = pd.DataFrame(
        np.random.default_rng(0).normal(size=(len(patients), covariates)), patients, names
    )
    study = Study(
        name="Simulated", scale=known_scale("EASI"), step=step, covariates=names, simulated=True
    )
    return Cohort(study, visits[["patient", "time", "score"]], baseline)


def trial(patients, covariates=0):
    visits = simulated_trial(patients, seed=patients).rename(
        columns={"week": "time", "EASI": "score"}
    )
    return as_cohort(visits, 2, covariates)


def diaries(patients, days):
    """Each day keeps nine tenths of the last one's departure from the patient's level."""
    rng = np.random.default_rng(0)
    wander = pd.DataFrame(rng.normal(0, 15, (days, patients))).ewm(alpha=0.1, adjust=False).mean()
    scores = (
        (rng.normal(25, 6, patients) + wander + rng.normal(0, 2, wander.shape)).clip(0, 72).round(1)
    )
    visits = (
        scores.rename_axis(index="time", columns="patient").unstack().rename("score").reset_index()
    )
    return as_cohort(visits.astype({"patient": str, "time": float}), 1)


SHAPES = {
    "42 patients": lambda: trial(42),
    "420 patients": lambda: trial(420),
    "42 patients, 200 covariates": lambda: trial(42, 200),
    "42 diaries of 180 days": lambda: diaries(42, 180),
    "5,000 patients": lambda: trial(5_000),
}


def main():
    start = time.perf_counter()
    subprocess.run([sys.executable, "-m", "core.cli", "--help"], check=True, capture_output=True)
    print(f"--help: {time.perf_counter() - start:.2f} s")
    compiled_model("flexible")
    for name, make in SHAPES.items():
        cohort, start = make(), time.perf_counter()
        fit = fit_cohort(cohort)
        fitted = time.perf_counter()
        cohort_outcomes(fit)
        done = time.perf_counter()
        peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
        print(
            f"{name:28} fit {fitted - start:6.1f} s  forecasts {done - fitted:5.1f} s"
            f"  peak so far {peak:.1f} GB  converged: {fit.convergence.converged}",
            flush=True,
        )


if __name__ == "__main__":
    main()
