"""How is the model built?"""

from contextlib import suppress
from itertools import batched

import streamlit as st

from pages.shared import address
from pages.shared.charts import chart
from pages.shared.networks import open_network, provenance
from pages.shared.text import md
from pages.shared.widgets import answer, one_of
from undercurrent.figures.graph_layout import WIDTH, nets_layout
from undercurrent.figures.network import levels_figure, net_figure
from undercurrent.rbn import sentences
from undercurrent.rbn.model import Place
from undercurrent.rbn.network import ImpossibleEvidence, Marginals
from undercurrent.words import counted, spoken

CARD_PADDING = 50

opened = open_network("Levels")
rbn, choice = opened.drawn, f"opened_{opened.key}"
openable = rbn.network_variables


def open_clicked(meaning: list[str]) -> None:
    if meaning[0] in openable:
        st.session_state[choice] = meaning[0]


def show_net(place: Place) -> None:
    net = rbn.nets.get(place)
    patients = f" · {counted(net.patients, 'patient')}" if net and net.patients is not None else ""
    st.markdown(f"**{md(place.state)}**{patients}")
    if net is None or not net.tables:
        st.caption("Nothing lies beneath this value.")
        return
    marginals: Marginals = {}
    with suppress(ImpossibleEvidence):  # a value that never occurs still has a net to show
        marginals = opened.network.query({place.superior: place.state}).marginals
    number = rbn.variables[place.superior].states.index(place.state)
    chart(net_figure(rbn, place, marginals), f"net_{number}")


size = sentences.size(opened.rbn)
if openable:
    answer(md(f"{size}. Each value of a dark variable is a network of its own."))
elif opened.rbn.network_variables:
    such = spoken(opened.rbn.network_variables[:3], "or")
    answer(md(f"{size}. Nothing lies beneath this part. To see a mechanism, choose {such} above."))
else:
    answer(f"{size}. This is an ordinary network: nothing lies beneath its variables.")
chosen = address.bind("open", choice, openable, next(iter(openable), ""))
chart(levels_figure(rbn, chosen), "levels", open_clicked)
st.caption(
    "A solid arrow runs from a cause to its effect. A dashed arrow runs from a dark variable down "
    "to the mechanism that it stands for. Click one to open it."
)

if openable:
    one_of(st.pills, "Open a variable", openable, choice, format_func=md)
    places = [Place(chosen, state) for state in rbn.variables[chosen].states]
    width = nets_layout(rbn, chosen).bands[""].width + CARD_PADDING
    across = max(1, min(len(places), int(WIDTH // width)))
    for row in batched(places[:24], across, strict=False):
        for column, place in zip(st.columns(across, border=True), row, strict=False):
            with column:
                show_net(place)
    st.caption("An orange arrow is one that some of these nets lack.")
provenance(opened)
