"""Small pieces that every page uses."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import pandas as pd
import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from pages.shared import address
from undercurrent.tables.export import to_csv

MOST_ROWS_SHOWN = 10_000


def answer(markdown: str) -> None:
    """The sentence that a page leads with, large enough for a projector."""
    st.subheader(markdown, anchor=False)


def steady() -> DeltaGenerator:
    """Room for an answer of two lines, so that the picture beneath stays under the pointer."""
    return st.container(key="steady")


def csv_button(label: str, make: Any, file_name: str) -> None:
    st.download_button(
        label,
        make,
        file_name,
        "text/csv",
        key=f"download_{label}_{file_name}",
        icon=":material/download:",
        on_click="ignore",
    )


def results_table(table: pd.DataFrame, file_name: str, chances: Collection[str] = ()) -> None:
    """With its download. The columns named in `chances` show as percentages."""
    shown = table[:MOST_ROWS_SHOWN]
    formats = {c: st.column_config.NumberColumn(format="%.3g") for c in shown.select_dtypes(float)}
    formats |= {column: st.column_config.NumberColumn(format="%.1f%%") for column in chances}
    shown = shown.assign(**{column: 100 * shown[column] for column in chances})
    st.dataframe(shown, hide_index=True, column_config=formats)
    if len(shown) < len(table):
        st.caption(f"The first {len(shown):,} rows are shown. The download has all of them.")
    csv_button("Download", lambda: to_csv(table), file_name)


def one_of(
    widget: Callable[..., Any], label: str, options: Collection[str], key: str, **settings: Any
) -> str:
    """Pills or segments of which one is always chosen. The choice outlasts a change of page."""
    return widget(label, options, required=True, key=key, persist_state="session", **settings)


def choose_view[T](views: Mapping[str, T], key: str) -> T:
    """A row of choices, the first by default. The address holds which is chosen."""
    address.bind("view", key, views, next(iter(views)))
    return views[one_of(st.pills, "Show", views, key, label_visibility="collapsed")]


def table_on_demand(
    label: str, table: pd.DataFrame, file_name: str, chances: Collection[str] = ()
) -> None:
    """A table is slow to draw, even in a closed panel."""
    with (panel := st.expander(label, key=f"table_{file_name}", on_change="rerun")):
        if panel.open:
            results_table(table, file_name, chances)
