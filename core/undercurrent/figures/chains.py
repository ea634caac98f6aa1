"""One parameter's draws, which are [chain, draw]."""

import numpy as np
import plotly.graph_objects as go

from undercurrent.arrays import Floats
from undercurrent.figures import style
from undercurrent.figures.style import BLUE, MUTED, SERIES, Part, tint

HEIGHT, MOST_DRAWS, BINS = 280, 500, 20


def trace_plot(draws: Floats, name: str, simulated: bool) -> go.Figure:
    shown = np.arange(0, draws.shape[1], 1 + (draws.shape[1] - 1) // MOST_DRAWS)
    traces = [
        style.line(shown, chain[shown], tint(c, 0.6), 1)
        for c, chain in zip(SERIES, draws, strict=False)
    ]
    return style.plot(traces, HEIGHT, (style.axis("Draw"), style.axis(name)), simulated)


def rank_plot(draws: Floats, simulated: bool) -> go.Figure:
    ranks = draws.argsort(axis=None).argsort().reshape(draws.shape) * BINS // draws.size
    middles = (np.arange(BINS) + 0.5) * 100 / BINS
    traces = [style.line([0, 100], [100 / BINS] * 2, MUTED, 1, dash="dot")]
    for colour, chain_ranks in zip(SERIES, ranks, strict=False):
        shares = 100 * np.bincount(chain_ranks, minlength=BINS) / len(chain_ranks)
        traces.append(style.line(middles, shares, colour, shape="hvh"))
    y_axis = style.axis("Share of the run (%)", rangemode="tozero")
    return style.plot(traces, HEIGHT, (style.axis("Rank among all draws (%)"), y_axis), simulated)


def prior_and_posterior(prior: Floats, posterior: Floats, name: str, simulated: bool) -> go.Figure:
    limits = np.concatenate([np.quantile(prior, [0.05, 0.9]), np.quantile(posterior, [0, 0.995])])
    edges = np.linspace(limits.min(), limits.max(), 2 * BINS + 1)
    middles, traces = (edges[1:] + edges[:-1]) / 2, []
    notes: list[Part] = []
    for words, draws, colour in (("Before the data", prior, MUTED), ("After", posterior, BLUE)):
        shares = 100 * np.histogram(draws, edges)[0] / draws.size
        fill = {"fill": "tozeroy", "fillcolor": tint(colour, 0.2)}
        traces.append(style.line(middles, shares, colour, shape="hvh") | fill)
        corner = {"xref": "paper", "yref": "paper", "xanchor": "right"}
        notes.append(style.label(f"<b>{words}</b>", 1, 1 - 0.1 * len(notes), colour, **corner))
    axes = style.axis(name), style.axis("Share of draws (%)")
    return style.plot(traces, HEIGHT, axes, simulated, notes)
