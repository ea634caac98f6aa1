"""A fit's validation or checks. They are kept inside the fit's folder, and go when it goes."""

from functools import cached_property
from typing import Literal, Self

import pandas as pd
from pydantic import Field

from undercurrent.fingerprint import fingerprint
from undercurrent.records import Frozen
from undercurrent.ssm.models import MODELS
from undercurrent.ssm.validation.metrics import Plan
from undercurrent.workspace.saved_fit import SavedFit
from undercurrent.workspace.saved_work import SavedWork, key_of


class Request(Frozen):
    version: Literal[1, 2]
    plan: Plan | None  # of a validation; None for the checks


class Result(Frozen):
    tables: tuple[str, ...]
    refusals: dict[str, str] = Field(default_factory=dict)  # why a model was left out


class SavedAnalysis(SavedWork):
    NOUN, FORMAT_VERSION = "analysis", 2

    @classmethod
    def of(cls, fit: SavedFit, plan: Plan | None) -> Self:
        """Where it is, or would be."""
        if plan is None:
            return cls(fit.folder / "analyses" / key_of("checks"))
        code = ["undercurrent.ssm.validation.folds", *(MODELS[m].__module__ for m in plan.models)]
        return cls(fit.folder / "analyses" / key_of(plan.model_dump_json(), fingerprint(*code)))

    @classmethod
    def create(cls, fit: SavedFit, plan: Plan | None) -> Self:
        saved = cls.requested(cls.of(fit, plan).folder, Request(version=2, plan=plan), {})
        saved.folder.touch()
        return saved

    @classmethod
    def validations(cls, fit: SavedFit) -> list[Self]:
        """The latest first."""
        folders = set(fit.folder.glob("analyses/[!.]*")) - {cls.of(fit, None).folder}
        return [cls(folder) for folder in sorted(folders, key=lambda path: -path.stat().st_mtime)]

    @classmethod
    def posterior_predictive(cls, fit: SavedFit) -> pd.DataFrame | None:
        """That check's table, if it has been run."""
        checks = cls.of(fit, None)
        if not checks.is_finished or checks.fault():
            return None
        return checks.table("predictive").query("source == 'posterior'")

    @property
    def fit(self) -> SavedFit:
        return SavedFit(self.folder.parents[1])

    @cached_property
    def request(self) -> Request:
        return self._record("request", Request)

    @property
    def model_count(self) -> int:
        return len(self.request.plan.models) if self.request.plan else 0

    def result(self) -> Result:
        return self._record("result", Result)

    def finish(self, tables: dict[str, pd.DataFrame], refusals: dict[str, str]) -> None:
        self.write_tables(tables)
        self.write_result(Result(tables=tuple(tables), refusals=refusals))

    def finish_validation(self, scores: pd.DataFrame) -> None:
        """With what `uc.validate` gave, in detail."""
        survival = {"survival": pd.DataFrame(rows)} if (rows := scores.attrs["survival"]) else {}
        self.finish({"scores": scores} | survival, scores.attrs["left_out"])

    def survival(self) -> pd.DataFrame:
        """Empty, unless death was modelled."""
        return self.table("survival") if "survival" in self.result().tables else pd.DataFrame()

    def read_all(self) -> None:
        self._record("request", Request)
        for name in self.result().tables if self.is_finished else ():
            self.table(name)
