"""Boxes, text and arrows, gathered by their look into a few plotly traces, which draw fast."""

from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go

from core.figures import style
from core.figures.graph_layout import Box, Point
from core.figures.style import INK, Part

BAND, FRAME, ARROW, NODE, BAR, MARK, TEXT = range(7)  # from the back to the front


class Canvas:
    """Coordinates are pixels with y running down. A wider page stretches x alone."""

    def __init__(self, width: float, height: float) -> None:
        self.width, self.height = width, height
        self._paths: dict[tuple[Any, ...], list[Any]] = defaultdict(list)
        self._heads: list[tuple[float, float, str, float]] = []
        self._texts: dict[str, list[tuple[float, float, str, int, str]]] = defaultdict(list)
        self._targets: list[tuple[Box, str, Any]] = []

    def box(
        self,
        layer: int,
        box: Box,
        fill: str,
        edge: str = INK,
        width: float = 0,
        dash: str = "solid",
    ) -> None:
        x, y, right, bottom = box.x, box.y, box.right, box.bottom
        corners = [(x, y), (right, y), (right, bottom), (x, bottom), (x, y), (None, None)]
        self._paths[layer, fill, edge, width, dash] += corners

    def arrow(
        self,
        path: Sequence[Point],
        colour: str,
        width: float,
        dash: str = "solid",
        head: bool = True,
    ) -> None:
        self._paths[ARROW, None, colour, width, dash] += [*path, (None, None)]
        if not head:
            return
        # An unseen marker before each head gives it its direction.
        self._heads += [(*path[-2], colour, 0), (*path[-1], colour, 9 + 1.5 * width)]

    def text(
        self,
        x: float,
        y: float,
        markup: str,
        colour: str = INK,
        size: int = 13,
        side: str = "center",
    ) -> None:
        """`side` is where the text lies from the point."""
        self._texts[colour].append((x, y, markup, size, f"middle {side}"))

    def target(self, box: Box, hover: str, meaning: Any = None) -> None:
        """A place to hover or click on. A click hands back its `meaning`."""
        self._targets.append((box, hover, meaning))

    def figure(self) -> go.Figure:
        layers: list[tuple[int, Part]] = []
        for (layer, fill, edge, width, dash), points in self._paths.items():
            x, y = zip(*points, strict=True)
            trace = style.line(x, y, edge, width, dash=dash)
            layers.append((layer, trace | ({"fill": "toself", "fillcolor": fill} if fill else {})))
        if self._heads:
            x, y, colours, sizes = zip(*self._heads, strict=True)
            head = {"symbol": "arrow", "angleref": "previous", "line": {"width": 0}, "opacity": 1}
            layers.append((ARROW, style.dots(x, y, None, color=colours, size=sizes, **head)))
        for colour, texts in self._texts.items():
            x, y, markup, sizes, sides = zip(*texts, strict=True)
            text = {"mode": "text", "text": markup, "textposition": sides}
            font = {"textfont": {"color": colour, "size": sizes}}
            layers.append((TEXT, style.dots(x, y, None) | text | font))
        traces = [trace for _, trace in sorted(layers, key=lambda pair: pair[0])]
        if self._targets:
            boxes, hover, meanings = zip(*self._targets, strict=True)
            traces.append(
                {
                    "type": "bar",
                    "orientation": "h",
                    "base": [box.x for box in boxes],
                    "x": [box.width for box in boxes],
                    "y": [box.centre[1] for box in boxes],
                    "width": [box.height for box in boxes],
                    "marker": {"color": "rgba(0,0,0,0)", "line": {"width": 0}},
                    "hovertext": hover,
                    "hoverinfo": "text",
                    "customdata": meanings,
                }
            )
        fixed = {"visible": False, "fixedrange": True}
        return style.figure(
            traces,
            max(10, self.height + 4),
            xaxis=fixed | {"range": [-2, self.width + 2]},
            yaxis=fixed | {"range": [self.height + 2, -2]},
            margin={"l": 0, "r": 0, "t": 0, "b": 0},
            hovermode="closest",
            barmode="overlay",
            dragmode=False,
            meta={"width": self.width},
        )
