"""Five minutes over the examples, from a patient's forecast to a mechanism."""

from collections.abc import Mapping
from dataclasses import dataclass

import streamlit as st

from pages.shared import address, libraries
from pages.shared.problems import guarded

CANCER = "tcga-breast"
BORROWED = ("saved_fit", "draft")  # of the session's state
KNOWN = {"findings": {"ESR1": "low", "CHEK2": "high", "CDC25A": "high", "PGR": "low"}}


@dataclass(frozen=True)
class Stop:
    page: str
    words: str
    question: str = ""
    scenario: Mapping[str, object] | None = None

    def prepare(self) -> None:
        libraries.load()
        from pages.shared import networks
        from pages.shared.forecasting.fits import open_trial
        from undercurrent.rbn.scenario import Scenario

        if self.page in ("patients", "biomarkers", "validation"):
            open_trial()
            st.session_state["patients_tab"] = "One patient"
            return
        networks.choose(CANCER, Scenario.model_validate(self.scenario or {}))
        for key in (f"assign_{CANCER}_Subtype", f"flattenings_{CANCER}"):
            st.session_state.pop(key, None)
        if self.question:
            st.session_state["question"] = self.question
            st.session_state[f"direction_{CANCER}"] = "Which mechanism?"


STOPS = (
    Stop("patients", "A simulated eczema patient. The dots are her scores, and the blue band is "
         "the severity beneath them. Drag the right-hand slider back, to see what was known then."),
    Stop("biomarkers", "Do blood tests tell who will do well? A line that stays clear of zero "
         "says so. In this simulated trial, two markers have a real effect, and 42 patients are "
         "enough to show one of them."),
    Stop("validation", "Can the forecasts be trusted? Press Validate to test them on patients "
         "whom the model never saw. It takes about a minute, and the tour can go on meanwhile."),
    Stop("levels", "Now to mechanisms, in real breast cancer data. Each dark box stands for a "
         "network beneath it. Click Damage response to open it."),
    Stop("flattening", "A flattening is the whole network for one kind of tumour. Switch the "
         "subtype to basal, and watch the genes beneath it change."),
    Stop("questions", "Four gene results are known here, and everything has moved to agree with "
         "them. Click any bar to add another.", "What is likely?", KNOWN),
    Stop("questions", "Why? Orange leads from the likeliest mechanism to survival, and down to "
         "the genes that set it apart.", "Why?", KNOWN),
    Stop("questions", "What if we forced a gene? Seeing it and forcing it are not the same thing, "
         "so there are three answers. That is the end of the tour.",
         "What if?", {"settings": {"ESR1": "low"}}),
)  # fmt: skip


@guarded
def go_to(number: int) -> None:
    """For a callback."""
    if not is_running():
        libraries.load()
        from pages.shared.state import current_fit

        current_fit()
        st.session_state["before_tour"] = {key: st.session_state.get(key) for key in BORROWED}
    st.session_state["tour"] = number
    STOPS[number].prepare()
    st.session_state["tour_page"] = STOPS[number].page


def end() -> None:
    """What was open before the tour is open again."""
    st.session_state["tour"] = None
    if any((before := st.session_state.pop("before_tour", {})).values()):
        st.session_state.update(before)


def is_running() -> bool:
    return st.session_state.get("tour") is not None


def resume() -> None:
    """After a reload."""
    if (asked := address.arrived_with("tour") or "") in [str(n + 1) for n in range(len(STOPS))]:
        go_to(int(asked) - 1)


def guide(open_page: str) -> None:
    """It stands in the sidebar, in place of the pages, so that it covers nothing."""
    if (page := st.session_state.pop("tour_page", open_page)) != open_page:
        address.switch_to(page)
    if not is_running():
        return
    if STOPS[number := st.session_state["tour"]].page != open_page:  # as by the browser's Back
        stops = [place for place, stop in enumerate(STOPS) if stop.page == open_page]
        if stops:
            go_to(stops[0])
        else:
            end()
        st.rerun()
    address.hold(tour=number + 1)
    with st.sidebar:
        st.progress((number + 1) / len(STOPS), f"**The tour: {number + 1} of {len(STOPS)}**")
        with st.container(horizontal=True, gap="xsmall"):
            st.button("Back", on_click=go_to, args=(number - 1,), disabled=not number)
            if number + 1 < len(STOPS):
                st.button("Next", type="primary", on_click=go_to, args=(number + 1,))
        st.markdown(STOPS[number].words)
        st.button("End the tour", on_click=end)
