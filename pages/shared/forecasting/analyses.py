"""Starting a fit's validation or checks, and reading them back."""

import pandas as pd
import streamlit as st

from pages.shared import jobs
from pages.shared.forecasting.loaded import Loaded
from pages.shared.problems import guarded
from pages.shared.server import DISPATCHER
from pages.shared.text import md
from undercurrent.ssm.validation.metrics import Plan
from undercurrent.workspace.jobs import Job
from undercurrent.workspace.saved_analysis import SavedAnalysis
from undercurrent.workspace.saved_fit import SavedFit


@guarded
def start(fit: SavedFit, plan: Plan | None) -> None:
    DISPATCHER.submit(Job(SavedAnalysis.create(fit, plan)))


def is_ready(saved: SavedAnalysis) -> bool:
    """If it is not, this shows how far it has got."""
    if not (finished := jobs.is_finished(saved)):
        jobs.show_wait(saved, "Start it again")
    return finished


def table(loaded: Loaded, saved: SavedAnalysis, name: str) -> pd.DataFrame:
    return loaded.once(f"{saved.key} {name}", lambda: saved.table(name))


def is_whole(loaded: Loaded, saved: SavedAnalysis) -> bool:
    """If it is damaged, this says so. Starting it again replaces it."""
    changed = saved.folder.stat().st_mtime_ns
    if fault := loaded.remembered(f"{saved.key} fault", changed, saved.fault):
        st.warning(md(fault), icon=":material/warning:")
    return not fault


def validations(loaded: Loaded) -> list[SavedAnalysis]:
    return [saved for saved in SavedAnalysis.validations(loaded.saved) if is_whole(loaded, saved)]
