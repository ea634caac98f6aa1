"""One look for every figure. The colours are from Okabe and Ito's colour-blind-safe palette."""

import html
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from undercurrent.words import percent

type Part = dict[str, Any]  # a trace, shape or annotation

INK, MUTED, FAINT, PAPER = "#1d2733", "#5b6673", "#e3e7ec", "#ffffff"
BLUE, ORANGE, GREEN, PURPLE = "#0072b2", "#d55e00", "#007f5f", "#b0568a"
SERIES = (BLUE, ORANGE, GREEN, PURPLE, "#b57b00", "#3d9bd1", INK, "#7a7a7a")
LEVEL_COLOURS = (BLUE, PURPLE, GREEN, "#b57b00")
FONT = "Source Sans, sans-serif"
TEXT_SIZE = 15
CHART_CONFIG = {
    "displaylogo": False,
    "modeBarButtons": [["toImage"]],
    "toImageButtonOptions": {"scale": 3, "filename": "undercurrent"},
}


def as_text(text: object, most: int = 200) -> str:
    """Users' text, shortened, with nothing in it that plotly would take for markup."""
    whole = str(text)
    return html.escape(whole if len(whole) <= most else f"{whole[: most - 1]}…", quote=False)


def tint(colour: str, opacity: float) -> str:
    red, green, blue = bytes.fromhex(colour[1:])
    return f"rgba({red},{green},{blue},{opacity})"


def forecast_percent(chance: float) -> str:
    """For a share of random draws, which cannot show that something is certain."""
    return percent(min(max(chance, 0.001), 0.999))


def axis(title: str, **settings: Any) -> Part:
    look = {"showgrid": False, "zeroline": False, "ticks": "outside", "automargin": True}
    line = {"showline": True, "linecolor": MUTED, "tickcolor": MUTED}
    return {"title": {"text": as_text(title, 80), "standoff": 8}, **look, **line, **settings}


def rows_axis(labels: Sequence[str]) -> Part:
    """A label for each of the rows 0, 1, 2..., from the top down."""
    ticks = {
        "tickvals": list(range(len(labels))),
        "ticktext": [f"{as_text(x, 70)} " for x in labels],
    }
    look = {"automargin": True, "fixedrange": True, "showgrid": False, "zeroline": False}
    return {"autorange": "reversed", **ticks, **look}


def figure(traces: list[Part], height: float, **layout: Any) -> go.Figure:
    base = {
        "template": {},
        "height": height,
        "font": {"family": FONT, "size": TEXT_SIZE, "color": INK},
        "paper_bgcolor": PAPER,
        "plot_bgcolor": PAPER,
        "showlegend": False,
        "hoverlabel": {"bgcolor": PAPER, "bordercolor": MUTED, "font": {"color": INK, "size": 14}},
        "margin": {"l": 10, "r": 10, "t": 10, "b": 10},
    }
    # Checking every property takes longer than drawing; the tests do it instead.
    return go.Figure({"data": traces, "layout": base | layout}, _validate=False)


def _listed(values: Iterable[Any]) -> list[Any]:
    """NumPy's own numbers are slow to copy and to write."""
    return np.asarray(values).tolist()


def line(x: Iterable[Any], y: Iterable[Any], colour: str, width: float = 2, **style: Any) -> Part:
    return {
        "type": "scatter",
        "mode": "lines",
        "x": _listed(x),
        "y": _listed(y),
        "line": {"color": colour, "width": width, **style},
        "hoverinfo": "skip",
    }


def dots(x: Iterable[Any], y: Iterable[Any], hover: Iterable[str] | None, **marker: Any) -> Part:
    trace = {
        "type": "scatter",
        "mode": "markers",
        "x": _listed(x),
        "y": _listed(y),
        "marker": marker,
    }
    if hover is None:
        return trace | {"hoverinfo": "skip", "cliponaxis": False}
    return trace | {"hovertext": list(hover), "hoverinfo": "text", "cliponaxis": False}


def ribbon(x: Sequence[float], lower: Sequence[float], upper: Sequence[float], fill: str) -> Part:
    outline = line([*x, *x[::-1]], [*upper, *lower[::-1]], fill, 0)
    return outline | {"fill": "toself", "fillcolor": fill}


def label(text: str, x: float, y: float, colour: str, **settings: Any) -> Part:
    font = {"color": colour, "size": settings.pop("size", 14)}
    return {"text": text, "x": x, "y": y, "showarrow": False, "font": font, **settings}


def end_labels(
    labels: list[tuple[str, float, str]], low: float, high: float, gap: float
) -> list[Part]:
    """(text, height, colour) in the right margin, moved apart by `gap` within low to high."""
    ordered = sorted(labels, key=lambda item: item[1])
    heights: list[float] = []
    for _, y, _ in ordered:
        heights.append(max(y, heights[-1] + gap if heights else low + gap / 2))
    ceiling = high - gap / 2
    for i in reversed(range(len(heights))):
        heights[i] = min(heights[i], ceiling)
        ceiling = heights[i] - gap
    return [
        label(text, 1, y, colour, xref="paper", xanchor="left", xshift=6, align="left")
        for (text, _, colour), y in zip(ordered, heights, strict=True)
    ]


def beyond_the_data(last: float, end: float) -> tuple[Part, Part]:
    """The shading and label for times at which no patient was seen."""
    shade = {"type": "rect", "x0": last, "x1": end, "y0": 0, "y1": 1, "yref": "paper"}
    shade |= {"fillcolor": tint(MUTED, 0.1), "line": {"width": 0}, "layer": "below"}
    text = label("Beyond the data", (last + end) / 2, 1, MUTED, yref="paper", yanchor="bottom")
    return shade, text


def simulated_mark(simulated: bool) -> list[Part]:
    """Goes on the figure itself, so that a saved image says it too."""
    corner = {"xref": "paper", "yref": "paper", "xanchor": "left", "yanchor": "bottom"}
    return [label("Simulated data", 0, 1, MUTED, size=13, **corner)] if simulated else []
