"""The commands on cohorts and their forecasts."""

import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option, Typer

from core.cli.cohort_options import reads_cohort
from core.cli.talking import progress_bar, tell
from core.errors import InputError

if TYPE_CHECKING:
    from core.ssm.fit import Settings
    from core.ssm.intake.reading import Reading

app = Typer()

MODELS = "flexible, paper, uniform, rw, ar, mixed-ar or mmrm."
Prior = Annotated[
    list[str] | None,
    Option(metavar="NAME=POINTS", help="noise, level, level_sd, spread, usual or variation."),
]
Unshrunk = Annotated[
    list[str] | None, Option(metavar="COL", help="A covariate that is not shrunk. Repeat for more.")
]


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
    from core.tables.reading import choose_sheet, read_file
    from core.tables.survival import to_died
    from core.tables.values import without_missing

    table = choose_sheet(read_file(file, encoding), sheet)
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
    model: Annotated[str, Option(metavar="NAME", help=MODELS)] = "flexible",
    prior: Prior = None,
    unshrunk: Unshrunk = None,
    seed: Annotated[int, Option(metavar="N")] = 1,
    draws: Annotated[int, Option(metavar="N", help="The fewest draws a chain.")] = 500,
    max_minutes: Annotated[float, Option(metavar="M", help="When to give up sampling.")] = 30,
) -> None:
    """Fit the model, and write summary.csv, forecast.csv and posterior.nc."""
    from core.workspace.jobs import Job
    from core.workspace.outputs import write_outputs
    from core.workspace.store import Workspace

    chosen = {"model": model, "seed": seed, "draws": draws, "max_minutes": max_minutes}
    saved = Workspace().request_fit(reading.cohort, _settings(reading, prior, unshrunk, **chosen))
    out.mkdir(parents=True, exist_ok=True)
    if not saved.is_finished:
        _run_with_progress(Job(saved))
    result = saved.fit()
    write_outputs(out, saved.key, result, saved.forecasts())
    for covariate in result.covariates:
        tell(f"{covariate.column}: {covariate.account}.")
    outcome = result.convergence
    good = f"Converged (R-hat {outcome.r_hat:.3f}, ESS {outcome.ess:.0f})."
    good = good if outcome.chains else "Fitted."
    tell(f"{good if outcome.converged else outcome.warning} Results are in {out}.")


@app.command()
@reads_cohort
def validate(
    reading: "Reading",
    out: Annotated[Path, Option(metavar="DIR", help="The folder to write results to.")],
    models: Annotated[
        str | None, Option(metavar="A,B", help=f"All by default, and the first is judged: {MODELS}")
    ] = None,
    folds: Annotated[int | None, Option(metavar="K", help="Of patients: 7 by default.")] = None,
    seed: Annotated[int, Option(metavar="N")] = 1,
    refit: Annotated[bool, Option("--refit", help="Fit again at each cut-off.")] = False,
    prior: Prior = None,
    unshrunk: Unshrunk = None,
) -> None:
    """Forecast held-out patients, and write scores.csv and summary.csv."""
    from core.ssm import metrics
    from core.tables.export import to_csv
    from core.workspace.files import write_text
    from core.workspace.saved_analysis import SavedAnalysis
    from core.workspace.store import Workspace

    chosen = {"models": [name.strip().lower() for name in models.split(",")]} if models else {}
    # Named models are just those. By default, the first is also run without its covariates.
    folds = metrics.usual_folds(len(reading.cohort.baseline)) if folds is None else folds
    options = {"folds": folds, "refit": refit, "compare_covariates": not models}
    plan = metrics.Plan.checked(chosen | options, "An option")
    settings, scale = (
        _settings(reading, prior, unshrunk, model=plan.models[0], seed=seed),
        reading.cohort.study.scale,
    )
    out.mkdir(parents=True, exist_ok=True)
    with progress_bar() as listen:
        from core.ssm import validation

        scores, refusals = validation.validate(reading.cohort, settings, plan, listen)
    if fitted := Workspace().finished_fit(reading.cohort, settings):  # for its report
        SavedAnalysis.create(fitted, plan).finish({"scores": scores}, refusals)
    write_text(out / "scores.csv", to_csv(scores[metrics.SCORES]))
    write_text(out / "summary.csv", to_csv(metrics.summary(metrics.next_visits(scores), scale)))
    for model, reason in refusals.items():
        tell(f"{model} was left out. {reason}")
    if helped := metrics.covariates_help(scores):
        tell(helped[1])
    tell(f"{metrics.verdict(scores, scale)} Results are in {out}.")


def _settings(
    reading: "Reading", priors: list[str] | None, unshrunk: list[str] | None, **others: object
) -> "Settings":
    from core.ssm.fit import Settings
    from core.tables.table import plain

    named = {plain(column): column for column in reading.cohort.study.covariates}
    chosen = {
        "priors": dict(pair.partition("=")[::2] for pair in priors or []),
        "unshrunk": [named.get(plain(column), column) for column in unshrunk or []],
    }
    return Settings.checked(chosen | others, "An option")


def _run_with_progress(job: Any) -> None:
    with progress_bar() as listen:
        from core.workspace.worker import run

        job.requeue()
        run(job, listen)
    if not job.saved.is_finished:
        raise InputError(job.status().message or "It was cancelled.")
