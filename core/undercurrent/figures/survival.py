"""A network's survival beside what happened."""

import pandas as pd
import plotly.graph_objects as go

from undercurrent.figures import style
from undercurrent.figures.comparisons import by_model, labelled_lines
from undercurrent.figures.style import PAPER, SERIES, as_text
from undercurrent.rbn.learning.verdicts import KAPLAN_MEIER
from undercurrent.words import percent


def survival_curves(curves: pd.DataFrame) -> go.Figure:
    """One variable's rows of `Validation.curves`. Steps are Kaplan-Meier, and dots the network."""
    traces, labels = [], []
    for i, (state, curve) in enumerate(curves.groupby("state", sort=False)):
        colour = SERIES[i % len(SERIES)]
        seen, said = curve[curve["source"] == KAPLAN_MEIER], curve[curve["source"] != KAPLAN_MEIER]
        traces.append(style.line(seen["years"], 100 * seen["surviving"], colour, shape="hv"))
        hover = [f"{as_text(state)}: {percent(chance)}" for chance in said["surviving"]]
        ring = {"color": PAPER, "width": 1.5}
        alive = 100 * said["surviving"]
        traces.append(style.dots(said["years"], alive, hover, color=colour, size=12, line=ring))
        text = f"{as_text(state, 18)} ({curve['patients'].iloc[0]:,})"
        labels.append((text, alive.iloc[-1], colour))
    return style.figure(
        traces,
        380,
        xaxis=style.axis("Years", range=[0, 1.02 * curves["years"].max()]),
        yaxis=style.axis("Alive (%)", range=[0, 102]),
        annotations=style.end_labels(labels, 0, 102, 6),
        margin={"l": 10, "r": 150, "t": 10, "b": 10},
    )


def calibration_chart(calibration: pd.DataFrame, words: str) -> go.Figure:
    """Each dot is a quarter of the patients, ranked by their forecast."""
    points = calibration.assign(x=100 * calibration["predicted"], y=100 * calibration["observed"])
    titles = f"Forecast chance of {words} (%)", "Share who did (%)"
    return labelled_lines(by_model(points), *titles, simulated=False, diagonal=True)
