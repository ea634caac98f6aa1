import sys
from pathlib import Path

import pytest
from streamlit.testing.v1 import AppTest

from pages.shared import address, libraries, server
from undercurrent.ssm import fitting
from undercurrent.workspace.saved_fit import cohort_key
from undercurrent.workspace.worker import run

FITS, FIT_COHORT = {}, fitting.fit_cohort


def fit_once(cohort, settings, _):
    """Many tests ask for the same fit."""
    if (key := cohort_key(cohort, settings)) not in FITS:
        FITS[key] = FIT_COHORT(cohort, settings)
    return FITS[key]


@pytest.fixture
def open_page(monkeypatch):
    """Fits run here and now, rather than in a worker."""
    libraries.load()
    # AppTest leaves its script as __main__, which any process spawned later would run.
    monkeypatch.setitem(sys.modules, "__main__", sys.modules["__main__"])
    monkeypatch.setattr(fitting, "fit_cohort", fit_once)
    monkeypatch.setattr(server, "is_shared", lambda: False)
    monkeypatch.setattr(server.DISPATCHER, "submit", run)

    def open_page(name, app=None):
        app = (
            app
            or AppTest.from_file(Path(__file__).with_name("entry.py"), default_timeout=180).run()
        )
        return app.switch_page(str(address.page_file(name))).run()

    return open_page
