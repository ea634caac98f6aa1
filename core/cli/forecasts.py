"""The commands on cohorts and their forecasts."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from core.cli.cohort_options import reads_cohort
from core.cli.talking import progress_bar, tell
from core.errors import InputError

if TYPE_CHECKING:
    from core.ssm.intake.reading import Reading

app = Typer()


@app.command("inspect")
@reads_cohort
def inspect_cohort(reading: "Reading") -> None:
    """Print the cohort as it was read: patient, time, score, then the covariates."""
    from core.tables.export import to_csv

    sys.stdout.write(to_csv(reading.as_read.table()))


@app.command("table")
def print_table(
    file: Annotated[Path, Argument(help="Any table.")],
    sheet: Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")] = None,
    encoding: Annotated[str | None, Option(metavar="NAME", help="The text encoding.")] = None,
    status: Annotated[str | None, Option(metavar="COL", help="Recode this: 1 is death.")] = None,
    death: Annotated[str | None, Option(metavar="CODE", help="The status that is death.")] = None,
) -> None:
    """Print any file as plain CSV, with missing values empty."""
    from core.tables.export import to_csv
    from core.tables.files import read_bytes
    from core.tables.reading import choose_sheet, read_tables
    from core.tables.survival import to_died
    from core.tables.values import without_missing

    table = choose_sheet(read_tables(read_bytes(file), file.name, encoding), sheet)
    cells = table.cells.apply(without_missing)
    if status:
        cells[table.column(status)] = to_died(cells[table.column(status)], death)
    for note in table.notes:
        tell(str(note))
    sys.stdout.write(to_csv(cells))


@app.command()
@reads_cohort
def fit(
    reading: "Reading",
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write results to.")],
    model: Annotated[str, Option(metavar="NAME")] = "paper",
    seed: Annotated[int, Option(metavar="N")] = 1,
    draws: Annotated[int, Option(metavar="N", help="The fewest draws a chain.")] = 500,
    max_minutes: Annotated[float, Option(metavar="M", help="When to give up sampling.")] = 30,
) -> None:
    """Fit the model, and write summary.csv, forecast.csv and posterior.nc."""
    from core.ssm.fit import Settings
    from core.workspace.jobs import Job
    from core.workspace.outputs import write_outputs
    from core.workspace.store import Workspace

    chosen = {"model": model, "seed": seed, "draws": draws, "max_minutes": max_minutes}
    saved = Workspace().request_fit(reading.cohort, Settings.checked(chosen, "An option"))
    out.mkdir(parents=True, exist_ok=True)
    if not saved.is_finished:
        _run_with_progress(Job(saved))
    result = saved.fit()
    write_outputs(out, result, saved.forecasts())
    for covariate in result.covariates:
        tell(f"{covariate.column}: {covariate.account}.")
    outcome = result.convergence
    good = f"Converged (R-hat {outcome.r_hat:.3f}, ESS {outcome.ess:.0f})."
    tell(f"{good if outcome.converged else outcome.warning} Results are in {out}.")


def _run_with_progress(job: Any) -> None:
    with progress_bar() as listen:
        from core.workspace.worker import run

        job.requeue()
        run(job, listen)
    if not job.saved.is_finished:
        raise InputError(job.status().message or "It was cancelled.")
