"""One patient's severity: where it has been, and where it is going."""

import pandas as pd
import plotly.graph_objects as go

from undercurrent.figures import style
from undercurrent.figures.style import BLUE, INK, MUTED, ORANGE, Part, as_text, dots, line, tint
from undercurrent.ssm.cohort import Cohort, History
from undercurrent.ssm.scales import Scale

HEIGHT = 390


def fan_chart(
    cohort: Cohort, outcomes: pd.DataFrame, history: History, known_until: float, chosen: float
) -> go.Figure:
    """`outcomes` used the visits up to `known_until`. Later ones are drawn hollow."""
    study, scale = cohort.study, cohort.study.scale
    times, end = outcomes["time"].tolist(), outcomes["time"].iloc[-1]
    reach = max(outcomes["score_upper90"].max(), history.scores.max())
    top = min(scale.high, reach + 0.12 * (reach - scale.low))
    ahead = outcomes[outcomes["time"] >= min(known_until, end)]
    at = outcomes[outcomes["time"] == chosen].iloc[0]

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
        line([chosen] * 2, [at["score_lower90"], at["score_upper90"]], ORANGE, 3),
        dots([chosen], [at["score_median"]], None, color=ORANGE, size=12, symbol="diamond"),
    ]
    used = history.times <= known_until
    for shown, fill, note in ((used, INK, ""), (~used, style.PAPER, ", not used")):
        x, y = history.times[shown].tolist(), history.scores[shown].tolist()
        hover = [as_text(f"{study.when(t)}: {s:g}{note}") for t, s in zip(x, y, strict=True)]
        size = 10 if len(history.times) < 40 else 5
        traces.append(dots(x, y, hover, color=fill, size=size, line={"color": INK, "width": 1.5}))

    last = outcomes.iloc[-1]
    names = [
        ("<b>Underlying<br>severity</b>", last["latent_median"], BLUE),
        ("<b>Recorded score,</b><br>9 times in 10", last["score_upper90"], ORANGE),
    ]
    shapes, annotations = _bands(scale, top)
    shade, beyond = style.beyond_the_data(cohort.last_time, end)
    annotations += style.end_labels(names, scale.low, top, (top - scale.low) * 42 / (HEIGHT - 80))
    x_axis = style.axis(study.time_unit.capitalize(), range=[times[0] - (end - times[0]) / 50, end])
    y_axis = style.axis(f"{scale.name} (points)", range=[scale.low, top])
    notes, shapes = [*annotations, beyond], [*shapes, shade]
    return style.plot(traces, HEIGHT, (x_axis, y_axis), study.simulated, notes, shapes, right=120)


def _bands(scale: Scale, top: float) -> tuple[list[Part], list[Part]]:
    shapes, names = [], []
    tops = [band.lowest for band in scale.bands[1:]] + [top]
    for band, upper in zip(scale.bands, tops, strict=False):
        upper = min(upper, top)
        if upper - band.lowest < 0.05 * (top - scale.low):
            continue
        edge = {"type": "line", "xref": "paper", "x0": 0, "x1": 1, "layer": "below"}
        rule = {"color": tint(MUTED, 0.45), "width": 1, "dash": "dot"}
        shapes.append(edge | {"y0": band.lowest, "y1": band.lowest, "line": rule})
        corner = {"xref": "paper", "xanchor": "right", "yanchor": "top", "size": 13}
        names.append(style.label(f"<i>{band.name}</i>", 1, upper, MUTED, **corner))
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
