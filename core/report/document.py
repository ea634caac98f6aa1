"""HTML that needs no network, prints well, and keeps users' text as text."""

from base64 import b64encode
from html import escape

import pandas as pd
import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from core.figures.style import BLUE, CHART_CONFIG, FAINT, INK, MUTED
from core.tables.export import to_csv

FONT = "Calibri, Carlito, Helvetica, Arial, sans-serif"  # narrow, as the figures' margins expect
MOST_ROWS = 60  # shown; a download has them all
POLICY = "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval'; style-src 'unsafe-inline'; img-src data: blob:"  # noqa: E501
STYLE = f"""
body {{ font: 16px/1.45 {FONT}; color: {INK}; width: 920px; margin: 2rem auto }}
h2 {{ border-bottom: 2px solid {BLUE}; margin-top: 2.5rem }}
h2, h3, .lead {{ break-after: avoid }}
figure, tr {{ break-inside: avoid; margin: 0 }}
.lead {{ font-weight: 600 }}
.note, figcaption {{ color: {MUTED}; font-size: 14px }}
table {{ border-collapse: collapse; font-size: 14px; margin-top: 1rem }}
th, td {{ border-bottom: 1px solid {FAINT}; padding: 3px 9px; text-align: right }}
th:first-child, td:first-child {{ text-align: left }}
@page {{ margin: 14mm }}
@media print {{
  body {{ zoom: 0.72; margin: 0 }}
  a[download], .modebar {{ display: none !important }}
}}
"""


class Document:
    def __init__(self, title: str) -> None:
        self.title, self._parts = title, [f"<h1>{escape(title)}</h1>"]

    def heading(self, text: str, level: int = 2) -> None:
        self._parts.append(f"<h{level}>{escape(text)}</h{level}>")

    def paragraph(self, text: str, look: str = "") -> None:
        """`look` is 'lead', 'note' or nothing."""
        self._parts.append(f'<p class="{look}">{escape(text)}</p>')

    def figure(self, figure: go.Figure, caption: str) -> None:
        drawn = figure.update_layout(font_family=FONT).to_html(
            full_html=False,
            include_plotlyjs=False,
            config=CHART_CONFIG,
            div_id=f"figure{len(self._parts)}",
            default_height=f"{figure.layout.height}px",
            validate=False,
        )
        self._parts.append(f"<figure>{drawn}<figcaption>{escape(caption)}</figcaption></figure>")

    def table(self, table: pd.DataFrame, file_name: str) -> None:
        shown = table[:MOST_ROWS].to_html(
            index=False, border=0, na_rep="", float_format="{:.3g}".format
        )
        data = b64encode(to_csv(table).encode()).decode()
        rows = f"all {len(table):,} rows" if len(table) > MOST_ROWS else "this table"
        link = f'<a download="{escape(file_name)}" href="data:text/csv;base64,{data}">'
        self._parts.append(f'{shown}<p class="note">{link}Download {rows}</a></p>')

    def html(self) -> str:
        head = (
            f'<meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{POLICY}">'
            f"<title>{escape(self.title)}</title><style>{STYLE}</style>"
            f"<script>{get_plotlyjs()}</script>"
        )
        body = "\n".join(self._parts)
        return f'<!doctype html><html lang="en"><head>{head}</head><body>{body}</body></html>'
