"""Networks as pictures: all the levels, one flattening, and one variable's nets side by side."""

import textwrap
from collections.abc import Collection, Mapping
from functools import lru_cache

import networkx as nx
import plotly.graph_objects as go

from core.figures.canvas import BAND, BAR, FRAME, NODE, Canvas
from core.figures.graph_layout import (
    HEADER,
    MOST_ROWS,
    ROW,
    WIDTH,
    Arrow,
    Box,
    Layout,
    lay_out,
    lay_out_net,
    node_size,
)
from core.figures.style import (
    FAINT,
    INK,
    LEVEL_COLOURS,
    MUTED,
    ORANGE,
    PAPER,
    as_text,
    percent,
    tint,
)
from core.rbn.flattening import causes
from core.rbn.model import ABSENT, RBN, Place
from core.rbn.network import Marginals

SURROGATE_MARK = "†"
CAUSE_COLOUR = "#46515e"
CHARACTER_PIXELS = 6.2


def level_colour(rbn: RBN, level: str) -> str:
    return LEVEL_COLOURS[rbn.levels.index(level) % len(LEVEL_COLOURS)]


def levels_figure(rbn: RBN, opened: str | None) -> go.Figure:
    """Every variable, and every arrow that any net has."""
    layout = lay_out(rbn, bars=False)
    canvas = draw_backdrop(rbn, layout, {}, rbn.variables)
    for path in layout.causes.values():
        canvas.arrow(path, CAUSE_COLOUR, 1.4)
    for name, box in layout.nodes.items():
        draw_node(canvas, rbn, name, box, None, highlighted=name == opened)
    return canvas.figure()


def flattening_figure(
    rbn: RBN, flattening: nx.DiGraph, marginals: Marginals, before: nx.DiGraph | None = None
) -> go.Figure:
    """Arrows that differ from the flattening `before` stand out."""
    layout, assignment = lay_out(rbn, bars=True), flattening.graph["assignment"]
    canvas = draw_backdrop(rbn, layout, assignment, flattening)
    now = causes(flattening)
    earlier = now if before is None else causes(before)
    for arrow, path in layout.causes.items():
        if arrow in now and arrow in earlier:
            canvas.arrow(path, CAUSE_COLOUR, 1.4)
        elif arrow in now:
            canvas.arrow(path, ORANGE, 3.5)
        elif arrow in earlier:
            canvas.arrow(path, tint(ORANGE, 0.5), 2, "dot")
    for name, box in layout.nodes.items():
        if name in flattening:
            draw_node(canvas, rbn, name, box, marginals[name], fixed=assignment.get(name))
        else:
            draw_absent(canvas, name, box)
    return canvas.figure()


def net_figure(rbn: RBN, place: Place, marginals: Marginals) -> go.Figure:
    """One value's net. Arrows that its siblings do not all have stand out."""
    layout, net = nets_layout(rbn, place.superior), rbn.nets[place]
    canvas = Canvas(layout.bands[""].width, layout.height)
    siblings = [
        rbn.nets.get(Place(place.superior, s)) for s in rbn.variables[place.superior].states
    ]
    for arrow in net.arrows:
        common = all(other is not None and arrow in other.arrows for other in siblings)
        canvas.arrow(layout.causes[arrow], *((CAUSE_COLOUR, 1.4) if common else (ORANGE, 3)))
    for name, box in layout.nodes.items():
        if name in net.tables:
            draw_node(canvas, rbn, name, box, marginals.get(name))
        else:
            draw_absent(canvas, name, box)
    return canvas.figure()


@lru_cache(maxsize=64)
def nets_layout(rbn: RBN, superior: str) -> Layout:
    nets = [net for place, net in rbn.nets.items() if place.superior == superior]
    sizes = {name: node_size(rbn, name, bars=True) for net in nets for name in net.tables}
    arrows: list[Arrow] = list(dict.fromkeys(arrow for net in nets for arrow in net.arrows))
    return lay_out_net(sizes, arrows)


