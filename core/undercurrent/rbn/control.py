"""What an intervention would change. There are two readings of one, beside plain observation.

*Surgical* is Pearl's do on the flattening: the variable's factor is replaced, and nothing above it
moves. *Constitutive* is from Casini, "How to Model Mechanistic Hierarchies": only the arrows from
its peers are cut, and then it is conditioned on. So its superiors move, and their causes too.
"""

from collections.abc import Mapping
from typing import Literal, get_args

import numpy as np
import pandas as pd

from undercurrent.arrays import Floats
from undercurrent.rbn.engine import Factor
from undercurrent.rbn.factors import conditional, set_factor, with_absence
from undercurrent.rbn.network import Answer, Findings, ImpossibleEvidence, Network
from undercurrent.rbn.outcome import Outcome
from undercurrent.rbn.sensitivity import gradients
from undercurrent.rbn.trails import settable

type Reading = Literal["observing", "surgical", "constitutive"]

READINGS: tuple[Reading, ...] = get_args(Reading.__value__)
SAME = 1e-10
IMPOSSIBLE = 1e-50  # as a share of P(findings); the gradients have no exact zeros

NO_PATH = "no path leads from it to the outcome"
ONLY_OBSERVING = "it is the same as observing"


def intervene(
    network: Network, settings: Mapping[str, str], findings: Findings, reading: Reading
) -> Answer:
    changed, known = prepared(network, settings, findings, reading)
    return changed.query(known)


def prepared(
    network: Network, settings: Mapping[str, str], findings: Findings, reading: Reading
) -> tuple[Network, Findings]:
    """The network and the findings whose plain answer is this reading's."""
    rbn, settings = network.rbn, network.settings(settings)
    if reading == "surgical":
        return network.surgical(settings), findings
    others, likelihoods = {}, network.likelihoods(findings)
    for (name, [weights]), finding in zip(likelihoods.items(), findings.values(), strict=True):
        if name not in settings:
            others[name] = finding
        elif not weights[rbn.states[name].index(settings[name])]:
            raise ImpossibleEvidence({name: finding})
    if reading == "constitutive":
        # With no superior, nothing is left that could move.
        factors = {
            name: _cut_from_peers(network, name)
            if rbn.superiors(name)
            else set_factor(rbn, name, state)
            for name, state in settings.items()
        }
        network = network.replacing(factors)
    return network, others | settings


def _cut_from_peers(network: Network, name: str) -> Factor:
    """The variable's marginal in each net."""
    rbn = network.rbn
    peers = tuple(range(len(rbn.superiors(name)) - len(rbn.conditions(name)) - 1, -1))

    def in_each_net(source: Network) -> Floats:
        family = source.families[name][..., : len(rbn.variables[name].states)]
        return family.sum(axis=peers, keepdims=True)

    otherwise = conditional(in_each_net(network.every_net))
    return with_absence(rbn, name, conditional(in_each_net(network), otherwise))


def side_by_side(
    network: Network, settings: Mapping[str, str], findings: Findings
) -> dict[Reading, Answer | ImpossibleEvidence]:
    """Each reading's answer, or why it has none."""
    answers: dict[Reading, Answer | ImpossibleEvidence] = {}
    for reading in READINGS:
        try:
            answers[reading] = intervene(network, settings, findings, reading)
        except ImpossibleEvidence as conflict:
            answers[reading] = conflict
    return answers


def rank_interventions(network: Network, findings: Findings, outcome: Outcome) -> pd.DataFrame:
    """Every single intervention, with its `chance` of the outcome; the largest `change` first.

    `left_out` says why a row has no place in the ranking, and such rows come last. A variable with
    no superior has one reading only. A variable with a finding is not set.
    """
    rbn, findings = network.rbn, outcome.apart_from(network.rbn, findings)
    found = gradients(network, findings, outcome)
    bearing = settable(rbn.graph, findings, outcome.variable)

    def by_state(name: str, factor: Factor) -> Floats:
        """[with the outcome and in all, state]: the findings' weight under another factor."""
        pair = np.array([found.both[name], found.findings[name]]) * factor.values
        return pair.reshape(2, -1, pair.shape[-1]).sum(axis=1)

    def chances(pair: Floats) -> Floats:
        return pair[0] / np.where(pair[1] > IMPOSSIBLE, pair[1], np.nan)

    rows = []
    for name, variable in rbn.variables.items():
        if name in findings or name == outcome.variable:
            continue
        count = len(variable.states)
        forced = by_state(name, with_absence(rbn, name, np.ones(count)))
        surgical = chances(forced[:, :count] + forced[:, count:].sum(axis=1, keepdims=True))
        for state, chance in zip(variable.states, surgical, strict=True):
            rows.append((name, state, "surgical", chance, "" if name in bearing else NO_PATH))
        if rbn.superiors(name):
            seen = chances(by_state(name, network.factors[name]))
            made = chances(by_state(name, _cut_from_peers(network, name)))
            for state, observed, chance in zip(variable.states, seen, made, strict=False):
                why = ONLY_OBSERVING if abs(chance - observed) < SAME else ""
                rows.append((name, state, "constitutive", chance, why))
    table = pd.DataFrame(rows, columns=["variable", "state", "reading", "chance", "left_out"])
    table = table.dropna().astype({"chance": float})
    table.insert(4, "change", table["chance"] - found.chance)
    table.loc[table["change"].abs() < SAME, "left_out"] = NO_PATH
    order = np.lexsort((-table["change"].abs().round(12), table["left_out"] != ""))
    return table.iloc[order].reset_index(drop=True)
