"""HTML that needs no network, prints well, and keeps users' text as text."""

from base64 import b64encode
from collections.abc import Collection
from html import escape
from importlib.metadata import files

import pandas as pd
import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from undercurrent.figures.style import BLUE, CHART_CONFIG, FAINT, FONT, INK, MUTED
from undercurrent.tables.export import to_csv
from undercurrent.words import percent

POLICY = (
    "default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval'; style-src 'unsafe-inline'; "
    "img-src data: blob:; font-src data:"
)
STYLE = f"""
body {{ font: 16px/1.45 {FONT}; color: {INK}; width: 920px; margin: 2rem auto }}
h2 {{ border-bottom: 2px solid {BLUE}; margin-top: 2.5rem }}
h2, h3, .lead {{ break-after: avoid }}
figure, tr {{ break-inside: avoid; margin: 0 }}
.lead {{ font-weight: 600 }}
.note, figcaption {{ color: {MUTED}; font-size: 14px }}
table {{ border-collapse: collapse; font-size: 14px; margin-top: 1rem }}
th, td {{ border-bottom: 1px solid {FAINT}; padding: 3px 9px; text-align: right }}
.words {{ text-align: left }}
.words:first-child {{ min-width: 12em }}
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
        drawn = figure.to_html(
            full_html=False,
            include_plotlyjs=False,
            config=CHART_CONFIG,
            div_id=f"figure{len(self._parts)}",
            default_height=f"{figure.layout.height}px",
            validate=False,
        )
        self._parts.append(f"<figure>{drawn}<figcaption>{escape(caption)}</figcaption></figure>")

    def table(
        self,
        table: pd.DataFrame,
        file_name: str,
        headings: dict[str, str],
        chances: Collection[str] = (),
        most: int = 100,
    ) -> None:
        """The columns with `headings` are shown, and the download has them all."""

        def cell(tag: str, column: str, text: str) -> str:
            look = "" if pd.api.types.is_numeric_dtype(table[column]) else "words"
            return f'<{tag} class="{look}">{escape(text)}</{tag}>'

        def written(column: str, value: object) -> str:
            if not isinstance(value, float):
                return str(value)
            if pd.isna(value):
                return ""
            return percent(value) if column in chances else f"{round(value, 2) + 0.0:.2f}"

        head = "".join(cell("th", *pair) for pair in headings.items())
        body = "".join(
            f"<tr>{''.join(cell('td', c, written(c, row[c])) for c in headings)}</tr>"
            for row in table[:most].to_dict("records")
        )
        shown = f"<table><thead><tr>{head}</tr></thead>{body}</table>"
        data = b64encode(to_csv(table).encode()).decode()
        rows = f"all {len(table):,} rows" if len(table) > most else "this table"
        link = f'<a download="{escape(file_name)}" href="data:text/csv;base64,{data}">'
        self._parts.append(f'{shown}<p class="note">{link}Download {rows}</a></p>')

    def html(self) -> str:
        head = (
            f'<meta charset="utf-8"><meta http-equiv="Content-Security-Policy" content="{POLICY}">'
            f"<title>{escape(self.title)}</title><style>{_typeface()}{STYLE}</style>"
            f"<script>{get_plotlyjs()}</script>"
        )
        body = "\n".join(self._parts)
        return f'<!doctype html><html lang="en"><head>{head}</head><body>{body}</body></html>'


def _typeface() -> str:
    """The dashboard's own, as figures are laid out for its widths."""
    faces = (file for file in files("streamlit") or () if file.match("SourceSansVF-Upright*.woff2"))
    return "".join(
        '@font-face { font-family: "Source Sans"; font-weight: 100 900; '
        f"src: url(data:font/woff2;base64,{b64encode(face.read_binary()).decode()}) }}"
        for face in faces
    )
