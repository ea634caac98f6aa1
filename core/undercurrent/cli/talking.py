"""Remarks and progress go to standard error, so that standard output holds results alone."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

from undercurrent.errors import InputError

if TYPE_CHECKING:
    from undercurrent.running import Listener


def tell(message: str) -> None:
    print(message, file=sys.stderr)


def spare(inputs: Iterable[str | Path | None], *outputs: Path | None) -> None:
    """Refuse to write over a file that was read, by whatever path or link it is reached."""
    for source, target in product(filter(None, inputs), filter(None, outputs)):
        with suppress(OSError):  # one of them is not there
            if target.samefile(source):
                raise InputError(f"Writing {target} would replace an input. Choose another place.")


@contextmanager
def progress_bar() -> Iterator[Listener]:
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Starting", total=1)
        yield lambda now: bar.update(task, description=now.stage, completed=now.share)
