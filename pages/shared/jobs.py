"""Waiting for the worker: progress, cancelling, and failure."""

from collections.abc import Callable

import streamlit as st

from pages.shared.problems import show_error
from pages.shared.server import DISPATCHER
from undercurrent.workspace.jobs import Job
from undercurrent.workspace.saved_work import SavedWork

POLL_SECONDS = 0.2


def is_finished(saved: SavedWork) -> bool:
    return DISPATCHER.status(Job(saved)).state == "finished"


def show_wait(saved: SavedWork, again: str, has_news: Callable[[], bool] = bool) -> None:
    """For unfinished work. The page runs again when it ends, or `has_news`."""
    job = Job(saved)
    status = DISPATCHER.status(job)
    if status.state == "finished":
        st.rerun()
    if status.is_active:
        _progress(job, has_news)
        return
    if status.state == "failed":
        show_error(status.message)
    else:
        st.info(f"This {saved.NOUN} was cancelled. Its data are still saved.")
    st.button(again, type="primary", on_click=DISPATCHER.submit, args=(job,))


@st.fragment(run_every=POLL_SECONDS)
def _progress(job: Job, has_news: Callable[[], bool]) -> None:
    status = DISPATCHER.status(job)
    if not status.is_active or has_news():
        st.rerun()
    stage = status.message or "Waiting for the worker, which takes one job at a time"
    if status.seconds_left is not None:
        stage += f": about {_duration(status.seconds_left)} left until the next check"
    elif not status.share:
        stage += ". After installing, it needs a minute to get ready"
    st.progress(min(status.share, 1.0), f"{stage}.")
    st.caption(f"You can leave this page, or close it. The {job.saved.NOUN} carries on.")
    st.button("Cancel", on_click=job.cancel)


def _duration(seconds: float) -> str:
    return f"{max(1, round(seconds))} s" if seconds < 90 else f"{round(seconds / 60)} min"
