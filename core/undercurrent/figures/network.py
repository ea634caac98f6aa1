"""Networks as pictures: all the levels, one flattening, and one variable's nets side by side."""

import networkx as nx
import plotly.graph_objects as go

from undercurrent.figures.canvas import Canvas
from undercurrent.figures.graph_layout import lay_out, nets_layout
from undercurrent.figures.nodes import draw_absent, draw_backdrop, draw_cause, draw_node
from undercurrent.figures.style import CAUSE_COLOUR, ORANGE, tint
from undercurrent.rbn.flattening import as_net, gained, nets_of
from undercurrent.rbn.model import RBN, TOP, Net, Place
from undercurrent.rbn.network import Marginals


def levels_figure(rbn: RBN, opened: str | None) -> go.Figure:
    """Every variable, and every arrow that any net has."""
    layout = lay_out(rbn, bars=False)
    canvas = draw_backdrop(rbn, layout, {}, rbn.variables)
    for arrow, path in layout.causes.items():
        draw_cause(canvas, rbn.nets, arrow, path)
    for name, box in layout.nodes.items():
        draw_node(canvas, rbn, name, box, None, outline=ORANGE if name == opened else None)
    return canvas.figure()


def flattening_figure(
    rbn: RBN, flattening: nx.DiGraph, marginals: Marginals, before: Net | None = None
) -> go.Figure:
    """Arrows that differ from the flattening `before` stand out."""
    layout, assignment = lay_out(rbn, bars=True), flattening.graph["assignment"]
    canvas = draw_backdrop(rbn, layout, assignment, flattening)
    now = as_net(rbn, flattening)
    added, removed = (gained(now, before), gained(before, now)) if before else ([], [])
    nets = nets_of(rbn, flattening)
    for arrow, path in layout.causes.items():
        if arrow in added:
            draw_cause(canvas, nets, arrow, path, ORANGE, 3.5)
        elif arrow in now.arrows:
            draw_cause(canvas, nets, arrow, path)
        elif before and arrow in removed:
            canvas.arrow(path, tint(ORANGE, 0.5), 2, "dot", head=not before.is_undecided(arrow))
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
    states = () if place == TOP else rbn.variables[place.superior].states
    siblings = [rbn.nets.get(Place(place.superior, state)) for state in states]
    for arrow in net.arrows:
        common = all(other is not None and not other.lacks(arrow, net) for other in siblings)
        look = (CAUSE_COLOUR, 1.4) if common else (ORANGE, 3)
        draw_cause(canvas, {place: net}, arrow, layout.causes[arrow], *look)
    for name, box in layout.nodes.items():
        if name in net.tables:
            draw_node(canvas, rbn, name, box, marginals.get(name))
        else:
            draw_absent(canvas, name, box)
    return canvas.figure()
