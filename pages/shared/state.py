"""What this visitor has open. After a reload, that is the fit she used last."""

import secrets

import streamlit as st

from pages.shared import address, server
from undercurrent.ssm.cohort import Cohort
from undercurrent.ssm.fit import Settings
from undercurrent.workspace.jobs import Job
from undercurrent.workspace.saved_fit import SavedFit
from undercurrent.workspace.store import Workspace


def workspace() -> Workspace:
    if not server.is_shared():
        return Workspace()
    token = st.context.cookies.get(server.VISITOR_COOKIE)
    if not server.is_token(token):  # without cookies, work lasts as long as the tab
        token = st.session_state.setdefault("visitor", secrets.token_hex(32))
    return Workspace.of_visitor(str(token))


def current_fit() -> SavedFit | None:
    if key := address.arrived_with("fit"):
        st.session_state["saved_fit"] = next((f for f in workspace().fits() if f.key == key), None)
        if st.session_state["saved_fit"] is None:
            st.warning("The fit that this address names is not saved here, so it is not shown.")
            address.arrived_with("patient")  # that number is someone else in another fit
    saved: SavedFit | None = st.session_state.get("saved_fit")
    if saved is None or not saved.folder.exists():
        saved = st.session_state["saved_fit"] = next(iter(workspace().fits()), None)
    return saved


def open_fit(saved: SavedFit) -> None:
    st.session_state["saved_fit"] = saved
    saved.folder.touch()


def start_fit(cohort: Cohort, settings: Settings | None = None) -> None:
    saved = workspace().request_fit(cohort, settings or Settings())
    open_fit(saved)
    server.DISPATCHER.submit(Job(saved))
