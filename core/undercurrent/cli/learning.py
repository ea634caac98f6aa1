"""The command that learns a network."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option, Typer

import undercurrent as uc
from undercurrent.cli.talking import progress_bar, spare, tell
from undercurrent.errors import InputError

app = Typer()

CHECKS = ("unmatched", "arrows", "hierarchy", "scores", "calibration", "curves")


@app.command()
def learn(
    tables: Annotated[list[Path], Argument(help="Clinical, expression and methylation tables.")],
    out: Annotated[Path, Option(metavar="NETWORK", help="The network file to write.")],
    spec: Annotated[
        str | None,
        Option(
            metavar="FILE",
            help="A specification, or an example's name. By default, the "
            "paper's model, fitted to the tables.",
        ),
    ] = None,
    save_spec: Annotated[Path | None, Option(metavar="FILE", help="Write the one used.")] = None,
    report: Annotated[
        Path | None, Option(metavar="DIR", help="Also validate, and write the results here.")
    ] = None,
    outside: Annotated[
        list[Path] | None,
        Option(metavar="TABLE", help="Another cohort's, for --report. Repeat it."),
    ] = None,
    repeats: Annotated[
        str | None, Option(metavar="first|mean", help="What to keep of a patient's two values.")
    ] = None,
    death: Annotated[str | None, Option(metavar="CODE", help="The status that is death.")] = None,
    missing: Annotated[
        list[str] | None, Option(metavar="X=CODE", help="A variable's value that means unknown.")
    ] = None,
    seed: Annotated[int | None, Option(metavar="N")] = None,
    encoding: Annotated[str | None, Option(metavar="NAME", help="The text encoding.")] = None,
) -> None:
    """Learn a network from tables with the same patients, with genes in rows or in columns."""
    from undercurrent.files import write_text
    from undercurrent.rbn.files import kind_of
    from undercurrent.rbn.learning.spec import spec_to_json
    from undercurrent.tables.export import to_csv

    kind_of(out.suffix or ".json")  # refuse a wrong name before the work
    inputs = [*tables, *(outside or [])]
    spare([*inputs, spec], out)
    spare(inputs, save_spec, *(report / f"{name}.csv" for name in CHECKS if report))
    if outside and not report:
        raise InputError("--outside needs --report DIR, to write its results to.")
    with progress_bar() as listen:
        learned = uc.learn_network(
            tables,
            spec,
            seed=seed,
            repeats=repeats,
            death=death,
            missing=missing or (),
            encoding=encoding,
            progress=listen,
        )
        if save_spec:
            write_text(save_spec, spec_to_json(learned.spec))
        learned.save(out)
        tell(f"{learned.network.rbn.about.description} The network is in {out}.")
        if report:
            report.mkdir(parents=True, exist_ok=True)
            for name, table in learned.checks(outside or None, encoding, listen):
                write_text(report / f"{name}.csv", to_csv(table))
