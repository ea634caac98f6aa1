"""A hash of the code behind a result, so that nothing cached outlives the code that made it."""

import re
from functools import cache
from hashlib import sha256
from pathlib import Path

_IMPORT = re.compile(r"^ *from (undercurrent[\w.]*) import (\([^)]*|.*)", re.MULTILINE)


@cache
def fingerprint(*modules: str) -> str:
    """It changes with those modules, and with all of this package that they come to import."""
    sources = (_source(module) or "" for module in sorted(dependencies(*modules)))
    return sha256("\0".join(sources).encode()).hexdigest()[:16]


def dependencies(*modules: str) -> set[str]:
    """Read from the source, and not by importing it: some of it takes seconds to import."""
    found, waiting = set(), set(modules)
    while waiting:
        found.add(module := waiting.pop())
        for package, names in _IMPORT.findall(_source(module) or ""):
            members = (f"{package}.{name}" for name in re.findall(r"(\w+)(?: as \w+)?", names))
            waiting |= {package if _source(name) is None else name for name in members} - found
    return found


@cache
def _source(module: str) -> str | None:
    path = Path(__file__).parents[1].joinpath(*module.split("."))
    files = [path.with_suffix(".py"), path / "__init__.py"] if module.islower() else []
    return next((file.read_text("utf-8") for file in files if file.is_file()), None)
