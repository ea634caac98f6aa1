"""The address holds the page's selection, so that a view can be bookmarked.

It never holds a patient's identifier, as addresses end up in histories and messages.
"""

import streamlit as st


def note_arrival() -> None:
    """Before anything changes the address that this visitor came by."""
    if "arrival" not in st.session_state:
        st.session_state["arrival"] = st.query_params.to_dict()


def arrived_with(name: str) -> str | None:
    """Only the first time that it is asked for."""
    return st.session_state.get("arrival", {}).pop(name, None)


def hold(**selection: object) -> None:
    """An empty value is taken out."""
    for name, value in selection.items():
        if not value:
            st.query_params.pop(name, None)
        elif st.query_params.get(name) != str(value):
            st.query_params[name] = str(value)
