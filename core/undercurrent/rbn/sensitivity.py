"""What an answer hangs on: the measurements not yet made, and the entries of the tables."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from undercurrent.arrays import Floats
from undercurrent.errors import InputError
from undercurrent.rbn.factors import within_net
from undercurrent.rbn.network import Findings, Network
from undercurrent.rbn.outcome import Outcome
from undercurrent.rbn.trails import information, is_known

NEGLIGIBLE = 1e-12


def measurements(network: Network, findings: Findings, outcome: Outcome) -> pd.DataFrame:
    """Each unknown variable's mutual information with the outcome, in `bits`, the most first.

    Its results would leave P(outcome) between `lowest`, `if_lowest`, and `highest`, `if_highest`.
    """
    rbn, findings = network.rbn, outcome.apart_from(network.rbn, findings)
    happens = outcome.indicator(rbn)
    batch = network.possible(findings) | {outcome.variable: np.array([happens, 1 - happens])}
    marginals, logs = network.engine.marginals(batch)
    weights = np.exp(logs - np.logaddexp(*logs))[:, None]
    rows = []
    for name, states in rbn.states.items():
        joint = marginals[name] * weights
        bits = information(joint)
        if name == outcome.variable or is_known(findings.get(name)) or bits < NEGLIGIBLE:
            continue
        results = np.flatnonzero(joint.sum(axis=0))
        chances = joint[0, results] / joint[:, results].sum(axis=0)
        low, high = states[results[chances.argmin()]], states[results[chances.argmax()]]
        rows.append((name, bits, chances.min(), low, chances.max(), high))
    columns = ["variable", "bits", "lowest", "if_lowest", "highest", "if_highest"]
    return pd.DataFrame(sorted(rows, key=lambda row: -row[1]), columns=columns)


@dataclass(frozen=True)
class Gradients:
    """The derivatives of P(findings) and of P(outcome, findings) by each factor's entries.

    Both are over P(findings). As both are linear in each factor, they also give the answer with
    any one factor replaced.
    """

    chance: float  # P(outcome | findings)
    findings: dict[str, Floats]
    both: dict[str, Floats]


def gradients(network: Network, findings: Findings, outcome: Outcome) -> Gradients:
    likelihoods = network.possible(outcome.apart_from(network.rbn, findings))
    given, log_given = network.engine.gradients(likelihoods)
    if abs(log_given - network.engine.log_evidence(likelihoods)[0]) > 1e-6:
        # The gradients lift zeros a little, and these findings are rarer still.
        raise InputError("These findings conflict too sharply to tell what a change would do.")
    both, log_both = network.engine.gradients(likelihoods | network.likelihoods(outcome.finding))
    chance = float(np.exp(log_both - log_given))
    scaled = [chance * gradient for gradient in both]
    return Gradients(chance, network.by_variable(given), network.by_variable(scaled))


def sensitive_entries(
    network: Network, findings: Findings, outcome: Outcome, most: int = 10
) -> pd.DataFrame:
    """The `slope` of P(outcome) in an entry, as the rest of its row makes room in proportion.

    A row is listed once, by its steepest entry. Entries of 0 or 1 count as certain.
    """
    rbn, found = network.rbn, gradients(network, findings, outcome)
    rows = []
    for name, factor in network.factors.items():
        free = found.both[name] - found.chance * found.findings[name]
        if rbn.is_shared(name):
            tables = [("its joint table", factor.variables[:-1], factor.values, free)]
        else:
            tables = [
                (str(p), table.parents, table.probabilities, within_net(rbn, name, p, free))
                for p in rbn.places[name]
                for table in [rbn.nets[p].tables[name]]
            ]
        for net, parents, entries, derivatives in tables:
            slopes = _in_proportion(entries, derivatives).reshape(-1, entries.shape[-1])
            steepest = abs(slopes).max(axis=1)
            for row in np.argsort(-steepest)[: min(most, np.sum(steepest > NEGLIGIBLE))]:
                # Of two entries that are as steep as each other, take the one that slopes up.
                state = (abs(slopes[row]) + NEGLIGIBLE * np.sign(slopes[row])).argmax()
                at = np.unravel_index(row, entries.shape[:-1]) if parents else ()
                given = (f"{p} = {rbn.states[p][i]}" for p, i in zip(parents, at, strict=True))
                entry = (rbn.states[name][state], ", ".join(given), net, entries[*at, state])
                rows.append((name, *entry, slopes[row, state]))
    rows.sort(key=lambda row: -abs(row[-1]))
    return pd.DataFrame(rows[:most], columns=["variable", "state", "given", "in", "entry", "slope"])


def _in_proportion(entries: Floats, derivatives: Floats) -> Floats:
    uncertain = (entries > 0) & (entries < 1)
    weighted = entries * derivatives
    rest = (weighted.sum(axis=-1, keepdims=True) - weighted) / np.where(uncertain, 1 - entries, 1)
    return np.where(uncertain, derivatives - rest, 0.0)
