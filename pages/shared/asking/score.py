"""Score an uploaded table of patients."""

import pandas as pd
import streamlit as st

from pages.shared.asking.desk import Desk
from pages.shared.text import md
from pages.shared.widgets import answer, csv_button, results_table
from undercurrent.errors import InputError, Question
from undercurrent.rbn.matching import chosen_from
from undercurrent.rbn.scoring import score_patients
from undercurrent.tables.export import to_csv
from undercurrent.tables.reading import read_tables
from undercurrent.tables.table import Table
from undercurrent.words import counted, listing, percent

TEMPLATE_ROWS, MOST_VALUES = 20, 100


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
    said = st.session_state.setdefault(desk.key(f"matches {upload.file_id}"), ([], []))
    try:
        scores = score_patients(
            desk.network, sheets[sheet], desk.outcome, chosen_from(desk.rbn, *said)
        )
    except InputError as error:
        st.warning(md(error), icon=":material/help:")
        with st.container(horizontal=True):
            if isinstance(error, Question):
                for choice, meaning in error.choices.items():
                    answers = said[error.setting == "value"]
                    st.button(md(meaning), key=choice, on_click=answers.append, args=(choice,))
        _change_a_match(desk, sheets[sheet], *said)
        return
    chances = scores.table[scores.chances[0]].dropna()
    if len(chances):
        span = f"from {percent(chances.min())} to {percent(chances.max())}"
        answer(
            md(f"For {counted(len(chances), 'patient')}, the chance of {desk.outcome} runs {span}.")
        )
    if scores.impossible:
        st.warning(f"{counted(scores.impossible, 'row')} had findings that cannot hold together.")
    with st.expander(
        md(f"How the file was read. Not used: {listing(scores.unused, 20) or 'none'}")
    ):
        st.dataframe(scores.matches, hide_index=True)
        _change_a_match(desk, sheets[sheet], *said)
    added = [column for column in scores.table if column not in sheets[sheet].cells]
    first = [*scores.unused[:1], *added]
    ordered = scores.table[[*first, *(c for c in scores.table if c not in first)]]
    results_table(ordered, "scores.csv", chances=scores.chances)


def _change_a_match(desk: Desk, table: Table, columns: list[str], values: list[str]) -> None:
    with st.container(horizontal=True, vertical_alignment="bottom"):
        name = st.selectbox("Read the variable", desk.rbn.variables)
        column = st.selectbox("from the column", table.columns, None, placeholder="None")
        seen = table.cells[column].dropna().unique()[:MOST_VALUES] if column else []
        value = st.selectbox("with the value", seen, None, placeholder="Every value as it is")
        state = st.selectbox("meaning", desk.rbn.states[name], None, placeholder="Not known")

        def apply() -> None:
            columns.append(f"{name}={column or ''}")
            values.extend([f"{name}:{value}={state or ''}"] if value else [])

        st.button("Apply", on_click=apply)
