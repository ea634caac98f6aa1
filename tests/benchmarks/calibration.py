"""Simulation-based calibration (Talts et al. 2018): the truth's rank should be uniform."""

import sys

import numpy as np
import pandas as pd
from scipy import stats

from undercurrent.examples.trial import simulated_trial
from undercurrent.ssm.cohort import Cohort, Study
from undercurrent.ssm.fit import Settings
from undercurrent.ssm.fitting.attempts import attempts
from undercurrent.ssm.models.interface import Priors
from undercurrent.ssm.scales import Scale
from undercurrent.ssm.validation.checks import recoveries

PATIENTS, RUNS = 16, 200


def main():
    visits = simulated_trial(PATIENTS).rename(columns={"week": "time", "EASI": "score"})
    study = Study(name="Simulated", scale=Scale(name="", low=0, high=72), step=2, simulated=True)
    design = Cohort(
        study, visits[["patient", "time", "score"]], pd.DataFrame(index=visits["patient"].unique())
    )
    for model in sys.argv[1:] or ("flexible", "paper"):
        # The prior is sampled with this cohort's walls, which the paper's model does not normalise.
        settings = Settings(
            model=model, priors=Priors(usual=30, variation=8), draws=4_000, max_draws=4_000
        )
        prior = next(attempts(design, settings, prior_only=True))
        found = pd.concat(recoveries(prior, design, RUNS, np.random.default_rng(0)))
        print(f"{model}: {found['run'].nunique()} cohorts of {PATIENTS} patients")
        for name, own in found.groupby("parameter", sort=False):
            counts, _ = np.histogram(own["rank"], 10, (0, 1))
            print(f"  {name:12} {counts}  p = {stats.chisquare(counts).pvalue:.3f}", flush=True)


if __name__ == "__main__":
    main()
