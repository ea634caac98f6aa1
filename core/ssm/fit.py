"""A finished fit. Reading one needs no sampler."""

from dataclasses import dataclass
from typing import Literal

import pandas as pd
import xarray as xr
from pydantic import Field

from core.errors import counted
from core.records import Frozen
from core.ssm.cohort import Cohort
from core.ssm.covariates import Covariate

MODEL_VERSION = 1  # raise it when the same request would give another answer
POPULATION = ("sigma_meas", "sigma_lat", "mu_alpha", "phi_alpha", "mu_inf", "sigma_inf")

MAX_R_HAT = 1.01
MIN_ESS = 400
MAX_DRAWS = 16_000  # a chain


class Settings(Frozen):
    model: Literal["paper"] = "paper"
    seed: int = Field(default=1, ge=0, lt=2**63)
    draws: int = Field(default=500, ge=100, le=MAX_DRAWS)  # a chain, before the first check
    max_draws: int = Field(default=MAX_DRAWS, ge=100, le=MAX_DRAWS)
    max_minutes: float = Field(default=30.0, gt=0)


class Convergence(Frozen):
    """The worst of each diagnostic over all parameters, and what it took to get there."""

    r_hat: float
    ess: float  # the smaller of bulk and tail
    divergences: int
    chains: int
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
        return [problem for problem, failed in checks.items() if failed]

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
