"""Can I have this for my own data?"""

import streamlit as st

from pages.shared.building import editing, model, result, tables
from pages.shared.building.draft import EDIT, MODEL, RESULT, TABLES, current_draft
from pages.shared.widgets import one_of

STEPS = {TABLES: tables.show, MODEL: model.show, RESULT: result.show, EDIT: editing.show}

st.title("Build", anchor=False)
step = one_of(
    st.segmented_control, "Step", STEPS, "build_step", default=TABLES, label_visibility="collapsed"
)
STEPS[step](current_draft())
