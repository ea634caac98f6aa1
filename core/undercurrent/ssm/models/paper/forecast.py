"""The `paper` model's posterior, and what it says of patients."""

from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

import numpy as np
import xarray as xr
from scipy import special

from undercurrent.arrays import Floats
from undercurrent.errors import InputError
from undercurrent.ssm.cohort import Cohort, History
from undercurrent.ssm.models.common.draws import Forecast, Simulated, Subject, measure
from undercurrent.ssm.models.interface import Priors, Problem, Quantity, Run, StateSpaceModel
from undercurrent.ssm.models.paper.patient import Patient, Population
from undercurrent.ssm.models.paper.simulate import POPULATION, Truth, simulate_paths

LIKELIHOOD_PARTICLES = 96


class Paper(StateSpaceModel):
    name, title, meaning, order = "paper", "The paper's", "the paper's model", 2
    method = "the Bayesian state-space model of Hurault et al. (2022, doi 10.1002/ski2.77)"
    if_misfit = "It assumes a steady drift towards a long-run level. Try the flexible model."
    draw_count = 512  # each is an island of particles

    @classmethod
    def prior_values(cls, cohort: Cohort, priors: Priors) -> dict[str, float]:
        span, chosen = cohort.study.scale.span, priors.chosen(cohort.study)
        level = cohort.study.scale.low + span / 2
        defaults = {"noise": span / 20, "level": level, "level_sd": span / 4, "spread": span / 8}
        return {name: chosen.get(name, default) for name, default in defaults.items()}

    @classmethod
    def sample(cls, problem: Problem, run: Run) -> Iterator[xr.DataTree]:
        from undercurrent.ssm.models.paper.sampling import sample  # PyMC takes seconds

        return sample(problem, cls.prior_values(problem.cohort, problem.priors), run)

    @cached_property
    def population(self) -> Population:
        p = self.p | {"mu_inf": self.p["mu_inf"] - self.study.scale.low, "beta": self.p["beta"].T}
        return Population(*(p[name] for name in Population.__match_args__))

    def forecast(
        self, history: History, fitted: History | None, subject: Subject, times: Floats
    ) -> Forecast:
        return self._patient(subject).forecast(history, fitted, times, self.seed)

    def log_likelihood(self, history: History, subject: Subject) -> Floats:
        """The walls' mass with no score at all is what makes this a density."""
        seen, unseen = (
            self._patient(subject).log_mass(visits, self.seed, LIKELIHOOD_PARTICLES)
            for visits in (history, history.until(-np.inf))
        )
        return seen - unseen

    def typical(self, subject: Subject, time: float) -> Floats:
        """What the covariates add by then, on average and away from the walls, by draw."""
        p, steps = self.population, float(self.study.steps(np.array(time)))
        a, past = p.mu_alpha * p.phi_alpha, np.arange(np.ceil(steps))[:, None]
        lasting = np.exp(
            special.betaln(a + past, p.phi_alpha - a) - special.betaln(a, p.phi_alpha - a)
        )
        return p.beta @ subject.design * (lasting * np.minimum(steps - past, 1)).sum(axis=0)

    def simulate(
        self, cohort: Cohort, subjects: list[Subject], rng: np.random.Generator
    ) -> Simulated:
        """A visit between steps takes its nearest step's severity."""
        scale, population = self.study.scale, self.population
        steps = self.study.steps(cohort.visits["time"].to_numpy()).round().astype(int)
        patients = cohort.baseline.index.get_indexer(cohort.visits["patient"])
        drifts = population.beta @ np.transpose([subject.design for subject in subjects])
        scores = np.full((len(drifts), len(steps)), np.nan)
        for draw, drift in enumerate(drifts):
            truth = Truth(*(getattr(population, name)[draw] for name in POPULATION))
            with suppress(InputError):  # this draw drives patients out of the range
                latent = simulate_paths(truth, scale.span, steps.max(), drift, rng)[patients, steps]
                scores[draw] = measure(rng.random(len(steps)), latent, truth.sigma_meas, scale.span)
        return Simulated(scale.low + scores.T)

    def quantities(self, average: Subject) -> list[Quantity]:
        study, scale = self.study, self.study.scale
        p = {name: self.posterior[name].to_numpy().ravel() for name in POPULATION}
        given = ", with average covariates and default categories" * bool(len(average.design))
        return [
            ("Real fluctuation", p["sigma_lat"], "points",
             f"How far the underlying severity typically wanders in {study.lasting(study.step)}."),
            ("Time to get halfway", study.step * np.log(0.5) / np.log(p["mu_alpha"]), study.units,
             "How soon a typical patient is halfway to the long-run level."),
            ("Long-run level", p["mu_inf"].clip(scale.low, scale.high), "points",
             f"Where a typical patient tends, leaving aside the ends of the scale{given}."),
        ]  # fmt: skip

    def _patient(self, subject: Subject) -> Patient:
        return Patient(self.study, self.cohort.last_step, self.population, subject.design)
