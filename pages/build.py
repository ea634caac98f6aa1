"""Can I have this for my own data?"""

import streamlit as st

from pages.shared.building import editing, model, result, tables
from pages.shared.building.draft import EDIT, MODEL, RESULT, TABLES, current_draft
from pages.shared.text import md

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
if problem := st.session_state.pop("build_problem", None):
    st.error(md(problem), icon=":material/error:")
STEPS[step](current_draft())
