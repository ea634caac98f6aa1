"""A job's state on disk, which outlives any page, server or worker.

Whoever works on a job holds its lock. The system frees a dead process's locks, so a job that says
it is running while its lock is free has lost its worker.
"""

import time
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Literal

from filelock import FileLock, Timeout
from pydantic import ValidationError

from undercurrent.files import write_text
from undercurrent.records import Frozen

if TYPE_CHECKING:  # the server starts sooner without pandas
    from undercurrent.workspace.saved_work import SavedWork

RETRIES = 50
WORKER_LOST = (
    "The process that was running this stopped unexpectedly. It may have been ended, or run "
    "out of memory. Your data and your other work are safe."
)


class Status(Frozen):
    state: Literal["queued", "running", "finished", "cancelled", "failed"]
    message: str = ""
    share: float = 0.0
    seconds_left: float | None = None

    @property
    def is_active(self) -> bool:
        return self.state in ("queued", "running")


@dataclass(frozen=True)
class Job:
    saved: SavedWork

    def status(self) -> Status:
        status = self._recorded()
        if status.state == "running":
            with suppress(Timeout, FileNotFoundError), self.lock(timeout=0):
                status = self._recorded()
                if status.state == "running":
                    return Status(state="failed", message=WORKER_LOST)
        return status

    def record(self, status: Status) -> None:
        # On Windows, a file cannot be replaced while a page is reading it.
        for _ in range(RETRIES):
            with suppress(PermissionError):
                return write_text(self._file("status.json"), status.model_dump_json())
            time.sleep(0.02)

    def cancel(self) -> None:
        self._file("cancelled").touch()

    @property
    def is_cancelled(self) -> bool:
        return self._file("cancelled").exists() or not self.saved.folder.exists()

    def requeue(self) -> None:
        """Put a cancelled or failed job back in line."""
        if not self.status().is_active:
            self._file("status.json").unlink(missing_ok=True)
            self._file("cancelled").unlink(missing_ok=True)

    def lock(self, timeout: float) -> FileLock:
        if not self.saved.folder.exists():  # a lock would bring a deleted folder back
            raise FileNotFoundError(self.saved.folder)
        return FileLock(self._file("lock"), timeout=timeout)

    def _recorded(self) -> Status:
        if self.saved.is_finished:
            return Status(state="finished")
        if self.is_cancelled:
            return Status(state="cancelled")
        try:
            return Status.model_validate_json(self._file("status.json").read_bytes())
        except PermissionError:  # on Windows, while the worker replaces it
            return Status(state="running")
        except FileNotFoundError, ValidationError:
            return Status(state="queued")

    def _file(self, name: str) -> Path:
        return self.saved.folder / name
