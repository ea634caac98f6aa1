"""The address holds the page's selection, so that a view can be bookmarked.

It never holds a patient's identifier, as addresses end up in histories and messages.
"""

from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NoReturn

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx


class _Stop(BaseException):
    pass


def stop() -> NoReturn:
    """End the page here. After `st.stop`, the address could no longer be written."""
    raise _Stop


@contextmanager
def followed() -> Iterator[None]:
    """Around a run. The address is gone to on arrival, and after Back or Forward.

    At any other time it may only be late. Telling these apart takes a part of Streamlit that is
    not documented, so Streamlit is capped.
    """
    now, before = st.query_params.to_dict(), st.session_state.get("held")
    if before is None or ((run := get_script_run_ctx()) and run.is_history_navigation):
        st.session_state["arrival"] = dict.fromkeys(before or () if now else (), "") | now
    st.session_state["held"] = {}
    with suppress(_Stop):
        yield
    # Written once, as each change is a step in the browser's history.
    if (held := st.session_state["held"]) != now:
        st.query_params.from_dict(held)


def arrived_with(name: str) -> str | None:
    """Only the first time that it is asked for."""
    return st.session_state.get("arrival", {}).pop(name, None)


def hold(**selection: object) -> None:
    """Empty values are left out."""
    st.session_state["held"].update({name: str(v) for name, v in selection.items() if v})


def bind[T](name: str, key: str, options: Collection[T], default: T) -> T:
    """Before the widget with that `key`: its value, which comes from the address and goes to it."""

    def written(option: object) -> str:
        return f"{option:.10g}" if isinstance(option, float) else str(option)

    if (asked := arrived_with(name)) is not None:
        st.session_state[key] = next(
            (option for option in options if written(option) == asked), default
        )
    if st.session_state.get(key) not in options:
        st.session_state[key] = default
    if (value := st.session_state[key]) != default:
        hold(**{name: written(value)})
    return value


def page_file(name: str) -> Path:
    return Path(__file__).parents[1] / f"{name}.py"


def switch_to(name: str) -> NoReturn:
    st.switch_page(page_file(name))
