"""Guards around the libraries that open files."""

import bz2
import gzip
import io
import lzma
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from undercurrent.errors import InputError
from undercurrent.tables.files import MAX_BYTES, check_bytes

SLOWEST_START_SECONDS = 30
SLOWEST_BYTES_A_SECOND = 100_000
_PACKINGS: dict[bytes, tuple[str, Any]] = {
    rb"\x1f\x8b": ("gzip", gzip.open),
    rb"BZh\d1AY&SY": ("bzip2", bz2.open),
    rb"\xfd7zXZ": ("xz", lzma.open),
}


def unzipped(data: bytes, name: str, most: int = MAX_BYTES) -> tuple[bytes, str]:
    for start, (kind, opened) in _PACKINGS.items():
        if re.match(start, data):
            with as_input_error(name, kind):
                data = opened(io.BytesIO(data)).read(most + 1)
            name = re.sub(r"\.(gz|bz2|xz)$", "", name)
    check_bytes(len(data), name, most)
    return data, name


def apart[T](size: int, read: Callable[..., T], *arguments: Any) -> T:
    """Run a reader in a child process: a damaged file can crash native code, or never let it go."""
    from joblib.externals.loky import get_reusable_executor  # slow to import

    child = get_reusable_executor(max_workers=1, timeout=60)
    try:
        return child.submit(read, *arguments).result(
            timeout=SLOWEST_START_SECONDS + size / SLOWEST_BYTES_A_SECOND
        )
    except TimeoutError:
        child.shutdown(kill_workers=True)
        raise


@contextmanager
def as_input_error(name: str, kind: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except Exception as error:  # each library has errors of its own
        raise InputError(
            f"{name} starts like a file of the {kind} kind, but cannot be read as one. It may be "
            "damaged, or have a password."
        ) from error
