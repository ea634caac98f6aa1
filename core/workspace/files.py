"""Where work is kept, and how it is written so that a crash never leaves half a file."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from uuid import uuid4

import platformdirs

from core.errors import InputError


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


@contextmanager
def atomically(path: Path) -> Iterator[Path]:
    """Gives a temporary path to write, which takes the place of `path` only when it is whole."""
    temporary = path.with_name(f".{uuid4().hex}{path.suffix}")
    try:
        yield temporary
        if temporary.is_file():
            with temporary.open("rb+") as file:
                os.fsync(file.fileno())
        temporary.replace(path)
    finally:
        if temporary.is_dir():
            shutil.rmtree(temporary)
        temporary.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    with atomically(path) as temporary:
        temporary.write_text(text, encoding="utf-8", newline="")
