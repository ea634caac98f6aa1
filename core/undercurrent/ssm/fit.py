"""A finished fit. Reading one needs no sampler."""

from dataclasses import dataclass
from functools import cached_property
from itertools import product
from typing import Annotated, Any, Self

import numpy as np
import pandas as pd
import xarray as xr
from pydantic import AfterValidator, Field

from undercurrent.errors import InputError
from undercurrent.records import Frozen
from undercurrent.ssm.cohort import Cohort
from undercurrent.ssm.covariates import Covariate, plan_covariates
from undercurrent.ssm.models import DEFAULT_MODEL, MODELS
from undercurrent.ssm.models.interface import Model, Priors, StateSpaceModel
from undercurrent.tables.table import plain
from undercurrent.words import counted, listing

MAX_R_HAT = 1.01
MIN_ESS = 400
STUCK_R_HAT, STUCK_SHARE = 1.5, 0.1  # of the steps, that diverge
MAX_DRAWS = 16_000  # a chain


def _listed(name: str) -> str:
    if (name := name.strip().lower()) not in MODELS:
        raise ValueError(f"{name} is not one of the models, which are {listing(MODELS, 30)}")
    return name


type ModelName = Annotated[str, AfterValidator(_listed)]


class Settings(Frozen):
    model: ModelName = DEFAULT_MODEL
    priors: Priors = Priors()
    unshrunk: tuple[str, ...] = ()  # covariates that the horseshoe leaves alone
    seed: int = Field(default=1, ge=0, lt=2**63)
    draws: int = Field(default=500, ge=100, le=MAX_DRAWS)  # a chain, before the first check
    max_draws: int = Field(default=MAX_DRAWS, ge=100, le=MAX_DRAWS)
    max_minutes: float = Field(default=30.0, gt=0)

    @classmethod
    def typed(cls, cohort: Cohort, **values: Any) -> Self:
        """From users' options. None is the default, and a covariate may be in any letter case."""
        chosen = {name: value for name, value in values.items() if value is not None}
        named, typed = {plain(c): c for c in cohort.study.covariates}, chosen.get("unshrunk", ())
        typed = [typed] if isinstance(typed, str) else typed
        unshrunk = [c if c in cohort.study.covariates else named.get(plain(c), c) for c in typed]
        return cls.checked(chosen | {"unshrunk": unshrunk}, "An option")

    def covariates_for(self, cohort: Cohort) -> tuple[Covariate, ...]:
        """How the model will take that cohort's covariates. Refuses what cannot be fitted."""
        cohort.check_fittable()
        self.priors.chosen(cohort.study)
        if others := sorted(set(self.unshrunk) - set(cohort.study.covariates)):
            raise InputError(f"Only a covariate can be left unshrunk, and not {listing(others)}.")
        covariates = plan_covariates(cohort.baseline[list(cohort.study.covariates)])
        return covariates if issubclass(MODELS[self.model], StateSpaceModel) else ()


class Convergence(Frozen):
    """The worst of each diagnostic over all parameters, and what it took to get there."""

    r_hat: float
    ess: float  # the smaller of bulk and tail
    divergences: int
    chains: int  # 0 for a model that is not sampled
    draws: int
    target_accept: float

    @property
    def problems(self) -> list[str]:
        checks = {
            f"its independent runs disagree (R-hat {self.r_hat:.3f}, above {MAX_R_HAT})":
                self.r_hat > MAX_R_HAT,
            f"it has too few effective samples ({self.ess:.0f}, under {MIN_ESS})":
                self.ess < MIN_ESS,
            f"it had {counted(self.divergences, 'divergent step')}": self.divergences > 0,
        }  # fmt: skip
        return [problem for problem, failed in checks.items() if failed and self.chains]

    @property
    def converged(self) -> bool:
        return not self.problems

    @property
    def divergent_share(self) -> float:
        return self.divergences / max(self.chains * self.draws, 1)

    @property
    def is_stuck(self) -> bool:
        """Whether more draws from these chains would be of no use."""
        return self.r_hat > STUCK_R_HAT or self.divergent_share > STUCK_SHARE

    def __str__(self) -> str:
        good = (
            f"Converged (R-hat {self.r_hat:.3f}, ESS {self.ess:.0f})." if self.chains else "Fitted."
        )
        return good if self.converged else self.warning

    @property
    def warning(self) -> str:
        return (
            f"This fit did not converge: {', and '.join(self.problems)}. "
            "Its forecasts may be wrong. Check the data for a stray score, or try more "
            "patients or fewer covariates."
        )


@dataclass(frozen=True, eq=False)
class Fit:
    cohort: Cohort
    settings: Settings
    covariates: tuple[Covariate, ...]
    trace: xr.DataTree  # ArviZ's layout, in score points
    summary: pd.DataFrame  # a row a parameter
    convergence: Convergence

    @cached_property
    def model(self) -> Model:
        """The model, holding this posterior."""
        settings, posterior = self.settings, self.trace["posterior"].to_dataset()
        return MODELS[settings.model](self.cohort, settings.priors, settings.seed, posterior)

    @property
    def prior_values(self) -> dict[str, float]:
        return self.model.prior_values(self.cohort, self.settings.priors)

    @property
    def knows_arm(self) -> bool:
        columns = [covariate.column for covariate in self.covariates]
        return self.model.takes_arm or self.cohort.study.arm in columns


def named_draws(posterior: xr.Dataset) -> dict[str, np.ndarray]:
    """Each number's [chain, draw], under a name such as beta[age]."""
    named = {}
    for name, values in posterior.data_vars.items():
        labels = product(*(posterior[dim].to_numpy() for dim in values.dims[2:]))
        flat = values.to_numpy().reshape(*values.shape[:2], -1)
        for i, label in enumerate(labels):
            named[f"{name}[{', '.join(map(str, label))}]" if label else str(name)] = flat[..., i]
    return named
