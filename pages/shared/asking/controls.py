"""The outcome and the scenario, set without the picture."""

import streamlit as st

from pages.shared import address
from pages.shared.asking.desk import Desk
from pages.shared.networks import Opened
from pages.shared.text import md
from undercurrent.rbn.network import describe
from undercurrent.rbn.outcome import Outcome
from undercurrent.rbn.scenario import Scenario

KNOWN, UNCERTAIN, SET = "is known", "has an uncertain test", "is set by us"


def choose_outcome(opened: Opened) -> Outcome:
    rbn, key = opened.rbn, f"outcome_{opened.key}"
    name = address.bind("outcome", key, rbn.variables, Outcome.of(rbn).variable)
    states_key, options = f"{key}_{name}", rbn.states[name]
    if (places := address.arrived_with("being")) is not None:
        asked = [state for place, state in enumerate(options) if str(place) in places.split()]
        st.session_state[states_key] = asked or list(Outcome.of(rbn, name).states)
    st.session_state.setdefault(states_key, list(Outcome.of(rbn, name).states))
    with st.popover("Outcome"):
        st.selectbox("The question is about", rbn.variables, key=key, persist_state="session")
        states = st.pills(
            "being any of",
            options,
            selection_mode="multi",
            format_func=md,
            key=states_key,
            persist_state="session",
        )
    if (outcome := Outcome.of(rbn, name, states)) != Outcome.of(rbn, name):
        address.hold(being=" ".join(str(options.index(state)) for state in outcome.states))
    return outcome


def edit_scenario(desk: Desk) -> None:
    scenario = desk.scenario
    entries = {name: describe(name, finding) for name, finding in scenario.findings.items()}
    entries |= {name: f"setting {describe(name, s)}" for name, s in scenario.settings.items()}
    with (popover := st.popover("Findings", key="findings", on_change="rerun")):
        if popover.open:  # or every click on the picture would wait for all this too
            _add(desk)
            _remove(desk, entries)
    st.button("Clear", on_click=desk.adopt, args=(Scenario(),), disabled=not entries)


def _remove(desk: Desk, entries: dict[str, str]) -> None:
    for name, words in entries.items():
        st.button(
            f"Remove {md(words)}",
            key=f"remove_{name}",
            on_click=desk.change,
            args=(name,),
            type="tertiary",
            icon=":material/close:",
        )


def _add(desk: Desk) -> None:
    name = st.selectbox("Variable", desk.rbn.variables, key=desk.key("variable"))
    kind = st.radio("What we have", (KNOWN, UNCERTAIN, SET), label_visibility="collapsed")
    states = desk.rbn.variables[name].states if kind == SET else desk.rbn.states[name]
    if kind == UNCERTAIN:
        st.caption("How often would the test give this result, if the truth were each of these?")
        weights = {
            state: st.slider(md(state), 0, 100, 50, format="%d%%", key=f"weight_{name}_{state}")
            / 100
            for state in states
        }
        st.button("Add", on_click=desk.change, args=(name, weights))
    else:
        state = st.selectbox("State", states)
        chosen = {"setting" if kind == SET else "finding": state}
        st.button("Add", on_click=desk.change, args=(name,), kwargs=chosen)
