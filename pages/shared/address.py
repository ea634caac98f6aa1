"""The address holds the page's selection, so that a view can be bookmarked.

It never holds a patient's identifier, as addresses end up in histories and messages.
"""

from collections.abc import Collection
from pathlib import Path
from time import time_ns
from typing import NoReturn
from urllib.parse import urlencode

import streamlit as st


def note_arrival() -> None:
    """Before anything changes the address that this visitor came by."""
    if "arrival" not in st.session_state:
        st.session_state["arrival"] = st.query_params.to_dict()
    st.session_state["held"] = {}, st.sidebar.empty()


def arrived_with(name: str) -> str | None:
    """Only the first time that it is asked for."""
    return st.session_state.get("arrival", {}).pop(name, None)


def hold(**selection: object) -> None:
    """Empty values are left out. `st.query_params` would redraw the whole app, at 60 ms a click."""
    held, slot = st.session_state["held"]
    if not (more := {name: value for name, value in selection.items() if value}) and held:
        return
    held |= more
    query = f"?{urlencode(held)}" if held else ""
    # The comment makes it run again, as a change of page clears the address.
    script = (
        f'history.replaceState(history.state, "", location.pathname + "{query}") // {time_ns()}'
    )
    slot.html(f"<script>{script}\n</script>", unsafe_allow_javascript=True)


def bind[T](name: str, key: str, options: Collection[T], default: T) -> T:
    """Before the widget with that `key`: its value, which comes from the address and goes to it."""

    def written(option: object) -> str:
        return f"{option:.10g}" if isinstance(option, float) else str(option)

    if (asked := arrived_with(name)) is not None:
        st.session_state[key] = next((own for own in options if written(own) == asked), default)
    if st.session_state.get(key) not in options:
        st.session_state[key] = default
    if (value := st.session_state[key]) != default:
        hold(**{name: written(value)})
    return value


def page_file(name: str) -> Path:
    return Path(__file__).parents[1] / f"{name}.py"


def switch_to(name: str) -> NoReturn:
    st.switch_page(page_file(name))
