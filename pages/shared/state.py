"""What this visitor has open. After a reload, that is the fit she used last."""

import secrets
from dataclasses import dataclass, field, replace
from pathlib import Path

import pandas as pd
import streamlit as st

from core.ssm.cohort import Cohort
from core.ssm.fit import Fit, Settings
from core.ssm.forecast import Forecaster
from core.ssm.intake.mapping import Mapping
from core.ssm.intake.reading import Reading, Source, read_cohort
from core.tables.reading import read_tables
from core.workspace.jobs import Job
from core.workspace.saved_fit import SavedFit
from core.workspace.store import Workspace
from pages.shared import address, server

PAGES = Path(__file__).parents[1]


def page(name: str) -> Path:
    return PAGES / f"{name}.py"


def workspace() -> Workspace:
    if not server.is_shared():
        return Workspace()
    token = st.context.cookies.get(server.VISITOR_COOKIE)
    if not server.is_token(token):  # without cookies, work lasts as long as the tab
        token = st.session_state.setdefault("visitor", secrets.token_hex(32))
    return Workspace.of_visitor(str(token))


def current_fit() -> SavedFit | None:
    if key := address.arrived_with("fit"):
        st.session_state["saved_fit"] = next((f for f in workspace().fits() if f.key == key), None)
        if st.session_state["saved_fit"] is None:
            st.warning("The fit that this address names is not saved here.")
    saved: SavedFit | None = st.session_state.get("saved_fit")
    if saved is None or not saved.folder.exists():
        saved = st.session_state["saved_fit"] = next(iter(workspace().fits()), None)
    return saved


def open_fit(saved: SavedFit) -> None:
    st.session_state["saved_fit"] = saved
    saved.folder.touch()


def start_fit(cohort: Cohort, settings: Settings | None = None) -> None:
    saved = workspace().request_fit(cohort, settings or Settings())
    open_fit(saved)
    server.DISPATCHER.submit(Job(saved))


@dataclass
class Draft:
    """The Data page's files, as (bytes, name), and what has been said about them so far."""

    files: list[tuple[bytes, str]]
    mapping: Mapping
    fitted: bool = False
    earlier: list[Mapping] = field(default_factory=list)
    _source: tuple[object, Source] | None = None
    _reading: tuple[object, Reading] | None = None

    def choose(self, **settings: object) -> None:
        self.earlier.append(self.mapping)
        self.mapping = Mapping.checked(dict(self.mapping) | settings, "That choice")
        self.fitted = False

    def undo(self) -> None:
        self.mapping = self.earlier.pop()

    def source(self) -> Source:
        key = (tuple(self.files), self.mapping.encoding)
        if self._source is None or self._source[0] != key:
            self._source = key, Source(*(read_tables(*file, key[1]) for file in self.files))
        return self._source[1]

    def reading(self) -> Reading:
        key = (self.source(), self.mapping)
        if self._reading is None or self._reading[0] != key:
            self._reading = key, read_cohort(*key)
        return self._reading[1]


@dataclass(frozen=True)
class Loaded:
    saved: SavedFit
    fit: Fit
    forecaster: Forecaster
    forecasts: pd.DataFrame
    numbered: bool  # whether patients go by number, and not by their identifiers

    @property
    def key(self) -> str:
        return self.saved.key + "n" * self.numbered


@st.cache_resource(max_entries=8, show_spinner=False)
def load(folder: Path, numbered: bool = False) -> Loaded:
    saved = SavedFit(folder)
    fit, forecasts = saved.fit(), saved.forecasts()
    if numbered:
        cohort = fit.cohort
        numbers = {patient: f"no. {i}" for i, patient in enumerate(cohort.patients, 1)}
        visits = cohort.visits.assign(patient=cohort.visits["patient"].map(numbers))
        fit = replace(fit, cohort=Cohort(cohort.study, visits, cohort.baseline.rename(numbers)))
        forecasts = forecasts.assign(patient=forecasts["patient"].map(numbers))
    return Loaded(saved, fit, Forecaster(fit), forecasts, numbered)
