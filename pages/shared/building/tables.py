"""Upload the tables, and see who matched."""

import streamlit as st

from pages.shared.building.draft import MODEL, Draft, go_to
from pages.shared.problems import guarded
from pages.shared.text import md
from pages.shared.widgets import answer, results_table, table_on_demand
from undercurrent.errors import InputError, Question
from undercurrent.tables.delimited import OTHER_ENCODINGS
from undercurrent.tables.merging import HEADINGS
from undercurrent.tables.reading import read_tables
from undercurrent.tables.table import Table

GUESS = "Work it out"
MOST_CHOICES = 60


def show(draft: Draft) -> None:
    if not draft.tables:
        answer("Learn a network with levels from your own patients.")
        st.write(
            "Start with a clinical table that has a row for each patient. Add tables of expression "
            "or methylation, with genes in rows or in columns. They are joined on patient or "
            "sample barcodes."
        )
    lead = st.container()
    choose_tables(draft, draft.tables, "Clinical, expression and methylation tables")
    if not draft.tables:
        return
    merged = draft.merged()
    with lead:
        answer(md(merged.summary()))
    results_table(merged.report(), "tables.csv")
    st.caption(
        "The first row says who the patients are. Those whom a table lacks still count, with its "
        "cells empty. Other samples are normal tissue or later tumours, and are not used."
    )
    st.button("Next: the model", type="primary", on_click=go_to, args=(MODEL,))
    if len(unmatched := merged.unmatched()):
        table_on_demand("Who did not match", unmatched, "unmatched.csv")


def choose_tables(draft: Draft, tables: list[Table], label: str) -> None:
    """Files are read once and kept, so the uploader is emptied each time."""
    key = f"{label} {st.session_state.setdefault('uploads', 0)}"

    @guarded
    def take() -> None:
        st.session_state["uploads"] += 1
        draft.answers.pop("death", None)  # another table may give the status
        problems = []
        for upload in st.session_state[key]:
            try:
                with st.spinner(md(f"Reading {upload.name}")):
                    encoding = st.session_state.get("build_encoding")
                    read = read_tables(upload.getvalue(), upload.name, encoding)
                tables[:] = [table for table in tables if table.name != upload.name] + read
            except InputError as error:
                st.session_state["ask_encoding"] = isinstance(error, Question)
                problems.append(f"{upload.name}: {error}")
        if problems:
            raise InputError(" ".join(problems))

    if st.session_state.get("ask_encoding") or st.session_state.get("build_encoding"):
        st.selectbox(
            "Choose the text's encoding, and upload it again",
            OTHER_ENCODINGS,
            None,
            OTHER_ENCODINGS.__getitem__,
            key="build_encoding",
        )
    st.file_uploader(label, accept_multiple_files=True, key=key, on_change=take)
    with st.container(horizontal=True):
        for i, table in enumerate(tables):
            with st.popover(md(f"{table.name} {table.sheet}"), key=f"{label} table {i}"):
                _about(draft, table, f"{label} {table.name} {table.sheet}")
                st.button(
                    "Remove", key=f"{label} remove {i}", on_click=tables.remove, args=(table,)
                )


def _about(draft: Draft, table: Table, key: str) -> None:
    def choose() -> None:
        draft.identifiers.pop(table.name, None)
        if st.session_state[key] != GUESS:
            draft.identifiers[table.name] = st.session_state[key]

    notes = " ".join(map(str, table.notes))
    st.caption(md(f"{len(table.cells):,} rows and {len(table.columns):,} columns. {notes}"))
    chosen = draft.identifiers.get(table.name, GUESS)
    choices = list(dict.fromkeys([GUESS, HEADINGS, *table.columns[:MOST_CHOICES], chosen]))
    st.selectbox("Patients are named in", choices, choices.index(chosen), key=key, on_change=choose)
