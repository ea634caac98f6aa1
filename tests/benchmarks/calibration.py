"""Simulation-based calibration (Talts et al. 2018): the truth's rank should be uniform."""

import sys

import numpy as np
import pandas as pd
from scipy import stats

from tests.ssm.courses import as_cohort
from undercurrent.examples.trial import simulated_trial
from undercurrent.ssm.fit import Settings
from undercurrent.ssm.fitting.attempts import attempts
from undercurrent.ssm.models.interface import Priors
from undercurrent.ssm.scales import Scale
from undercurrent.ssm.validation.checks import recoveries

PATIENTS, RUNS = 16, 200


def designs():
    """Each with its model. The last has deaths, and follow-up to the study's end."""
    visits = simulated_trial(PATIENTS).rename(columns={"week": "time", "EASI": "score"})
    visits, scale = visits[["patient", "time", "score"]], Scale(name="", low=0, high=72)
    plain = as_cohort(visits, scale=scale, step=2)
    follow_up = {"until": 24.0, "died": np.arange(PATIENTS) % 3 == 0}
    mortal = as_cohort(visits, follow_up, scale=scale, step=2, followed="until", status="died")
    return {
        "flexible": ("flexible", plain),
        "paper": ("paper", plain),
        "death": ("flexible", mortal),
    }


def main():
    for label in sys.argv[1:] or designs():
        model, design = designs()[label]
        # The prior is sampled with this cohort's walls, which the paper's model does not normalise.
        settings = Settings(
            model=model, priors=Priors(usual=30, variation=8), draws=4_000, max_draws=4_000
        )
        prior = next(attempts(design, settings, prior_only=True))
        found = pd.concat(recoveries(prior, design, RUNS, np.random.default_rng(0)))
        print(f"{label}: {found['run'].nunique()} cohorts of {PATIENTS} patients")
        for name, own in found.groupby("parameter", sort=False):
            counts, _ = np.histogram(own["rank"], 10, (0, 1))
            print(f"  {name:18} {counts}  p = {stats.chisquare(counts).pvalue:.3f}", flush=True)


if __name__ == "__main__":
    main()
