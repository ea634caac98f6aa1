"""One fit's folder. It starts as a request, and is whole once result.json is there."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from hashlib import sha256
from pathlib import Path
from typing import Any, Literal, Self

import pandas as pd
import xarray as xr

from core.errors import InputError
from core.records import Frozen
from core.ssm.cohort import Cohort, Study
from core.ssm.covariates import Covariate
from core.ssm.fit import MODEL_VERSION, Convergence, Fit, Settings
from core.workspace.files import atomically, private_folder, write_text

FORMAT_VERSION = 1


class Request(Frozen):
    version: Literal[1]
    model_version: int
    created: datetime
    patients: int
    study: Study
    settings: Settings


class Result(Frozen):
    convergence: Convergence
    covariates: tuple[Covariate, ...]


def fit_key(cohort: Cohort, settings: Settings) -> str:
    parts = [
        str(MODEL_VERSION),
        cohort.study.model_dump_json(exclude={"name"}),
        settings.model_dump_json(),
        cohort.visits.to_csv(index=False),
        cohort.baseline.to_csv(),
    ]
    return sha256(json.dumps(parts).encode()).hexdigest()[:20]


@dataclass(frozen=True)
class SavedFit:
    folder: Path

    @classmethod
    def create(cls, parent: Path, cohort: Cohort, settings: Settings) -> Self:
        """Save the request, unless the same one is there already."""
        saved = cls(private_folder(parent) / fit_key(cohort, settings))
        request = Request(
            version=1,
            model_version=MODEL_VERSION,
            created=datetime.now(UTC),
            patients=len(cohort.baseline),
            study=cohort.study,
            settings=settings,
        )
        if saved.folder.exists() and not saved._is_readable():
            saved.delete()  # all that it held follows from this request
        try:
            if not saved.folder.exists():
                with atomically(saved.folder) as folder:
                    folder.mkdir()
                    _write_parquet(folder / "visits.parquet", cohort.visits)
                    _write_parquet(folder / "baseline.parquet", cohort.baseline)
                    write_text(folder / "request.json", request.model_dump_json(indent=1))
        except OSError as error:
            if not saved.folder.exists():  # else the same request has just won the race
                raise InputError(f"Cannot save the fit: {error.strerror}.") from error
        return saved

    @property
    def key(self) -> str:
        return self.folder.name

    @property
    def is_finished(self) -> bool:
        return (self.folder / "result.json").exists()

    @cached_property
    def request(self) -> Request:
        with self._reading():
            content = json.loads((self.folder / "request.json").read_bytes())
            if content["version"] > FORMAT_VERSION:
                raise InputError("This fit is from a later Undercurrent. Update to open it.")
            return Request.model_validate(content)

    def result(self) -> Result:
        with self._reading():
            return Result.model_validate_json((self.folder / "result.json").read_bytes())

    def cohort(self) -> Cohort:
        return Cohort(self.request.study, self._table("visits"), self._table("baseline"))

    def forecasts(self) -> pd.DataFrame:
        return self._table("forecasts")

    def fit(self) -> Fit:
        result = self.result()
        with self._reading():
            trace = xr.load_datatree(self.folder / "posterior.nc", engine="h5netcdf")
        return Fit(
            self.cohort(),
            self.request.settings,
            result.covariates,
            trace,
            self._table("summary"),
            result.convergence,
        )

    def finish(self, fit: Fit, forecasts: pd.DataFrame) -> None:
        write_posterior(self.folder / "posterior.nc", fit)
        _write_parquet(self.folder / "summary.parquet", fit.summary)
        _write_parquet(self.folder / "forecasts.parquet", forecasts)
        result = Result(convergence=fit.convergence, covariates=fit.covariates)
        write_text(self.folder / "result.json", result.model_dump_json(indent=1))

    def delete(self) -> None:
        # Moved first, so that a worker on it stops at once and writes nothing back.
        doomed = self.folder.with_name(f".deleted-{self.key}")
        shutil.rmtree(doomed, ignore_errors=True)
        if self.folder.exists():
            shutil.rmtree(self.folder.replace(doomed))

    def _is_readable(self) -> bool:
        try:
            self.cohort()
            if self.is_finished:
                self.fit()
                self.forecasts()
        except Damaged:
            return False
        return True

    def _table(self, name: str) -> pd.DataFrame:
        with self._reading():
            return pd.read_parquet(self.folder / f"{name}.parquet")

    @contextmanager
    def _reading(self) -> Iterator[None]:
        try:
            yield
        except InputError:
            raise
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise Damaged(
                f"The saved fit {self.key} is damaged or gone. Fit its data again, or delete it."
            ) from error


class Damaged(InputError):
    pass


def write_posterior(path: Path, fit: Fit) -> None:
    attributes: dict[str, Any] = {
        "converged": int(fit.convergence.converged),
        "simulated": int(fit.cohort.study.simulated),
    }
    trace = fit.trace.copy()
    trace.attrs = attributes
    with atomically(path) as temporary:
        trace.to_netcdf(temporary, engine="h5netcdf")


def _write_parquet(path: Path, table: pd.DataFrame) -> None:
    with atomically(path) as temporary:
        table.to_parquet(temporary)
