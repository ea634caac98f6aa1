"""Figures on a page.

`st.plotly_chart` builds its chart anew whenever the figure changes, which was most of a click's
wait. This one changes the chart that is there.
"""

from collections.abc import Callable
from pathlib import Path

import plotly.graph_objects as go
import streamlit as st

from undercurrent.figures.style import CHART_CONFIG

_chart = st.components.v2.component(
    "chart", js=Path(__file__).with_name("chart.js").read_text("utf-8"), isolate_styles=False
)


def chart(figure: go.Figure, key: str, on_click: Callable[[list[str]], None] | None = None) -> None:
    """`on_click` is handed the meaning of the target that was clicked."""

    def clicked() -> None:
        if on_click and (meaning := st.session_state[key].click):
            on_click(meaning)

    key = f"chart_{key}"
    data = {
        "figure": figure.to_json(validate=False),
        "config": CHART_CONFIG,
        "clickable": on_click is not None,
    }
    _chart(key=key, data=data, on_click_change=clicked)
