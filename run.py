"""Set Undercurrent up in .venv, then run it. This needs nothing but Python.

python run.py            opens the dashboard
python run.py test       runs the tests
python run.py check      runs the linters
python run.py bench NAME runs one of tests/benchmarks
python run.py ARGS...    is `undercurrent ARGS...`
"""

from __future__ import annotations

import hashlib
import os
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = str(BIN / "python")
CHECKS = (["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"])


def set_up(pins: str) -> None:
    """Install the pinned versions, unless just these are there already."""
    recipe = b"".join((ROOT / x).read_bytes() for x in (".python-version", "pyproject.toml", pins))
    stamp = VENV / f"installed-{hashlib.sha256(recipe + bytes(ROOT)).hexdigest()[:16]}"
    if stamp.exists():
        return
    print("Setting up Undercurrent. This takes a minute or two, once.", file=sys.stderr)
    version, made = (ROOT / ".python-version").read_text().strip(), VENV / "pyvenv.cfg"
    is_right = made.exists() and f"version_info = {version}" in made.read_text()
    with TemporaryDirectory() as tools:
        python = str(Path(tools, BIN.name, "python"))
        uv, into = [python, "-m", "uv", "--quiet"], ["--python", str(VENV)]
        for command in (
            [sys.executable, "-m", "venv", tools],
            [python, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "uv"],
            # uv finds the Python that .python-version names, or fetches it.
            [*uv, "venv", "--allow-existing" if is_right else "--clear", "--no-project", str(VENV)],
            [*uv, "pip", "install", "--compile-bytecode", *into, "--requirement", pins],
        ):
            if subprocess.call(command, cwd=ROOT, stdout=sys.stderr):
                sys.exit("Setting up failed. The messages above say why.")
    stamp.touch()


def main(arguments: list[str]) -> int:
    job = arguments[0] if arguments else ""
    set_up("tests/requirements.txt" if job in ("test", "check", "bench") else "requirements.txt")
    if job == "check":
        return max(subprocess.call([str(BIN / tool), *rest], cwd=ROOT) for tool, *rest in CHECKS)
    if job == "test":
        chosen = arguments[1:] or ["--numprocesses=2", "--dist=loadfile"]
        return subprocess.call([PYTHON, "-m", "pytest", *chosen], cwd=ROOT)
    if job == "bench" and arguments[1:]:
        benchmark = f"tests.benchmarks.{arguments[1]}"
        return subprocess.call([PYTHON, "-m", benchmark, *arguments[2:]], cwd=ROOT)
    try:
        return subprocess.call([str(BIN / "undercurrent"), *arguments])
    except KeyboardInterrupt:
        return 130


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
