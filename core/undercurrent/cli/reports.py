"""The command that writes a report."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated
from zipfile import is_zipfile

from typer import Argument, Option, Typer

import undercurrent as uc
from undercurrent.cli.talking import spare, tell
from undercurrent.errors import InputError

if TYPE_CHECKING:
    from undercurrent.report.sections import Contents
    from undercurrent.workspace.saved_fit import SavedFit

app = Typer()


@app.command()
def report(
    saved: Annotated[
        str, Argument(help="The folder that `fit` wrote, a fit's key, a network, or a study file.")
    ],
    out: Annotated[Path, Option(metavar="FILE.html")],
    patient: Annotated[
        list[str] | None, Option(metavar="ID", help="Include her forecast. Repeat for more.")
    ] = None,
    identifiers: Annotated[
        bool, Option("--identifiers", help="Name patients as the data do, not by number.")
    ] = False,
) -> None:
    """Write one HTML file that opens with no network."""
    from undercurrent.files import write_text
    from undercurrent.report import sections

    spare([saved], out)
    with _contents(saved) as contents:
        chosen = replace(contents, patients=patient or (), identifiers=identifiers)
        write_text(out, sections.report(chosen))
    tell(f"The report is in {out}.")


@contextmanager
def _contents(typed: str) -> Iterator[Contents]:
    from undercurrent.examples.networks import EXAMPLES
    from undercurrent.report.sections import Contents
    from undercurrent.tables.files import read_bytes
    from undercurrent.workspace import study_file
    from undercurrent.workspace.store import Workspace

    def with_network(source: Workspace, name: str, fit: SavedFit | None = None) -> Contents:
        key = name.lower() if name.lower() in EXAMPLES else Path(name).stem
        scenarios = [saved.scenario() for saved in source.scenarios() if saved.network == key]
        return Contents(fit, network=uc.load_network(name).network, scenarios=scenarios)

    if is_zipfile(typed):
        with study_file.opened(read_bytes(Path(typed)), Workspace()) as study:
            fit = next(iter(study.fits()), None)
            names = [str(saved.path) for saved in study.networks()]
            names += [saved.network for saved in study.scenarios()]
            yield with_network(study, names[0], fit) if names else Contents(fit)
    elif Path(typed).is_file() or typed.lower() in EXAMPLES:
        yield with_network(Workspace(), typed)
    else:
        yield Contents(_fit(typed))


def _fit(typed: str) -> SavedFit:
    from undercurrent.workspace.outputs import KEY_FILE
    from undercurrent.workspace.store import Workspace

    note = Path(typed) / KEY_FILE
    key = note.read_text("utf-8").strip() if note.is_file() else Path(typed).name
    for fit in Workspace().fits():
        if fit.key == key and fit.is_finished:
            return fit
    raise InputError(f"{typed} is not a network, nor a finished fit that is saved here.")
