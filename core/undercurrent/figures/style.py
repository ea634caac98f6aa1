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
CAUSE_COLOUR = "#46515e"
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
    texts = [f"{as_text(text, 70)} " for text in labels]
    look = {"automargin": True, "fixedrange": True, "showgrid": False, "zeroline": False}
    return {"autorange": "reversed", "tickvals": list(range(len(texts))), "ticktext": texts, **look}


def figure(traces: list[Part], height: float, xaxis: Part, yaxis: Part, **layout: Any) -> go.Figure:
    base = {
        "template": {},
        "height": height,
        "font": {"family": FONT, "size": TEXT_SIZE, "color": INK},
        "paper_bgcolor": PAPER,
        "plot_bgcolor": PAPER,
        "showlegend": False,
        "hoverlabel": {"bgcolor": PAPER, "bordercolor": MUTED, "font": {"color": INK, "size": 14}},
    }
    layout |= {"xaxis": xaxis, "yaxis": yaxis}
    # Checking every property takes longer than drawing; the tests do it instead.
    return go.Figure({"data": traces, "layout": base | layout}, _validate=False)


def plot(
    traces: list[Part],
    height: float,
    axes: tuple[Part, Part],
    simulated: bool,
    notes: Sequence[Part] = (),
    shapes: Sequence[Part] = (),
    right: float = 10,
    bottom: float = 10,
) -> go.Figure:
    """A figure of a study's data, with room on top to say that they are `simulated`."""
    if simulated:  # it goes on the figure itself, so that a saved image says it too
        corner = {"xref": "paper", "yref": "paper", "xanchor": "left", "yanchor": "bottom"}
        notes = [*notes, label("Simulated data", 0, 1, MUTED, size=13, **corner)]
    margin = {"l": 10, "r": right, "t": 26, "b": bottom}
    return figure(traces, height, *axes, annotations=[*notes], shapes=[*shapes], margin=margin)


def _trace(kind: str, x: Iterable[Any], y: Iterable[Any], **look: Any) -> Part:
    """With plain lists, as NumPy's own numbers are slow to copy and to write."""
    points = {"x": np.asarray(x).tolist(), "y": np.asarray(y).tolist()}
    return {"type": kind, **points, "hoverinfo": "skip", **look}


def line(x: Iterable[Any], y: Iterable[Any], colour: str, width: float = 2, **style: Any) -> Part:
    return _trace("scatter", x, y, mode="lines", line={"color": colour, "width": width, **style})


def dots(x: Iterable[Any], y: Iterable[Any], hover: Iterable[str] | None, **marker: Any) -> Part:
    trace = _trace("scatter", x, y, mode="markers", marker=marker, cliponaxis=False)
    return trace if hover is None else trace | {"hovertext": list(hover), "hoverinfo": "text"}


def bars(lengths: Iterable[float], rows: Iterable[Any], texts: Iterable[str], colour: Any) -> Part:
    """They lie level, each with its text at its end."""
    trace = _trace("bar", lengths, rows, orientation="h", marker={"color": colour})
    ends = {"text": [as_text(text) for text in texts], "textposition": "outside"}
    return trace | ends | {"cliponaxis": False}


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
