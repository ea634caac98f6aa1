"""Undercurrent's navigation."""

from pathlib import Path

import streamlit as st

from pages.shared import server

PAGES = Path(__file__).parent / "pages"
SECTIONS = {
    "": {"Home": "home"},
    "Forecast": {"Data": "table_chart", "Fit": "tune", "Patients": "monitor_heart"},
    "Mechanisms": {"Levels": "layers", "Flattening": "account_tree"},
}


def main() -> None:
    st.set_page_config(page_title="Undercurrent", layout="wide", initial_sidebar_state=200)
    page = st.navigation(
        {
            section: [
                st.Page(PAGES / f"{title.lower()}.py", title=title, icon=f":material/{icon}:")
                for title, icon in pages.items()
            ]
            for section, pages in SECTIONS.items()
        },
        expanded=True,
    )
    body = st.container()
    st.caption("Undercurrent is a research tool, not a medical device.")
    with body, server.errors_shown():
        page.run()


app = st.App(main, lifespan=server.lifespan, middleware=server.MIDDLEWARE)
