"""What was learned, and whether it can be trusted."""

from pathlib import Path

import streamlit as st

from pages.shared import address, jobs, networks, state
from pages.shared.building.draft import MODEL, Draft, go_to
from pages.shared.charts import chart
from pages.shared.text import md
from pages.shared.widgets import answer, results_table
from undercurrent.figures.network import levels_figure
from undercurrent.figures.survival import calibration_chart, survival_curves
from undercurrent.rbn.learning.spec import spec_to_json
from undercurrent.rbn.learning.verdicts import arrows_table, hierarchy_verdict, validation_verdict
from undercurrent.rbn.model import RBN
from undercurrent.rbn.neighbourhood import MOST_DRAWN
from undercurrent.words import counted
from undercurrent.workspace.saved_build import SavedBuild

PARTS = "The network", "Does it foretell survival?", "Are the levels right?"
NETWORK, VALIDATION, HIERARCHY = PARTS
NEXT_PAGES = {"flattening": "Toggle its flattenings", "questions": "Ask it questions"}


@st.cache_resource(max_entries=8, show_spinner=False)
def _network(folder: Path) -> RBN:
    return SavedBuild(folder).network()


def show(_: Draft) -> None:
    saved = next(iter(state.workspace().builds()), None)
    if saved is None:
        st.write("Nothing has been learned yet.")
        st.button("Go to the model", type="primary", on_click=go_to, args=(MODEL,))
        return
    finished, learned = jobs.is_finished(saved), saved.network_file.exists()
    if not learned:
        jobs.show_wait(saved, "Learn again", saved.network_file.exists)
        return
    rbn = _network(saved.folder)
    if st.session_state.get("build_seen") != saved.key:
        st.session_state["build_seen"] = saved.key
        networks.keep(rbn)  # so that it is the one that the other pages open
    with st.container(horizontal=True, vertical_alignment="center"):
        part = st.pills("Show", PARTS, default=NETWORK, required=True, label_visibility="collapsed")
        st.space("stretch")
        for page, label in NEXT_PAGES.items():
            if st.button(label, type="primary" if page == "flattening" else "secondary"):
                networks.keep(rbn)
                address.switch_to(page)
    if part == NETWORK:
        _arrows(saved, rbn)
    elif not finished:
        jobs.show_wait(saved, "Check it again")
    elif part == VALIDATION:
        _validation(saved)
    else:
        _hierarchy(saved)


def _arrows(saved: SavedBuild, rbn: RBN) -> None:
    table = arrows_table(rbn)
    size = f"{counted(len(table), 'arrow')} in {counted(len(rbn.nets), 'net')}"
    answer(md(f"{rbn.about.name} is saved, with {size}."))
    if len(rbn.variables) <= MOST_DRAWN:
        chart(levels_figure(rbn, None), "learned")
    st.caption(md(rbn.about.description) + " " + networks.ARROW_KEY)
    results_table(table, "arrows.csv", chances=["strength"])
    text = spec_to_json(saved.request.spec)
    st.download_button("Save the specification", text, "spec.json", on_click="ignore")


def _validation(saved: SavedBuild) -> None:
    survival = saved.request.spec.survival
    if (reason := saved.result().not_validated) or survival is None:
        st.info(md(reason))
        return
    found = saved.validation()
    cohorts = found.scores["cohort"].unique().tolist()
    cohort = st.radio("Tested on", cohorts, horizontal=True) if len(cohorts) > 1 else cohorts[0]
    scores, calibration, curves = (t[t["cohort"] == cohort].drop(columns="cohort") for t in found)
    answer(validation_verdict(found.scores, cohort))
    left, right = st.columns(2)
    with left:
        groups = curves["variable"].unique().tolist()
        by = st.selectbox("Survival by", groups, min(2, len(groups) - 1), lambda g: g or "Everyone")
        chart(survival_curves(curves[curves["variable"] == by]), "curves")
        st.caption("Steps are what happened (Kaplan-Meier), and dots what the network expects.")
    with right:
        st.space(68)
        chart(calibration_chart(calibration, survival.words), "calibration")
        st.caption(
            "Honest forecasts lie on the dotted line. Each dot is a quarter of the patients."
        )
    results_table(scores, "scores.csv")
    st.caption(
        "Concordance is 0.5 for a coin toss and 1 for a perfect order. The Brier score is the "
        "squared error of the chances, so lower is better."
    )


def _hierarchy(saved: SavedBuild) -> None:
    ranking = saved.table("hierarchy")
    answer(md(hierarchy_verdict(ranking)))
    results_table(ranking, "hierarchy.csv")
    st.caption(
        "z is how much more the links among lower variables differ between its values than when "
        "it is shuffled among the patients. A variable that is not flagged may still change how "
        "common each state beneath it is."
    )