def draw_backdrop(
    rbn: RBN, layout: Layout, assignment: Mapping[str, str], present: Collection[str]
) -> Canvas:
    """The levels' bands, the frames, and the arrows of level."""
    canvas = Canvas(WIDTH, layout.height)
    for level, band in layout.bands.items():
        colour = level_colour(rbn, level)
        canvas.box(BAND, band, tint(colour, 0.06))
        if len(layout.bands) > 1:
            canvas.text(8, band.y + 13, f"<b>{as_text(level, 40)}</b>", colour, 15, "right")
    for frame in layout.frames:
        if frame.superiors:
            colour, box = level_colour(rbn, rbn.level(frame.superiors[0])), frame.box
            canvas.box(FRAME, box, tint(PAPER, 0.6), tint(colour, 0.6), 1.2, "dash")
            names = [f"{s}: {assignment[s]}" if s in assignment else s for s in frame.superiors]
            title = as_text("; ".join(names), int(box.width / CHARACTER_PIXELS))
            canvas.text(box.centre[0], box.y + 11, title, colour)
    for (superior, frame), path in layout.levels.items():
        if superior in present and any(member in present for member in frame.members):
            canvas.arrow(path, level_colour(rbn, rbn.level(superior)), 2, "dash")
    return canvas


def draw_node(
    canvas: Canvas,
    rbn: RBN,
    name: str,
    box: Box,
    chances: dict[str, float] | None,
    fixed: str | None = None,
    highlighted: bool = False,
) -> None:
    """A network variable has a solid header. `fixed` is the state that it was given."""
    colour, variable = level_colour(rbn, rbn.level(name)), rbn.variables[name]
    solid = name in rbn.network_variables
    header = Box(box.x, box.y, box.width, HEADER if chances else box.height)
    canvas.box(NODE, box, PAPER, *((ORANGE, 6) if highlighted else (colour, 1.5)))
    canvas.box(BAR, header, colour if solid else tint(colour, 0.14))
    title = as_text(name, int((box.width - 8) / 7.2)) + (
        SURROGATE_MARK if variable.surrogate else ""
    )
    canvas.text(*header.centre, f"<b>{title}</b>", PAPER if solid else INK, 14)
    about = [variable.description, variable.surrogate and f"Surrogate: {variable.surrogate}"]
    lines = [as_text(line) for part in about for line in textwrap.wrap(part, 50)]
    canvas.target(header.centre, "<br>".join([f"<b>{as_text(name)}</b>", *lines]), [name])
    for row, (state, chance) in enumerate(_rows(rbn, name, chances or {}, fixed)):
        y = box.y + HEADER + 3 + row * ROW
        bar = Box(box.x + 2, y + 1, (box.width - 4) * chance, ROW - 2)
        canvas.box(BAR, bar, tint(colour, 0.5 if state == fixed else 0.27))
        words = as_text(state, int((box.width - 44) / CHARACTER_PIXELS))
        middle = y + ROW / 2
        canvas.text(box.x + 5, middle, f"<b>{words}</b>" if state == fixed else words, side="right")
        canvas.text(box.right - 5, middle, as_text(percent(chance)), side="left")
        hover = f"{as_text(name)} = {as_text(state)}: {chance:.1%}"
        canvas.target((box.centre[0], middle), hover, [name, state])


def draw_absent(canvas: Canvas, name: str, box: Box) -> None:
    canvas.box(NODE, box, tint(FAINT, 0.4), tint(MUTED, 0.5), 1, "dot")
    canvas.text(*box.centre, f"{as_text(name, int(box.width / 7.2))}<br><i>absent</i>", MUTED)


def _rows(
    rbn: RBN, name: str, chances: dict[str, float], fixed: str | None
) -> list[tuple[str, float]]:
    """The states' chances when the variable is present, then its chance of being absent."""
    own = rbn.variables[name].states
    absent = 0.0 if ABSENT in own else chances.get(ABSENT, 0.0)
    present = sum(chances.get(state, 0.0) for state in own) or 1.0
    rows = [(state, chances[state] / present) for state in own if state in chances]
    last = [(ABSENT, absent)] if absent > 0 else []
    if len(rows) + len(last) > MOST_ROWS:
        likeliest = sorted(rows, key=lambda row: (row[0] != fixed, -row[1]))
        kept = likeliest[: MOST_ROWS - 1 - len(last)]
        rest = sum(chance for _, chance in likeliest[len(kept) :])
        rows = [row for row in rows if row in kept] + [(f"{len(rows) - len(kept)} others", rest)]
    return rows + last
