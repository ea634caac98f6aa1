"""The command line. Each command imports what it needs, so that --help answers at once."""

import logging
import os
import runpy
import sys
from io import TextIOWrapper
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from undercurrent.cli import forecasts, learning, networks, reports
from undercurrent.cli.cohort_options import how_to_answer
from undercurrent.cli.talking import tell
from undercurrent.errors import InputError, Question

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)
app.add_typer(forecasts.app)
app.add_typer(networks.app)
app.add_typer(learning.app)
app.add_typer(reports.app)


@app.callback(invoke_without_command=True)
def dashboard(
    context: typer.Context,
    port: Annotated[int | None, Option(min=1, max=65535, help="The port to listen on.")] = None,
    share: Annotated[
        str | None,
        Option(metavar="HOST", help="Serve other machines, which reach this one by this name."),
    ] = None,
    browser: Annotated[bool, Option(help="Open the dashboard in a browser.")] = True,
) -> None:
    """Severity forecasts and recursive Bayesian networks. With no command, opens the dashboard."""
    if context.invoked_subcommand:
        return
    options = [f"--server.port={port}"] if port else []
    if share:
        options += ["--server.address=0.0.0.0", f"--browser.serverAddress={share}"]
        options += [f"--server.allowedHosts={host}" for host in (share, "localhost", "127.0.0.1")]
    options.append(f"--server.headless={not browser}")
    package = Path(__file__).parents[1]
    script = package / "dashboard" / "app.py"  # in a wheel
    script = script if script.exists() else package.parents[1] / "app.py"
    sys.argv = ["streamlit", "run", str(script), *options]
    runpy.run_module("streamlit", run_name="__main__")


def main() -> None:
    # Our matrices are small, and idle BLAS threads would spin on the cores that other work needs.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    if isinstance(sys.stdout, TextIOWrapper):  # Windows would pipe a table in its code page
        sys.stdout.reconfigure(encoding="utf-8")
    log = logging.getLogger("undercurrent")
    log.handlers = [logging.StreamHandler()]
    log.setLevel(logging.INFO)
    try:
        app(prog_name="undercurrent")
    except (InputError, OSError) as error:
        cause = f"{error.asked}\n{how_to_answer(error)}" if isinstance(error, Question) else error
        tell(f"Error: {cause}")
        sys.exit(2)
