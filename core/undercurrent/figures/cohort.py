"""The whole cohort: every trajectory, and the course by arm."""

from typing import Literal

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from undercurrent.figures import style
from undercurrent.figures.style import MUTED, SERIES, Part, as_text, dots, label, line, tint
from undercurrent.ssm.cohort import Cohort

MOST_TRAJECTORIES = MOST_DOTS = 1_000
MOST_COUNTS = 14  # columns of the 'patients seen' table
ROW_PIXELS = 19


def arm_colours(cohort: Cohort) -> dict[str, str]:
    return {arm: SERIES[i % len(SERIES)] for i, arm in enumerate(sorted(cohort.arms.unique()))}


def trajectories(cohort: Cohort, observed: pd.DataFrame) -> go.Figure:
    """A thin line a patient (evenly picked, past MOST_TRAJECTORIES), and a thick one an arm."""
    study, colours, arms = cohort.study, arm_colours(cohort), cohort.arms
    picked = np.linspace(0, len(arms) - 1, min(len(arms), MOST_TRAJECTORIES)).astype(int)
    visits = cohort.visits[cohort.visits["patient"].isin(arms.index[picked])]
    opacity = float(np.clip(3 / np.sqrt(len(picked)), 0.08, 0.5))
    traces, means, names = [], [], []
    for arm, arm_visits in visits.groupby(visits["patient"].map(arms)):
        breaks = np.flatnonzero(~arm_visits["patient"].duplicated())[1:]
        x, y, who = (
            np.insert(arm_visits[name].to_numpy(object), breaks, np.array(None))
            for name in ("time", "score", "patient")
        )
        trace = line(x, y, tint(colours[arm], opacity), 1) | {
            "mode": "lines+markers" if len(visits) <= MOST_DOTS else "lines",
            "marker": {"size": 4},
            "hovertext": [as_text(patient, 40) for patient in who],
            "hoverinfo": "text+x+y",
        }
        traces.append(trace)
        course = observed[observed["arm"] == arm]
        course = course[course["seen"] >= course["seen"].max() / 5]  # not the mean of a straggler
        means.append(line(course["time"], course["score"], colours[arm], 4))
        names.append((f"<b>{as_text(arm, 16)}</b><br>mean", course["score"].iloc[-1], colours[arm]))
    low, high = study.scale.low, visits["score"].max()
    high += (high - low) / 20
    y_axis = style.axis(study.scale.with_unit, range=[low, high])
    ends = style.end_labels(names, low, high, (high - low) / 8)
    return _with_counts(cohort, observed, traces + means, y_axis, cohort.last_time, [], ends)


def course(
    cohort: Cohort,
    observed: pd.DataFrame,
    modelled: pd.DataFrame,
    measure: Literal["score", "responders"],
    title: str,
) -> go.Figure:
    """Dots are the patients who were seen. Lines are the model, for everyone."""
    study, traces, names = cohort.study, [], []
    rate = measure == "responders"
    colours = arm_colours(cohort)
    for i, (arm, colour) in enumerate(colours.items()):
        seen, model = observed[observed["arm"] == arm], modelled[modelled["arm"] == arm]
        hover = [
            as_text(f"{arm}, {study.when(row['time'])}: ")
            + f"{row[measure]:{'.0%' if rate else '.1f'}} among {row['seen']} seen"
            for row in seen.to_dict("records")
        ]
        sizes = (3 + 8 * np.sqrt(seen["seen"] / observed["seen"].max())).tolist()
        nudge = (i - (len(colours) - 1) / 2) * study.step / 12
        times = seen["time"] + nudge
        points = dots(times, seen[measure], hover, color=colour, size=sizes, opacity=1)
        if not rate:
            errors = (1.96 * seen["error"].fillna(0)).tolist()
            points["error_y"] = {"array": errors, "color": colour, "thickness": 1.2, "width": 0}
        traces += [line(model["time"], model[measure], colour, 2.5), points]
        names.append((f"<b>{as_text(arm, 16)}</b>", model[measure].iloc[-1], colour))
    low = 0.0 if rate else study.scale.low
    highest = max(observed[measure].max(), modelled[measure].max(), 0.1 if rate else low)
    high = low + (highest - low) * 1.2
    y_axis = style.axis(title, range=[low, min(high, 1.02) if rate else high])
    y_axis["tickformat"] = ".0%" if rate else ""
    end = modelled["time"].max()
    shade, beyond = style.beyond_the_data(max(cohort.last_time, observed["time"].max()), end)
    ends = style.end_labels(names, low, y_axis["range"][1], (high - low) / 14)
    return _with_counts(cohort, observed, traces, y_axis, end, [shade], [*ends, beyond])


def _with_counts(
    cohort: Cohort,
    observed: pd.DataFrame,
    traces: list[Part],
    y_axis: Part,
    end: float,
    shapes: list[Part],
    annotations: list[Part],
) -> go.Figure:
    """Beneath the axis, how many of each arm were seen at each visit."""
    study, colours = cohort.study, arm_colours(cohort)
    counts = observed.pivot(index="time", columns="arm", values="seen").fillna(0)
    room = (end - study.start) / (2 * MOST_COUNTS)
    shown: list[float] = []
    for time in counts.index:
        if not shown or time - shown[-1] >= room:
            shown.append(time)
    below = {"yref": "paper", "yanchor": "top", "size": 13}
    margin = {"xref": "paper", "xanchor": "left", "xshift": 6}
    notes = [label("<b>Patients seen</b>", 1, 0, MUTED, yshift=-32, **below, **margin)]
    for row, (arm, colour) in enumerate(colours.items()):
        in_row = below | {"yshift": -52 - row * ROW_PIXELS}
        notes.append(label(as_text(arm, 16), 1, 0, colour, **in_row, **margin))
        notes += [label(f"{counts.loc[t, arm]:.0f}", t, 0, colour, **in_row) for t in shown]
    pad = max(end - study.start, study.step) / 40
    x_axis = style.axis(study.time_unit.capitalize(), range=[study.start - pad, end + pad])
    x_axis |= {"automargin": False, "title": {**x_axis["title"], "standoff": 2}}
    bottom = 58 + ROW_PIXELS * len(colours)
    axes, notes = (x_axis, y_axis), [*annotations, *notes]
    return style.plot(traces, 340 + bottom, axes, study.simulated, notes, shapes, 140, bottom)
