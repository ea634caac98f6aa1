"""How the numerical code is compiled, and where the machine code is kept."""

import os
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numba
from numba.extending import register_jitable

from undercurrent.files import home
from undercurrent.fingerprint import fingerprint

_OPTIONS = {"fastmath": {"arcp", "contract", "nsz"}, "error_model": "numpy"}

if not os.access(os.path.expanduser("~"), os.W_OK):  # noqa: PTH111
    # These libraries keep their caches in the home folder, unless told otherwise before import.
    _FOR_NOW, _FLAGS = TemporaryDirectory(), os.environ.get("PYTENSOR_FLAGS", "")
    _CACHE = (home() if os.environ.get("UNDERCURRENT_HOME") else Path(_FOR_NOW.name)) / "cache"
    os.environ["PYTENSOR_FLAGS"] = f"base_compiledir='{_CACHE.as_posix()}/pytensor',{_FLAGS}"
    os.environ.setdefault("MPLCONFIGDIR", str(_CACHE / "matplotlib"))
    numba.config.CACHE_DIR = os.environ.setdefault("NUMBA_CACHE_DIR", str(_CACHE / "numba"))


def inlined[F](function: F) -> F:
    """Leave a function as it is for Python, and compile it into its compiled callers, so that
    their loops can be vectorised."""
    return register_jitable(forceinline=True, **_OPTIONS)(function)


def compiled(function: Any, *freedoms: str) -> Any:
    """Compile a function, and keep the result on disk."""
    # numba sees a change only in the function's file. The name tells it of what that file imports.
    function.__qualname__ += f"_{fingerprint(function.__module__)}"
    options = _OPTIONS | {"fastmath": {*_OPTIONS["fastmath"], *freedoms}}
    return numba.njit(cache=True, nogil=True, **options)(function)


def compiled_sums(function: Any) -> Any:
    """As `compiled`, and free to add in any order, so that its sums are vectorised."""
    return compiled(function, "reassoc")
