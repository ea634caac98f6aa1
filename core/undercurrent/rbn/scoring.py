"""Score a table of patients, a row each, in one pass."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from undercurrent.arrays import Floats
from undercurrent.errors import InputError
from undercurrent.rbn.matching import UNOBSERVED, Chosen, account, match_columns, match_values
from undercurrent.rbn.network import ImpossibleEvidence, Network
from undercurrent.rbn.outcome import Outcome
from undercurrent.tables.table import Table
from undercurrent.words import listing

MAX_SCORED_CELLS = 50_000_000  # patients × the states of the variables that have a column
MOST_CONFLICTS_NAMED = 20


@dataclass(frozen=True)
class Scores:
    table: pd.DataFrame  # the file's own columns, then the chances
    chances: list[str]  # their columns, starting with the outcome's
    used: list[str]  # the columns that were evidence
    unused: list[str]
    matches: pd.DataFrame  # how the values of those that were evidence were read
    impossible: int  # how many rows got no chances


def score_patients(
    network: Network, table: Table, outcome: Outcome, chosen: Chosen | None = None
) -> Scores:
    """An empty cell is unobserved. The outcome's own column is never evidence."""
    rbn, chosen = network.rbn, chosen or Chosen()
    columns = match_columns(rbn, table, chosen)
    columns.pop(outcome.variable, None)
    if not columns:
        names = listing((name for name in rbn.variables if name != outcome.variable), 30)
        raise InputError(f"{table.name} has no column named for a variable. There are: {names}.")
    if len(table.cells) * sum(len(rbn.states[name]) for name in columns) > MAX_SCORED_CELLS:
        raise InputError(f"Patients times states is over the limit of {MAX_SCORED_CELLS:,}.")
    codes = {
        name: match_values(rbn, name, table.cells[column], chosen)
        for name, column in columns.items()
    }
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
    rows = [row for n, c in columns.items() for row in account(rbn, n, table.cells[c], codes[n])]
    matches = pd.DataFrame(rows, columns=["variable", "column", "values", "state", "patients"])
    return Scores(scored, list(added), used, unused, matches, int(impossible.sum()))


def as_likelihoods(codes: np.ndarray, states: int) -> Floats:
    """[patient, state], from each patient's state number or UNOBSERVED."""
    return np.vstack([np.eye(states), np.ones(states)])[codes]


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
