"""The address holds the page's selection, so that a view can be bookmarked.

It never holds a patient's identifier, as addresses end up in histories and messages.
"""

import streamlit as st


def note_arrival() -> None:
    """Before anything changes the address that this visitor came by."""
    if "arrival" not in st.session_state:
        st.session_state["arrival"] = st.query_params.to_dict()
    st.session_state["held"] = {}


def arrived_with(name: str) -> str | None:
    """Only the first time that it is asked for."""
    return st.session_state.get("arrival", {}).pop(name, None)


def hold(**selection: object) -> None:
    st.session_state["held"] |= {name: str(value) for name, value in selection.items() if value}


def publish() -> None:
    if st.session_state["held"] != st.query_params.to_dict():
        st.query_params.from_dict(st.session_state["held"])
