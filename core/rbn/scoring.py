"""Score a table of patients, a row each, in one pass."""

from bisect import bisect_right
from dataclasses import dataclass

import numpy as np
import pandas as pd

from core.errors import InputError, listing
from core.rbn.model import RBN, Floats
from core.rbn.network import ImpossibleEvidence, Network
from core.rbn.outcome import Outcome
from core.tables.table import Table, name_rows, plain
from core.tables.values import MISSING, spelling, to_numbers

MAX_SCORED_CELLS = 50_000_000  # patients × the states of the variables that have a column
MOST_CONFLICTS_NAMED = 20
UNOBSERVED = -1


@dataclass(frozen=True)
class Scores:
    table: pd.DataFrame  # the file's own columns, then the chances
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
    evidence = {name: as_likelihoods(own, len(rbn.states[name])) for name, own in codes.items()}
    marginals, logs = network.engine.marginals(evidence, only=[outcome.variable])

    impossible = np.isinf(logs)
    chances = np.where(impossible[:, None], np.nan, marginals[outcome.variable])
    added = {f"P({outcome})": chances @ outcome.indicator(rbn)}
    for state, own in zip(rbn.states[outcome.variable], chances.T, strict=True):
        added[f"P({outcome.variable} = {state})"] = own
    added["log P(findings)"] = np.where(impossible, np.nan, logs)
    scored = table.cells.assign(**added)
    if impossible.any():
        scored["why there is no chance"] = _conflicts(network, codes, impossible)
    used = list(columns.values())
    return Scores(scored, used, [c for c in table.columns if c not in used], int(impossible.sum()))


def as_likelihoods(codes: np.ndarray, states: int) -> Floats:
    """[patient, state], from each patient's state number or UNOBSERVED."""
    return np.vstack([np.eye(states), np.ones(states)])[codes]


def _columns(rbn: RBN, table: Table) -> dict[str, str]:
    """Each variable's column, whatever its letter case and punctuation."""
    loose: dict[str, list[str]] = {}
    for name in rbn.variables:
        loose.setdefault(plain(name), []).append(name)
    found: dict[str, str] = {}
    for column in table.columns:
        match [column] if column in rbn.variables else loose.get(plain(column), []):
            case [name] if name in found:
                raise InputError(f"Both {found[name]} and {column} are columns for {name}.")
            case [name]:
                found[name] = column
            case [_, _, *_] as names:
                raise InputError(f"The column {column} could be any of {listing(names)}.")
    return found


def _codes(rbn: RBN, name: str, cells: pd.Series) -> np.ndarray:
    states = rbn.states[name]
    spellings = [spelling(state) for state in states]
    rows, distinct = pd.factorize(cells)
    cuts, numbers = rbn.variables[name].cuts, []
    amounts = to_numbers(pd.Series(distinct, name=cells.name)) if cuts else [np.nan] * len(distinct)
    for value, amount in zip(distinct, amounts, strict=True):
        if value in states:
            numbers.append(states.index(value))
        elif spellings.count(spelling(value)) == 1:
            numbers.append(spellings.index(spelling(value)))
        elif not np.isnan(amount):
            numbers.append(bisect_right(cuts, amount))
        elif value.casefold() in MISSING:
            numbers.append(UNOBSERVED)
        else:
            where = name_rows(cells.index[cells == value])
            raise InputError(f"{cells.name} is {value} in {where}. Use {listing(states, 30)}.")
    return np.array([*numbers, UNOBSERVED])[rows]


def _conflicts(
    network: Network, codes: dict[str, np.ndarray], impossible: np.ndarray
) -> np.ndarray:
    reasons = np.where(impossible, "These findings cannot hold together.", "").astype(object)
    for row in np.flatnonzero(impossible)[:MOST_CONFLICTS_NAMED]:
        known = {name: own[row] for name, own in codes.items() if own[row] != UNOBSERVED}
        try:
            network.possible({name: network.rbn.states[name][i] for name, i in known.items()})
        except ImpossibleEvidence as conflict:
            reasons[row] = str(conflict)
    return reasons
