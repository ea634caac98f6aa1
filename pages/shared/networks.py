"""Which network is open, and the row at the top of a page that changes it."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import lru_cache, partial
from pathlib import Path

import streamlit as st

from pages.shared import address, look, state
from pages.shared.problems import show_error
from pages.shared.text import md
from undercurrent.errors import InputError
from undercurrent.examples.networks import EXAMPLES, FOLDER
from undercurrent.figures.nodes import SURROGATE_MARK
from undercurrent.rbn.files import KINDS, read_network, write_network
from undercurrent.rbn.max_entropy import Infeasible
from undercurrent.rbn.model import RBN
from undercurrent.rbn.neighbourhood import MOST_DRAWN, around
from undercurrent.rbn.network import Network, nearest_fit
from undercurrent.rbn.outcome import Outcome
from undercurrent.rbn.scenario import Scenario
from undercurrent.workspace.store import SavedNetwork

ARROW_KEY = (
    "A line with no head is a link whose direction the data cannot tell. Point at the middle of "
    "one to see how often it comes back when the patients are resampled."
)


@dataclass(frozen=True)
class Opened:
    key: str
    network: Network
    drawn: RBN

    @property
    def rbn(self) -> RBN:
        return self.network.rbn


@st.cache_resource(max_entries=64, show_spinner=False)
def _read(path: Path) -> RBN:
    return SavedNetwork(path).rbn()


@st.cache_resource(max_entries=8, show_spinner=False)
def _compiled(path: Path) -> Network:
    return Network(_read(path))


@lru_cache(maxsize=32)
def _part(rbn: RBN, centre: str) -> RBN:
    return around(rbn, [centre])


def describe(saved: SavedNetwork) -> str:
    rbn = _read(saved.path)
    return f"**{md(rbn.about.name)}** · a network of {len(rbn.variables):,} variables"


def choose(key: str, scenario: Scenario | None = None) -> None:
    st.session_state["network"] = key
    if scenario is not None:
        st.session_state[f"scenario_{key}"] = scenario


def keep(rbn: RBN) -> None:
    """Save a network that can answer, and open it."""
    choose(state.workspace().save_network(Network(rbn).rbn).path.stem)


def _take_upload() -> None:
    if (upload := st.session_state["network_upload"]) is not None:
        _try_to_keep(read_network, upload.getvalue(), upload.name)


def _try_to_keep(make: Callable[..., RBN], *arguments: object) -> None:
    try:
        keep(make(*arguments))
    except InputError as error:
        st.session_state["network_error"] = error


def open_network(title: str | None) -> Opened:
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

    if (asked := address.arrived_with("network")) in names:
        choose(asked)
    elif asked:
        st.warning("The network that this address names is not saved here.")
    presenting = look.is_presenting()  # then the picture needs all the room
    with st.sidebar if presenting else st.container(horizontal=True, vertical_alignment="center"):
        if title and not presenting:
            st.title(title, anchor=False)
        key = st.selectbox(
            "Network",
            names,
            format_func=names.__getitem__,
            key="network",
            persist_state="session",
            label_visibility="collapsed",
            width=300,
        )
        network = _compiled(paths[key])
        address.hold(network=key)
        if not presenting:
            _files(network)
    if error := st.session_state.pop("network_error", None):
        show_error(error)
        if isinstance(error, Infeasible):
            take_nearest = partial(_try_to_keep, nearest_fit, error.nearest)
            st.button("Open it with the nearest tables", on_click=take_nearest)
    return Opened(key, network, _drawn(key, network.rbn))


def _files(network: Network) -> None:
    with (popover := st.popover("Open or save", key="files", on_change="rerun")):
        label = f"Open a network: {', '.join(KINDS.values())}"
        st.file_uploader(label, key="network_upload", on_change=_take_upload)
        if popover.open:
            save_buttons(network)


def _drawn(key: str, rbn: RBN) -> RBN:
    if len(rbn.variables) <= MOST_DRAWN:
        return rbn
    centre = address.bind("near", f"centre_{key}", rbn.variables, Outcome.of(rbn).variable)
    st.selectbox(
        f"Of {len(rbn.variables):,} variables, the picture shows those nearest to",
        rbn.variables,
        key=f"centre_{key}",
        persist_state="session",
        width=480,
    )
    return _part(rbn, centre)


def save_buttons(network: Network, assignment: Mapping[str, str] | None = None) -> None:
    what = "network" if assignment is None else "flattening"
    st.caption(f"Save this {what} as")
    with st.container(horizontal=True):
        for kind, name in KINDS.items():
            write = partial(write_network, network, kind, assignment)
            st.download_button(name, write, f"{what}.{kind}", key=what + kind, on_click="ignore")


def provenance(opened: Opened) -> None:
    rbn = opened.rbn
    surrogates = {name: v.surrogate for name, v in rbn.variables.items() if v.surrogate}
    if surrogates:
        with st.expander(f"{SURROGATE_MARK} Not measured directly: what stands in for each"):
            lines = (f"- **{md(name)}.** {md(how)}" for name, how in surrogates.items())
            st.markdown("\n".join(lines))
    if any(net.support for net in rbn.nets.values()):
        st.caption(ARROW_KEY)
    st.caption(md(f"{rbn.about.description} {rbn.about.credit}"))
