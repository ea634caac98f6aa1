"""How a page says that something was refused. No traceback reaches a user."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

import streamlit as st

from pages.shared.text import md
from undercurrent.errors import InputError


def show_error(error: object) -> None:
    st.error(md(error), icon=":material/error:")


def guarded(action: Callable[..., object]) -> Callable[..., None]:
    """For a callback: what is refused is said at the top of the page, and changes nothing."""

    @wraps(action)
    def callback(*arguments: Any, **options: Any) -> None:
        try:
            action(*arguments, **options)
        except InputError as error:
            st.session_state["problem"] = error

    return callback


@contextmanager
def errors_shown() -> Iterator[None]:
    """Around a page."""
    above = st.empty()  # always there, so that the page beneath is not built anew
    if problem := st.session_state.pop("problem", None):
        with above:
            show_error(problem)
    try:
        yield
    except InputError as error:
        show_error(error)
    except Exception:
        logging.exception("A page failed")
        show_error(
            "Undercurrent could not show this, through no fault of yours. Your saved work is "
            "safe. The details are in the window where it was started."
        )
