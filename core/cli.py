"""The command line. Each command imports what it needs, so that --help answers at once."""

import functools
import inspect
import json
import os
import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from core.errors import InputError, Question, counted, listing

if TYPE_CHECKING:
    from core.ssm.intake.reading import Reading

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)


def _option(kind: Any, metavar: str, meaning: str) -> Any:
    return Annotated[kind | None, Option(metavar=metavar, help=meaning)]


# One for each field of core.ssm.intake.mapping.Mapping.
MAPPING_OPTIONS = {
    "encoding": _option(str, "NAME", "The text encoding, if it is not Unicode or Western."),
    "sheet": _option(str, "NAME", "The sheet of a workbook."),
    "join_sheet": _option(str, "NAME", "The sheet of the joined workbook."),
    "where": _option(list[str], "COL=VALUE", "Keep only these rows. Repeat for more."),
    "patient": _option(str, "COL[,COL]", "The column, or columns, that name a patient."),
    "time": _option(str, "COL", "The column with each visit's time."),
    "score": _option(str, "COL", "The score's column, or what its columns' names share."),
    "covariates": _option(str, "A,B,...", "Baseline columns to use. None are, unless named."),
    "arm": _option(str, "COL", "The column to group patients by."),
    "baseline": _option(str, "COL", "The column with the score at baseline, or '' for none."),
    "stop": _option(str, "COL", "The column with the time at which a patient's series ends."),
    "range": _option(tuple[float, float], "LOW HIGH", "The lowest and highest possible score."),
    "better": _option(str, "lower|higher", "Which way is better. The default is lower."),
    "mcid": _option(float, "POINTS", "The smallest change that matters to a patient."),
    "unit": _option(str, "day|week|month", "The unit of times that are bare numbers."),
    "step": _option(float, "S", "The model's time step, in the file's unit."),
    "missing": _option(list[str], "CODE", "A value that means 'not measured'. Repeat for more."),
    "at": _option(list[str], "LABEL=TIME", "When a labelled visit was. Repeat for more."),
    "decimal": _option(str, "point|comma", "The decimal mark."),
    "dates": _option(str, "dmy|mdy|ymd", "The order of a date's parts."),
    "repeats": _option(str, "mean|first|last", "What to keep of two scores at one visit."),
    "unnamed": _option(str, "above|skip", "Whose a score with no patient is."),
}
FILE_OPTIONS = {
    "join": _option(Path, "FILE", "A second file, with each patient's baseline values."),
    "mapping": _option(Path, "FILE", "A saved mapping. Other options override it."),
    "save_mapping": _option(Path, "FILE", "Save the mapping, to use on the next export."),
}


