"""Guards around the libraries that open files."""

import gzip
import io
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from undercurrent.errors import InputError
from undercurrent.tables.files import MAX_BYTES, check_bytes

SLOWEST_START_SECONDS = 30
SLOWEST_BYTES_A_SECOND = 100_000


def unzipped(data: bytes, name: str, most: int = MAX_BYTES) -> tuple[bytes, str]:
    if data.startswith(b"\x1f\x8b"):
        with as_input_error(name, "gzip"):
            data = gzip.GzipFile(fileobj=io.BytesIO(data)).read(most + 1)
        name = name.removesuffix(".gz")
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
