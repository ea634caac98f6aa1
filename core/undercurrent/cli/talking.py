"""Remarks and progress go to standard error, so that standard output holds results alone."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from undercurrent.running import Listener


def tell(message: str) -> None:
    print(message, file=sys.stderr)


@contextmanager
def progress_bar() -> "Iterator[Listener]":
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Starting", total=1)
        yield lambda now: bar.update(task, description=now.stage, completed=now.share)
