"""Where each variable and arrow of a network goes, in pixels, with y running down.

Each level is a band. Within it, the variables beneath the same superiors share a frame. The
layout covers the arrows of all nets at once, so nothing moves from one flattening to the next.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise, permutations
from threading import Lock
from typing import Any

import numpy as np
import pygraphviz

from undercurrent.rbn.model import RBN, Arrow

type Point = tuple[float, float]

type Block = tuple[dict[str, Box], Point]  # a group's boxes from its own corner, and its size

WIDTH = 920
NODE_WIDTH, NARROW_NODE_WIDTH = 150, 86
HEADER, ROW, MOST_ROWS = 23, 16, 8
FRAME_PAD, FRAME_TITLE, BAND_TITLE, GAP = 9, 22, 26, 14
NODE_GAP = 28
MOST_IN_GRID, MOST_IN_ROW = 5, 7
MOST_ROUTED_ARROWS = 150  # bending more than this around the nodes takes seconds

_GRAPHVIZ = Lock()  # it is not thread-safe


@dataclass(frozen=True)
class Box:
    x: float
    y: float
    width: float
    height: float

    @property
    def right(self) -> float:
        return self.x + self.width

    @property
    def bottom(self) -> float:
        return self.y + self.height

    @property
    def centre(self) -> Point:
        return self.x + self.width / 2, self.y + self.height / 2

    def moved(self, x: float, y: float) -> Box:
        return replace(self, x=self.x + x, y=self.y + y)


@dataclass(frozen=True)
class Frame:
    superiors: tuple[str, ...]  # none, for variables of the top net
    members: tuple[str, ...]
    box: Box


@dataclass(frozen=True)
class Layout:
    nodes: dict[str, Box]
    frames: list[Frame]
    bands: dict[str, Box]
    causes: dict[Arrow, list[Point]]
    levels: dict[tuple[str, Frame], list[Point]]  # from a superior to a frame beneath it

    @property
    def height(self) -> float:
        return max(band.bottom for band in self.bands.values())


def node_size(rbn: RBN, name: str, bars: bool) -> Point:
    states = rbn.states[name]
    if not bars:
        return min(NODE_WIDTH, max(64, 26 + 7.6 * len(name))), HEADER + 7
    longest = max(map(len, states))
    width = max(NARROW_NODE_WIDTH, 22 + 7.4 * len(name), 68 + 6.2 * longest)
    return min(NODE_WIDTH, width), HEADER + ROW * min(len(states), MOST_ROWS) + 5


@lru_cache(maxsize=32)
def lay_out(rbn: RBN, bars: bool) -> Layout:
    """`bars` leaves room in each node for its probabilities."""
    arrows = list(dict.fromkeys(arrow for net in rbn.nets.values() for arrow in net.arrows))
    nodes: dict[str, Box] = {}
    frames: list[Frame] = []
    bands: dict[str, Box] = {}
    y = 0.0
    for level in rbn.levels:
        groups: dict[tuple[str, ...], dict[str, Point]] = {}
        for name in rbn.depths:
            if rbn.level(name) == level:
                groups.setdefault(tuple(rbn.superiors(name)), {})[name] = node_size(rbn, name, bars)

        order = sorted(groups, key=lambda group: _wanted_x(group, groups[group], arrows, nodes))
        blocks = _flattest([_shapes(groups[s], arrows, framed=bool(s)) for s in order])
        corners, bottom = _shelve([size for _, size in blocks], y + BAND_TITLE, GAP + 8)
        for superiors, (boxes, size), corner in zip(order, blocks, corners, strict=True):
            nodes |= {name: box.moved(*corner) for name, box in boxes.items()}
            frames.append(Frame(superiors, tuple(boxes), Box(*corner, *size)))
        bands[level] = Box(0, y, WIDTH, bottom + GAP - y)
        y = bottom + GAP + 6
    causes, levels = _route(nodes, frames, arrows)
    return Layout(nodes, frames, bands, causes, levels)


def _wanted_x(
    superiors: Sequence[str], members: Collection[str], arrows: list[Arrow], above: dict[str, Box]
) -> float:
    """A framed group should lie beneath its superiors, and its peers on higher levels."""
    links = [*arrows, *(arrow[::-1] for arrow in arrows)] if superiors else []
    tied = [*superiors, *(a for a, b in links if a in above and b in members)]
    return float(np.mean([above[name].centre[0] if name in above else WIDTH for name in tied] or 0))


@lru_cache(maxsize=64)
def nets_layout(rbn: RBN, superior: str) -> Layout:
    """The nets of one network variable, laid out as one, to be shown side by side."""
    nets = [net for place, net in rbn.nets.items() if place.superior == superior]
    sizes = {name: node_size(rbn, name, bars=True) for net in nets for name in net.tables}
    arrows = list(dict.fromkeys(arrow for net in nets for arrow in net.arrows))
    shapes = _shapes(sizes, arrows, framed=False)
    boxes, (width, height) = min(shapes, key=lambda block: block[1][0] + 1.1 * block[1][1])
    causes, _ = _route(boxes, [], arrows)
    return Layout(boxes, [], {"": Box(0, 0, width, height)}, causes, {})


def _flattest(choices: list[list[Block]]) -> list[Block]:
    """One shape of each group, so that together they make the lowest band."""

    def under(height: float) -> list[Block]:
        return [min(shapes, key=lambda b: (max(b[1][1], height), b[1][0])) for shapes in choices]

    heights = sorted({size[1] for shapes in choices for _, size in shapes})
    return min(map(under, heights), key=lambda bs: _shelve([s for _, s in bs], 0, GAP + 8)[1])


def _shapes(sizes: dict[str, Point], arrows: list[Arrow], framed: bool) -> list[Block]:
    """The ways to set out one group that fit the page."""
    inside = [(a, b) for a, b in arrows if a in sizes and b in sizes]
    room = WIDTH - 2 * GAP - 2 * FRAME_PAD * framed
    ways = [_layered(sizes, inside, way, NODE_GAP if framed else 46) for way in ("LR", "TB")]
    if len(sizes) <= MOST_IN_GRID and len(set(map(frozenset, inside))) <= len(sizes) + 2:
        ways += [_grid(sizes, inside, columns + 1) for columns in range(len(sizes))]
    elif not framed and len(sizes) <= MOST_IN_ROW:
        ways.append(_in_a_row(sizes, inside, room))
    fitting = [way for way in ways if max(box.right for box in way.values()) <= room]
    return [_padded(way, framed) for way in fitting or [_wrapped(ways[1], room)]]


def _padded(boxes: dict[str, Box], framed: bool) -> Block:
    pad, title = (FRAME_PAD, FRAME_TITLE) if framed else (0, 0)
    width = max(box.right for box in boxes.values())
    spare = max(0, NODE_WIDTH - width) / 2 if framed else 0  # room for the frame's title
    boxes = {name: box.moved(pad + spare, title) for name, box in boxes.items()}
    return boxes, (width + 2 * (pad + spare), max(box.bottom for box in boxes.values()) + pad)


def _shortest_order(names: Collection[str], arrows: list[Arrow], columns: int) -> tuple[str, ...]:
    """For cells in rows of `columns`. Of equal orders, one whose arrows run forwards."""

    def cost(order: tuple[str, ...]) -> float:
        cells = {name: complex(*divmod(i, columns)) for i, name in enumerate(order)}
        steps = (cells[b] - cells[a] for a, b in arrows)
        return sum(abs(step) ** 4 - 0.1 * (step.real + step.imag) for step in steps)

    return min(permutations(names), key=cost)


def _grid(sizes: dict[str, Point], arrows: list[Arrow], columns: int) -> dict[str, Box]:
    order = _shortest_order(sizes, arrows, columns)
    width, height = (max(side) for side in zip(*sizes.values(), strict=True))
    return {
        name: Box(
            i % columns * (width + NODE_GAP) + (width - sizes[name][0]) / 2,
            i // columns * (height + NODE_GAP),
            *sizes[name],
        )
        for i, name in enumerate(order)
    }


def _layered(
    sizes: dict[str, Point], arrows: list[Arrow], direction: str, rank_gap: float
) -> dict[str, Box]:
    number = {name: i for i, name in enumerate(sizes)}  # so users' names never reach Graphviz
    with _GRAPHVIZ:
        graph = _graph(rankdir=direction, ranksep=rank_gap / 72, nodesep=12 / 72)
        for name, (width, height) in sizes.items():
            graph.add_node(number[name], width=width / 72, height=height / 72)
        graph.add_edges_from((number[a], number[b]) for a, b in arrows)
        graph.layout("dot")
        centres = {name: _point(graph.get_node(i).attr["pos"]) for name, i in number.items()}
    boxes = {
        name: Box(x - sizes[name][0] / 2, y - sizes[name][1] / 2, *sizes[name])
        for name, (x, y) in centres.items()
    }
    left, top = min(b.x for b in boxes.values()), min(b.y for b in boxes.values())
    return {name: box.moved(-left, -top) for name, box in boxes.items()}


def _in_a_row(sizes: dict[str, Point], arrows: list[Arrow], room: float) -> dict[str, Box]:
    """Long arrows arch over the lower nodes."""
    widths, heights = zip(*sizes.values(), strict=True)
    gap = min(NODE_GAP, max(NODE_GAP * 2 / 3, (room - sum(widths)) // len(widths)))
    row, x = {}, 0.0
    for name in _shortest_order(sizes, arrows, len(sizes)):
        row[name] = Box(x, (max(heights) - sizes[name][1]) / 2, *sizes[name])
        x = row[name].right + gap
    return row


def _wrapped(boxes: dict[str, Box], room: float) -> dict[str, Box]:
    """Keep the reading order, but fold it into rows that fit the page."""
    names = sorted(boxes, key=lambda name: (round(boxes[name].centre[1]), boxes[name].x))
    corners, _ = _shelve([(boxes[n].width, boxes[n].height) for n in names], 0, 34, room)
    left = min(x for x, _ in corners)
    return {n: replace(boxes[n], x=x - left, y=y) for n, (x, y) in zip(names, corners, strict=True)}


def _shelve(
    sizes: list[Point], top: float, gap: float, room: float = WIDTH
) -> tuple[list[Point], float]:
    """Corners for blocks set in centred rows, and the bottom of the last row."""
    rows: list[list[Point]] = [[]]
    for size in sizes:
        if rows[-1] and sum(width + gap / 2 for width, _ in [*rows[-1], size]) > room:
            rows.append([])
        rows[-1].append(size)
    corners = []
    for row in rows:
        spare = room - sum(width for width, _ in row)
        between = min(3 * gap, spare / (len(row) + 0.5))
        x = (spare - between * (len(row) - 1)) / 2
        for width, _ in row:
            corners.append((x, top))
            x += width + between
        top += max(height for _, height in row) + gap
    return corners, top - gap


def _route(
    nodes: dict[str, Box], frames: list[Frame], arrows: list[Arrow]
) -> tuple[dict[Arrow, list[Point]], dict[tuple[str, Frame], list[Point]]]:
    """Paths that go around the nodes. An arrow of level ends on the edge of its frame."""
    links = [(superior, frame) for frame in frames for superior in frame.superiors]
    ends: dict[Any, Box] = dict(nodes)
    for superior, frame in links:
        (x, y), box = nodes[superior].centre, frame.box
        apart = 12 * frame.superiors.index(superior)  # ends that touch would stop the routing
        if box.y < y < box.bottom:
            ends[superior, frame] = Box(box.x - 2 if x < box.x else box.right, y - 1 + apart, 2, 2)
        else:
            x = min(max(x, box.x + 16), box.right - 16 - 12 * len(frame.superiors)) + apart
            ends[superior, frame] = Box(x - 1, box.y - 3 if y < box.y else box.bottom, 2, 2)
    for frame in frames:
        if frame.superiors:  # its title is in the way too
            half = min(frame.box.width / 2 - FRAME_PAD, 80)
            ends[frame] = Box(frame.box.centre[0] - half, frame.box.y + 9, 2 * half, 3)
    number = {end: i for i, end in enumerate(ends)}
    pairs: list[tuple[Any, Any]] = [*arrows, *((link[0], link) for link in links)]
    with _GRAPHVIZ:
        splines = "true" if len(pairs) <= MOST_ROUTED_ARROWS else "line"
        graph = _graph(splines=splines, esep="+3", notranslate="true")
        for end, box in ends.items():
            x, y = box.centre
            graph.add_node(
                number[end], width=box.width / 72, height=box.height / 72, pos=f"{x},{-y}"
            )
        graph.add_edges_from(((number[a], number[b]) for a, b in pairs), dir="none")
        graph.layout("nop2")
        paths = [_curve(graph.get_edge(number[a], number[b]).attr["pos"]) for a, b in pairs]
    causes = dict(zip(arrows, paths, strict=False))
    return causes, dict(zip(links, paths[len(arrows) :], strict=True))


def _graph(**attributes: Any) -> Any:
    graph = pygraphviz.AGraph(directed=True, **attributes)
    graph.node_attr.update(shape="box", fixedsize="true", label="")
    return graph


def _point(text: str) -> Point:
    x, y = text.split(",")
    return float(x), -float(y)


def _curve(text: str) -> list[Point]:
    """Points along Graphviz's chain of cubic Bézier curves."""
    controls = np.array([_point(part) for part in text.split()])
    t = np.linspace(0, 1, 9)[1:, None]
    points = [controls[:1]]
    for first, last in pairwise(range(0, len(controls), 3)):
        a, b, c, d = controls[first : last + 1]
        points.append((1 - t) ** 3 * a + 3 * t * (1 - t) * ((1 - t) * b + t * c) + t**3 * d)
    return [(x, y) for x, y in np.vstack(points).round(1).tolist()]
