"""The command that writes a report."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from core.cli.networks import open_network
from core.cli.talking import tell
from core.errors import InputError

if TYPE_CHECKING:
    from core.workspace.saved_fit import SavedFit

app = Typer()


@app.command()
def report(
    saved: Annotated[str, Argument(help="The folder that `fit` wrote, a fit's key, or a network.")],
    out: Annotated[Path, Option(metavar="FILE.html")],
    patient: Annotated[
        list[str] | None, Option(metavar="ID", help="Include her forecast. Repeat for more.")
    ] = None,
    identifiers: Annotated[
        bool, Option("--identifiers", help="Name patients as the data do, not by number.")
    ] = False,
) -> None:
    """Write one HTML file that opens with no network."""
    from core.examples.networks import EXAMPLES
    from core.report import sections
    from core.workspace.files import write_text
    from core.workspace.store import Workspace

    if Path(saved).is_file() or saved.lower() in EXAMPLES:
        key = saved.lower() if saved.lower() in EXAMPLES else Path(saved).stem
        scenarios = [own.scenario() for own in Workspace().scenarios() if own.network == key]
        contents = sections.Contents(network=open_network(saved, False), scenarios=scenarios)
    else:
        contents = sections.Contents(_fit(saved), patient or (), identifiers)
    write_text(out, sections.report(contents))
    tell(f"The report is in {out}.")


def _fit(typed: str) -> "SavedFit":
    from core.workspace.outputs import KEY_FILE
    from core.workspace.store import Workspace

    note = Path(typed) / KEY_FILE
    key = note.read_text("utf-8").strip() if note.is_file() else Path(typed).name
    for fit in Workspace().fits():
        if fit.key == key and fit.is_finished:
            return fit
    raise InputError(f"{typed} is not a network, nor a finished fit that is saved here.")
