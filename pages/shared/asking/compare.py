"""Save scenarios, and compare two."""

from contextlib import suppress

import streamlit as st

from pages.shared import state
from pages.shared.asking.desk import Desk
from pages.shared.asking.predict import show_movements
from pages.shared.problems import guarded
from pages.shared.text import md
from undercurrent.errors import InputError
from undercurrent.rbn import questions, sentences
from undercurrent.rbn.scenario import Scenario

NOW, NOTHING = "now", "nothing"


def show(desk: Desk) -> None:
    scenarios = {
        NOTHING: Scenario(name="Knowing nothing"),
        NOW: desk.scenario.model_copy(update={"name": "The present scenario"}),
    }
    for saved in state.workspace().scenarios(desk.opened.key):
        with suppress(InputError):  # Home says what is wrong with it
            scenarios[saved.path.stem] = saved.scenario()

    def pick(label: str, default: str) -> Scenario:
        key = st.selectbox(
            label,
            scenarios,
            list(scenarios).index(default),
            lambda key: scenarios[key].name,
            key=desk.key(label),
            width=230,
        )
        return scenarios[key]

    with st.container(horizontal=True, vertical_alignment="bottom"):
        second, first = pick("Compare", NOW), pick("with", NOTHING)
        st.text_input("Save the present scenario as", max_chars=200, key="scenario_name", width=230)
        st.button("Save", on_click=_save, args=(desk,))
    before, after = first.answer(desk.network).marginals, second.answer(desk.network).marginals
    desk.say(questions.chance(desk.network, second, desk.outcome, first)[0])
    if first.settings or second.settings:
        st.caption(sentences.CAUSAL_ASSUMPTION)
    desk.draw(second, after, before, lambda *_: None)
    st.caption(md(f"Bars show “{second.name}”. An orange line runs from “{first.name}”."))
    for column, scenario in zip(st.columns(2), (second, first), strict=True):
        column.markdown(f"**{md(scenario.name)}:** {md(scenario)}.")
    show_movements(desk, before, after, [*second.findings, *second.settings])


@guarded
def _save(desk: Desk) -> None:
    name = st.session_state["scenario_name"].strip() or str(desk.scenario)[:200]
    scenario = desk.scenario.model_copy(update={"name": name})
    saved = state.workspace().save_scenario(desk.opened.key, scenario)
    st.session_state[desk.key("with")] = saved.path.stem
    st.session_state["scenario_name"] = ""
