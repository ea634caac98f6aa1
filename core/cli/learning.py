"""The command that learns a network."""

from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

from core.cli.talking import progress_bar, tell
from core.errors import InputError, Question
from core.words import listing

if TYPE_CHECKING:
    import pandas as pd

    from core.rbn.learning.spec import Spec
    from core.rbn.model import RBN
    from core.tables.table import Table

app = Typer()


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
    seed: Annotated[int | None, Option(metavar="N")] = None,
    encoding: Annotated[str | None, Option(metavar="NAME", help="The text encoding.")] = None,
) -> None:
    """Learn a network from tables with the same patients, with genes in rows or in columns."""
    from core.examples.networks import template
    from core.rbn.files import kind_of, write_network
    from core.rbn.learning import learn as learning
    from core.rbn.learning.adapting import adapt
    from core.rbn.learning.patients import gather, settle
    from core.rbn.learning.spec import check_spec, spec_to_json
    from core.rbn.network import Network
    from core.tables.export import to_csv
    from core.tables.merging import merge
    from core.workspace.files import write_text

    kind = kind_of(out.suffix or ".json")
    if outside and not report:
        raise InputError("--outside needs --report DIR, to write its results to.")
    chosen = _spec(spec) if spec else template()
    merged = merge(_read(tables, encoding), chosen.identifiers)
    tell(merged.summary())
    tell(f"Joined on: {listing(f'{s.identifier} of {s.title}' for s in merged.sheets)}.")
    if not spec:
        chosen, notes = adapt(chosen, merged)
        tell(" ".join([f"Variables: {listing(chosen.variables, 60)}.", *notes]))
    chosen = chosen.changed(
        **{k: v for k, v in {"repeats": repeats, "seed": seed}.items() if v is not None}
    )
    if death is not None:
        chosen = chosen.answered("death", death)
    patients = gather(check_spec(chosen), merged)
    chosen = settle(chosen, patients)
    if save_spec:
        write_text(save_spec, spec_to_json(chosen))
    with progress_bar() as listen:
        rbn = learning.learn(chosen, patients, listen)
    write_text(out, write_network(Network(rbn), kind))
    tell(f"{rbn.about.description.partition('. ')[0].rstrip('.')}. The network is in {out}.")
    if report:
        others = _outside(chosen, _read(outside, encoding)) if outside else None
        report.mkdir(parents=True, exist_ok=True)
        for name, table in chain(
            [("unmatched", merged.unmatched())], _checks(chosen, patients, rbn, others)
        ):
            write_text(report / f"{name}.csv", to_csv(table))


def _outside(spec: "Spec", tables: "list[Table]") -> "pd.DataFrame":
    from core.rbn.learning.adapting import outside_patients
    from core.tables.merging import merge

    try:
        patients, lacking = outside_patients(spec, merge(tables, spec.identifiers))
    except Question as question:
        raise InputError(f"{question} Say so in the specification.") from question
    tell(f"The outside cohort lacks: {listing(lacking, 60) or 'nothing'}.")
    return patients


def _checks(
    spec: "Spec", patients: "pd.DataFrame", rbn: "RBN", outside: "pd.DataFrame | None"
) -> "Iterator[tuple[str, pd.DataFrame]]":
    from core.rbn.learning import verdicts
    from core.rbn.learning.hierarchy import rank_candidates
    from core.rbn.learning.validation import validate

    yield "arrows", verdicts.arrows_table(rbn)
    with progress_bar() as listen:
        yield "hierarchy", (ranking := rank_candidates(spec, patients, listen))
        tell(verdicts.hierarchy_verdict(ranking))
        if spec.survival:
            found = validate(spec, patients, rbn, outside, listen)
            yield from found._asdict().items()
            for cohort in found.scores["cohort"].unique():
                tell(f"{cohort}: {verdicts.validation_verdict(found.scores, cohort)}")


def _read(paths: list[Path], encoding: str | None) -> "list[Table]":
    from core.tables.reading import read_file

    tables = []
    for path in paths:
        try:
            tables += read_file(path, encoding)
        except InputError:
            tell(f"Reading {path.name}:")
            raise
    return tables


def _spec(typed: str) -> "Spec":
    from core.examples.networks import LEARNED, example_spec
    from core.rbn.learning.spec import spec_from_json
    from core.tables.files import read_bytes

    if typed.lower() in LEARNED and not Path(typed).is_file():
        return example_spec(typed.lower())
    return spec_from_json(read_bytes(Path(typed)))