def reads_cohort(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command FILE and the mapping options, in place of its first parameter."""

    @functools.wraps(command)
    def wrapper(file: Path, **options: Any) -> None:
        chosen = {name: options.pop(name) for name in MAPPING_OPTIONS}
        files = {name: options.pop(name) for name in FILE_OPTIONS}
        command(_read(file, {k: v for k, v in chosen.items() if v is not None}, **files), **options)

    keyword = functools.partial(inspect.Parameter, kind=inspect.Parameter.KEYWORD_ONLY)
    _, *own = inspect.signature(command).parameters.values()
    parameters = [
        keyword("file", annotation=Annotated[Path, Argument(help="A table of visits.")]),
        *(keyword(p.name, default=p.default, annotation=p.annotation) for p in own),
        *(
            keyword(name, default=None, annotation=kind)
            for name, kind in (MAPPING_OPTIONS | FILE_OPTIONS).items()
        ),
    ]
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {p.name: p.annotation for p in parameters}
    return wrapper


def _read(
    file: Path,
    chosen: dict[str, Any],
    join: Path | None,
    mapping: Path | None,
    save_mapping: Path | None,
) -> "Reading":
    from core.ssm.intake.mapping import Mapping, mapping_from_json, mapping_to_json
    from core.ssm.intake.reading import Source, read_cohort
    from core.tables.files import read_bytes
    from core.tables.reading import read_tables

    saved = dict(mapping_from_json(read_bytes(mapping))) if mapping else {}
    encoding = (saved | chosen).get("encoding")
    source = Source(*(read_tables(read_bytes(p), p.name, encoding) for p in (file, join) if p))
    columns = {column for table in source.sheets + source.joined for column in table.columns}
    for name in {"patient", "covariates"} & chosen.keys():
        typed = chosen[name]
        chosen[name] = [typed] if typed in columns else [c.strip() for c in typed.split(",") if c]
    reading = read_cohort(source, Mapping.checked(saved | chosen, "An option"))
    if save_mapping:
        save_mapping.write_text(mapping_to_json(reading.mapping), encoding="utf-8")

    cohort, used = reading.as_read, reading.mapping
    _tell(
        f"{cohort.study.title}: {counted(len(cohort.baseline), 'patient')} "
        f"({', '.join(used.patient)}), {counted(len(cohort.visits), 'score')} "
        f"({used.score}; {used.better} is better), time from {used.time or 'the column names'} "
        f"in steps of {cohort.study.lasting(cohort.study.step)}."
    )
    for note in reading.notes:
        _tell(str(note))
    if reading.unused:
        _tell(f"Columns not used: {listing(reading.unused, 60)}.")
    return reading


def _tell(message: str) -> None:
    print(message, file=sys.stderr)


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
    script = Path(__file__).parents[1] / "app.py"
    os.execv(sys.executable, [sys.executable, "-m", "streamlit", "run", str(script), *options])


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
        _tell(str(note))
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
        _tell(f"{covariate.column}: {covariate.account}.")
    outcome = result.convergence
    good = f"Converged (R-hat {outcome.r_hat:.3f}, ESS {outcome.ess:.0f})."
    _tell(f"{good if outcome.converged else outcome.warning} Results are in {out}.")


def _run_with_progress(job: Any) -> None:
    from rich.console import Console
    from rich.progress import Progress

    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Starting", total=1)
        from core.workspace.worker import run

        job.requeue()
        run(job, lambda now: bar.update(task, description=now.stage, completed=now.share))
    if not job.saved.is_finished:
        raise InputError(job.status().message or "The fit was cancelled.")


@app.command()
def query(
    network: Annotated[str, Argument(help="A network file, or an example's name.")],
    given: Annotated[list[str] | None, Option(metavar="X=x", help="A finding.")] = None,
    do: Annotated[list[str] | None, Option(metavar="X=x", help="A surgical intervention.")] = None,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Print the probability of each state of each variable."""
    from core.examples.networks import EXAMPLES, example_network
    from core.rbn.json_format import MAX_BYTES, from_json
    from core.rbn.network import Network
    from core.tables.files import read_bytes

    if Path(network).is_file():
        rbn = from_json(read_bytes(Path(network), MAX_BYTES))
    elif network.lower() in EXAMPLES:
        rbn = example_network(network.lower())
    else:
        raise InputError(f"{network} is not a file or an example ({', '.join(EXAMPLES)}).")
    marginals = Network(rbn).surgical(_pairs(do)).query(_pairs(given)).marginals
    if as_json:
        print(json.dumps(marginals, indent=1))
        return
    for name, chances in marginals.items():
        print(f"{name}: {', '.join(f'{state} {p:.1%}' for state, p in chances.items())}")


def _pairs(typed: list[str] | None) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for pair in typed or []:
        name, sign, state = (part.strip() for part in pair.partition("="))
        if not sign:
            raise InputError(f"Write {pair} as VARIABLE=state.")
        if pairs.setdefault(name, state) != state:
            raise InputError(f"{name} cannot be both {pairs[name]} and {state}.")
    return pairs


def _how_to_answer(question: Question) -> str:
    option = f"--{question.setting.replace('_', '-')}"
    if not question.choices:
        return f"Add {option} {MAPPING_OPTIONS[question.setting].__metadata__[0].metavar}."
    lines = [
        f"  {option} {shlex.quote(value)}" + (f"    {meaning}" if meaning != value else "")
        for value, meaning in list(question.choices.items())[:12]
    ]
    if question.setting == "at":
        label = next(iter(question.choices))
        lines.insert(0, f"  {option} {shlex.quote(label + 'week 4')}    With its real time")
    return "\n".join(["Add:" if len(lines) == 1 else "Add one of:", *lines])


def main() -> None:
    try:
        app(prog_name="undercurrent")
    except (InputError, OSError) as error:
        _tell(f"Error: {error}")
        if isinstance(error, Question):
            _tell(_how_to_answer(error))
        sys.exit(2)


if __name__ == "__main__":
    main()
