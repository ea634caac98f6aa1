"""What if we intervene?"""

import pandas as pd
import streamlit as st

from core.figures.answers import ranked_bars
from core.rbn import sentences
from core.rbn.control import READINGS, Reading, rank_interventions, side_by_side
from core.rbn.network import Answer, Marginals
from core.rbn.scenario import Scenario
from core.rbn.uncertainty import interval
from core.words import percent
from pages.shared.asking.desk import Desk
from pages.shared.charts import chart
from pages.shared.text import md
from pages.shared.widgets import table_on_demand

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
    scenario, before = desk.scenario, desk.network.query(desk.findings).marginals
    ranking = rank_interventions(desk.network, desk.findings, desk.outcome)
    chance = percent(desk.outcome.chance(before))
    if scenario.settings:
        done = sentences.stated(scenario.settings)
        desk.say(f"Left alone, the chance of {desk.outcome} is {chance}. With {done}:")
    else:
        desk.say(f"The chance of {desk.outcome} is {chance}. Click a bar to intervene there.")
    marginals = _readings(desk, before)
    shown = Scenario(findings=desk.findings, settings=scenario.settings, reading=scenario.reading)
    desk.draw(shown, marginals, before, desk.toggle_setting)
    st.caption("A dotted arrow has been cut. An orange line shows how far a bar has moved.")
    _ranking(desk, ranking)


def _readings(desk: Desk, before: Marginals) -> Marginals:
    """Three cards. Returns the marginals of the one that is chosen."""
    scenario, findings, outcome = desk.scenario, desk.findings, desk.outcome
    answers = side_by_side(desk.network, scenario.settings, findings) if scenario.settings else {}
    said = sentences.readings(desk.rbn, scenario.settings, findings, outcome, before, answers)
    for column, reading in zip(st.columns(3, border=True), READINGS, strict=True):
        found = answers.get(reading)
        number = (
            f": {percent(outcome.chance(found.marginals))}" if isinstance(found, Answer) else ""
        )
        with column:
            st.button(
                f"**{TITLES[reading]}{number}**",
                key=f"reading_{reading}",
                type="primary" if reading == scenario.reading else "secondary",
                width="stretch",
                on_click=desk.adopt,
                args=(scenario.model_copy(update={"reading": reading}),),
            )
            st.markdown(md(said.get(reading, MEANINGS[reading])))
            if isinstance(found, Answer):
                done = Scenario(findings=findings, settings=scenario.settings, reading=reading)
                limits = interval(desk.network, outcome, done, Scenario(findings=findings))
                if words := sentences.plausible_change(limits):
                    st.caption(words)
    st.caption(sentences.CAUSAL_ASSUMPTION)
    chosen = answers.get(scenario.reading)
    return chosen.marginals if isinstance(chosen, Answer) else before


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
