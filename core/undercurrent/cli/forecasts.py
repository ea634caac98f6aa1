"""The commands on cohorts and their forecasts."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

import undercurrent as uc
from undercurrent.cli.cohort_options import reads_cohort
from undercurrent.cli.talking import progress_bar, tell
from undercurrent.errors import InputError

if TYPE_CHECKING:
    from undercurrent.ssm.intake.reading import Reading

app = Typer()

Prior = Annotated[
    list[str] | None,
    Option(metavar="NAME=POINTS", help="noise, level, level_sd, spread, usual or variation."),
]
Unshrunk = Annotated[
    list[str] | None, Option(metavar="COL", help="A covariate that is not shrunk. Repeat for more.")
]


@app.command("inspect")
@reads_cohort
def inspect_cohort(reading: Reading) -> None:
    """Print the cohort as it was read: patient, time, score, then the covariates."""
    from undercurrent.tables.export import to_csv

    sys.stdout.write(to_csv(reading.cohort.table()))


@app.command("table")
def print_table(
    file: Annotated[Path, Argument(help="Any table.")],
    sheet: Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")] = None,
    encoding: Annotated[str | None, Option(metavar="NAME", help="The text encoding.")] = None,
    status: Annotated[str | None, Option(metavar="COL", help="Recode this: 1 is death.")] = None,
    death: Annotated[str | None, Option(metavar="CODE", help="The status that is death.")] = None,
) -> None:
    """Print any file as plain CSV, with missing values empty."""
    from undercurrent.tables.export import to_csv
    from undercurrent.tables.reading import choose_sheet, tables_of
    from undercurrent.tables.survival import to_died
    from undercurrent.tables.values import without_missing

    table = choose_sheet(tables_of(file, encoding), sheet)
    cells = table.cells.apply(without_missing)
    if status:
        cells[table.column(status)] = to_died(table.cells[table.column(status)], death)
    for note in table.notes:
        tell(str(note))
    sys.stdout.write(to_csv(cells))


@app.command("models")
def list_models() -> None:
    """Print the forecasting models. The first is the default."""
    from undercurrent.ssm.models import MODELS

    print("\n".join(f"{name:10} {model.meaning}" for name, model in MODELS.items()))


@app.command()
@reads_cohort
def fit(
    reading: Reading,
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write results to.")],
    model: Annotated[str | None, Option(metavar="NAME", help="See `undercurrent models`.")] = None,
    prior: Prior = None,
    unshrunk: Unshrunk = None,
    seed: Annotated[int, Option(metavar="N")] = 1,
    draws: Annotated[int, Option(metavar="N", help="The fewest draws a chain.")] = 500,
    max_minutes: Annotated[float, Option(metavar="M", help="When to give up sampling.")] = 30,
) -> None:
    """Fit the model, and write summary.csv, forecast.csv and posterior.nc."""
    from undercurrent.ssm.fit import Settings
    from undercurrent.ssm.forecast.readings import misfit
    from undercurrent.workspace.jobs import Job
    from undercurrent.workspace.outputs import write_outputs
    from undercurrent.workspace.store import Workspace

    chosen = {"model": model, "seed": seed, "draws": draws, "max_minutes": max_minutes}
    settings = Settings.typed(reading.cohort, priors=_priors(prior), unshrunk=unshrunk, **chosen)
    saved = Workspace().request_fit(reading.cohort, settings)
    out.mkdir(parents=True, exist_ok=True)
    if not saved.is_finished:
        _run_with_progress(Job(saved))
    result = saved.fit()
    write_outputs(out, saved.key, result, forecasts := saved.forecasts())
    if fault := misfit(result, forecasts):
        tell(fault + " Its covariates' coefficients are not findings." * bool(result.covariates))
    for covariate in result.covariates:
        tell(f"{covariate.column}: {covariate.account}.")
    tell(f"{result.convergence} Results are in {out}.")


@app.command()
@reads_cohort
def validate(
    reading: Reading,
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write results to.")],
    models: Annotated[
        str | None, Option(metavar="A,B", help="All by default. The first is judged.")
    ] = None,
    folds: Annotated[int | None, Option(metavar="K", help="Of patients: 7 by default.")] = None,
    seed: Annotated[int, Option(metavar="N")] = 1,
    refit: Annotated[bool, Option("--refit", help="Fit again at each cut-off.")] = False,
    landmark: Annotated[
        tuple[float, float] | None, Option(metavar="FROM TO", help="The times to test survival at.")
    ] = None,
    prior: Prior = None,
    unshrunk: Unshrunk = None,
) -> None:
    """Forecast held-out patients. Write scores.csv, validation.csv and any survival.csv."""
    import pandas as pd

    from undercurrent.files import write_text
    from undercurrent.ssm.fit import Settings
    from undercurrent.ssm.validation import metrics
    from undercurrent.tables.export import to_csv
    from undercurrent.workspace.saved_analysis import SavedAnalysis
    from undercurrent.workspace.store import Workspace

    cohort, scale = reading.cohort, reading.cohort.study.scale
    plan = metrics.Plan.typed(cohort, None, models or None, folds, refit, landmark=landmark)
    chosen = {"model": plan.models[0], "seed": seed, "unshrunk": unshrunk}
    settings = Settings.typed(cohort, priors=_priors(prior), **chosen)
    out.mkdir(parents=True, exist_ok=True)
    with progress_bar() as listen:
        scores = uc.validate(cohort, detailed=True, progress=listen, **dict(settings), **dict(plan))
    for fitted in Workspace().finished_fits(cohort, settings):  # for its report
        SavedAnalysis.create(fitted, plan).finish_validation(scores)
    write_text(out / "scores.csv", to_csv(scores[metrics.SCORES]))
    write_text(out / "validation.csv", to_csv(metrics.summary(metrics.next_visits(scores), scale)))
    if survival := scores.attrs["survival"]:
        write_text(out / "survival.csv", to_csv(pd.DataFrame(survival)))
    if helped := metrics.covariates_help(scores):
        tell(helped[1])
    tell(f"{scores.attrs['verdict']} Results are in {out}.")


def _priors(typed: list[str] | None) -> dict[str, str]:
    return dict(pair.partition("=")[::2] for pair in typed or [])


def _run_with_progress(job: Any) -> None:
    with progress_bar() as listen:
        from undercurrent.workspace.worker import run

        job.requeue()
        run(job, listen)
    if not job.saved.is_finished:
        raise InputError(job.status().message or "It was cancelled.")
