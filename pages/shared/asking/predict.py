"""What is likely?"""

from collections.abc import Collection

import streamlit as st

from pages.shared.asking.desk import Desk
from pages.shared.charts import chart
from pages.shared.text import md
from pages.shared.widgets import choose_view, results_table
from undercurrent.figures.answers import ranked_bars
from undercurrent.rbn import questions, sentences
from undercurrent.rbn.network import Marginals
from undercurrent.rbn.prediction import likeliest_flattenings, movements
from undercurrent.rbn.scenario import Scenario
from undercurrent.words import percent

MOST_BARS = 8


def show(desk: Desk) -> None:
    findings, outcome = desk.scenario.findings, desk.outcome
    before, now = desk.network.query().marginals, desk.network.query(findings)
    said, _ = questions.chance(desk.network, Scenario(findings=findings), outcome, Scenario())
    if findings:
        desk.say(f"{said} {sentences.how_common(now.log_evidence, findings)}")
    else:
        desk.say(f"{said} Click a bar to say what you know.")
    desk.draw(Scenario(findings=findings), now.marginals, before, desk.toggle_finding)
    st.caption(
        "Click a bar to set a finding, and again to take it back. An orange line shows how far a "
        "bar has moved from where it stood with no findings."
    )
    details = {
        "Which flattening?": lambda: _flattenings(desk),
        "What moved?": lambda: show_movements(desk, before, now.marginals, findings),
        "What to measure next?": lambda: _measurements(desk),
        "What does it hang on?": lambda: _sensitivity(desk),
        "Several at once": lambda: _together(desk),
    }
    if not desk.rbn.network_variables:
        del details["Which flattening?"]
    choose_view(details, desk.key("detail"))()


def _flattenings(desk: Desk) -> None:
    found = likeliest_flattenings(desk.network, desk.scenario.findings, MOST_BARS)
    st.markdown(f"**{md(sentences.likeliest(found))}**")
    labels, chances = [" · ".join(a.values()) for a in found.assignments], found.chances
    if (rest := 1 - sum(chances)) > 1e-9:
        labels, chances = [*labels, "all the others"], [*chances, rest]
    texts = [percent(chance) for chance in chances]
    chart(ranked_bars(labels, chances, texts, "Chance, given the findings (%)"), "flattenings")
    st.caption(md(f"Each row gives, in order: {', '.join(desk.rbn.network_variables)}."))


def show_movements(desk: Desk, before: Marginals, after: Marginals, given: Collection[str]) -> None:
    table = movements(desk.rbn, before, after).sort_values("change", ascending=False)
    moved = table[(table["change"] > 0.0005) & ~table["variable"].isin(given)]
    moved = moved.drop_duplicates("variable")[:MOST_BARS]
    if moved.empty:
        st.caption("No chance has moved.")
        return
    labels = (moved["variable"] + " = " + moved["state"]).tolist()
    texts = [f"{percent(row.before)} → {percent(row.chance)}" for row in moved.itertuples()]
    chart(ranked_bars(labels, moved["change"].tolist(), texts, "Rise in chance (points)"), "moved")


def _measurements(desk: Desk) -> None:
    sentence, table = questions.to_measure(desk.network, desk.findings, desk.outcome)
    st.markdown(f"**{md(sentence)}**")
    if len(best := table[:MOST_BARS]):
        texts = [
            f"{percent(row.lowest)} if {row.if_lowest}, {percent(row.highest)} if {row.if_highest}"
            for row in best.itertuples()
        ]
        names, ends, starts = (best[c].tolist() for c in ("variable", "highest", "lowest"))
        title = "Chance of the outcome after the result (%)"
        chart(ranked_bars(names, ends, texts, title, starts), "measurements")
        st.caption("The order allows for how common each result is, so a long bar can rank low.")


def _sensitivity(desk: Desk) -> None:
    sentence, table = questions.sensitivity(desk.network, desk.findings, desk.outcome)
    st.markdown(f"**{md(sentence)}**")
    slope = {"slope": "points of outcome for each point"}
    results_table(table.rename(columns=slope), "sensitivity.csv", chances=["entry"])


def _together(desk: Desk) -> None:
    names = st.multiselect(
        "Which variables, together?", desk.rbn.variables, key=desk.key("together"), max_selections=6
    )
    if names:
        sentence, table = questions.together(desk.network, desk.scenario.findings, names)
        st.markdown(f"**{md(sentence)}**")
        results_table(table, "joint.csv", chances=[table.columns[-1]])
