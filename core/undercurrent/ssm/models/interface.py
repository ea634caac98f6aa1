"""What a forecasting model has to provide. The rest of Undercurrent knows a model by this alone."""

from abc import ABC, abstractmethod
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np
import xarray as xr
from pydantic import PositiveFloat

from undercurrent.arrays import Floats
from undercurrent.errors import InputError
from undercurrent.records import Frozen
from undercurrent.running import Listener
from undercurrent.ssm.cohort import Cohort, History, Study
from undercurrent.ssm.models.common.draws import Forecast, Simulated, Subject, posterior_draws

CHAINS = 4

type Quantity = tuple[str, Floats, str, str]  # a title, posterior draws, a unit and a meaning


class Priors(Frozen):
    """In score points. What is left out takes the model's default."""

    noise: PositiveFloat | None = None
    level: float | None = None
    level_sd: PositiveFloat | None = None
    spread: PositiveFloat | None = None
    usual: float | None = None
    variation: PositiveFloat | None = None

    def chosen(self, study: Study) -> dict[str, float]:
        scale, chosen = study.scale, self.model_dump(exclude_none=True)
        for name in chosen.keys() & {"level", "usual"}:
            if not scale.limits[0] <= chosen[name] <= scale.limits[1]:
                raise InputError(f"The prior's {name} {scale.must_be}.")
        return chosen


class Problem(NamedTuple):
    """What a posterior is conditioned on."""

    cohort: Cohort
    priors: Priors
    design: Floats  # [patient, term], from the covariates
    unshrunk: Floats  # [term]: 1 where the horseshoe leaves a term alone
    prior_only: bool = False  # whether to ignore the scores


@dataclass(frozen=True)
class Run:
    """How to sample."""

    seed: int
    checkpoints: list[int]  # ever more draws a chain
    target_accept: float
    deadline: float  # by time.monotonic
    listen: Listener


@dataclass(frozen=True, eq=False)
class Model(ABC):
    """The class samples a cohort's posterior. An instance holds one, and forecasts from it."""

    name: ClassVar[str]  # as users type it
    title: ClassVar[str]  # a word or two, for a chart
    meaning: ClassVar[str]  # for a sentence that someone reads without the manual
    order: ClassVar[int] = 100  # in lists. The first is the default
    is_reference: ClassVar[bool] = False  # one to compare against, and not to choose
    is_guess: ClassVar[bool] = False  # so poor that it would squash a chart
    takes_arm: ClassVar[bool] = False  # even where the arm is no covariate
    models_death: ClassVar[bool] = False  # where the cohort has its follow-up
    method: ClassVar[str] = ""  # for a paper's methods section, if the name would not do
    if_misfit: ClassVar[str] = ""  # advice, for when it misses the cohort's average
    target_accepts: ClassVar[tuple[float, ...]] = (0.8, 0.95, 0.99)  # of NUTS, in each attempt
    draw_count: ClassVar[int] = 2_000  # posterior draws that a forecast rests on

    cohort: Cohort
    priors: Priors
    seed: int
    posterior: xr.Dataset
    draws: np.ndarray | None = None  # which to use, counted over all chains, if not evenly spaced

    @classmethod
    @abstractmethod
    def sample(cls, problem: Problem, run: Run) -> Iterator[xr.DataTree]:
        """The trace at each checkpoint, in ArviZ's layout and in score points.

        It has `CHAINS` chains. A model that is not sampled gives one chain of one draw.
        """

    @abstractmethod
    def forecast(
        self, history: History, fitted: History | None, subject: Subject, times: Floats
    ) -> Forecast:
        """One patient's posterior predictive distribution at those times, given her `history`.

        `fitted` holds her visits as the posterior saw them, if it did, so that none counts twice.
        """

    def log_likelihood(self, history: History, subject: Subject) -> Floats | None:
        """[draw] log p(her scores | population parameters), with her random effects summed out."""
        return None

    @classmethod
    def prior_values(cls, cohort: Cohort, priors: Priors) -> dict[str, float]:
        """Each of the priors that it has, as chosen or by default."""
        return {}

    @classmethod
    def migrated(cls, posterior: xr.Dataset, cohort: Cohort, priors: Priors) -> xr.Dataset:
        """A stored posterior, from any release, in today's terms."""
        return posterior

    def noise_at(self, score: float) -> float:
        """The sd of a measurement there. For a model that has none, the paper's guess stands in."""
        return float(np.mean(self.posterior.get("sigma_meas", self.study.scale.span / 20)))

    @property
    def study(self) -> Study:
        return self.cohort.study

    @cached_property
    def p(self) -> dict[str, Floats]:
        """The parameters. Each one's last axis runs over draws."""
        return posterior_draws(self.posterior, self.draw_count, self.draws)


class StateSpaceModel(Model):
    """A model of latent severity beneath measurement noise. It takes covariates and priors.

    Its posterior has `sigma_meas`, `sigma_inf` and, over the dimension 'covariate', `beta`.
    """

    noise_holds: ClassVar[str] = ""  # where `sigma_meas` holds, if not on the whole scale

    @abstractmethod
    def typical(self, subject: Subject, time: float) -> Floats:
        """[draw] The score with every random effect at its mean, give or take a constant."""

    @abstractmethod
    def simulate(
        self, cohort: Cohort, subjects: list[Subject], rng: np.random.Generator
    ) -> Simulated:
        """New patients, one for each of that cohort's."""

    @abstractmethod
    def quantities(self, average: Subject) -> list[Quantity]:
        """Three things that it learned, beside the noise and the spread of long-run levels."""

    def level_spread(self) -> Floats:
        """[draw] The sd of where patients tend to, in score points."""
        return self.p["sigma_inf"]
