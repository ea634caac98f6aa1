"""What is likely, why, and what if we intervene?"""

import streamlit as st

from pages.shared.asking import compare, control, explain, predict, score
from pages.shared.asking.controls import choose_outcome, edit_scenario
from pages.shared.asking.desk import Desk
from pages.shared.networks import open_network, provenance

VIEWS = {
    "What is likely?": predict.show,
    "Why?": explain.show,
    "What if?": control.show,
    "Compare": compare.show,
    "Many patients": score.show,
}

opened = open_network("Questions")
with st.container(horizontal=True, vertical_alignment="center"):
    view = st.segmented_control(
        "Question",
        VIEWS,
        default="What is likely?",
        required=True,
        key="question",
        persist_state="session",
        label_visibility="collapsed",
    )
    st.space("stretch")
    desk = Desk(opened, choose_outcome(opened))
    edit_scenario(desk)
VIEWS[view](desk)
provenance(opened)
