"""A finished fit. Reading one needs no sampler."""

from dataclasses import dataclass
from itertools import product
from typing import Literal, get_args

import numpy as np
import pandas as pd
import xarray as xr
from pydantic import Field, PositiveFloat

from core.errors import InputError
from core.records import Frozen
from core.ssm.cohort import Cohort
from core.ssm.covariates import Covariate
from core.words import counted

MODEL_VERSION = 1  # raise it when the same request would give another answer
POPULATION = ("sigma_meas", "sigma_lat", "mu_alpha", "phi_alpha", "mu_inf", "sigma_inf")

MAX_R_HAT = 1.01
MIN_ESS = 400
MAX_DRAWS = 16_000  # a chain


type ModelName = Literal["flexible", "paper", "uniform", "rw", "ar", "mixed-ar", "mmrm"]

MODELS: tuple[ModelName, ...] = get_args(ModelName.__value__)
STATE_SPACE = MODELS[:2]  # these take covariates and priors


class Priors(Frozen):
    """In score points. What is left out takes the model's default."""

    noise: PositiveFloat | None = None
    level: float | None = None
    level_sd: PositiveFloat | None = None
    spread: PositiveFloat | None = None
    usual: float | None = None  # `flexible` only: by default, the mean and the sd of all scores
    variation: PositiveFloat | None = None


def prior_values(cohort: Cohort, model: str, priors: Priors) -> dict[str, float]:
    """Each of the priors that the model has, as chosen or by default."""
    scale, scores = cohort.study.scale, cohort.visits["score"]
    span, chosen = scale.span, priors.model_dump(exclude_none=True)
    for name in chosen.keys() & {"level", "usual"}:
        if not scale.low <= chosen[name] <= scale.high:
            raise InputError(f"The prior's {name} has to be from {scale.low:g} to {scale.high:g}.")
    usual = chosen.get("usual", scores.mean())
    unit = chosen.get("variation", max(scores.std(), span / 100))
    defaults = {
        "paper": {
            "noise": span / 20,
            "level": scale.low + span / 2,
            "level_sd": span / 4,
            "spread": span / 8,
        },
        "flexible": {"noise": 0.3 * unit, "level": usual, "level_sd": 2 * unit, "spread": unit / 2}
        | {"usual": usual, "variation": unit},
    }
    return {name: float(chosen.get(name, own)) for name, own in defaults.get(model, {}).items()}


class Settings(Frozen):
    model: ModelName = "flexible"
    priors: Priors = Priors()
    unshrunk: tuple[str, ...] = ()  # covariates that the horseshoe leaves alone
    seed: int = Field(default=1, ge=0, lt=2**63)
    draws: int = Field(default=500, ge=100, le=MAX_DRAWS)  # a chain, before the first check
    max_draws: int = Field(default=MAX_DRAWS, ge=100, le=MAX_DRAWS)
    max_minutes: float = Field(default=30.0, gt=0)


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
    def warning(self) -> str:
        return (
            f"This fit did not converge: {', and '.join(self.problems)}. "
            "Its forecasts may be wrong. Check the Data page for a stray score, or try more "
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

    @property
    def knows_arm(self) -> bool:
        told = any(covariate.column == self.cohort.study.arm for covariate in self.covariates)
        return told or self.settings.model in ("flexible", "mmrm")


def named_draws(posterior: xr.Dataset) -> dict[str, np.ndarray]:
    """Each number's [chain, draw], under a name such as beta[age]."""
    named = {}
    for name, values in posterior.data_vars.items():
        labels = product(*(posterior[dim].to_numpy() for dim in values.dims[2:]))
        flat = values.to_numpy().reshape(*values.shape[:2], -1)
        for i, label in enumerate(labels):
            named[f"{name}[{', '.join(map(str, label))}]" if label else str(name)] = flat[..., i]
    return named
