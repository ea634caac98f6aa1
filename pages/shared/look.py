"""Presenting mode, and charts in the dark theme."""

import streamlit as st

from pages.shared import address

# Figures are drawn once, for white paper, and so saved images suit a manuscript in either theme.
DARK = ".js-plotly-plot { filter: invert(0.92) hue-rotate(180deg) }"
PRESENTING = """
html { font-size: 20px }
.stMainBlockContainer { padding-inline: 2rem }
.stDownloadButton, .st-key-files, .modebar { display: none !important }
"""


def is_presenting() -> bool:
    return bool(st.session_state.get("presenting"))


def choose_look() -> None:
    if address.arrived_with("presenting"):
        st.session_state["presenting"] = True
    st.sidebar.toggle(
        "Present", key="presenting", help="Large type, no technical controls, and no identifiers."
    )
    address.hold(presenting=int(is_presenting()))
    rules = DARK * (st.context.theme.type == "dark") + PRESENTING * is_presenting()
    st.html(f"<style>{rules}</style>")
