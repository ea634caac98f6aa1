"""The commands on networks."""

import json
import sys
from enum import StrEnum, auto
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

import undercurrent as uc
from undercurrent.cli.talking import spare, tell
from undercurrent.errors import InputError
from undercurrent.words import counted, listing

if TYPE_CHECKING:
    from undercurrent.rbn.control import Reading
    from undercurrent.rbn.network import Finding, Network
    from undercurrent.rbn.outcome import Outcome

app = Typer()

NetworkArgument = Annotated[str, Argument(help="A network file, or an example's name.")]
Nearest = Annotated[bool, Option("--nearest", help="Move conflicting tables until they agree.")]
OutcomeOption = Annotated[
    list[str] | None,
    Option(metavar="Y[=y]", help="What the question is about. Repeat it for more states."),
]


class Ask(StrEnum):
    chance = auto()
    evidence = auto()
    flattenings = auto()
    story = auto()
    findings = auto()
    mechanisms = auto()
    measurements = auto()
    sensitivity = auto()
    readings = auto()
    interventions = auto()


@app.command()
def query(
    network: NetworkArgument,
    given: Annotated[list[str] | None, Option(metavar="X=x", help="A finding.")] = None,
    likelihood: Annotated[
        list[str] | None,
        Option(metavar="X=x:WEIGHT", help="How well x explains what was seen. Others get 1."),
    ] = None,
    do: Annotated[list[str] | None, Option(metavar="X=x", help="An intervention.")] = None,
    constitutive: Annotated[
        bool, Option("--constitutive", help="Read --do constitutively, not surgically.")
    ] = False,
    joint: Annotated[
        list[str] | None, Option(metavar="X", help="Ask about these together. Repeat it.")
    ] = None,
    ask: Annotated[Ask | None, Option(help="Another question, answered as a table.")] = None,
    outcome: OutcomeOption = None,
    nearest: Nearest = False,
    as_json: Annotated[bool, Option("--json", help="Print JSON.")] = False,
) -> None:
    """Print the probability of each state of each variable, or answer another question."""
    loaded, settings = uc.load_network(network, nearest), _pairs(do)
    opened = loaded.network
    findings = _findings(opened, given, likelihood)
    reading: Reading = "constitutive" if constitutive else "surgical"
    if not (ask or joint):
        answer = {
            name: p.to_dict() for name, p in loaded.query(findings, settings, reading).items()
        }
        lines = (
            f"{name}: {', '.join(f'{state} {p:.1%}' for state, p in chances.items())}"
            for name, chances in answer.items()
        )
        print(json.dumps(answer, indent=1) if as_json else "\n".join(lines))
        return

    from undercurrent.rbn import questions
    from undercurrent.rbn.scenario import Scenario
    from undercurrent.tables.export import to_csv

    if ask and joint:
        raise InputError("Use --ask or --joint, not both.")
    if constitutive and ask not in (Ask.readings, Ask.chance):
        raise InputError("--constitutive is for the marginals and --ask chance.")
    about = _outcome(opened, outcome)
    if ask == Ask.readings:
        sentence, table = questions.readings(opened, settings, findings, about)
    elif ask == Ask.chance:
        scenario = Scenario(findings=findings, settings=settings, reading=reading)
        since = Scenario(findings=findings if settings else {}, reading=reading)
        sentence, table = questions.chance(opened, scenario, about, since)
    elif joint:
        sentence, table = questions.together(opened.surgical(settings), findings, joint)
    else:
        sentence, table = questions.ASKED[str(ask)](opened.surgical(settings), findings, about)
    tell(sentence)
    rows = table.to_json(orient="records", double_precision=15, indent=1, force_ascii=False)
    sys.stdout.write(f"{rows}\n" if as_json else to_csv(table))


