"""Can I have this for my own data?"""

import streamlit as st

from pages.shared.building import editing, model, result, tables
from pages.shared.building.draft import EDIT, MODEL, RESULT, TABLES, current_draft

STEPS = {TABLES: tables.show, MODEL: model.show, RESULT: result.show, EDIT: editing.show}

st.title("Build", anchor=False)
step = st.segmented_control(
    "Step",
    STEPS,
    default=TABLES,
    required=True,
    key="build_step",
    persist_state="session",
    label_visibility="collapsed",
)
STEPS[step](current_draft())
