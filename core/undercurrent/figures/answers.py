"""Answers as pictures: the network under a scenario, and ranked bars."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

import plotly.graph_objects as go

from undercurrent.figures import style
from undercurrent.figures.canvas import MARK, Canvas
from undercurrent.figures.graph_layout import Box, lay_out
from undercurrent.figures.nodes import draw_absent, draw_backdrop, draw_cause, draw_node
from undercurrent.figures.style import BLUE, CAUSE_COLOUR, INK, MUTED, ORANGE, PAPER, tint
from undercurrent.rbn.model import RBN, Arrow
from undercurrent.rbn.network import Marginals
from undercurrent.rbn.scenario import Scenario

BAR_PIXELS = 30
MOST_BOLD_ARROWS = 50  # past this, only those of the outcome and the findings are dark


@dataclass(frozen=True)
class Highlight:
    """A path, and the states that stand out on it."""

    arrows: Collection[Arrow] = ()
    states: Mapping[str, str] = field(default_factory=dict)
    variables: Collection[str] = ()


def scenario_figure(
    rbn: RBN,
    scenario: Scenario,
    marginals: Marginals,
    before: Marginals,
    outcome: str,
    highlight: Highlight | None = None,
) -> go.Figure:
    """Every variable's bars, and how far they have moved from `before`."""
    layout, lit = lay_out(rbn, bars=True), highlight or Highlight()
    present = {
        name
        for name, variable in rbn.variables.items()
        if any(marginals[name][state] for state in variable.states)
    }
    known = {n: f for n, f in scenario.findings.items() if isinstance(f, str)} | scenario.settings
    canvas = draw_backdrop(rbn, layout, {}, present)
    tags = {outcome: "outcome"}
    tags |= {n: "known" if n in known else "evidence" for n in scenario.findings}
    tags |= dict.fromkeys(scenario.settings, "set")
    crowded = len(layout.causes) > MOST_BOLD_ARROWS
    cut = () if scenario.reading == "observing" else scenario.settings
    for (start, end), path in layout.causes.items():
        if (start, end) in lit.arrows:
            draw_cause(canvas, rbn.nets, (start, end), path, ORANGE, 3.5)
        elif end in cut or not {start, end} <= present:
            canvas.arrow(path, tint(MUTED, 0.5), 1.4, "dot")
        else:
            faint = highlight or (crowded and tags.keys().isdisjoint((start, end)))
            colour = tint(CAUSE_COLOUR, 0.25) if faint else CAUSE_COLOUR
            draw_cause(canvas, rbn.nets, (start, end), path, colour)
    for (superior, frame), path in layout.levels.items():
        if any((superior, member) in lit.arrows for member in frame.members):
            canvas.arrow(path, ORANGE, 3.5)

    on_path = {name for arrow in lit.arrows for name in arrow} | set(lit.variables)
    for name, box in layout.nodes.items():
        if name in present:
            fixed = known.get(name) or lit.states.get(name)
            outline = ORANGE if name in on_path else INK if name in tags else None
            earlier = None if name in known else before[name]
            draw_node(canvas, rbn, name, box, marginals[name], fixed, outline, earlier)
        else:
            draw_absent(canvas, name, box)
        if name in tags:
            _draw_tag(canvas, box, tags[name])
    return canvas.figure()


def _draw_tag(canvas: Canvas, node: Box, word: str) -> None:
    width = 10 + 6.4 * len(word)
    tag = Box(node.right - width + 3, node.bottom - 1, width, 14)
    canvas.box(MARK, tag, INK)
    canvas.text(tag.centre, word, PAPER, 12)


def ranked_bars(
    labels: Sequence[str],
    values: Sequence[float],
    texts: Sequence[str],
    title: str,
    starts: Sequence[float] | None = None,
) -> go.Figure:
    """Chances or their changes, in points, the first at the top. Bars run from their `starts`."""
    lefts = [100 * start for start in starts] if starts is not None else [0.0] * len(values)
    lengths = [100 * value - left for value, left in zip(values, lefts, strict=True)]
    ends = [*lefts, *(100 * value for value in values)] or [0.0]
    low, high = min(ends), max(ends)
    room = (0.22 if starts is None else 0.6) * (high - low) or 1.0
    colours = [ORANGE if length < 0 else BLUE for length in lengths]
    bars = style.bars(lengths, range(len(labels)), texts, colours)
    bars |= {"base": lefts, "constraintext": "none"}
    span = [low - room * (min(lengths, default=0) < 0), high + room]
    x_axis = style.axis(title, range=span, fixedrange=True, zeroline=True, zerolinecolor=MUTED)
    height, margin = 80 + BAR_PIXELS * len(labels), {"l": 10, "r": 10, "t": 10, "b": 60}
    return style.figure([bars], height, x_axis, style.rows_axis(labels), margin=margin)
