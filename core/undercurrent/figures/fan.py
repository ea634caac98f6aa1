"""One patient's severity: where it has been, and where it is going."""

import pandas as pd
import plotly.graph_objects as go

from undercurrent.figures import style
from undercurrent.figures.style import (
    BLUE,
    FAINT,
    GREEN,
    INK,
    MUTED,
    ORANGE,
    Part,
    as_text,
    dots,
    line,
    tint,
)
from undercurrent.ssm.cohort import Cohort, History
from undercurrent.ssm.forecast.outcomes import ALIVE
from undercurrent.ssm.scales import Scale

HEIGHT, ALIVE_HEIGHT = 390, 110


def fan_chart(
    cohort: Cohort, outcomes: pd.DataFrame, history: History, known_until: float, chosen: float
) -> go.Figure:
    """`outcomes` used what was known up to `known_until`. Later visits are drawn hollow."""
    study, scale, every = cohort.study, cohort.study.scale, outcomes
    outcomes = outcomes.dropna(subset="score_median")  # which it is after a death
    has_ended = history.died and known_until >= history.followed
    times, end = outcomes["time"].tolist(), every["time"].iloc[-1]
    if has_ended:
        end = history.followed + max(history.followed - study.start, study.step) / (
            4 if scale.bands else 20
        )
    # Without an upper limit, the far future's range would squash all that is known.
    near = outcomes[outcomes["time"] <= max(chosen, known_until)] if scale.open_above else outcomes
    reach = max([*history.scores, *near["score_upper90"]])
    low = min([*history.scores, *near["score_lower90"]]) if scale.open_below else scale.low
    room = 0.12 * (reach - low) or scale.grain
    low, top = (
        max(scale.limits[0], low - room * scale.open_below),
        min(scale.limits[1], reach + room),
    )
    ahead = outcomes[outcomes["time"] >= min(known_until, end)]
    at = outcomes[outcomes["time"] == chosen]

    traces = []
    for width, opacity in ((90, 0.16), (50, 0.26)):
        lower, upper = (outcomes[f"latent_{side}{width}"].tolist() for side in ("lower", "upper"))
        traces.append(style.ribbon(times, lower, upper, tint(BLUE, opacity)))
    hover = [
        f"{as_text(study.when(row.time).capitalize())}<br>"
        f"Underlying severity {row.latent_median:.1f} "
        f"({row.latent_lower90:.1f} to {row.latent_upper90:.1f})<br>"
        f"Recorded score {row.score_median:.1f} "
        f"({row.score_lower90:.1f} to {row.score_upper90:.1f})"
        for row in outcomes.itertuples()
    ]
    median = line(times, outcomes["latent_median"], BLUE, 3)
    traces += [
        median | {"hovertext": hover, "hoverinfo": "text"},
        line(ahead["time"], ahead["score_lower90"], ORANGE, 1.8, dash="dash"),
        line(ahead["time"], ahead["score_upper90"], ORANGE, 1.8, dash="dash"),
        line([*at["time"]] * 2, [*at["score_lower90"], *at["score_upper90"]], ORANGE, 3),
        dots(at["time"], at["score_median"], None, color=ORANGE, size=12, symbol="diamond"),
    ]
    used = history.times <= known_until
    for shown, fill, note in ((used, INK, ""), (~used, style.PAPER, ", not used")):
        x, y = history.times[shown].tolist(), history.scores[shown].tolist()
        hover = [as_text(f"{study.when(t)}: {s:g}{note}") for t, s in zip(x, y, strict=True)]
        size = 10 if len(history.times) < 40 else 5
        traces.append(dots(x, y, hover, color=fill, size=size, line={"color": INK, "width": 1.5}))

    names = [("<b>Underlying<br>severity</b>", y, BLUE) for y in outcomes["latent_median"][-1:]]
    words = "<b>Recorded score,</b><br>9 times in 10"
    names += [(words, y, ORANGE) for y in ahead["score_upper90"][-1:]]
    shapes, notes = _bands(scale, low, top)
    notes += style.end_labels(names, low, top, (top - low) * 42 / (HEIGHT - 80))
    if end > cohort.last_time and not has_ended:
        shade, beyond = style.beyond_the_data(cohort.last_time, end)
        shapes, notes = [*shapes, shade], [*notes, beyond]
    if history.died:
        upright = {"type": "line", "yref": "paper", "y0": 0, "y1": 1, "line": {"color": INK}}
        shapes.append(upright | {"x0": history.followed, "x1": history.followed})
        words = "Died" if has_ended else "Died later"
        notes.append(style.label(words, history.followed, 1, INK, yref="paper", yanchor="bottom"))
    start = every["time"].iloc[0]
    x_axis = style.axis(study.time_unit.capitalize(), range=[start - (end - start) / 50, end])
    y_axis = style.axis(scale.with_unit, range=[low, top])
    if ALIVE not in every or has_ended:
        return style.plot(traces, HEIGHT, (x_axis, y_axis), study.simulated, notes, shapes, 120)

    chances = every[ALIVE]
    hover = [
        f"{as_text(study.when(time).capitalize())}: {style.forecast_percent(chance)}"
        for time, chance in zip(every["time"], chances, strict=True)
    ]
    marked = every[every["time"] == chosen]
    traces += [
        line(every["time"], chances, GREEN, 3) | {"hovertext": hover, "hoverinfo": "text"},
        dots(marked["time"], marked[ALIVE], None, color=GREEN, size=10),
    ]
    traces[-2:] = [trace | {"yaxis": "y2"} for trace in traces[-2:]]
    margin = {"xref": "paper", "yref": "y2", "xanchor": "left", "xshift": 6, "align": "left"}
    notes.append(style.label("<b>Chance of<br>being alive</b>", 1, 0.5, GREEN, **margin))
    axes = x_axis | {"anchor": "y2"}, y_axis | {"domain": [0.28, 1]}
    figure = style.plot(traces, HEIGHT + ALIVE_HEIGHT, axes, study.simulated, notes, shapes, 120)
    ticks = {"tickvals": [0, 0.5, 1], "tickformat": ".0%", "showgrid": True, "gridcolor": FAINT}
    return figure.update_layout(yaxis2=style.axis("", domain=[0, 0.21], range=[0, 1.05], **ticks))


