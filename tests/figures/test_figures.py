from itertools import combinations

import plotly.graph_objects as go
import pytest

from tests.rbn.brute_force import random_rbn
from undercurrent.examples.networks import example_network
from undercurrent.figures.cohort import course, trajectories
from undercurrent.figures.fan import chance_bars, fan_chart
from undercurrent.figures.graph_layout import WIDTH, lay_out
from undercurrent.figures.network import flattening_figure, levels_figure, net_figure
from undercurrent.figures.style import ORANGE
from undercurrent.rbn.flattening import as_net, flatten
from undercurrent.rbn.model import Place
from undercurrent.rbn.network import Network
from undercurrent.ssm.forecast.outcomes import cohort_outcomes, modelled_course, observed_course
from undercurrent.words import percent


def valid(figure):
    """The product skips plotly's checks, for speed."""
    return go.Figure(figure.to_dict())


def test_forecast_figures_are_valid_and_say_that_they_are_simulated(trial_fit):
    cohort, forecasts = trial_fit.cohort, cohort_outcomes(trial_fit)
    response = cohort.study.scale.responses[0]
    observed, modelled = (
        observed_course(cohort, response),
        modelled_course(cohort, forecasts, response),
    )
    own, history = forecasts[forecasts["patient"] == "SIM01"], cohort.histories["SIM01"]
    fan = fan_chart(cohort, own, history, 4, 12)
    figures = [fan, trajectories(cohort, observed)]
    figures += [course(cohort, observed, modelled, what, "") for what in ("score", "responders")]
    for figure in figures:
        assert "Simulated data" in [note.text for note in valid(figure).layout.annotations]
    assert [list(trace.x) for trace in valid(fan).data[-2:]] == [[0, 2, 4], [8, 12, 24]]
    assert valid(chance_bars({"mild": 0.0, "severe": 0.25})).data[0].text == ("&lt;1%", "25%")


def texts(figure):
    traces = [trace for trace in valid(figure).data[:-1] if trace.mode == "text"]
    return {
        t: (x, y) for trace in traces for x, y, t in zip(trace.x, trace.y, trace.text, strict=True)
    }


def test_a_toggle_highlights_its_arrows_and_moves_no_node():
    rbn = example_network("paper")
    graphs = [flatten(rbn, {"A": state}) for state in ("a0", "a1")]
    marginals = Network(rbn).query({"A": "a1"}).marginals
    plain, toggled = (
        flattening_figure(rbn, graphs[i], marginals, as_net(rbn, graphs[0])) for i in (0, 1)
    )
    assert [
        sum(shape.fillcolor == ORANGE for shape in valid(f).layout.shapes) for f in (plain, toggled)
    ] == [0, 1]
    assert all(
        texts(plain)[f"<b>{name}</b>"] == texts(toggled)[f"<b>{name}</b>"] for name in "TABCD"
    )
    assert "66%" in texts(toggled)
    assert "66%" in texts(net_figure(rbn, Place("A", "a1"), marginals))


@pytest.mark.parametrize("rbn", [example_network("tcga-breast"), *map(random_rbn, range(4))])
def test_nodes_do_not_overlap_and_stay_in_their_levels(rbn):
    layout = lay_out(rbn, bars=True)
    for a, b in combinations(layout.nodes.values(), 2):
        assert a.right < b.x or b.right < a.x or a.bottom < b.y or b.bottom < a.y
    for name, box in layout.nodes.items():
        band = layout.bands[rbn.level(name)]
        assert band.y < box.y < box.bottom < band.bottom
        assert 0 < box.x < box.right < WIDTH
    assert len(texts(levels_figure(rbn, None))) > len(rbn.variables)


def test_a_possibility_is_never_shown_as_a_certainty():
    assert [percent(p) for p in (0, 0.004, 0.5, 0.996, 1)] == ["0%", "<1%", "50%", ">99%", "100%"]
