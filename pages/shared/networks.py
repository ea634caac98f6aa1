"""Which network is open, and the sidebar that changes it."""

from dataclasses import dataclass
from pathlib import Path

import streamlit as st

from core.errors import InputError
from core.examples.networks import EXAMPLES, FOLDER
from core.figures.network import SURROGATE_MARK
from core.rbn.json_format import from_json, to_json
from core.rbn.model import RBN
from core.rbn.network import Network
from core.workspace.store import SavedNetwork
from pages.shared import state
from pages.shared.text import md


@dataclass(frozen=True)
class Opened:
    key: str
    rbn: RBN
    network: Network


@st.cache_resource(max_entries=64, show_spinner=False)
def _read(path: Path) -> RBN:
    return SavedNetwork(path).rbn()


@st.cache_resource(max_entries=8, show_spinner=False)
def _compiled(path: Path) -> Network:
    return Network(_read(path))


def describe(saved: SavedNetwork) -> str:
    rbn = _read(saved.path)
    return f"**{md(rbn.about.name)}** · a network of {len(rbn.variables):,} variables"


def choose(key: str) -> None:
    st.session_state["network"] = key


def _take_upload() -> None:
    if (upload := st.session_state["network_upload"]) is None:
        return
    try:
        rbn = Network(from_json(upload.getvalue())).rbn
        choose(state.workspace().save_network(rbn).path.stem)
    except InputError as error:
        st.session_state["network_error"] = error


def open_network(title: str) -> Opened:
    """Draws the page's title, with the choice of network beside it."""
    paths = {name: FOLDER / f"{name}.json" for name in EXAMPLES}
    paths |= {saved.path.stem: saved.path for saved in state.workspace().networks()}
    names: dict[str, str] = {}
    for key, path in paths.items():
        try:
            name = _read(path).about.name
        except InputError:
            continue  # Home says what is wrong with it
        names[key] = f"{name} ({key[:4]})" if name in names.values() else name

    with st.container(horizontal=True, vertical_alignment="center"):
        st.title(title, anchor=False)
        key = st.selectbox(
            "Network",
            names,
            format_func=names.__getitem__,
            key="network",
            persist_state="session",
            label_visibility="collapsed",
            width=260,
        )
        network = _compiled(paths[key])
        with st.popover("Open or save"):
            st.file_uploader("Open a network file", key="network_upload", on_change=_take_upload)
            st.download_button(
                "Save this network", lambda: to_json(network.rbn), "network.json", on_click="ignore"
            )
    if error := st.session_state.pop("network_error", None):
        st.error(md(error), icon=":material/error:")
    return Opened(key, network.rbn, network)


def provenance(rbn: RBN) -> None:
    surrogates = {name: v.surrogate for name, v in rbn.variables.items() if v.surrogate}
    if surrogates:
        with st.expander(f"{SURROGATE_MARK} Not measured directly: what stands in for each"):
            st.markdown(
                "\n".join(f"- **{md(name)}.** {md(how)}" for name, how in surrogates.items())
            )
    st.caption(md(f"{rbn.about.description} {rbn.about.credit}"))
