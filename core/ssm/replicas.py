"""Cohorts simulated from a fit's draws, with the real cohort's visits and covariates."""

from dataclasses import replace

import numpy as np

from core.arrays import Floats
from core.errors import InputError
from core.ssm.cohort import Cohort
from core.ssm.draws import measure
from core.ssm.fit import POPULATION
from core.ssm.flexible.forecast import Flexible
from core.ssm.forecast import Forecaster
from core.ssm.paper.forecast import Paper
from core.ssm.paper.simulate import Truth, simulate_paths


def simulated_scores(
    forecaster: Forecaster, cohort: Cohort, draws: np.ndarray, rng: np.random.Generator
) -> Floats:
    """[visit, draw], rounded as the scale is. `draws` are numbers among the model's own."""
    model, scale = forecaster.model, cohort.study.scale
    subjects = forecaster.describe(cohort.baseline)
    if isinstance(model, Flexible):
        chosen = replace(model, p={name: own[..., draws] for name, own in model.p.items()})
        scores = np.vstack(
            [
                chosen.simulate(subject, history.times, rng)
                for subject, history in zip(subjects, cohort.histories.values(), strict=True)
            ]
        )
    elif isinstance(model, Paper):
        design = np.array([subject.design for subject in subjects])
        scores = scale.low + np.column_stack([_paper(model, cohort, design, i, rng) for i in draws])
    else:
        raise InputError("Only the flexible and the paper's model simulate patients.")
    return (scores / scale.resolution).round() * scale.resolution if scale.resolution else scores


def with_scores(cohort: Cohort, scores: Floats) -> Cohort:
    study = cohort.study.model_copy(update={"simulated": True})
    return Cohort(study, cohort.visits.assign(score=scores), cohort.baseline)


def _paper(
    model: Paper, cohort: Cohort, design: Floats, draw: int, rng: np.random.Generator
) -> Floats:
    """A visit between steps takes its nearest step's severity."""
    population, study = model.population, cohort.study
    truth = Truth(*(getattr(population, name)[draw] for name in POPULATION))
    steps = study.steps(cohort.visits["time"].to_numpy()).round().astype(int)
    paths = simulate_paths(
        truth, study.scale.span, steps.max(), design @ population.beta[draw], rng
    )
    latent = paths[cohort.baseline.index.get_indexer(cohort.visits["patient"]), steps]
    return measure(rng.random(len(latent)), latent, truth.sigma_meas, study.scale.span)
