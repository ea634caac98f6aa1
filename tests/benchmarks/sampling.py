"""Effective samples a second: the kernel against the plain PyMC model, both under nutpie.

ESS is the smallest bulk ESS of the six population parameters. Time includes tuning, and not
compiling. The plain model gets whichever of its two forms is faster on each cohort.
"""

import time
from statistics import geometric_mean

import arviz as az
import numpy as np
import nutpie

from tests.real_data import real_cohort
from tests.ssm.plain_model import fast_plain_model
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


def main():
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


if __name__ == "__main__":
    main()
