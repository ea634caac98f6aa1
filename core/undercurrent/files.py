"""Where work is kept, and how it is written so that a crash never leaves half a file."""

import os
import shutil
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from uuid import uuid4

import platformdirs

from undercurrent.errors import InputError

ABANDONED_SECONDS = 3_600


def home() -> Path:
    chosen = os.environ.get("UNDERCURRENT_HOME")
    return (
        Path(chosen).expanduser().resolve()
        if chosen
        else platformdirs.user_data_path("undercurrent")
    )


def private_folder(path: Path) -> Path:
    """This is patient data, so other accounts on the machine get no way in."""
    try:
        path.mkdir(mode=0o700, parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(
            f"Cannot save work in {path}: {error.strerror}. Set UNDERCURRENT_HOME elsewhere."
        ) from error
    return path


def scrap(folder: Path, suffix: str = "") -> Path:
    """A hidden name, for what is being written or removed."""
    return folder / f".{uuid4().hex}{suffix}"


def remove(path: Path) -> None:
    if path.is_dir():
        shutil.rmtree(path)
    path.unlink(missing_ok=True)


def sweep(folder: Path) -> None:
    """Remove the scraps that a crash left, as they may hold patients' data."""
    for path in folder.glob(f".{'[0-9a-f]' * 32}*"):
        with suppress(OSError):  # another visitor's page may be sweeping too
            if time.time() - path.stat().st_mtime > ABANDONED_SECONDS:
                remove(path)


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Gives a temporary path to write, which takes the place of `path` only when it is whole."""
    temporary = scrap(path.parent, path.suffix)
    try:
        yield temporary
        if temporary.is_file():
            with temporary.open("rb+") as file:
                os.fsync(file.fileno())
        temporary.replace(path)
    except OSError as error:
        error.filename = str(path)  # and not the hidden one
        raise
    finally:
        remove(temporary)


def write_text(path: Path, text: str) -> None:
    with atomically(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="")
