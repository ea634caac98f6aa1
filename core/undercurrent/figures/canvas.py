"""Boxes, text and arrows, gathered by their look into a few plotly shapes, which draw fast."""

import cmath
from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import plotly.graph_objects as go

from undercurrent.figures import style
from undercurrent.figures.graph_layout import Box, Point
from undercurrent.figures.style import INK

BAND, FRAME, ARROW, NODE, BAR, MARK = range(6)  # from the back to the front
CLEAR = "rgba(0,0,0,0)"
HEAD, BARBS = 7.5, (1 + 0.36j, 1 - 0.36j)  # an arrowhead's length, and its corners from its axis


class Canvas:
    """Coordinates are pixels with y running down. A wider page stretches x alone."""

    def __init__(self, width: float, height: float) -> None:
        self.width, self.height = width, height
        self._paths: dict[tuple[int, str, str, float, str], list[str]] = defaultdict(list)
        self._texts: list[tuple[float, float, str, str, int, str]] = []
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
        corners = (x, y), (right, y), (right, bottom), (x, bottom)
        self._paths[layer, fill, edge, width, dash].append(f"{_path(corners)}Z")

    def arrow(
        self, path: list[Point], colour: str, width: float, dash: str = "solid", head: bool = True
    ) -> None:
        self._paths[ARROW, CLEAR, colour, width, dash].append(_path(path))
        if head:
            tip, before = complex(*path[-1]), complex(*path[-2])
            back = cmath.rect(HEAD + 1.3 * width, cmath.phase(before - tip))
            corners = [(z.real, z.imag) for z in (tip, *(tip + back * side for side in BARBS))]
            self._paths[ARROW, colour, colour, 0, "solid"].append(f"{_path(corners)}Z")

    def text(
        self, at: Point, markup: str, colour: str = INK, size: int = 13, side: str = "center"
    ) -> None:
        """`side` is where the text lies from the point."""
        self._texts.append((*at, markup, colour, size, f"middle {side}"))

    def target(self, box: Box, hover: str, meaning: Any = None) -> None:
        """A place to hover or click on. A click hands back its `meaning`."""
        self._targets.append((box, hover, meaning))

    def figure(self) -> go.Figure:
        shapes = [
            {"type": "path", "path": "".join(paths), "layer": "below"}
            | {"fillcolor": fill, "fillrule": "nonzero"}
            | {"line": {"color": edge, "width": width, "dash": dash}}
            for (_, fill, edge, width, dash), paths in sorted(
                self._paths.items(), key=lambda pair: pair[0][0]
            )
        ]
        traces = []
        if self._texts:
            x, y, markup, colours, sizes, sides = zip(*self._texts, strict=True)
            text = {"mode": "text", "text": markup, "textposition": sides}
            font = {"textfont": {"color": colours, "size": sizes}}
            traces.append(style.dots(x, y, None) | text | font)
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
                    "marker": {"color": CLEAR, "line": {"width": 0}},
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
            shapes=shapes,
            hovermode="closest",
            barmode="overlay",
            dragmode=False,
            meta={"width": self.width},
        )


def _path(points: Iterable[Point]) -> str:
    return "M" + "L".join(f"{x:.1f},{y:.1f}" for x, y in points)
