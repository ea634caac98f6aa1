"""Small pieces that every page uses."""

from typing import Any

import plotly.graph_objects as go
import streamlit as st

CHART_CONFIG = {
    "displaylogo": False,
    "modeBarButtons": [["toImage"]],
    "toImageButtonOptions": {"scale": 3, "filename": "undercurrent"},
}


def chart(figure: go.Figure, key: str, **options: Any) -> None:
    st.plotly_chart(figure, key=key, theme=None, config=CHART_CONFIG, **options)


def answer(markdown: str) -> None:
    """The sentence that a page leads with, large enough for a projector."""
    st.subheader(markdown, anchor=False)


def csv_button(label: str, make: Any, file_name: str) -> None:
    st.download_button(
        label, make, file_name, "text/csv", icon=":material/download:", on_click="ignore"
    )
