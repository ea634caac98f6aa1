"""Undercurrent's navigation."""

import streamlit as st

from pages.shared import address, libraries, look, server, tour
from pages.shared.problems import errors_shown

# Without an icon of our own, the browser would fetch each page's from a font server.
ICON = """<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 32 32" fill="none" stroke-width="4">
<path d="M2 11l7-6 7 9 7-8 7 5" stroke="#d55e00"/><path d="M2 24q7-7 14 0t14 0" stroke="#0072b2"/>
</svg>"""
SECTIONS = {
    "": {"Home": "home"},
    "Forecast": {
        "Data": "table_chart",
        "Fit": "tune",
        "Patients": "monitor_heart",
        "Biomarkers": "science",
        "Validation": "fact_check",
    },
    "Mechanisms": {
        "Levels": "layers",
        "Flattening": "account_tree",
        "Questions": "help",
        "Build": "construction",
    },
    "Share": {"Report": "description"},
}
BACKSTAGE = ("Data", "Fit", "Build", "Report")  # technical, or with identifiers


@address.followed()
def main() -> None:
    st.set_page_config(
        page_title="Undercurrent", page_icon=ICON, layout="wide", initial_sidebar_state=200
    )
    look.choose_look()
    tour.resume()
    hidden = BACKSTAGE if look.is_presenting() else ()
    page = st.navigation(
        {
            section: [
                st.Page(
                    address.page_file(title.lower()),
                    title=title,
                    icon=f":material/{icon}:",
                    visibility="hidden" if title in hidden else "visible",
                )
                for title, icon in pages.items()
            ]
            for section, pages in SECTIONS.items()
        },
        position="hidden" if tour.is_running() else "sidebar",
        expanded=True,
    )
    if page.title != "Home":
        libraries.load()
    tour.guide(page.title.lower())
    body = st.container(gap="xsmall")
    st.caption("Undercurrent is a research tool, not a medical device.")
    with body, errors_shown():
        if page.title in hidden:
            st.info(f"The {page.title} page is hidden while presenting.")
        else:
            page.run()


app = st.App(main, lifespan=server.lifespan, routes=server.ROUTES, middleware=server.MIDDLEWARE)
