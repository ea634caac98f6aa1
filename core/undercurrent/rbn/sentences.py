"""Answers in words that need no statistics."""

from collections.abc import Mapping, Sequence

import networkx as nx
import numpy as np
import pandas as pd

from undercurrent.rbn.control import SAME, Reading
from undercurrent.rbn.explanation import Backwards, Downwards, Mechanism
from undercurrent.rbn.model import ABSENT, RBN, Arrow, Net
from undercurrent.rbn.network import Answer, Findings, ImpossibleEvidence, Marginals, describe
from undercurrent.rbn.outcome import Outcome
from undercurrent.rbn.prediction import Flattenings
from undercurrent.rbn.trails import along, settable
from undercurrent.words import counted, percent, points, spoken

CAUSAL_ASSUMPTION = (
    "This holds only if the arrows are true causes and no shared cause is missing. A network "
    "learned from patients who were not randomised cannot show that."
)


def size(rbn: RBN) -> str:
    return f"{counted(len(rbn.variables), 'variable')} on {counted(len(rbn.levels), 'level')}"


def stated(states: Mapping[str, str], most: int = 4) -> str:
    return spoken((describe(*pair) for pair in states.items()), most=most)


def links(net: Net, arrows: Sequence[Arrow], most: int = 3) -> str:
    """Only an arrow whose direction is known gets a head."""
    signs = (" → " if a in net.arrows and not net.is_undecided(a) else "–" for a in arrows)
    return spoken((sign.join(a) for sign, a in zip(signs, arrows, strict=True)), most=most)


def shift(before: float, after: float) -> str:
    """'41%, up from 30%'."""
    return f"{percent(after)}, {movement(before, after)}"


def movement(before: float, after: float) -> str:
    if abs(after - before) < SAME:
        return "as before"
    way = "up" if after > before else "down"
    if percent(before) == percent(after):
        return f"{way} by {points(after - before)}"
    return f"{way} from {percent(before)}"


def plausibly(limits: tuple[float, float] | None) -> str:
    """A 90% credible interval, to follow its number. Nothing, if there is none."""
    return f" (plausibly {percent(limits[0])} to {percent(limits[1])})" if limits else ""


def plausible_change(limits: tuple[float, float] | None) -> str:
    if limits is None or max(map(abs, limits)) < SAME:
        return ""
    low, high = (f"{100 * limit:+.1f}".replace("-", "−") for limit in limits)
    doubt = ", so perhaps none" if limits[0] < 0 < limits[1] else ""
    return f"The change is plausibly {low} to {high} points{doubt}."


def how_common(log_evidence: float, findings: Findings) -> str:
    if not all(isinstance(finding, str) for finding in findings.values()):
        return f"The weighted probability of this evidence is {np.exp(log_evidence):.3g}."
    if log_evidence > np.log(0.01):
        return f"These findings are seen in {percent(np.exp(log_evidence))} of cases."
    if log_evidence > np.log(1e-9):
        one_in = float(f"{np.exp(-log_evidence):.2g}")
        return f"These findings are seen in 1 in {one_in:,.0f} cases."
    return f"These findings are seen in about 1 in 10^{-log_evidence / np.log(10):.0f} cases."


def likeliest(found: Flattenings) -> str:
    best = {name: state for name, state in found.assignments[0].items() if state != ABSENT}
    if not best:
        return "This is an ordinary network, so it has one flattening."
    which = "likeliest flattening" if found.proven else "likeliest flattening that a search found"
    return f"The {which} has {stated(best, 6)} ({percent(found.chances[0])})."


def story(found: Backwards, findings: Findings, outcome: Outcome) -> str:
    lead = f"Given {'the findings and ' if findings else ''}{outcome}, the likeliest whole story"
    return f"{lead} has {stated(found.unusual) or 'nothing else unusual'}."


def strongest_finding(found: Backwards, outcome: Outcome) -> str:
    if found.impacts.empty:
        return "There is no finding to weigh."
    name, finding, added, alone = found.impacts.iloc[0]
    if abs(added) < SAME:
        rest = "no finding moves it" if abs(alone) < SAME else "each only repeats the others"
        return f"None of the findings is needed for the chance of {outcome}: {rest}."
    between = along(found.trail, (name, outcome.variable))
    route = f", by way of {spoken(between)}" if between else ""
    verb = "raises" if added > 0 else "lowers"
    return f"{finding} matters most. It {verb} the chance of {outcome} by {points(added)}{route}."


