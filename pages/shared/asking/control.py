"""What if we intervene?"""

import pandas as pd
import streamlit as st

from pages.shared.asking.desk import Desk
from pages.shared.charts import chart
from pages.shared.text import md
from pages.shared.widgets import table_on_demand
from undercurrent.figures.answers import ranked_bars
from undercurrent.rbn import sentences
from undercurrent.rbn.control import READINGS, Reading, rank_interventions, side_by_side
from undercurrent.rbn.network import Answer
from undercurrent.rbn.scenario import Scenario
from undercurrent.rbn.uncertainty import interval
from undercurrent.words import percent

TITLES: dict[Reading, str] = {
    "observing": "Observing it",
    "surgical": "Forcing it (surgical)",
    "constitutive": "Changing the whole (constitutive)",
}
MEANINGS: dict[Reading, str] = {
    "observing": "Patients who happen to be so. They may differ in other ways too.",
    "surgical": "We force it, and only what it causes follows. Nothing above it moves.",
    "constitutive": "We force a part, and so change the mechanism that it is part of.",
}
MOST_BARS = 10


def show(desk: Desk) -> None:
    scenario, findings, outcome = desk.scenario, desk.findings, desk.outcome
    before = desk.network.query(findings).marginals
    answers = side_by_side(desk.network, scenario.settings, findings) if scenario.settings else {}
    said = sentences.readings(desk.rbn, scenario.settings, findings, outcome, before, answers)
    found = {r: result.marginals for r, result in answers.items() if isinstance(result, Answer)}
    alone = f"The chance of {outcome} is {percent(outcome.chance(before))}."
    desk.say(said.get(scenario.reading) or f"{alone} Click a bar to intervene there.")
    for column, reading in zip(st.columns(3), READINGS, strict=True):
        number = f": {percent(outcome.chance(found[reading]))}" if reading in found else ""
        column.button(
            f"**{TITLES[reading]}{number}**",
            key=f"reading_{reading}",
            type="primary" if reading == scenario.reading else "secondary",
            width="stretch",
            on_click=desk.adopt,
            args=(scenario.model_copy(update={"reading": reading}),),
        )
    shown = scenario.model_copy(update={"findings": findings})
    st.caption(sentences.CAUSAL_ASSUMPTION)
    desk.draw(shown, found.get(scenario.reading, before), before, desk.toggle_setting)
    st.caption("A dotted arrow has been cut. An orange line shows how far a bar has moved.")
    for column, reading in zip(st.columns(3, border=True), READINGS, strict=True):
        limits = None
        if reading in found:
            done = shown.model_copy(update={"reading": reading})
            limits = interval(desk.network, outcome, done, Scenario(findings=findings))
        words = f"{said.get(reading, MEANINGS[reading])} {sentences.plausible_change(limits)}"
        column.markdown(f"**{TITLES[reading]}.** {md(words)}")
    _ranking(desk, rank_interventions(desk.network, findings, outcome))


def _ranking(desk: Desk, ranking: pd.DataFrame) -> None:
    st.markdown(f"**{md(sentences.best_intervention(ranking, desk.outcome))}**")
    if len(best := ranking[ranking["left_out"] == ""][:MOST_BARS]):
        labels = [
            f"{row.variable} = {row.state}{' (constitutive)' * (row.reading == 'constitutive')}"
            for row in best.itertuples()
        ]
        texts = [f"{100 * row.change:+.1f}, to {percent(row.chance)}" for row in best.itertuples()]
        title = "Change in the chance of the outcome (points)"
        chart(ranked_bars(labels, best["change"].tolist(), texts, title), "ranking")
        st.caption("Every variable is tried, whether or not a clinic could really set it.")
    table_on_demand(
        "Every single intervention, and why some are not ranked",
        ranking.rename(columns={"left_out": "not ranked because"}),
        "interventions.csv",
        chances=["chance", "change"],
    )
