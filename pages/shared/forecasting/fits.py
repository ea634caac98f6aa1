"""Getting to a finished fit: the empty state, progress, failure and the warning."""

import streamlit as st

from pages.shared import address, jobs, look, state
from pages.shared.forecasting.draft import Draft
from pages.shared.forecasting.loaded import Loaded, load
from pages.shared.problems import guarded, show_error
from pages.shared.text import md
from undercurrent.examples.trial import FILE_NAME, trial_file, trial_mapping
from undercurrent.ssm.cohort import FEW_PATIENTS, FEW_WARNING
from undercurrent.workspace.saved_work import Damaged


def open_trial(score: str = "EASI") -> None:
    draft = Draft([(trial_file(), FILE_NAME)], trial_mapping(score), fitted=True)
    state.start_fit(draft.reading().cohort)
    st.session_state["draft"] = draft


def finished_fit() -> Loaded:
    """The open fit. If it is not ready, this says why and what to do, and stops the page."""
    saved = state.current_fit()
    if saved is None:
        st.write("There is no fit yet. Start from your own data, or from the simulated trial.")
        with st.container(horizontal=True):
            if st.button("Upload my data", type="primary"):
                address.switch_to("data")
            if st.button("Open the simulated trial"):
                open_trial()
                st.rerun()
        address.stop()

    if (draft := st.session_state.get("draft")) and not draft.fitted:
        st.caption(md(f"{draft.files[0][1]} is not fitted yet: press Fit on the Data page."))
    request = saved.request
    if jobs.is_finished(saved):
        try:
            loaded = load(saved.folder, look.is_presenting())
        except Damaged as damage:
            again = saved.cohort(), request.settings
            show_error(damage)
            st.button("Fit again", type="primary", on_click=guarded(state.start_fit), args=again)
            address.stop()
        address.hold(fit=saved.key)
        if not loaded.fit.convergence.converged:
            st.warning(md(loaded.fit.convergence.warning), icon=":material/warning:")
        if request.patients < FEW_PATIENTS:
            st.info(FEW_WARNING)
        return loaded
    st.write(
        f"{md(request.study.title)}: {md(request.study.scale.name)}, {request.patients:,} patients"
    )
    jobs.show_wait(saved, "Fit again")
    address.stop()
