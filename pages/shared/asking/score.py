"""Score an uploaded table of patients."""

import pandas as pd
import streamlit as st

from pages.shared.asking.desk import Desk
from pages.shared.text import md
from pages.shared.widgets import answer, csv_button, results_table
from undercurrent.rbn.scoring import score_patients
from undercurrent.tables.export import to_csv
from undercurrent.tables.reading import read_tables
from undercurrent.words import counted, listing, percent

TEMPLATE_ROWS = 20


def show(desk: Desk) -> None:
    upload = st.file_uploader("A table with a row for each patient, and a column for each finding")
    if upload is None:
        st.write(
            "Name the columns as the variables are named. Leave a cell empty if it is unknown."
        )
        states = {
            name: pd.Series(v.states[:TEMPLATE_ROWS]) for name, v in desk.rbn.variables.items()
        }
        csv_button(
            "A table of every name and state", lambda: to_csv(pd.DataFrame(states)), "names.csv"
        )
        return
    if st.session_state.get("scored", (None,))[0] != upload.file_id:
        st.session_state["scored"] = upload.file_id, read_tables(upload.getvalue(), upload.name)
    sheets = {table.sheet: table for table in st.session_state["scored"][1]}
    sheet = st.selectbox("Sheet", sheets) if len(sheets) > 1 else next(iter(sheets))
    scores = score_patients(desk.network, sheets[sheet], desk.outcome)
    chances = scores.table[scores.chances[0]].dropna()
    if len(chances):
        span = f"from {percent(chances.min())} to {percent(chances.max())}"
        answer(
            md(f"For {counted(len(chances), 'patient')}, the chance of {desk.outcome} runs {span}.")
        )
    if scores.impossible:
        st.warning(f"{counted(scores.impossible, 'row')} had findings that cannot hold together.")
    unused = listing(scores.unused, 20) or "none"
    st.caption(md(f"Findings came from: {listing(scores.used, 20)}. Columns not used: {unused}."))
    added = [column for column in scores.table if column not in sheets[sheet].cells]
    first = [*scores.unused[:1], *added]
    ordered = scores.table[[*first, *(c for c in scores.table if c not in first)]]
    results_table(ordered, "scores.csv", chances=scores.chances)
