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
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
VENV = ROOT / ".venv"
BIN = VENV / ("Scripts" if os.name == "nt" else "bin")
PYTHON = str(BIN / "python")
OLDEST = (3, 12)
CHECKS = (["ruff", "check"], ["ruff", "format", "--check"], ["mypy"], ["lint-imports"])


def new_enough_python() -> str:
    probe = f"import sys; sys.exit(sys.version_info < {OLDEST})"
    named = (shutil.which(f"python3.{minor}") for minor in range(OLDEST[1], 20))
    for python in (sys.executable, *filter(None, named)):
        if subprocess.run([python, "-c", probe], cwd=ROOT, capture_output=True).returncode == 0:
            return python
    sys.exit("Undercurrent needs Python 3.12 or newer: https://www.python.org/downloads/")


def set_up(pins: str) -> None:
    """Install the pinned versions, unless just these are there already."""
    recipe = (ROOT / "pyproject.toml").read_bytes() + (ROOT / pins).read_bytes()
    stamp = VENV / f"installed-{hashlib.sha256(recipe + bytes(ROOT)).hexdigest()[:16]}"
    if stamp.exists():
        return
    print("Setting up Undercurrent. This takes a minute or two, once.", file=sys.stderr)
    install = ["uv", "pip", "install", "--quiet", "--compile-bytecode", "--python", str(VENV)]
    for command in (
        [new_enough_python(), "-m", "venv", str(VENV)],
        [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", "uv"],
        [PYTHON, "-m", *install, "--requirement", pins],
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
