"""Change a network's arrows and tables, with undo, and save it under a new name."""

from collections.abc import Callable
from itertools import product

import numpy as np
import pandas as pd
import streamlit as st

from pages.shared import networks
from pages.shared.building.draft import Draft
from pages.shared.charts import chart
from pages.shared.problems import guarded
from pages.shared.text import md
from undercurrent.figures.network import net_figure
from undercurrent.rbn import editing
from undercurrent.rbn.factors import unrounded
from undercurrent.rbn.model import TOP, Place
from undercurrent.rbn.neighbourhood import MOST_DRAWN
from undercurrent.rbn.network import Network
from undercurrent.rbn.outcome import Outcome
from undercurrent.rbn.sentences import shift

ARROW_CHANGES = {
    "Add": editing.add_arrow,
    "Reverse": editing.reverse_arrow,
    "Remove": editing.remove_arrow,
}


def show(_: Draft) -> None:
    opened = networks.open_network(None)
    history: list[Network] = st.session_state.setdefault(f"edits_{opened.key}", [opened.network])
    network, rbn = history[-1], history[-1].rbn

    @guarded
    def apply(change: Callable[..., Network], *arguments: object) -> None:
        history.append(change(network, *arguments))

    @guarded
    def save() -> None:
        networks.keep(editing.renamed(rbn, st.session_state[f"new_name_{opened.key}"]))
        del history[1:]
        st.toast("Saved. It is now the open network.")

    with st.container(horizontal=True, vertical_alignment="bottom"):
        place = st.selectbox("In", rbn.nets, format_func=str, key=f"net_{opened.key}")
        st.text_input("New name", f"{rbn.about.name}, edited", key=f"new_name_{opened.key}")
        st.button("Save as new", type="primary", on_click=save, disabled=len(history) == 1)
        st.button("Undo", on_click=guarded(history.pop), disabled=len(history) == 1)
    outcome = Outcome.of(rbn)
    chances = (outcome.chance(each.query().marginals) for each in (history[0], network))
    st.markdown(md(f"The chance of {outcome} is {shift(*chances)}."))
    names = list(rbn.nets[place].tables)
    if not names:
        return
    if len(rbn.variables) <= MOST_DRAWN:
        inside = {} if place == TOP else dict([place])
        shown = network.surgical(inside).query().marginals
        chart(net_figure(rbn, place, shown), "edited")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        cause, effect = st.selectbox("The arrow from", names), st.selectbox("to", names[::-1])
        there = (cause, effect) in rbn.nets[place].arrows
        for label, change in ARROW_CHANGES.items():
            useless = there == (label == "Add") or cause == effect
            st.button(label, on_click=apply, args=(change, place, cause, effect), disabled=useless)
    name = st.selectbox("The table of", names)
    typed = _table_editor(network, place, name, f"{opened.key} {id(network)}")
    st.button("Use this table", on_click=apply, args=(editing.set_table, place, name, typed))
    st.caption("Each row sums to 1. A changed network has no intervals or arrow strengths.")


def _table_editor(network: Network, place: Place, name: str, key: str) -> np.ndarray:
    rbn, table = network.rbn, network.rbn.nets[place].tables[name]
    given = product(*(rbn.variables[parent].states for parent in table.parents))
    rows = [" · ".join(states) for states in given]
    states = rbn.variables[name].states
    shown = pd.DataFrame(table.probabilities.reshape(len(rows), -1), columns=states)
    if table.parents:
        shown.index = pd.Index(rows, name=" · ".join(table.parents) + " ")
    number = st.column_config.NumberColumn(min_value=0.0, max_value=1.0, format="%.3f")
    edited = st.data_editor(
        shown,
        hide_index=not table.parents,
        disabled=["_index"],
        column_config=dict.fromkeys(states, number),
        key=f"table {place} {name} {key}",
    )
    return unrounded(edited.to_numpy(float).reshape(table.probabilities.shape))
