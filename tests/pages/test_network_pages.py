import subprocess
import sys

import pytest

from tests.benchmarks.shapes import nested, wide
from tests.pages.driving import headline, labelled, shown, upload
from tests.rbn.brute_force import random_rbn
from undercurrent.rbn.json_format import to_json


def test_levels_opens_a_variables_nets_side_by_side(open_page):
    app = open_page("levels")
    assert "on 3 levels" in headline(app)
    app.pills[0].set_value("Metastasis").run()
    assert len(app.get("bidi_component")) == 1 + 2


def test_a_toggle_says_what_it_changed(open_page):
    app = open_page("flattening")
    app.selectbox(key="network").set_value("paper").run()
    labelled(app.segmented_control, "A").set_value("a1").run()
    assert (
        headline(app)
        == "That added C → D. The biggest change: T is t1 in 83% of cases, up from 36%."
    )


@pytest.mark.parametrize("page", ["levels", "flattening", "questions"])
@pytest.mark.parametrize("seed", range(4))
def test_an_uploaded_network_with_absent_variables_is_drawn(open_page, page, seed):
    app = upload(open_page(page), to_json(random_rbn(seed)), "mine.json")
    for control in range(len(app.segmented_control)):
        toggle = app.segmented_control[control]
        if not toggle.disabled and page == "flattening":
            toggle.set_value(toggle.options[-1]).run()
    assert headline(app)
    assert app.selectbox(key="network").options[-1] == f"Random {seed}"
    assert app.get("bidi_component")


def test_a_broken_network_gets_a_message(open_page):
    assert "not valid JSON" in shown(upload(open_page("levels"), "{", "broken.json").error)


def test_the_pages_load_no_sampler():
    script = "import sys, app, pages.shared.forecasting.patient; print('pymc' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "False\n"


@pytest.mark.parametrize(("rbn", "toggles"), [(wide(120, 0), 5), (nested(30, 0), 12)])
def test_a_network_that_is_too_large_to_draw_shows_a_part(open_page, rbn, toggles):
    levels, flattening, questions = (
        upload(open_page(page), to_json(rbn), "large.json")
        for page in ("levels", "flattening", "questions")
    )
    assert "ordinary" not in headline(levels)
    assert "Click a bar" in headline(questions)
    assert len(flattening.segmented_control) == toggles
    toggle = flattening.segmented_control[0]
    assert headline(toggle.set_value("no" if toggle.value == "yes" else "yes").run())[:4] == "That"
