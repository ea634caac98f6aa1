"""Each question as a sentence and a table."""

from collections.abc import Callable, Mapping, Sequence

import numpy as np
import pandas as pd

from undercurrent.errors import InputError
from undercurrent.rbn import sentences
from undercurrent.rbn.control import rank_interventions, side_by_side
from undercurrent.rbn.explanation import explain_backwards, explain_downwards
from undercurrent.rbn.network import Answer, Findings, Network
from undercurrent.rbn.outcome import Outcome
from undercurrent.rbn.prediction import joint_chances, likeliest_flattenings
from undercurrent.rbn.scenario import Scenario
from undercurrent.rbn.sensitivity import measurements, sensitive_entries
from undercurrent.rbn.uncertainty import interval
from undercurrent.words import percent

type Reply = tuple[str, pd.DataFrame]


def _with_chance(states: pd.DataFrame, chances: Sequence[float]) -> pd.DataFrame:
    """A variable may itself be called 'chance'."""
    return states.assign(**{"P" if "chance" in states else "chance": chances})


def evidence(network: Network, findings: Findings, _: Outcome) -> Reply:
    log = network.query(findings).log_evidence
    table = pd.DataFrame({"probability": [np.exp(log)], "log_probability": [log]})
    return sentences.how_common(log, findings), table


def chance(network: Network, scenario: Scenario, outcome: Outcome, since: Scenario) -> Reply:
    """P(outcome) and its change, each with a 90% credible interval if the network was learned."""
    before, after = (outcome.chance(each.answer(network).marginals) for each in (since, scenario))
    limits, change = (
        interval(network, outcome, scenario),
        interval(network, outcome, scenario, since),
    )
    moved = f", {sentences.movement(before, after)}" if scenario != since else ""
    sentence = (
        f"The chance of {outcome} is {percent(after)}{sentences.plausibly(limits)}"
        f"{moved}. {sentences.plausible_change(change)}"
    )
    rows = [("chance", after, *(limits or (np.nan,) * 2))]
    rows.append(("change", after - before, *(change or (np.nan,) * 2)))
    return sentence.strip(), pd.DataFrame(rows, columns=["what", "value", "lower90", "upper90"])


def together(network: Network, findings: Findings, names: Sequence[str]) -> Reply:
    chances = joint_chances(network, names, findings)
    states = chances.index.to_frame(index=False)
    best = sentences.stated(states.iloc[chances.argmax()].to_dict())
    sentence = f"The likeliest combination is {best} ({percent(chances.max())})."
    return sentence, _with_chance(states, chances.to_numpy())


def flattenings(network: Network, findings: Findings, _: Outcome) -> Reply:
    found = likeliest_flattenings(network, findings, most=100)
    return sentences.likeliest(found), _with_chance(pd.DataFrame(found.assignments), found.chances)


def story(network: Network, findings: Findings, outcome: Outcome) -> Reply:
    found = explain_backwards(network, findings, outcome)
    table = pd.DataFrame(found.story.states.items(), columns=["variable", "state"])
    table["unusual"] = table["variable"].isin(found.unusual)
    return sentences.story(found, findings, outcome), table.assign(chance=found.story.chance)


def weighed(network: Network, findings: Findings, outcome: Outcome) -> Reply:
    found = explain_backwards(network, findings, outcome)
    return sentences.strongest_finding(found, outcome), found.impacts


def mechanisms(network: Network, findings: Findings, outcome: Outcome) -> Reply:
    found = explain_downwards(network, findings, outcome)
    rows = [(*m.place, m.chance, m.effect, sentences.mechanism(m)) for m in found.mechanisms]
    columns = ["variable", "state", "chance", "effect", "meaning"]
    return sentences.mechanisms(found), pd.DataFrame(rows, columns=columns)


def to_measure(network: Network, findings: Findings, outcome: Outcome) -> Reply:
    table = measurements(network, findings, outcome)
    return sentences.best_measurement(table, outcome), table


def sensitivity(network: Network, findings: Findings, outcome: Outcome) -> Reply:
    table = sensitive_entries(network, findings, outcome)
    return sentences.weakest_entry(table, outcome), table


def interventions(network: Network, findings: Findings, outcome: Outcome) -> Reply:
    table = rank_interventions(network, findings, outcome)
    return f"{sentences.best_intervention(table, outcome)} {sentences.CAUSAL_ASSUMPTION}", table


def readings(
    network: Network, settings: Mapping[str, str], findings: Findings, outcome: Outcome
) -> Reply:
    if not (settings := network.settings(settings)):
        raise InputError("There is no intervention to read.")
    findings = outcome.apart_from(network.rbn, findings)
    answers, before = side_by_side(network, settings, findings), network.query(findings).marginals
    said = sentences.readings(network.rbn, settings, findings, outcome, before, answers)
    rows = [
        (reading, outcome.chance(a.marginals) if isinstance(a, Answer) else np.nan, said[reading])
        for reading, a in answers.items()
    ]
    lead = f"With no intervention, the chance of {outcome} is {percent(outcome.chance(before))}."
    table = pd.DataFrame(rows, columns=["reading", "chance", "meaning"])
    return f"{lead} {sentences.CAUSAL_ASSUMPTION}", table


ASKED: dict[str, Callable[[Network, Findings, Outcome], Reply]] = {
    "evidence": evidence,
    "flattenings": flattenings,
    "story": story,
    "findings": weighed,
    "mechanisms": mechanisms,
    "measurements": to_measure,
    "sensitivity": sensitivity,
    "interventions": interventions,
}