def mechanism(found: Mechanism) -> str:
    if found.is_known:
        how = "known to be at work"
    elif found.chance > 0.5:
        how = f"most probably at work ({percent(found.chance)})"
    else:  # another value may be likelier by itself
        how = f"at work in the likeliest flattening, and in {percent(found.chance)} of such cases"
    lead = f"{describe(*found.place)} is {how}."
    signs = [
        f"{name} = {state} ({percent(here)}, against {percent(elsewhere)} otherwise)"
        for name, state, here, elsewhere in found.marks[:1].itertuples(index=False)
    ]
    if arrows := found.distinctive_links:
        signs.append(f"the link{'s' * (len(arrows) > 1)} {links(found.net, arrows, 2)}")
    elif found.lacking_links:
        signs.append(f"the lack of {links(found.net, found.lacking_links, 2)}")
    if not signs:
        return f"{lead} Nothing beneath it sets it apart from the other values."
    return f"{lead} It is set apart by {' and by '.join(signs)}."


def mechanisms(found: Downwards) -> str:
    if not found.mechanisms:
        return "Nothing lies beneath this network's variables, so there is no mechanism to name."
    return mechanism(found.mechanisms[0])


def best_measurement(table: pd.DataFrame, outcome: Outcome) -> str:
    if table.empty:
        return f"No further measurement would change the chance of {outcome}."
    name, _, lowest, if_lowest, highest, if_highest = table.iloc[0]
    return (
        f"Measuring {name} would tell us most. The chance of {outcome} would then lie between "
        f"{percent(lowest)} (if {if_lowest}) and {percent(highest)} (if {if_highest})."
    )


def weakest_entry(table: pd.DataFrame, outcome: Outcome) -> str:
    if table.empty:
        return f"The chance of {outcome} hangs on no uncertain entry."
    name, state, given, net, entry, slope = table.iloc[0]
    return (
        f"The answer hangs most on the chance of {name} = {state}{given and f' given {given}'}, "
        f"which is {percent(entry)} in {net}. Each point more would "
        f"{'raise' if slope > 0 else 'lower'} the chance of {outcome} by {points(slope / 100)}."
    )


def best_intervention(table: pd.DataFrame, outcome: Outcome) -> str:
    ranked = table[table["left_out"] == ""]
    if ranked.empty:
        return f"No single intervention changes the chance of {outcome}."
    ends = (("raise", ranked[ranked["change"] > 0]), ("lower", ranked[ranked["change"] < 0]))
    return " ".join(
        f"Setting {row.variable} = {row.state} would {verb} "
        f"{'it' if i and len(ends[0][1]) else f'the chance of {outcome}'} most, "
        f"to {percent(row.chance)}."
        for i, (verb, rows) in enumerate(ends)
        for row in rows[:1].itertuples()
    )


def readings(
    rbn: RBN,
    settings: Mapping[str, str],
    findings: Findings,
    outcome: Outcome,
    before: Marginals,
    answers: Mapping[Reading, Answer | ImpossibleEvidence],
) -> dict[Reading, str]:
    """What each reading means here. `before` holds the findings alone."""
    done, names = stated(settings), spoken(settings)
    chances = {r: outcome.chance(a.marginals) for r, a in answers.items() if isinstance(a, Answer)}
    was = outcome.chance(before)
    result = {r: f"the chance of {outcome} is {shift(was, p)}" for r, p in chances.items()}
    superiors = list(dict.fromkeys(s for name in settings for s in rbn.superiors(name)))

    def same(one: Reading, other: Reading) -> bool:
        return abs(chances[one] - chances.get(other, np.inf)) < SAME

    def observing() -> str:
        return f"Among patients who happen to have {done}, {result['observing']}."

    def surgical() -> str:
        lead = f"If we force {done} alone, {result['surgical']}"
        if settable(rbn.graph, findings, outcome.variable).isdisjoint(settings):
            why = "no arrow runs up from a mechanism" if superiors else "no open path leads there"
            return f"{lead}: {why}, so {names} cannot reach {outcome.variable}."
        if same("surgical", "observing"):
            return f"{lead}: the same as observing, because no shared cause blurs the link."
        return f"{lead}."

    def constitutive() -> str:
        if not superiors:
            return f"No level lies above {names}, so this is the same as the surgical reading."
        answer = answers["constitutive"]
        assert isinstance(answer, Answer)
        above = set(superiors).union(*(nx.ancestors(rbn.graph, name) for name in superiors))
        moved = [
            name
            for name, chances in answer.marginals.items()
            if name in above - settings.keys()
            and any(abs(p - before[name][state]) > SAME for state, p in chances.items())
        ]
        lead = f"If forcing {done} changes the {spoken(superiors)} that it is part of"
        words = f"{lead}, {result['constitutive']}"
        if same("constitutive", "observing"):
            words += ": the same as observing, as no arrow that was cut bears on the outcome"
        causes = [name for name in moved if name not in superiors]
        caution = f" It also shifts what came before: {spoken(causes)}." if causes else ""
        return f"{words}.{caution}"

    said = {"observing": observing, "surgical": surgical, "constitutive": constitutive}
    return {r: said[r]() if isinstance(a, Answer) else str(a) for r, a in answers.items()}
