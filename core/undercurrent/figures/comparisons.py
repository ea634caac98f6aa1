"""Estimates with their intervals, and models side by side."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from undercurrent.figures import style
from undercurrent.figures.style import BLUE, MUTED, ORANGE, SERIES, as_text, tint
from undercurrent.ssm.cohort import Study
from undercurrent.ssm.validation.metrics import CLEAR, guesses, in_words

ROW_PIXELS = 28
MOST_EFFECTS = 12


def forest(
    labels: Sequence[str],
    estimates: pd.DataFrame,
    title: str,
    simulated: bool,
    marks: dict[float, str] | None = None,
) -> go.Figure:
    """`estimates` has three columns: the value, and its lower and upper limit. The first is on top.

    An interval that misses zero is in a stronger colour.
    """
    numbers, traces = estimates.to_numpy(float), []
    is_clear = numbers[:, 1] * numbers[:, 2] > 0
    for colour, rows in ((MUTED, np.flatnonzero(~is_clear)), (BLUE, np.flatnonzero(is_clear))):
        value, lower, upper = numbers[rows].T
        hover = ["{:.2f} ({:.2f} to {:.2f})".format(*row) for row in numbers[rows]]
        lines = {"array": (upper - value).tolist(), "arrayminus": (value - lower).tolist()}
        lines |= {"color": colour, "thickness": 2.5, "width": 0}
        traces.append(style.dots(value, rows, hover, color=colour, size=10) | {"error_x": lines})
    rules = {0.0: ""} | (marks or {})
    upright = {"type": "line", "yref": "paper", "y0": 0, "y1": 1, "layer": "below"}
    looks = [{"color": MUTED, "width": 1}, {"color": ORANGE, "width": 1, "dash": "dot"}]
    shapes = [upright | {"x0": x, "x1": x, "line": looks[x != 0]} for x in rules]
    foot = {"yref": "paper", "yanchor": "bottom"}
    notes = [
        style.label(words, x, 0, ORANGE, **foot, xanchor="left" if x > 0 else "right")
        for x, words in rules.items()
        if words
    ]
    ends = [*rules, *numbers.ravel()]
    room = (max(ends) - min(ends)) / 4 or 1
    x_axis = style.axis(title, range=[min(ends) - room, max(ends) + room])
    y_axis = style.rows_axis(labels) | {"range": [len(labels) - 0.4, -0.6], "autorange": False}
    height = 100 + ROW_PIXELS * len(labels)
    return style.plot(traces, height, (x_axis, y_axis), simulated, notes, shapes, bottom=60)


def effects_chart(effects: pd.DataFrame, study: Study, matters: float) -> go.Figure:
    shown = effects[:MOST_EFFECTS]
    return forest(
        (shown["column"] + ": " + shown["contrast"]).tolist(),
        shown[["effect", "lower90", "upper90"]],
        f"Difference in {study.scale.name} (points; 90% interval)",
        study.simulated,
        dict.fromkeys((-matters, matters), "Matters" if study.scale.mcid else "Beyond noise"),
    )


def rivals_chart(summary: pd.DataFrame, lead: str, simulated: bool) -> go.Figure:
    """A blind guess is left out beside others, as it would squash them."""
    by_name = summary.set_index("model")
    rivals = by_name.drop([lead, *guesses(by_name.index) * (len(by_name) > 2)], errors="ignore")
    gap, margin = rivals["crps_difference"], CLEAR * rivals["crps_error"]
    return forest(
        [in_words(model) for model in rivals.index],
        100 * pd.concat([gap, gap - margin, gap + margin], axis=1) / by_name.loc[lead, "crps"],
        f"How much larger its error is than that of {in_words(lead)} (%)",
        simulated,
    )


def labelled_lines(
    curves: dict[str, pd.DataFrame],
    x_title: str,
    y_title: str,
    simulated: bool,
    diagonal: bool = False,
) -> go.Figure:
    """Each curve has columns x and y, and perhaps lower and upper. The first is the boldest."""
    traces, names, heights = [], [], []
    if diagonal:
        heights = [min(curve["x"].min() for curve in curves.values()), 100]
        traces.append(style.line(heights, heights, MUTED, 1, dash="dot"))
    for i, (name, curve) in enumerate(curves.items()):
        colour, curve = SERIES[i % len(SERIES)], curve.sort_values("x")
        if "lower" in curve:
            x, lower, upper = (curve[column].tolist() for column in ("x", "lower", "upper"))
            traces.append(style.ribbon(x, lower, upper, tint(colour, 0.14)))
        traces.append(style.line(curve["x"], curve["y"], colour, 2 if i else 3.5))
        if len(curve) < 15:
            hover = [f"{as_text(name)}: {y:.3g}" for y in curve["y"]]
            traces[-1] |= style.dots(curve["x"], curve["y"], hover, color=colour, size=7)
            traces[-1]["mode"] = "lines+markers"
        names.append((as_text(name, 28), curve["y"].iloc[-1], colour))
        heights += curve.filter(["y", "lower", "upper"]).to_numpy().ravel().tolist()
    room = (max(heights) - min(heights)) / 15 or 1
    low, high = min(heights) - room, max(heights) + room
    axes = style.axis(x_title), style.axis(y_title, range=[low, high])
    notes = style.end_labels(names, low, high, (high - low) / 15)
    longest = max(len(name) for name, *_ in names)
    return style.plot(traces, 360, axes, simulated, notes, right=30 + 7 * longest)


def by_model(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {str(model): rows for model, rows in table.groupby("model", sort=False)}


def predictive_chart(predictive: pd.DataFrame, study: Study) -> go.Figure:
    """Bands are where simulated cohorts fall, and lines are the real one."""
    columns = {"time": "x", "seen": "y", "lower90": "lower", "upper90": "upper"}
    groups = predictive.rename(columns=columns).groupby("patients")
    curves = dict(sorted(groups, key=lambda group: group[0] != "middle"))
    titles = study.time_unit.capitalize(), study.scale.with_unit
    return labelled_lines(curves, *titles, study.simulated)
