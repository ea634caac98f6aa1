"""One fit: its cohort, its settings, and its posterior and forecasts."""

from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self

import pandas as pd
import xarray as xr

from undercurrent.files import atomically
from undercurrent.fingerprint import fingerprint
from undercurrent.records import Frozen
from undercurrent.ssm.cohort import Cohort, Study
from undercurrent.ssm.covariates import Covariate
from undercurrent.ssm.fit import Convergence, Fit, Settings
from undercurrent.ssm.models import MODELS
from undercurrent.workspace.saved_work import SavedWork, key_of


class Request(Frozen):
    version: Literal[1, 2, 3]
    model_version: int
    created: datetime
    patients: int
    study: Study
    settings: Settings


class Result(Frozen):
    convergence: Convergence
    covariates: tuple[Covariate, ...]


def model_version(name: str) -> int:
    """It changes with any code that the model's fit, forecasts and checks depend on."""
    return int(
        fingerprint(
            MODELS[name].__module__,
            "undercurrent.ssm.validation.checks",
            "undercurrent.ssm.forecast.outcomes",
        )[:12],
        16,
    )


def cohort_key(cohort: Cohort, settings: Settings) -> str:
    return key_of(
        str(model_version(settings.model)),
        cohort.study.model_dump_json(exclude={"name"}),
        settings.model_dump_json(),
        cohort.visits.to_csv(index=False),
        cohort.baseline.to_csv(),
    )


class SavedFit(SavedWork):
    NOUN, FORMAT_VERSION = "fit", 3

    @classmethod
    def create(cls, parent: Path, cohort: Cohort, settings: Settings) -> Self:
        request = Request(
            version=3,
            model_version=model_version(settings.model),
            created=datetime.now(UTC),
            patients=len(cohort.baseline),
            study=cohort.study,
            settings=settings,
        )
        tables = {"visits": cohort.visits, "baseline": cohort.baseline}
        return cls.requested(parent / cohort_key(cohort, settings), request, tables)

    @cached_property
    def request(self) -> Request:
        return self._record("request", Request)

    def result(self) -> Result:
        return self._record("result", Result)

    def cohort(self) -> Cohort:
        return Cohort(self.request.study, self.table("visits"), self.table("baseline"))

    def forecasts(self) -> pd.DataFrame:
        return self.table("forecasts")

    def fit(self) -> Fit:
        result, cohort, settings = self.result(), self.cohort(), self.request.settings
        with self._reading():
            trace = xr.load_datatree(self.folder / "posterior.nc", engine="h5netcdf")
            posterior = trace["posterior"].to_dataset()
            trace["posterior"] = MODELS[settings.model].migrated(posterior, cohort, settings.priors)
        summary = self.table("summary")
        return Fit(cohort, settings, result.covariates, trace, summary, result.convergence)

    def finish(self, fit: Fit, forecasts: pd.DataFrame) -> None:
        write_posterior(self.folder / "posterior.nc", fit)
        self.write_tables({"summary": fit.summary, "forecasts": forecasts})
        self.write_result(Result(convergence=fit.convergence, covariates=fit.covariates))

    def read_all(self) -> None:
        self.cohort()
        if self.is_finished:
            self.fit()
            self.forecasts()


def write_posterior(path: Path, fit: Fit) -> None:
    attributes: dict[str, Any] = {
        "converged": int(fit.convergence.converged),
        "simulated": int(fit.cohort.study.simulated),
    }
    trace = fit.trace.copy()
    trace.attrs = trace.attrs | attributes
    with atomically(path) as temporary:
        # HDF5 crashes the process if the disk fills under it, so it writes to memory.
        temporary.write_bytes(trace.to_netcdf(engine="h5netcdf"))
