"""One network's learning: its specification, its patients, and what was found."""

from datetime import UTC, datetime
from functools import cached_property
from pathlib import Path
from typing import Literal, Self

import pandas as pd

from undercurrent.errors import InputError
from undercurrent.fingerprint import fingerprint
from undercurrent.rbn.json_format import from_json
from undercurrent.rbn.learning.spec import Spec
from undercurrent.rbn.learning.verdicts import Validation
from undercurrent.rbn.model import RBN
from undercurrent.records import Frozen
from undercurrent.workspace.saved_work import Damaged, SavedWork, key_of

LEARNER = ("undercurrent.rbn.learning.validation", "undercurrent.rbn.learning.hierarchy")


class Request(Frozen):
    version: Literal[1]
    created: datetime
    patients: int
    has_outside: bool
    spec: Spec


class Result(Frozen):
    not_validated: str = ""  # why, if it was not


class SavedBuild(SavedWork):
    NOUN, FORMAT_VERSION = "build", 1

    @classmethod
    def create(
        cls, parent: Path, spec: Spec, patients: pd.DataFrame, outside: pd.DataFrame | None
    ) -> Self:
        tables = {"patients": patients} | ({} if outside is None else {"outside": outside})
        contents = (table.to_csv() for table in tables.values())
        key = key_of(fingerprint(*LEARNER), spec.model_dump_json(), *contents)
        request = Request(
            version=1,
            created=datetime.now(UTC),
            patients=len(patients),
            has_outside=outside is not None,
            spec=spec,
        )
        return cls.requested(parent / key, request, tables)

    @cached_property
    def request(self) -> Request:
        return self._record("request", Request)

    def result(self) -> Result:
        return self._record("result", Result)

    def outside(self) -> pd.DataFrame | None:
        return self.table("outside") if self.request.has_outside else None

    @property
    def network_file(self) -> Path:
        """It is there before the checks on it have finished."""
        return self.folder / "network.json"

    def network(self) -> RBN:
        with self._reading():
            try:
                return from_json(self.network_file.read_bytes())
            except InputError as error:
                raise Damaged(f"The saved build {self.key} is damaged. {error}") from error

    def validation(self) -> Validation:
        return Validation(*map(self.table, Validation._fields))

    def read_all(self) -> None:
        self.table("patients")
        self.outside()
        if self.is_finished:
            self.network()
            self.table("hierarchy")
            if not self.result().not_validated:
                self.validation()
