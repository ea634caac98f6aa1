"""A file's bytes, up to a limit."""

from pathlib import Path

from undercurrent.errors import InputError

MAX_BYTES = 500_000_000  # after decompression too


def read_bytes(path: Path, most: int = MAX_BYTES) -> bytes:
    try:
        with path.open("rb") as file:
            data = file.read(most + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    check_bytes(len(data), path.name, most)
    return data


def check_bytes(size: int, what: str, most: int = MAX_BYTES) -> None:
    if size > most:
        raise InputError(f"{what} is over the limit of {most // 10**6:,} MB.")
