"""One user's saved work."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from hashlib import sha256
from pathlib import Path
from typing import Self

import pandas as pd

from undercurrent.errors import InputError
from undercurrent.files import home, private_folder, sweep, write_text
from undercurrent.rbn.json_format import MAX_BYTES, from_json, to_json
from undercurrent.rbn.learning.spec import Spec
from undercurrent.rbn.model import RBN
from undercurrent.rbn.scenario import Scenario
from undercurrent.records import parse_json
from undercurrent.ssm.cohort import Cohort
from undercurrent.ssm.fit import Settings
from undercurrent.tables.files import read_bytes
from undercurrent.workspace.saved_build import SavedBuild
from undercurrent.workspace.saved_fit import SavedFit, cohort_key


@dataclass(frozen=True)
class SavedFile:
    path: Path

    def delete(self) -> None:
        self.path.unlink(missing_ok=True)


class SavedNetwork(SavedFile):
    def rbn(self) -> RBN:
        return from_json(read_bytes(self.path, MAX_BYTES))


class SavedScenario(SavedFile):
    @property
    def network(self) -> str:
        return self.path.name.partition(".")[0]

    def scenario(self) -> Scenario:
        what = f"The scenario {self.path.stem}"
        return Scenario.checked(parse_json(read_bytes(self.path), what), what)


@dataclass(frozen=True)
class Workspace:
    root: Path = field(default_factory=home)

    @classmethod
    def of_visitor(cls, token: str) -> Self:
        """The folder's name does not give the token away."""
        return cls(home() / "visitors" / sha256(token.encode()).hexdigest()[:32])

    def request_fit(self, cohort: Cohort, settings: Settings) -> SavedFit:
        """The saved fit for this request, which may be finished already."""
        settings.covariates_for(cohort)  # refuses it now, and not in the worker
        return SavedFit.create(self.root / "fits", cohort, settings)

    def finished_fits(self, cohort: Cohort, settings: Settings) -> Iterator[SavedFit]:
        """Those of this request, whichever version made them."""
        key = cohort_key(cohort, settings)
        for saved in self.fits():
            with suppress(InputError):
                alike = saved.is_finished and saved.request.settings == settings
                if alike and cohort_key(saved.cohort(), settings) == key:
                    yield saved

    def fits(self) -> list[SavedFit]:
        """The most recently used first."""
        return [SavedFit(folder) for folder in self._newest_first("fits")]

    def request_build(
        self, spec: Spec, patients: pd.DataFrame, outside: pd.DataFrame | None = None
    ) -> SavedBuild:
        return SavedBuild.create(self.root / "builds", spec, patients, outside)

    def builds(self) -> list[SavedBuild]:
        return [SavedBuild(folder) for folder in self._newest_first("builds")]

    def save_network(self, rbn: RBN) -> SavedNetwork:
        return SavedNetwork(self._save("networks", to_json(rbn)))

    def networks(self) -> list[SavedNetwork]:
        return [SavedNetwork(path) for path in self._newest_first("networks")]

    def save_scenario(self, network: str, scenario: Scenario) -> SavedScenario:
        """`network` is an example's name, or a saved network's key."""
        return SavedScenario(self._save("scenarios", scenario.model_dump_json(indent=1), network))

    def scenarios(self, network: str = "*") -> list[SavedScenario]:
        return [SavedScenario(path) for path in self._newest_first("scenarios", f"{network}.")]

    def sweep(self) -> None:
        for kind in ("", "fits", "builds", "networks", "scenarios"):
            sweep(self.root / kind)

    def _save(self, kind: str, text: str, owner: str = "") -> Path:
        """Under a name made from the content, so that nothing else is ever overwritten."""
        key = sha256(text.encode()).hexdigest()[:20]
        path = private_folder(self.root / kind) / f"{owner}{'.' if owner else ''}{key}.json"
        write_text(path, text)
        return path

    def _newest_first(self, kind: str, start: str = "") -> list[Path]:
        paths = (path for path in (self.root / kind).glob(f"{start}*") if path.name[0] != ".")
        return sorted(paths, key=lambda path: -path.stat().st_mtime)