def _bands(scale: Scale, low: float, top: float) -> tuple[list[Part], list[Part]]:
    shapes, names = [], []
    tops = [band.lowest for band in scale.bands[1:]] + [top]
    for band, upper in zip(scale.bands, tops, strict=False):
        upper = min(upper, top)
        if upper - max(band.lowest, low) < 0.05 * (top - low):
            continue
        edge = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "layer": "below"}
        rule = {"color": tint(MUTED, 0.45), "width": 1, "dash": "dot"}
        shapes.append(edge | {"y0": band.lowest, "y1": band.lowest, "line": rule})
        corner = {"xref": "paper", "xanchor": "right", "yanchor": "top", "size": 13}
        names.append(style.label(f"<i>{as_text(band.name)}</i>", 1, upper, MUTED, **corner))
    return shapes, names


def chance_bars(chances: dict[str, float]) -> go.Figure:
    names = [as_text(name.capitalize()) for name in chances]
    texts = map(style.forecast_percent, chances.values())
    return style.figure(
        [style.bars(list(chances.values()), names, texts, tint(ORANGE, 0.75))],
        27 * len(chances) + 4,
        xaxis={"visible": False, "range": [0, 1], "fixedrange": True},
        yaxis={"automargin": True, "fixedrange": True, "type": "category", "ticksuffix": "  "},
        margin={"l": 0, "r": 44, "t": 2, "b": 2},
        bargap=0.3,
    )
