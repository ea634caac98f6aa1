"""How the numerical code is compiled."""

from pathlib import Path
from typing import Any
from zlib import crc32

import numba

_OPTIONS = {"fastmath": {"arcp", "contract", "nsz"}, "error_model": "numpy"}
_SHARED = ("jit.py", "paper/nodes.py", "paper/steps.py", "paper/vector_math.py")
SHARED_VERSION = crc32(b"".join((Path(__file__).parent / name).read_bytes() for name in _SHARED))


def inlined(function: Any) -> Any:
    """Compile a small function into its callers, so that their loops can be vectorised."""
    return numba.njit(forceinline=True, **_OPTIONS)(function)


def compiled(function: Any) -> Any:
    """Compile a function, and keep the result on disk."""
    # numba sees a change only in the function's own file. The name tells it of the shared ones.
    function.__qualname__ += f"_{SHARED_VERSION:x}"
    return numba.njit(cache=True, nogil=True, **_OPTIONS)(function)
