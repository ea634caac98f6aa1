"""Getting to a finished fit: the empty state, progress, failure and the warning."""

import streamlit as st

from core.examples.trial import FILE_NAME, trial_file, trial_mapping
from core.workspace.jobs import Job
from pages.shared import state
from pages.shared.server import DISPATCHER
from pages.shared.text import md

POLL_SECONDS = 0.2


def open_trial(score: str = "EASI") -> None:
    draft = state.Draft([(trial_file(), FILE_NAME)], trial_mapping(score), fitted=True)
    state.start_fit(draft.reading().cohort)
    st.session_state["draft"] = draft


def finished_fit() -> state.Loaded:
    """The open fit. If it is not ready, this says why and what to do, and stops the page."""
    saved = state.current_fit()
    if saved is None:
        st.write("There is no fit yet. Start from your own data, or from the simulated trial.")
        with st.container(horizontal=True):
            if st.button("Upload my data", type="primary"):
                st.switch_page(state.page("data"))
            if st.button("Open the simulated trial"):
                open_trial()
                st.rerun()
        st.stop()

    if (draft := st.session_state.get("draft")) and not draft.fitted:
        st.caption(md(f"{draft.files[0][1]} is not fitted yet: press Fit on the Data page."))
    job, request = Job(saved), saved.request
    status = DISPATCHER.status(job)
    if status.state == "finished":
        loaded = state.load(saved.folder)
        if not loaded.fit.convergence.converged:
            st.warning(md(loaded.fit.convergence.warning), icon=":material/warning:")
        return loaded
    st.write(
        f"{md(request.study.title)}: {md(request.study.scale.name)}, {request.patients:,} patients"
    )
    if status.is_active:
        _progress(job)
        st.stop()
    if status.state == "failed":
        st.error(md(status.message), icon=":material/error:")
    else:
        st.info("This fit was cancelled. Its data are still saved.")
    st.button("Fit again", type="primary", on_click=DISPATCHER.submit, args=(job,))
    st.stop()


@st.fragment(run_every=POLL_SECONDS)
def _progress(job: Job) -> None:
    status = DISPATCHER.status(job)
    if not status.is_active:
        st.rerun()
    stage = status.message or "Waiting for the sampler, which takes one fit at a time"
    if status.seconds_left is not None:
        stage += f": about {_duration(status.seconds_left)} left until the next check"
    elif not status.share:
        stage += ". After installing, it needs half a minute to get ready"
    st.progress(min(status.share, 1.0), f"{stage}.")
    st.caption("You can leave this page, or close it. The fit carries on.")
    st.button("Cancel", on_click=job.cancel)


def _duration(seconds: float) -> str:
    return f"{max(1, round(seconds))} s" if seconds < 90 else f"{round(seconds / 60)} min"
