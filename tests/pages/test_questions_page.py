import pytest

from tests.pages.driving import headline, labelled, press, shown, upload
from tests.rbn.brute_force import sharing_rbn
from tests.rbn.building import beneath_two_coins, many_mechanisms, ordinary
from undercurrent.rbn.json_format import to_json


def add(app, name, state, kind="is known"):
    def again():
        app.session_state["findings"] = True
        app.run()

    again()
    labelled(app.selectbox, "Variable").set_value(name)
    labelled(app.radio, "What we have").set_value(kind)
    again()
    if isinstance(state, str):
        labelled(app.selectbox, "State").set_value(state)
    else:
        for slider, weight in zip(app.slider, state, strict=True):
            slider.set_value(weight)
    again()
    return press(app, "Add")


def view(app, name):
    return app.segmented_control(key="question").set_value(name).run()


@pytest.fixture
def paper(open_page):
    return open_page("questions").selectbox(key="network").set_value("paper").run()


def test_a_finding_moves_the_outcome_and_clear_takes_it_back(paper):
    assert headline(add(paper, "D", "d1")) == (
        "The chance of B = b1 is 57%, down from 68%. These findings are seen in 34% of cases."
    )
    assert "is 68%." in headline(press(paper, "Clear"))
    assert "is 64%, down" in headline(add(paper, "T", (25, 75), "has an uncertain test"))


def test_the_three_readings_stand_side_by_side(paper):
    view(add(paper, "D", "d1", "is set by us"), "What if?")
    numbers = [b.label[-5:-2] for b in paper.button if b.key and b.key.startswith("reading")]
    assert numbers == ["57%", "68%", "57%"]
    assert "not randomised" in shown(paper.caption)


def test_a_saved_scenario_is_compared_and_opens_from_home(paper, open_page):
    view(add(paper, "T", "t1"), "Compare")
    paper.text_input(key="scenario_name").set_value("Exposed")
    press(paper, "Save")
    assert headline(add(paper, "T", "t0")).endswith("is 76%, up from 60%.")
    home = open_page("home")
    assert "a scenario: knowing T = t1" in shown(home.markdown)
    next(button for button in home.button if button.label == "Open").click().run()
    assert "is 60%" in headline(home)


def test_an_impossible_finding_is_named_and_turned_down(open_page):
    rbn = ordinary({"A": ([], [0.5, 0.5]), "B": (["A"], [[1, 0], [0, 1]])})
    app = add(upload(open_page("questions"), to_json(rbn), "copy.json"), "A", "yes")
    assert "A = yes and B = no cannot hold together" in shown(add(app, "B", "no").error)
    assert "100%, up from 50%" in headline(app.run())


def test_the_nearest_fit_is_offered(open_page):
    app = upload(
        open_page("questions"), to_json(beneath_two_coins((0.2, 0.6), (0.5, 0.7))), "x.json"
    )
    assert "contradict each other" in shown(app.error)
    assert "moved by up to 0.1" in shown(press(app, "Open it with the nearest").caption)


def test_a_table_of_patients_is_scored(paper):
    view(paper, "Many patients").file_uploader[1].upload("p.csv", b"id,T\n1,t0\n2,t1\n").run()
    assert headline(paper) == "For 2 patients, the chance of B = b1 runs from 60% to 76%."


def test_a_value_and_a_column_can_be_matched_by_hand(paper):
    view(paper, "Many patients").file_uploader[1].upload("p.csv", b"id,T,x\n1,0,d1\n").run()
    assert "T is 0 in row 2" in shown(paper.warning)
    assert "from 76% to 76%" in headline(press(paper, "It means t0"))
    labelled(paper.selectbox, "Read the variable").set_value("T").run()
    press(paper, "Apply")
    labelled(paper.selectbox, "Read the variable").set_value("D")
    labelled(paper.selectbox, "from the column").set_value("x").run()
    assert "from 57% to 57%" in headline(press(paper, "Apply"))


@pytest.mark.parametrize("rbn", [sharing_rbn(0), sharing_rbn(1), many_mechanisms(30)])
def test_every_view_of_an_uploaded_network(open_page, rbn):
    app, last = upload(open_page("questions"), to_json(rbn), "mine.json"), list(rbn.variables)[-1]
    add(app, last, rbn.variables[last].states[0])
    for name in ("What is likely?", "Why?", "What if?", "Compare"):
        assert headline(view(app, name))
        for pills in app.pills:
            if pills.label in ("More", "Direction"):
                for option in pills.options:
                    assert headline(app.pills(key=pills.key).set_value(option).run())


def test_an_address_brings_back_the_outcome(open_page):
    app = open_page("home")
    app.session_state["arrival"] = {"outcome": "Subtype", "being": "2 3"}
    assert headline(open_page("questions", app)).startswith("The chance of Subtype = HER2 or basal")
