"""Effective samples a second: each model against itself in plain PyMC, both under nutpie.

ESS is the smallest bulk ESS of the population's scalars. Time includes tuning, and not compiling.
The plain `paper` model gets whichever of its two forms is faster on each cohort.
"""

import sys
import time
from statistics import geometric_mean

import arviz as az
import numpy as np
import nutpie

from tests.real_data import COHORTS, real_cohort
from tests.ssm.plain_flexible import plain_flexible
from tests.ssm.plain_model import fast_plain_model
from undercurrent.ssm.fit import Settings
from undercurrent.ssm.fitting import fit_cohort
from undercurrent.ssm.models.flexible.formulas import SCALARS
from undercurrent.ssm.models.interface import Priors, Problem
from undercurrent.ssm.models.paper.forecast import Paper
from undercurrent.ssm.models.paper.sampling import compiled_paper, paper_data
from undercurrent.ssm.models.paper.simulate import POPULATION

FILES = ("simulated_easi.csv", "simulated_scorad.csv", "pasi.csv", "twstrs.csv")
SEEDS = (1, 2, 3)


def arguments(cohort):
    series = [(cohort.study.steps(own.times), own.scores) for own in cohort.histories.values()]
    return series, cohort.last_step, cohort.study.scale.span


def sample(model, seed):
    return nutpie.sample(
        model, chains=4, tune=400, draws=1000, seed=seed, progress_bar=False, save_warmup=False
    )


def compile_plain(cohort, loop="scan"):
    return nutpie.compile_pymc_model(
        fast_plain_model(*arguments(cohort), loop), var_names=POPULATION
    )


def ess_a_second(model):
    rates = []
    for seed in SEEDS:
        start = time.perf_counter()
        trace = sample(model, seed)
        seconds = time.perf_counter() - start
        ess = az.ess(trace, var_names=list(POPULATION))
        rates.append(min(float(ess[name]) for name in POPULATION) / seconds)
    return geometric_mean(rates)


def paper():
    ratios = []
    for file in FILES:
        cohort = real_cohort(file)
        problem = Problem(cohort, Priors(), np.empty((len(cohort.patients), 0)), np.empty(0))
        data = paper_data(problem, Paper.prior_values(cohort, Priors()))
        ours = ess_a_second(compiled_paper(False).with_data(*data))
        plain = max(ess_a_second(compile_plain(cohort, loop)) for loop in ("scan", "unrolled"))
        ratios.append(ours / plain)
        print(f"{file:22} kernel {ours:6.0f}   plain {plain:5.1f}   ratio {ratios[-1]:5.1f}")
    print(f"Geometric mean of the ratios: {geometric_mean(ratios):.1f}")


def flexible():
    """One run of each, as the plain one takes minutes. It also checks that they agree."""
    for name in ("simulated EASI", "twstrs"):
        cohort = COHORTS[name]() if name in COHORTS else real_cohort(FILES[0])
        fit_cohort(cohort, Settings(draws=100, max_draws=100))  # to load it
        plain = nutpie.compile_pymc_model(plain_flexible(cohort), var_names=SCALARS)
        start = time.perf_counter()
        ours = fit_cohort(cohort, Settings(draws=1000, max_draws=1000)).trace["posterior"]
        middle = time.perf_counter()
        theirs = sample(plain, 1)["posterior"]
        seconds = middle - start, time.perf_counter() - middle
        # These do not depend on which class is called the first.
        names = [n for n in SCALARS if not n.startswith(("class", "uneven"))]
        ess = [az.ess(draws, var_names=names) for draws in (ours, theirs)]
        rates = [min(float(e[n]) for n in names) / s for e, s in zip(ess, seconds, strict=True)]
        gap = max(float(abs(ours[n].median() - theirs[n].median()) / ours[n].std()) for n in names)
        print(
            f"{name:15} ours {rates[0]:6.0f}   plain {rates[1]:5.2f}   ratio "
            f"{rates[0] / rates[1]:5.0f}   medians differ by at most {gap:.2f} sd",
            flush=True,
        )


if __name__ == "__main__":
    for model in sys.argv[1:] or ("flexible", "paper"):
        {"flexible": flexible, "paper": paper}[model]()
