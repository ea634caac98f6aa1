"""Starting a fit's validation or checks, and reading them back."""

import pandas as pd

from core.ssm.metrics import Plan
from core.workspace.jobs import Job
from core.workspace.saved_analysis import SavedAnalysis
from core.workspace.saved_fit import SavedFit
from pages.shared import jobs
from pages.shared.forecasting.loaded import Loaded
from pages.shared.problems import guarded
from pages.shared.server import DISPATCHER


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
