"""Score a table of patients, a row each, in one pass."""

from bisect import bisect_right
from dataclasses import dataclass

import numpy as np
import pandas as pd

from undercurrent.arrays import Floats
from undercurrent.errors import InputError
from undercurrent.rbn.model import RBN
from undercurrent.rbn.network import ImpossibleEvidence, Network
from undercurrent.rbn.outcome import Outcome
from undercurrent.tables.table import Table, name_rows, plain
from undercurrent.tables.values import MISSING, spelling, to_numbers
from undercurrent.words import listing

MAX_SCORED_CELLS = 50_000_000  # patients × the states of the variables that have a column
MOST_CONFLICTS_NAMED = 20
UNOBSERVED = -1


@dataclass(frozen=True)
class Scores:
    table: pd.DataFrame  # the file's own columns, then the chances
    chances: list[str]  # their columns, starting with the outcome's
    used: list[str]  # the columns that were evidence
    unused: list[str]
    impossible: int  # how many rows got no chances


def score_patients(network: Network, table: Table, outcome: Outcome) -> Scores:
    """An empty cell is unobserved. The outcome's own column is never evidence."""
    rbn = network.rbn
    columns = _columns(rbn, table)
    columns.pop(outcome.variable, None)
    if not columns:
        names = listing((name for name in rbn.variables if name != outcome.variable), 30)
        raise InputError(f"{table.name} has no column named for a variable. There are: {names}.")
    if len(table.cells) * sum(len(rbn.states[name]) for name in columns) > MAX_SCORED_CELLS:
        raise InputError(f"Patients times states is over the limit of {MAX_SCORED_CELLS:,}.")
    codes = {name: _codes(rbn, name, table.cells[column]) for name, column in columns.items()}
    evidence = {
        name: as_likelihoods(states, len(rbn.states[name])) for name, states in codes.items()
    }
    marginals, logs = network.engine.marginals(evidence, only=[outcome.variable])

    impossible = np.isinf(logs)
    chances = np.where(impossible[:, None], np.nan, marginals[outcome.variable])
    added = {f"P({outcome})": chances @ outcome.indicator(rbn)}
    for state, state_chances in zip(rbn.states[outcome.variable], chances.T, strict=True):
        added[f"P({outcome.variable} = {state})"] = state_chances
    scored = table.cells.assign(**added, **{"log P(findings)": np.where(impossible, np.nan, logs)})
    if impossible.any():
        scored["why there is no chance"] = _conflicts(network, codes, impossible)
    used = list(dict.fromkeys(columns.values()))
    unused = [column for column in table.columns if column not in used]
    return Scores(scored, list(added), used, unused, int(impossible.sum()))


def as_likelihoods(codes: np.ndarray, states: int) -> Floats:
    """[patient, state], from each patient's state number or UNOBSERVED."""
    return np.vstack([np.eye(states), np.ones(states)])[codes]


def _columns(rbn: RBN, table: Table) -> dict[str, str]:
    """Each variable's column, whatever its letter case and punctuation."""
    by_form: dict[str, list[str]] = {}
    for column in table.columns:
        by_form.setdefault(plain(column), []).append(column)
    found: dict[str, str] = {}
    for name, variable in rbn.variables.items():
        # A column that bears another variable's exact name is not this one's by its likeness.
        like = [c for c in by_form.get(plain(name), []) if c == name or c not in rbn.variables]
        match like or (by_form.get(plain(variable.column), []) if variable.column else []):
            case [column]:
                found[name] = column
            case [first, second, *_]:
                raise InputError(f"Both {first} and {second} are columns for {name}.")
    return found


def _codes(rbn: RBN, name: str, cells: pd.Series) -> np.ndarray:
    states = rbn.states[name]
    variable, numbers = rbn.variables[name], []
    loose = [spelling(state) for state in states]
    meanings = {spelling(value): state for value, state in variable.spellings.items()}
    meanings |= {
        spelt: state for spelt, state in zip(loose, states, strict=True) if loose.count(spelt) == 1
    }
    rows, distinct = pd.factorize(cells)
    text, (low, high) = pd.Series(distinct, name=cells.name), variable.span or (-np.inf, np.inf)
    amounts = to_numbers(text) if variable.cuts else np.full(len(text), np.nan)
    for value, amount in zip(distinct, amounts, strict=True):
        state = value if value in states else meanings.get(spelling(value))
        if state:
            numbers.append(states.index(state))
        elif low <= amount <= high:
            numbers.append(bisect_right(variable.cuts, amount))
        elif state == "" or value.casefold() in MISSING:
            numbers.append(UNOBSERVED)
        else:
            where = name_rows(cells.index[cells == value])
            span = f", or a number from {low:g} to {high:g}" if variable.span else ""
            raise InputError(
                f"{cells.name} is {value} in {where}. Use {listing(states, 30)}{span}."
            )
    return np.array([*numbers, UNOBSERVED])[rows]


def _conflicts(
    network: Network, codes: dict[str, np.ndarray], impossible: np.ndarray
) -> np.ndarray:
    reasons = np.where(impossible, "These findings cannot hold together.", "").astype(object)
    for row in np.flatnonzero(impossible)[:MOST_CONFLICTS_NAMED]:
        known = {name: states[row] for name, states in codes.items() if states[row] != UNOBSERVED}
        try:
            network.possible({name: network.rbn.states[name][i] for name, i in known.items()})
        except ImpossibleEvidence as conflict:
            reasons[row] = str(conflict)
    return reasons
