"""The process that does long work. It takes one job's folder a line on standard input.

When the server goes, the input ends: the worker finishes the jobs that it has, and exits.
"""

import json
import logging
import os
import sys
import time
from contextlib import suppress
from pathlib import Path
from queue import SimpleQueue
from tempfile import TemporaryDirectory
from threading import Thread

import pandas as pd

from undercurrent.errors import InputError
from undercurrent.running import Listener, Progress, unheard
from undercurrent.ssm.cohort import Cohort, Study
from undercurrent.ssm.fit import Settings
from undercurrent.ssm.models import MODELS
from undercurrent.ssm.scales import Scale
from undercurrent.workspace.jobs import Job, Status
from undercurrent.workspace.store import Workspace
from undercurrent.workspace.tasks import TASKS

REPORT_SECONDS = 0.15
NICENESS = 10  # so that clicks come before a fit


class Cancelled(Exception):
    pass


def run(job: Job, listen: Listener = unheard) -> None:
    """Do a queued job here and now. How it ended is left in its status."""
    reported = 0.0

    def report(progress: Progress) -> None:
        nonlocal reported
        if time.monotonic() - reported > REPORT_SECONDS:
            reported = time.monotonic()
            if job.is_cancelled:
                raise Cancelled
            listen(progress)
            stage, share, left = progress.stage, progress.share, progress.seconds_left
            job.record(Status(state="running", message=stage, share=share, seconds_left=left))

    # The folder may be deleted at any moment, and then there is no one left to tell.
    with suppress(FileNotFoundError), job.lock(timeout=-1):
        if job.saved.is_finished or job.is_cancelled:
            return
        try:
            TASKS[job.saved.folder.parent.name][1](job.saved, report)
        except Cancelled:
            job.record(Status(state="queued"))  # in case it has been asked for again since
        except InputError as error:
            job.record(Status(state="failed", message=str(error)))
        except OSError as error:  # as when the disk is full
            message = f"The {job.saved.NOUN} could not be saved: {error.strerror}."
            job.record(Status(state="failed", message=message))
        except Exception as error:
            logging.exception("The job %s failed", job.saved.key)
            message = f"The {job.saved.NOUN} failed: {error}".splitlines()[0]
            job.record(Status(state="failed", message=message))


def rehearse(model: str) -> None:
    """A throwaway fit, so that the first real one finds its model and its libraries loaded."""
    visits = pd.DataFrame({"patient": "", "time": [0.0, 1, 2], "score": [3.0, 2, 1]})
    study = Study(name="", scale=Scale(name="", low=0, high=9), step=1)
    cohort = Cohort(study, visits, pd.DataFrame(index=[""]))
    settings = Settings(model=model, draws=100, max_draws=100)
    with TemporaryDirectory() as folder:
        run(Job(Workspace(Path(folder)).request_fit(cohort, settings)))


def main() -> None:
    if hasattr(os, "nice"):
        os.nice(NICENESS)
    folders: SimpleQueue[str | None] = SimpleQueue()

    def listen() -> None:
        for line in sys.stdin:
            folders.put(json.loads(line))
        folders.put(None)

    Thread(target=listen, daemon=True).start()
    unrehearsed = [name for name, model in MODELS.items() if not model.is_reference]
    while True:
        if unrehearsed and folders.empty():
            rehearse(unrehearsed.pop(0))  # while the user is still choosing her data
        elif (folder := folders.get()) is None:
            return
        else:
            run(Job(TASKS[Path(folder).parent.name][0](Path(folder))))


if __name__ == "__main__":
    main()
