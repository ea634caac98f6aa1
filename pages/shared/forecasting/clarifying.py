"""Asking what a file leaves open."""

import streamlit as st

from pages.shared.forecasting.draft import Draft
from pages.shared.forecasting.mapping_form import range_choice
from pages.shared.text import md
from undercurrent.errors import Question
from undercurrent.tables.table import name_rows

MOST_BUTTONS = 8


def ask(draft: Draft, question: Question) -> None:
    st.warning(md(question), icon=":material/help:")
    setting = question.setting

    def answer(value: str) -> None:
        earlier = getattr(draft.mapping, setting)
        if setting == "patient":
            draft.choose(patient=[value] if value == question.choices[value] else value.split(","))
        else:
            draft.choose(**{setting: (*earlier, value) if isinstance(earlier, tuple) else value})

    key = f"answer_{question}"
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if setting == "at":
            label = next(iter(question.choices))
            st.text_input(
                "When was it?",
                placeholder="Such as: week 4",
                key=key,
                on_change=lambda: answer(label + st.session_state[key]),
                width=260,
            )
        if len(question.choices) > MOST_BUTTONS:
            st.selectbox(
                "Choose one",
                question.choices,
                None,
                question.choices.__getitem__,
                key=key,
                on_change=lambda: answer(st.session_state[key]),
            )
        else:
            for value, meaning in question.choices.items():
                st.button(md(meaning), key=f"{key}_{value}", on_click=answer, args=(value,))
        if question.rows:
            skip = (*draft.mapping.skip, *question.rows)
            st.button(
                f"Leave out {name_rows(question.rows)}", on_click=lambda: draft.choose(skip=skip)
            )
    if setting == "missing":
        with st.expander("Or correct the score's range"):
            range_choice(draft, draft.mapping.range or (0.0, None))
