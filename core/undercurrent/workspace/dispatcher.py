"""The server's end of the worker: starts it, hands it jobs, and notices when it has died."""

import json
import subprocess
import sys
from contextlib import suppress
from threading import RLock

from undercurrent.workspace.jobs import WORKER_LOST, Job, Status


class Dispatcher:
    def __init__(self) -> None:
        self._guard = RLock()
        self._process: subprocess.Popen[bytes] | None = None
        self._handed: set[Job] = set()

    def start(self) -> subprocess.Popen[bytes]:
        """The live worker. It has a session of its own, so Ctrl-C on the server spares it."""
        with self._guard:
            self._bury()
            if self._process is None:
                self._process = subprocess.Popen(
                    [sys.executable, "-P", "-m", "undercurrent.workspace.worker"],
                    stdin=subprocess.PIPE,
                    stdout=subprocess.DEVNULL,
                    bufsize=0,
                    start_new_session=True,
                )
            return self._process

    def submit(self, job: Job) -> None:
        with self._guard:
            self._bury()
            job.requeue()
            self._handed.discard(job)
            self.status(job)

    def status(self, job: Job) -> Status:
        """Also hands over a queued job that no worker has, such as one from before a restart."""
        with self._guard:
            self._bury()
            status = job.status()
            if status.state == "queued" and job not in self._handed:
                pipe = self.start().stdin
                assert pipe is not None
                self._handed.add(job)
                with suppress(OSError):  # it has just died, which the next call reports
                    pipe.write(f"{json.dumps(str(job.saved.folder))}\n".encode())
            return status

    def close(self) -> None:
        """Let the worker finish what it has, and exit."""
        with self._guard:
            if self._process is not None and self._process.stdin is not None:
                self._process.stdin.close()
            self._process = None
            self._handed.clear()

    def _bury(self) -> None:
        if self._process is None or self._process.poll() is None:
            return
        for job in self._handed:
            if job.status().state == "queued":
                job.record(Status(state="failed", message=WORKER_LOST))
        self.close()
