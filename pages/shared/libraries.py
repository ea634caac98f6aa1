"""The numerical libraries take seconds to import, so Home is drawn before they are."""

from collections.abc import Iterator
from importlib import import_module
from itertools import count
from threading import Event, Lock

import streamlit as st

from pages.shared import address

DRAWING_SECONDS = 0.8

_LOADING = Lock()  # two visitors' threads, importing at once, could each get half a package


_loaded = Event()


def load() -> None:
    with _LOADING:
        for name in ("saved_work", "forecasting.fits", "forecasting.patient"):
            import_module(f"pages.shared.{name}")
        _loaded.set()


def load_once_drawn() -> None:
    """Ends the first run here, so that the browser can draw in peace, and then runs again."""

    @st.fragment(run_every=DRAWING_SECONDS)
    def wait(turns: Iterator[int]) -> None:
        if next(turns):
            load()
            st.rerun()

    if not _loaded.is_set():
        wait(count())
        address.stop()
