"""Why? Backwards to the findings, and downwards to a mechanism."""

import pandas as pd
import streamlit as st

from pages.shared import address
from pages.shared.asking.desk import Desk
from pages.shared.charts import chart
from pages.shared.text import md
from pages.shared.widgets import one_of, table_on_demand
from undercurrent.figures.answers import Highlight, ranked_bars
from undercurrent.rbn import sentences
from undercurrent.rbn.explanation import explain_backwards, explain_downwards
from undercurrent.rbn.scenario import Scenario
from undercurrent.words import percent

BACKWARDS, DOWNWARDS = "What led to it?", "Which mechanism?"
MOST_BARS = 12
MOST_MARKS = 2


def show(desk: Desk) -> None:
    row = st.container(horizontal=True, vertical_alignment="center")
    ways = (BACKWARDS, DOWNWARDS) if desk.rbn.network_variables else (BACKWARDS,)
    address.bind("why", desk.key("direction"), ways, BACKWARDS)
    way = one_of(row.pills, "Direction", ways, desk.key("direction"), label_visibility="collapsed")
    if way == BACKWARDS:
        _backwards(desk)
    else:
        _downwards(desk, row)


def _draw(desk: Desk, highlight: Highlight, meaning: str) -> None:
    marginals = desk.network.query(desk.findings | desk.outcome.finding).marginals
    scenario = Scenario(findings=desk.findings)
    desk.draw(scenario, marginals, marginals, desk.toggle_finding, highlight)
    st.caption(md(f"Bars are given the findings and {desk.outcome}. {meaning}"))


def _backwards(desk: Desk) -> None:
    found = explain_backwards(desk.network, desk.findings, desk.outcome)
    story = sentences.story(found, desk.findings, desk.outcome)
    desk.say(sentences.strongest_finding(found, desk.outcome) if desk.findings else story)
    meaning = (
        "Orange is the strongest route to the outcome. Bold states are the single likeliest whole "
        f"story, which holds for {percent(found.story.chance)} of such cases."
    )
    _draw(desk, Highlight(found.trail, found.story.states), meaning)
    if desk.findings:
        st.markdown(f"**{md(story)}**")
        moved = found.impacts[:MOST_BARS]
        texts = [f"{100 * r.added:+.1f} ({100 * r.alone:+.1f} alone)" for r in moved.itertuples()]
        title = "What it adds to the other findings (points)"
        chart(ranked_bars(moved["finding"], moved["added"], texts, title), "impacts")
    states = pd.DataFrame(found.story.states.items(), columns=["variable", "state"])
    table_on_demand("The likeliest whole story", states, "story.csv")


def _downwards(desk: Desk, row: st.delta_generator.DeltaGenerator) -> None:
    found = explain_downwards(desk.network, desk.findings, desk.outcome)
    if not found.mechanisms:
        desk.say(sentences.mechanisms(found))
        return
    by_name = {mechanism.place.superior: mechanism for mechanism in found.mechanisms}
    key = desk.key(f"mechanism {list(by_name)}")  # a new order starts from its first
    name = address.bind("mechanism", key, by_name, next(iter(by_name)))
    row.selectbox("Mechanism", by_name, key=key, label_visibility="collapsed", width=240)
    mechanism = by_name[name]
    desk.say(sentences.mechanism(mechanism))
    marks = dict(mechanism.marks[["variable", "state"]][:MOST_MARKS].to_numpy())
    arrows = [*mechanism.trail, *mechanism.distinctive_links, *((name, mark) for mark in marks)]
    meaning = (
        "Orange runs from the mechanism to the outcome, and down to what sets it apart. The list "
        "above has the likeliest flattening's mechanisms, first the one that bears most on the "
        "outcome."
    )
    _draw(desk, Highlight(arrows, marks | {name: mechanism.place.state}, [name]), meaning)
    if len(table := mechanism.marks[:MOST_BARS]):
        labels = table["variable"] + " = " + table["state"]
        texts = [f"{percent(r.here)} against {percent(r.elsewhere)}" for r in table.itertuples()]
        title = "More common than under the other values (points)"
        chart(ranked_bars(labels, table["here"] - table["elsewhere"], texts, title), "marks")
