"""One user's saved work."""

from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Self

from core.rbn.json_format import MAX_BYTES, from_json, to_json
from core.rbn.model import RBN
from core.ssm.cohort import Cohort
from core.ssm.covariates import plan_covariates
from core.ssm.fit import Settings
from core.tables.files import read_bytes
from core.workspace.files import home, private_folder, write_text
from core.workspace.saved_fit import SavedFit


@dataclass(frozen=True)
class SavedNetwork:
    path: Path

    def rbn(self) -> RBN:
        return from_json(read_bytes(self.path, MAX_BYTES))

    def delete(self) -> None:
        self.path.unlink(missing_ok=True)


@dataclass(frozen=True)
class Workspace:
    root: Path = field(default_factory=home)

    @classmethod
    def of_visitor(cls, token: str) -> Self:
        """The folder's name does not give the token away."""
        return cls(home() / "visitors" / sha256(token.encode()).hexdigest()[:32])

    def request_fit(self, cohort: Cohort, settings: Settings) -> SavedFit:
        """The saved fit for this request, which may be finished already."""
        cohort.check_fittable()
        plan_covariates(cohort.baseline[list(cohort.study.covariates)])
        return SavedFit.create(self.root / "fits", cohort, settings)

    def fits(self) -> list[SavedFit]:
        """The most recently used first."""
        return [SavedFit(folder) for folder in self._newest_first("fits")]

    def save_network(self, rbn: RBN) -> SavedNetwork:
        text = to_json(rbn)
        path = (
            private_folder(self.root / "networks")
            / f"{sha256(text.encode()).hexdigest()[:20]}.json"
        )
        write_text(path, text)
        return SavedNetwork(path)

    def networks(self) -> list[SavedNetwork]:
        return [SavedNetwork(path) for path in self._newest_first("networks")]

    def _newest_first(self, kind: str) -> list[Path]:
        return sorted((self.root / kind).glob("[!.]*"), key=lambda path: -path.stat().st_mtime)
