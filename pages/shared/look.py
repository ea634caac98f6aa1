"""The size of the type, presenting mode, and charts in the dark theme."""

import streamlit as st

from pages.shared import address

# Figures are drawn once, for white paper, and so saved images suit a manuscript in either theme.
DARK = ".js-plotly-plot { filter: invert(0.92) hue-rotate(180deg) }"
# Type grows with the screen, and charts follow it.
USUAL = """
html { font-size: clamp(16px, min(1vw, 1.8vh), 26px) }
.stMainBlockContainer { padding-inline: 2.5rem }
.stSidebar[aria-expanded=true] { min-width: 11.5rem !important }
.stMarkdown table { display: table; width: 100%; margin-bottom: 1rem !important }
.stMarkdown :is(th, td) { border-inline: none !important; padding-block: 0.2rem !important }
.stHeading h3 { padding-bottom: 1.3rem }
.st-key-steady { min-height: 3.3rem; justify-content: center }
.st-key-steady h3 { padding-block: 0 1rem }
"""
PRESENTING = """
html { font-size: clamp(18.5px, min(1.25vw, 2.25vh), 32px) }
.stSidebar input { font-size: 0.7rem; text-overflow: ellipsis }
.stMainBlockContainer { padding-inline: 1.5rem }
.stDownloadButton, .modebar { display: none !important }
"""


def is_presenting() -> bool:
    return bool(st.session_state.get("presenting"))


def choose_look() -> None:
    if address.arrived_with("presenting"):
        st.session_state["presenting"] = True
    # Kept apart from the switch, whose own state is dropped when a button changes the page.
    st.session_state["present_switch"] = is_presenting()
    st.sidebar.toggle(
        "Present",
        key="present_switch",
        on_change=lambda: st.session_state.update(presenting=st.session_state["present_switch"]),
        help="Large type, no technical controls, and no identifiers.",
    )
    address.hold(presenting=int(is_presenting()))
    rules = USUAL + DARK * (st.context.theme.type == "dark") + PRESENTING * is_presenting()
    st.html(f"<style>{rules}</style>")
