"""A fit and a validation of 500 simulated patients with 3,000 irregular visits."""

import time

import numpy as np

import undercurrent as uc
from tests.ssm.courses import as_cohort, irregular, mortal, steady, visits_of

SEEDS = 3


def declining(patients, rng):
    return as_cohort(visits_of(steady, irregular(patients, 6, rng), rng))


def timed(work, cohort):
    start = time.perf_counter()
    return work(cohort), f"{len(cohort.visits):,} visits in {time.perf_counter() - start:.0f} s"


def main():
    for simulate in (declining, mortal):
        uc.fit(simulate(20, np.random.default_rng(0)))  # to load the model
        for seed in range(SEEDS):
            result, took = timed(uc.fit, simulate(500, np.random.default_rng(seed)))
            print(f"{simulate.__name__}: {took}. {result.fit.convergence}", flush=True)
    small = declining(30, np.random.default_rng(0))
    uc.validate(small, folds=2)
    scores, took = timed(uc.validate, declining(500, np.random.default_rng(0)))
    print(f"Every model, 7 folds: {took}. {scores.attrs}")


if __name__ == "__main__":
    main()
