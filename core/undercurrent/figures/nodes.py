"""The parts of a network's picture: levels, frames, and nodes with their bars."""

import textwrap
from collections.abc import Collection, Mapping

from undercurrent.figures import style
from undercurrent.figures.canvas import BAND, BAR, FRAME, MARK, NODE, Canvas
from undercurrent.figures.graph_layout import HEADER, MOST_ROWS, ROW, WIDTH, Box, Layout, Point
from undercurrent.figures.style import CAUSE_COLOUR, FAINT, INK, MUTED, ORANGE, PAPER, as_text, tint
from undercurrent.rbn.model import ABSENT, RBN, Arrow, Net, Place
from undercurrent.words import percent

type Chances = dict[str, float]

SURROGATE_MARK = "†"
CHARACTER_PIXELS = 6.2
VISIBLE_MOVE = 0.005
RISE, FALL = (f'<span style="color:{ORANGE};font-size:10px">{sign}</span>' for sign in "▲▼")


def level_colour(rbn: RBN, level: str) -> str:
    return style.LEVEL_COLOURS[rbn.levels.index(level) % len(style.LEVEL_COLOURS)]


def draw_backdrop(
    rbn: RBN, layout: Layout, assignment: Mapping[str, str], present: Collection[str]
) -> Canvas:
    """The levels' bands, the frames, and the arrows of level."""
    canvas = Canvas(WIDTH, layout.height)
    for level, band in layout.bands.items():
        colour = level_colour(rbn, level)
        canvas.box(BAND, band, tint(colour, 0.06))
        if len(layout.bands) > 1:
            canvas.text((8, band.y + 13), f"<b>{as_text(level, 40)}</b>", colour, 15, "right")
    for frame in layout.frames:
        if frame.superiors:
            colour, box = level_colour(rbn, rbn.level(frame.superiors[0])), frame.box
            canvas.box(FRAME, box, tint(PAPER, 0.6), tint(colour, 0.6), 1.2, "dash")
            names = [f"{s}: {assignment[s]}" if s in assignment else s for s in frame.superiors]
            title = as_text("; ".join(names), int(box.width / CHARACTER_PIXELS))
            canvas.text((box.centre[0], box.y + 11), title, colour)
    for (superior, frame), path in layout.levels.items():
        if superior in present and any(member in present for member in frame.members):
            canvas.arrow(path, level_colour(rbn, rbn.level(superior)), 2, "dash")
    return canvas


def draw_cause(
    canvas: Canvas,
    nets: Mapping[Place, Net],
    arrow: Arrow,
    path: list[Point],
    colour: str = CAUSE_COLOUR,
    width: float = 1.4,
) -> None:
    """An arrow of these `nets`. It has no head if none of them can tell its direction."""
    found = {place: net.support[arrow] for place, net in nets.items() if arrow in net.support}
    headless = bool(found) and all(support.undecided for support in found.values())
    canvas.arrow(path, colour, width, head=not headless)
    if found:
        lines = [f"<b>{as_text(' → '.join(arrow))}</b>"]
        for place, support in found.items():
            parts = [
                "" if support.strength is None else f"in {support.strength:.0%} of resamples",
                "required" * support.required,
                "direction undecided" * support.undecided,
            ]
            lines.append(as_text(f"{place.state or 'Top net'}: {', '.join(filter(None, parts))}"))
        x, y = path[len(path) // 2]
        canvas.target(Box(x - 6, y - 6, 12, 12), "<br>".join(lines), [])


def draw_node(
    canvas: Canvas,
    rbn: RBN,
    name: str,
    box: Box,
    chances: Chances | None,
    fixed: str | None = None,
    outline: str | None = None,
    before: Chances | None = None,
) -> None:
    """A network variable has a solid header. `fixed` is the state that it was given.

    A line beneath each bar shows how far it has moved from `before`.
    """
    colour, variable = level_colour(rbn, rbn.level(name)), rbn.variables[name]
    solid = name in rbn.network_variables
    header = Box(box.x, box.y, box.width, HEADER if chances else box.height)
    canvas.box(NODE, box, PAPER, *((outline, 6) if outline else (colour, 1.5)))
    canvas.box(BAR, header, colour if solid else tint(colour, 0.14))
    mark = SURROGATE_MARK if variable.surrogate else ""
    title = as_text(name, int((box.width - 8) / 7.2)) + mark
    canvas.text(header.centre, f"<b>{title}</b>", PAPER if solid else INK, 14)
    about = [variable.description, variable.surrogate and f"Surrogate: {variable.surrogate}"]
    lines = [as_text(line) for part in about for line in textwrap.wrap(part, 50)]
    canvas.target(header, "<br>".join([f"<b>{as_text(name)}</b>", *lines]), [name])
    if not chances:
        return

    now, earlier = _when_present(rbn, name, chances), _when_present(rbn, name, before or chances)
    for row, states in enumerate(_rows(now, earlier, fixed)):
        label = states[0] if len(states) == 1 else f"{len(states)} others"
        chance, was = (sum(each.get(state, 0.0) for state in states) for each in (now, earlier))
        slot = Box(box.x + 2, box.y + HEADER + 3 + row * ROW, box.width - 4, ROW)
        bar = Box(slot.x, slot.y + 1, slot.width * chance, ROW - 2)
        canvas.box(BAR, bar, tint(colour, 0.5 if label == fixed else 0.27))
        number = as_text(percent(chance))
        hover = f"{as_text(name)} = {as_text(label)}: {chance:.1%}"
        if abs(chance - was) >= VISIBLE_MOVE:
            left, length = slot.x + slot.width * min(chance, was), slot.width * abs(chance - was)
            canvas.box(MARK, Box(left, slot.bottom - 3, length, 2.5), ORANGE)
            number, hover = f"{RISE if chance > was else FALL}{number}", f"{hover}, from {was:.1%}"
        words, middle = as_text(label, int((box.width - 50) / CHARACTER_PIXELS)), slot.centre[1]
        words = f"<b>{words}</b>" if label == fixed else words
        canvas.text((box.x + 5, middle), words, side="right")
        canvas.text((box.right - 4, middle), number, side="left")
        canvas.target(slot, hover, [name, *states] if len(states) == 1 else [name])


def draw_absent(canvas: Canvas, name: str, box: Box) -> None:
    canvas.box(NODE, box, tint(FAINT, 0.4), tint(MUTED, 0.5), 1, "dot")
    canvas.text(box.centre, f"{as_text(name, int(box.width / 7.2))}<br><i>absent</i>", MUTED)


def _when_present(rbn: RBN, name: str, chances: Chances) -> Chances:
    """The states' chances when the variable is present, then any chance of being absent."""
    declared = rbn.variables[name].states
    present = sum(chances[state] for state in declared) or 1.0
    absent = {ABSENT: chances[ABSENT]} if chances.get(ABSENT) else {}
    return {state: chances[state] / present for state in declared} | absent


def _rows(now: Chances, earlier: Chances, fixed: str | None) -> list[list[str]]:
    """The states that each row stands for. Where there are too many, the unlikely share one."""
    states = list(earlier | now)
    if len(states) <= MOST_ROWS:
        return [[state] for state in states]
    likeliest = sorted(states, key=lambda s: (s not in (fixed, ABSENT), -now.get(s, 0.0)))
    kept = likeliest[: MOST_ROWS - 1]
    return [[state] for state in states if state in kept] + [likeliest[len(kept) :]]