@app.command()
def score(
    network: NetworkArgument,
    file: Annotated[Path, Argument(help="A table with a row a patient, and a column a variable.")],
    outcome: OutcomeOption = None,
    column: Annotated[
        list[str] | None, Option(metavar="X=COL", help="A variable's column, or X= for none.")
    ] = None,
    value: Annotated[
        list[str] | None, Option(metavar="X:VALUE=x", help="The state that a value means.")
    ] = None,
    sheet: Annotated[str | None, Option(metavar="NAME", help="The sheet of a workbook.")] = None,
    encoding: Annotated[str | None, Option(metavar="NAME", help="The text encoding.")] = None,
    nearest: Nearest = False,
) -> None:
    """Print a table of patients with each one's chance of the outcome."""
    from undercurrent.rbn.matching import chosen_from
    from undercurrent.rbn.scoring import score_patients
    from undercurrent.tables.export import to_csv
    from undercurrent.tables.reading import choose_sheet, tables_of

    opened = uc.load_network(network, nearest).network
    table = choose_sheet(tables_of(file, encoding), sheet)
    chosen = chosen_from(opened.rbn, column or [], value or [])
    scores = score_patients(opened, table, _outcome(opened, outcome), chosen)
    for (name, source), rows in scores.matches.groupby(["variable", "column"], sort=False):
        tell(f"{name}, from {source}: {'; '.join(rows['values'] + ' as ' + rows['state'])}.")
    tell(f"Not used: {listing(scores.unused, 60) or 'none'}. --column and --value change a match.")
    if scores.impossible:
        tell(f"{counted(scores.impossible, 'row')} had findings that cannot hold together.")
    sys.stdout.write(to_csv(scores.table))


@app.command()
def export(
    network: NetworkArgument,
    out: Annotated[Path, Option(metavar="FILE", help="Ends in .json .bif .bifxml .net or .xdsl.")],
    assign: Annotated[
        list[str] | None, Option(metavar="X=x", help="Write the flattening with these values.")
    ] = None,
    nearest: Nearest = False,
) -> None:
    """Save a network, or one flattening, for another tool."""
    spare([network], out)
    uc.load_network(network, nearest).save(out, _pairs(assign) or None)


def _split(pair: str) -> tuple[str, str]:
    name, sign, state = (part.strip() for part in pair.partition("="))
    if not sign:
        raise InputError(f"Write {pair} as VARIABLE=state.")
    return name, state


def _pairs(typed: list[str] | None) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for name, state in map(_split, typed or []):
        if pairs.setdefault(name, state) != state:
            raise InputError(f"{name} cannot be both {pairs[name]} and {state}.")
    return pairs


def _findings(
    network: Network, given: list[str] | None, likelihoods: list[str] | None
) -> dict[str, Finding]:
    rbn = network.rbn
    weights: dict[str, dict[str, float]] = {}
    for typed, rest in map(_split, likelihoods or []):
        name, (state, _, weight) = rbn.variable_named(typed), rest.rpartition(":")
        try:
            number = float(weight)
        except ValueError:
            raise InputError(f"Write {typed}={rest} as VARIABLE=state:WEIGHT.") from None
        likelihood = weights.setdefault(name, dict.fromkeys(rbn.states[name], 1.0))
        likelihood[rbn.state_named(name, state)] = number
    known: dict[str, str] = {}
    for typed, state in _pairs(given).items():
        if (name := rbn.variable_named(typed)) in weights | known:
            raise InputError(f"There are two findings on {name}.")
        known[name] = rbn.state_named(name, state)
    return {**known, **weights}


def _outcome(network: Network, typed: list[str] | None) -> Outcome:
    from undercurrent.rbn.outcome import Outcome

    parts = [[part.strip() for part in each.split("=", 1)] for each in typed or []]
    names = {network.rbn.variable_named(name) for name, *_ in parts}
    if len(names) > 1:
        raise InputError(f"The outcome is one variable, not {listing(sorted(names))}.")
    states = [state for _, *given in parts for state in given]
    return Outcome.of(network.rbn, next(iter(names), None), states)
