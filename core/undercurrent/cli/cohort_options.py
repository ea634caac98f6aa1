"""The options that say how to read a table of visits."""

import functools
import inspect
import shlex
from annotationlib import Format
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from undercurrent.cli.talking import spare
from undercurrent.errors import Question


def _option(kind: Any, metavar: str, meaning: str) -> Any:
    return Annotated[kind | None, Option(metavar=metavar, help=meaning)]


# One for each field of undercurrent.ssm.intake.mapping.Mapping.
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
    "followed": _option(str, "COL", "The column with the time of death, or of the last contact."),
    "status": _option(str, "COL", "The column that says whether the patient died."),
    "death": _option(str, "CODE[|CODE]", "The status that is death. Any other is censored."),
    "range": _option(tuple[float, float], "LOW HIGH", "The possible scores. An end may be inf."),
    "better": _option(str, "lower|higher", "Which way is better, if the scale is not known."),
    "mcid": _option(float, "POINTS", "The smallest change that matters to a patient."),
    "response": _option(
        list[str], "RULE", "A response: 50%, '4 points' or '<=7'. Repeat for more."
    ),
    "threshold": _option(list[float], "SCORE", "Where a band of scores starts. Repeat for more."),
    "unit": _option(str, "day|week|month", "The unit of times that are bare numbers."),
    "step": _option(float, "S", "The model's time step, in the file's unit."),
    "missing": _option(list[str], "[COL=]CODE", "A value that means 'not measured'. Repeat it."),
    "at": _option(list[str], "LABEL=TIME", "When a labelled visit was. Repeat for more."),
    "decimal": _option(str, "point|comma", "The decimal mark."),
    "dates": _option(str, "dmy|mdy|ymd", "The order of a date's parts."),
    "repeats": _option(str, "mean|first|last", "What to keep of two scores at one visit."),
    "unnamed": _option(str, "above|skip", "Whose a score with no patient is."),
    "lookalikes": _option(str, "same|different", "Whether P03 and PO3 are one patient."),
    "order": _option(str, "any", "Accept dates that are out of order."),
    "skip": _option(list[int], "ROW", "A row of the file to leave out. Repeat for more."),
}
RESULT_FILES = (
    "summary.csv",
    "forecast.csv",
    "posterior.nc",
    "scores.csv",
    "validation.csv",
    "survival.csv",
)
FILE_OPTIONS = {
    "join": _option(Path, "FILE", "A second file, with each patient's baseline values."),
    "mapping": _option(Path, "FILE", "A saved mapping. Other options override it."),
    "save_mapping": _option(Path, "FILE", "Save the mapping, to use on the next export."),
}


def reads_cohort(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command FILE and the mapping options, in place of its first parameter."""

    @functools.wraps(command)
    def wrapper(file: Path, **options: Any) -> None:
        from undercurrent.api.visits import read_visits
        from undercurrent.ssm.intake.mapping import mapping_to_json

        chosen = {name: options.pop(name) for name in MAPPING_OPTIONS | FILE_OPTIONS}
        saved = chosen.pop("save_mapping")
        written = [options["out"] / name for name in RESULT_FILES] if "out" in options else []
        spare([file, chosen["join"]], saved)
        spare([file, chosen["join"], chosen["mapping"], saved], *written)
        reading = read_visits(file, **chosen)
        if saved:
            saved.write_text(mapping_to_json(reading.mapping), encoding="utf-8")
        command(reading, **options)

    keyword = functools.partial(inspect.Parameter, kind=inspect.Parameter.KEYWORD_ONLY)
    _, *declared = inspect.signature(
        command, annotation_format=Format.FORWARDREF
    ).parameters.values()
    parameters = [
        keyword("file", annotation=Annotated[Path, Argument(help="A table of visits.")]),
        *(keyword(p.name, default=p.default, annotation=p.annotation) for p in declared),
        *(
            keyword(name, default=None, annotation=kind)
            for name, kind in (MAPPING_OPTIONS | FILE_OPTIONS).items()
        ),
    ]
    wrapper.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    wrapper.__annotations__ = {p.name: p.annotation for p in parameters}
    return wrapper


def how_to_answer(question: Question) -> str:
    option = f"--{question.setting.replace('_', '-')}"
    skip = [f"  {' '.join(f'--skip {row}' for row in question.rows[:30])}    Leave it out"] * bool(
        question.rows
    )
    if not question.choices and question.setting not in MAPPING_OPTIONS:
        return f"Add {option} to use that."
    if not question.choices and not skip:
        return f"Add {option} {MAPPING_OPTIONS[question.setting].__metadata__[0].metavar}."
    lines = [
        f"  {option} {shlex.quote(value)}" + (f"    {meaning}" if meaning != value else "")
        for value, meaning in list(question.choices.items())[:12]
    ] + skip
    if question.setting == "at":
        label = next(iter(question.choices))
        lines.insert(0, f"  {option} {shlex.quote(label + 'week 4')}    With its real time")
    return "\n".join(["Add:" if len(lines) == 1 else "Add one of:", *lines])
