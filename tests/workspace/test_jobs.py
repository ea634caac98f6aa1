"""Fits in a real worker process."""

import time

import pandas as pd
import pytest
import xarray as xr

from undercurrent.errors import InputError
from undercurrent.files import atomically, write_text
from undercurrent.ssm.fit import MAX_DRAWS, Settings
from undercurrent.workspace.dispatcher import Dispatcher
from undercurrent.workspace.jobs import WORKER_LOST, Job
from undercurrent.workspace.store import Workspace
from undercurrent.workspace.worker import run

LONG = Settings(model="paper", draws=MAX_DRAWS)


def wait_for(dispatcher, job, reached):
    deadline = time.monotonic() + 180
    while not reached(status := dispatcher.status(job)):
        assert time.monotonic() < deadline, status
        time.sleep(0.02)
    return status


def ended(status):
    return not status.is_active


def sampling(status):
    return status.seconds_left is not None


@pytest.fixture(scope="module")
def dispatcher():
    yield (dispatcher := Dispatcher())
    dispatcher.start().kill()


def submitted(dispatcher, cohort, settings):
    dispatcher.submit(job := Job(Workspace().request_fit(cohort, settings)))
    return job


def test_a_worker_makes_the_same_fit_and_it_opens_whole(dispatcher, trial, trial_fit):
    job = submitted(dispatcher, trial, trial_fit.settings)
    assert wait_for(dispatcher, job, ended).state == "finished"
    [saved] = Workspace().fits()
    fit = saved.fit()
    # Two processes may have compiled their sums in another order.
    pd.testing.assert_frame_equal(fit.summary, trial_fit.summary, rtol=1e-9)
    xr.testing.assert_allclose(
        *(own.trace["posterior"].to_dataset() for own in (fit, trial_fit)), rtol=1e-9
    )
    assert (fit.cohort.study, fit.convergence) == (trial.study, trial_fit.convergence)
    assert fit.cohort.visits.equals(trial.visits)
    assert fit.cohort.baseline.equals(trial.baseline)


@pytest.mark.parametrize(
    "stop", [Job.cancel, lambda job: job.saved.delete()], ids=["cancel", "delete"]
)
def test_a_stopped_fit_frees_the_worker(dispatcher, trial, stop):
    job = submitted(dispatcher, trial, LONG)
    assert 0 < wait_for(dispatcher, job, sampling).share < 1
    stop(job)
    assert (
        wait_for(dispatcher, submitted(dispatcher, trial, Settings(model="paper")), ended).state
        == "finished"
    )
    assert dispatcher.status(job).state == "cancelled"
    assert len(Workspace().fits()) == (2 if stop is Job.cancel else 1)


def test_a_killed_worker_is_reported_and_loses_nothing(dispatcher, trial):
    done = submitted(dispatcher, trial, Settings(model="paper"))
    job = submitted(dispatcher, trial, Settings(model="paper", draws=4000))
    wait_for(dispatcher, job, sampling)
    dispatcher.start().kill()
    assert wait_for(dispatcher, job, ended).message == WORKER_LOST
    assert done.saved.fit().convergence.converged
    dispatcher.submit(job)
    assert wait_for(dispatcher, job, ended).state == "finished"


def test_a_fit_outlives_its_server(dispatcher, trial):
    job = submitted(dispatcher, trial, Settings(model="paper", draws=4000))
    wait_for(dispatcher, job, sampling)
    worker = dispatcher.start()
    dispatcher.close()
    assert wait_for(Dispatcher(), job, ended).state == "finished"
    assert worker.wait(60) == 0


def test_a_damaged_fit_is_reported_and_can_be_made_again(trial):
    run(Job(saved := Workspace().request_fit(trial, Settings())))
    (saved.folder / "posterior.nc").write_bytes(b"half")
    with pytest.raises(InputError, match="damaged"):
        saved.fit()
    run(Job(Workspace().request_fit(trial, Settings())))
    assert saved.fit().convergence.converged


def test_visitors_have_separate_work(trial):
    Workspace.of_visitor("one").request_fit(trial, Settings())
    assert [
        len(each.fits())
        for each in (Workspace.of_visitor("one"), Workspace.of_visitor("two"), Workspace())
    ] == [1, 0, 0]


def test_a_failed_write_leaves_the_old_file(tmp_path):
    write_text(path := tmp_path / "kept.json", "old")
    with pytest.raises(RuntimeError), atomically(path) as temporary:
        temporary.write_text("ha")
        raise RuntimeError
    assert [(file.name, file.read_text()) for file in tmp_path.iterdir()] == [("kept.json", "old")]
