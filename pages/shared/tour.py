"""Five minutes over the examples, from a patient's forecast to a mechanism."""

from collections.abc import Mapping
from dataclasses import dataclass

import streamlit as st

from pages.shared import address, libraries
from pages.shared.problems import guarded

CANCER = "tcga-breast"
KNOWN = {"findings": {"ESR1": "low", "CHEK2": "high", "CDC25A": "high", "PGR": "low"}}


@dataclass(frozen=True)
class Stop:
    page: str
    words: str
    question: str = ""
    scenario: Mapping[str, object] | None = None

    def prepare(self) -> None:
        libraries.load()
        from core.rbn.scenario import Scenario
        from pages.shared import networks
        from pages.shared.forecasting.fits import open_trial

        if self.page in ("patients", "biomarkers", "validation"):
            open_trial()
            st.session_state["patients_tab"] = "One patient"
            return
        networks.choose(CANCER, Scenario.model_validate(self.scenario or {}))
        if self.question:
            st.session_state["question"] = self.question
            st.session_state[f"direction_{CANCER}"] = "Which mechanism?"


STOPS = (
    Stop("patients", "A simulated eczema patient. The dots are her scores, and the blue band is "
         "the severity beneath them. Drag the right-hand slider back, to see what was known then."),
    Stop("biomarkers", "Do blood tests tell who will do well? A line that stays clear of zero "
         "says so. In this simulated trial, two markers were given a real effect."),
    Stop("validation", "Can the forecasts be trusted? Press Validate to test them on patients "
         "whom the model never saw. It takes about a minute, and the tour can go on meanwhile."),
    Stop("levels", "Now to mechanisms, in real breast cancer data. Each dark box stands for a "
         "network beneath it. Click Damage response to open it."),
    Stop("flattening", "A flattening is the whole network for one kind of tumour. Switch the "
         "subtype to basal, and watch ESR1 turn low."),
    Stop("questions", "Four gene results are known here, and everything has moved to agree with "
         "them. Click any bar to add another.", "What is likely?", KNOWN),
    Stop("questions", "Why? Orange leads from the likeliest mechanism to survival, and down to "
         "the genes that set it apart.", "Why?", KNOWN),
    Stop("questions", "What if we forced a gene? Seeing it and forcing it are not the same thing, "
         "so there are three answers. That is the end of the tour.",
         "What if?", {"settings": {"ESR1": "low"}}),
)  # fmt: skip


@guarded
def go_to(number: int | None) -> None:
    """For a callback. None ends the tour."""
    st.session_state["tour"] = number
    if number is not None:
        STOPS[number].prepare()
        st.session_state["tour_page"] = STOPS[number].page


def is_running() -> bool:
    return st.session_state.get("tour") is not None


def guide() -> None:
    """It stands in the sidebar, in place of the pages, so that it covers nothing."""
    if page := st.session_state.pop("tour_page", None):
        address.switch_to(page)
    if not is_running():
        return
    number = st.session_state["tour"]
    with st.sidebar:
        st.progress((number + 1) / len(STOPS), f"**The tour: {number + 1} of {len(STOPS)}**")
        with st.container(horizontal=True, gap="xsmall"):
            st.button("Back", on_click=go_to, args=(number - 1,), disabled=not number)
            if number + 1 < len(STOPS):
                st.button("Next", type="primary", on_click=go_to, args=(number + 1,))
        st.markdown(STOPS[number].words)
        st.button("End the tour", on_click=go_to, args=(None,))
