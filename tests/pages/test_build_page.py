import pytest

from pages.shared.building.variables import _numbers
from tests.pages.driving import headline, labelled, press, shown, upload
from tests.rbn.learning import simulated
from undercurrent.errors import InputError
from undercurrent.tables.export import to_csv


def step(app, name):
    return app.segmented_control(key="build_step").set_value(name).run()


def part(app, name):
    return app.pills(key="build_part").set_value(name).run()


@pytest.fixture
def model(open_page):
    table = simulated.patients(simulated.truth(0), 200, 0).rename_axis("patient").reset_index()
    table = table.rename(columns={"years": "OS_YEARS", "died": "censorship"})
    table["Age"] = table["Age"].map({"no": 45, "yes": 75})
    table = table.assign(ESR1=table.index % 7, MLH1=table.index % 5, MSH2=table.index % 3)
    app = upload(open_page("build"), to_csv(table), "simulated.csv")
    assert headline(app) == "200 patients in simulated."
    assert "Which count as deaths?" in shown(press(app, "Next").warning)
    return press(app, "1 means")


def test_a_model_is_changed_learned_checked_and_listed(model, open_page):
    assert headline(model).startswith("4 variables on 2 levels")
    part(model, "Add genes")
    labelled(model.pills, "Start from").set_value("Mismatch repair").run()
    labelled(model.selectbox, "Beneath").set_value("Subtype").run()
    assert headline(press(model, "Add 2 genes")).startswith("6 variables")

    labelled(part(model, "Variables").multiselect, "Column").set_value(["Therapy"]).run()
    assert headline(press(model, "Add")).startswith("7 variables")
    labelled(model.selectbox, "Variable").set_value("Age").run()
    labelled(model.text_input, "Each next band").set_value("sixty").run()
    assert "Write the cuts as numbers" in shown(press(model, "Apply").error)
    labelled(model.text_input, "Each next band").set_value("60,5")
    labelled(model.text_input, "Names for").set_value("")
    labelled(model.text_input, "Name").set_value("Years lived").run()
    spec = press(model, "Apply").session_state["build_draft"].spec
    assert spec.variables["Years lived"].state_names == ("under 60.5", "60.5 or more")
    assert spec.no_causes == ("Years lived",)
    for name in ("Survival", "Arrows", "Outside cohort", "Name and settings", "Start again"):
        assert headline(part(model, name))
    assert "Age" in press(model, "Undo").session_state["build_draft"].spec.variables

    assert headline(press(model, "Learn the network")).startswith("My network is saved")
    for name, words in (
        ("Does it foretell survival?", "Of two"),
        ("Are the levels right?", "Beneath no"),
    ):
        assert headline(labelled(model.pills, "Show").set_value(name).run()).startswith(words)
    listed = shown(open_page("home").markdown)
    assert "**My network** · the learning" in listed
    assert "**My network** · a network" in listed


def test_an_edit_is_undone_or_saved_under_a_new_name(open_page):
    app = step(open_page("build"), "Edit a network")
    app.selectbox(key="network").set_value("paper").run()
    labelled(app.selectbox, "to").set_value("A").run()
    assert not labelled(press(app, "Remove").button, "Add").disabled
    assert labelled(press(app, "Undo").button, "Add").disabled
    press(press(app, "Reverse"), "Save as new")
    assert app.selectbox(key="network").options[-1] == "The paper's example, edited"
    saved = app.selectbox(key="network").value
    levels = open_page("levels").selectbox(key="network").set_value(saved).run()
    assert "Changed by hand" in shown(levels.caption)


@pytest.mark.parametrize(
    ("typed", "cuts"),
    [("50,70", [50, 70]), ("50, 70", [50, 70]), ("50 70", [50, 70]), ("0,5; 1,5", [0.5, 1.5])],
)
def test_cuts_are_read_as_they_are_typed(typed, cuts):
    assert _numbers(typed, "cuts") == cuts
    with pytest.raises(InputError, match=r"1\.5 for one cut, or 1; 5 for two"):
        _numbers("1,5", "cuts")
