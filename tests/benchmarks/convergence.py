"""Whether `flexible` converges: `real SEEDS` on the real cohorts, or `simulated COUNT`."""

import sys
import time

from tests.real_data import COHORTS
from tests.ssm.courses import any_cohort
from undercurrent.ssm.fit import Settings
from undercurrent.ssm.fitting import fit_cohort


def fitted(label, cohort, seed):
    start = time.perf_counter()
    found = fit_cohort(cohort, Settings(seed=seed, max_minutes=5)).convergence
    size = f"{len(cohort.baseline)} patients, {len(cohort.visits)} visits"
    effort = f"{time.perf_counter() - start:.1f} s, {found.draws} draws at {found.target_accept}"
    print(f"{label}, seed {seed}: {size}, {effort}. {found.problems or ''}", flush=True)
    return found.converged


def main(kind="real", count=20):
    if kind == "real":
        runs = (
            (name, read(), seed) for seed in range(int(count)) for name, read in COHORTS.items()
        )
    else:
        runs = (("simulated", any_cohort(seed), seed) for seed in range(int(count)))
    passed = [fitted(*run) for run in runs]
    print(f"{sum(passed)} of {len(passed)} converged.")


if __name__ == "__main__":
    main(*sys.argv[1:])
