"""A process that is killed at each moment of saving, with half of a file written."""

import os
import shutil
import signal
import subprocess
import sys
from itertools import count
from pathlib import Path

import pytest

from tests.workspace.test_stored_formats import SECOND
from undercurrent import files
from undercurrent.examples.networks import example_network
from undercurrent.rbn.scenario import Scenario
from undercurrent.ssm.fit import Settings
from undercurrent.workspace.jobs import Job
from undercurrent.workspace.store import Workspace


def save_everything(workspace, fit, forecasts):
    workspace.request_fit(fit.cohort, Settings(seed=5)).finish(fit, forecasts)
    workspace.save_network(example_network("paper"))
    workspace.save_network(workspace.networks()[-1].rbn())  # over a file that is there
    workspace.save_scenario("paper", Scenario(findings={"A": "a1"}))


def die_at(moment):
    moments = count()

    def half_written(descriptor):
        if next(moments) == moment:
            os.ftruncate(descriptor, os.fstat(descriptor).st_size // 2)
            os.kill(os.getpid(), signal.SIGKILL)

    os.fsync = half_written


def crash_at_every_moment(folder):
    """Each in a copy of the stored workspace, up to the first that outlives all its saving."""
    [saved] = Workspace(SECOND).fits()
    fit, forecasts = saved.fit(), saved.forecasts()
    for moment in count():
        workspace = Workspace(shutil.copytree(SECOND, Path(folder, str(moment))))
        if (child := os.fork()) == 0:
            die_at(moment)
            save_everything(workspace, fit, forecasts)
            os._exit(0)
        if os.waitpid(child, 0)[1] != signal.SIGKILL:
            return


@pytest.mark.skipif(not hasattr(os, "fork"), reason="It needs fork")
def test_no_saved_work_is_lost_or_left_half_made(tmp_path, monkeypatch):
    script = f"import {__name__} as own; own.crash_at_every_moment({str(tmp_path)!r})"
    subprocess.run([sys.executable, "-c", script], check=True, cwd=Path(__file__).parents[2])
    crashes = list(tmp_path.iterdir())
    assert len(crashes) == 11
    scraps = list(tmp_path.glob("*/*/.*"))
    for workspace in map(Workspace, crashes):
        for old in filter(Path.is_file, SECOND.rglob("*")):
            assert (workspace.root / old.relative_to(SECOND)).read_bytes() == old.read_bytes()
        for fit in workspace.fits():
            assert (fit.fault(), Job(fit).status().state) in (("", "finished"), ("", "queued"))
        assert all(own.rbn().variables for own in workspace.networks())
        assert all(own.scenario() for own in workspace.scenarios())
        workspace.sweep()
    assert scraps and all(scrap.exists() for scrap in scraps)  # they may still be being written
    monkeypatch.setattr(files, "ABANDONED_SECONDS", -1)
    for workspace in map(Workspace, crashes):
        workspace.sweep()
    assert not list(tmp_path.glob("*/*/.*"))
