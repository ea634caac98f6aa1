"""Home's list of saved work."""

import streamlit as st

from pages.shared import address, networks, server, state
from pages.shared.building.draft import RESULT, go_to
from pages.shared.forecasting.loaded import load
from pages.shared.problems import guarded
from pages.shared.text import md
from undercurrent.errors import InputError
from undercurrent.words import counted
from undercurrent.workspace.jobs import Job
from undercurrent.workspace.saved_build import SavedBuild
from undercurrent.workspace.saved_fit import SavedFit
from undercurrent.workspace.store import SavedNetwork, SavedScenario
from undercurrent.workspace.study_file import unpack

type Saved = SavedFit | SavedBuild | SavedNetwork | SavedScenario

STATES = {
    "queued": ":blue-badge[Waiting its turn]",
    "running": ":blue-badge[Working]",
    "cancelled": ":gray-badge[Cancelled]",
    "failed": ":red-badge[Failed]",
}


def describe_fit(saved: SavedFit) -> str:
    request, status = saved.request, Job(saved).status()
    badge = STATES.get(status.state) or (
        "" if saved.result().convergence.converged else ":orange-badge[Did not converge]"
    )
    return (
        f"**{md(request.study.title)}** · {md(request.study.scale.name)} · "
        f"{counted(request.patients, 'patient')} · "
        f"{counted(len(request.study.covariates), 'covariate')} · seed {request.settings.seed} · "
        f"{request.created.astimezone():%d %b %Y, %H:%M} {badge}"
    )


def describe(item: Saved) -> str:
    if isinstance(item, SavedBuild):
        request, badge = item.request, STATES.get(Job(item).status().state, "")
        return (
            f"**{md(request.spec.name)}** · the learning and checks of a network · "
            f"{counted(request.patients, 'patient')} · "
            f"{request.created.astimezone():%d %b %Y, %H:%M} {badge}"
        )
    if isinstance(item, SavedScenario):
        return f"**{md(item.scenario().name)}** · a scenario: {md(item.scenario())}"
    return describe_fit(item) if isinstance(item, SavedFit) else networks.describe(item)


def open_saved(item: Saved) -> None:
    if isinstance(item, SavedFit):
        state.open_fit(item)
        address.switch_to("patients")
    elif isinstance(item, SavedBuild):
        item.folder.touch()
        go_to(RESULT)
        address.switch_to("build")
    elif isinstance(item, SavedScenario):
        networks.choose(item.network, item.scenario())
        address.switch_to("questions")
    else:
        networks.choose(item.path.stem)
        address.switch_to("levels")


def saved_row(item: Saved, key: str) -> None:
    with st.container(horizontal=True, vertical_alignment="center", key=f"saved_{key}"):
        try:
            words = describe(item)
            st.markdown(words, width="stretch")
            if st.button("Open", key=f"open_{key}"):
                open_saved(item)
        except InputError as error:
            words = f":red-badge[Cannot be opened] {md(error)}"
            st.markdown(words, width="stretch")
        with st.popover("Delete", key=f"confirm_{key}"):
            st.markdown(words)
            if st.button("Delete it and its data for good", key=f"delete_{key}"):
                item.delete()
                load.clear()
                st.rerun()


@guarded
def take_study() -> None:
    if upload := st.session_state["study_upload"]:
        new = unpack(state.workspace(), upload.getvalue())
        st.toast(f"{counted(new, 'item')} added to your saved work.")


def show() -> None:
    with st.container(horizontal=True, vertical_alignment="center"):
        st.subheader("Saved work", anchor=False)
        with st.popover("Open a colleague's study"):
            st.file_uploader(
                "A study file, from the Report page", key="study_upload", on_change=take_study
            )
    workspace = state.workspace()
    workspace.sweep()
    jobs: list[SavedFit | SavedBuild] = [*workspace.fits(), *workspace.builds()]
    others: list[SavedNetwork | SavedScenario] = [*workspace.networks(), *workspace.scenarios()]
    for job in jobs:
        saved_row(job, job.key)
    for other in others:
        saved_row(other, other.path.stem)
    shared = server.is_shared()
    where = "on the server, for this browser alone" if shared else f"in {md(workspace.root)}"
    st.caption(f"{'' if jobs or others else 'Nothing yet. '}Saved work is kept {where}.")
