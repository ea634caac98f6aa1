import shutil

import pytest

from pages.shared.forecasting.loaded import load
from tests.pages.driving import headline, labelled, press, shown
from tests.workspace.test_stored_formats import SECOND
from undercurrent.rbn.network import Network
from undercurrent.ssm.fit import Settings
from undercurrent.ssm.validation.metrics import Plan
from undercurrent.workspace.jobs import Job
from undercurrent.workspace.saved_analysis import SavedAnalysis
from undercurrent.workspace.store import Workspace
from undercurrent.workspace.worker import run


def show(app, name):
    assert headline(labelled(app.pills, "Show").set_value(name).run())
    return app


def every_view(app):
    for name in labelled(app.pills, "Show").options:
        show(app, name)


def test_validation_is_one_button_and_goes_with_its_fit(open_page, trial):
    run(Job(saved := Workspace().request_fit(trial, Settings())))
    app = open_page("validation")
    labelled(app.pills, "Set flexible").set_value(["uniform", "rw"])
    labelled(app.number_input, "Folds").set_value(2).run()
    assert "better than its best simple rival" in headline(press(app, "Validate"))
    every_view(app)
    saved.delete()
    assert not list(Workspace().root.rglob("*.parquet"))


@pytest.mark.parametrize("model", ["flexible", "paper"])
def test_the_checks_and_a_changed_prior(open_page, trial, model, monkeypatch):
    monkeypatch.setattr("undercurrent.ssm.validation.checks.RECOVERIES", 2)
    run(Job(Workspace().request_fit(trial, Settings(model=model))))
    app = press(show(open_page("fit"), "Does it behave like the data?"), "Run the checks")
    found = SavedAnalysis.of(Workspace().fits()[0], None).table("recovery")
    held = ((found["lower90"] <= found["truth"]) & (found["truth"] <= found["upper90"])).mean()
    verdict = "finds" if held >= 0.75 else "often misses"
    assert f"it {verdict} the truth: {held:.0%} of" in shown(app.markdown)
    every_view(app)
    labelled(app.number_input, "Typical noise").set_value(1.5)
    assert headline(press(app, "Fit with these"))
    assert Workspace().fits()[0].request.settings.priors.noise == 1.5


@pytest.mark.parametrize("model", ["uniform", "mmrm", "ar"])
def test_a_reference_fit_from_the_command_line_opens_on_every_page(open_page, trial, model):
    run(Job(Workspace().request_fit(trial, Settings(model=model))))
    every_view(open_page("fit"))
    assert headline(open_page("patients"))
    assert "no covariates" in shown(open_page("biomarkers").markdown)


def test_from_biomarkers_to_a_network_of_the_response(open_page):
    app = press(open_page("biomarkers"), "Open the simulated trial")
    assert headline(app).startswith("The clearest is CCL17")
    assert "This is an association" in shown(show(app, "What if, for one patient?").markdown)
    labelled(app.checkbox, "It was randomised").check().run()
    assert "the effect of changing it" in shown(app.markdown)
    show(app, "Every covariate")
    assert headline(press(app, "Make a network")) == "11 variables on 2 levels, for 42 patients."
    assert headline(press(open_page("build", app), "Learn the network")).startswith(
        "Simulated eczema"
    )
    [saved] = Workspace().networks()
    rbn = saved.rbn()
    assert rbn.network_variables == [rbn.about.outcome]
    no, yes = (Network(rbn).query({rbn.about.outcome: s}).marginals for s in ("no", "yes"))
    assert yes["CCL17 (pg/mL)"]["low"] > no["CCL17 (pg/mL)"]["low"] + 0.2


def test_damaged_work_is_reported_and_made_again_with_one_button(open_page, trial):
    run(Job(saved := Workspace().request_fit(trial, Settings(model="rw"))))
    run(Job(checked := SavedAnalysis.create(saved, Plan(models=("rw", "uniform"), folds=2))))
    (checked.folder / "scores.parquet").write_bytes(b"half")
    app = open_page("validation")
    assert "is damaged" in shown(app.warning)
    labelled(app.pills, "Set rw").set_value(["uniform"])
    labelled(app.number_input, "Folds").set_value(2).run()
    assert "better than its best simple rival" in headline(press(app, "Validate"))

    (saved.folder / "posterior.nc").write_bytes(b"half")
    load.clear()
    app = open_page("patients")
    assert "is damaged" in shown(app.error)
    assert "will probably score" in headline(press(app, "Fit again"))


def test_home_lists_the_rest_beside_a_damaged_file(open_page):
    shutil.copytree(SECOND, Workspace().root)
    (Workspace().fits()[0].folder / "request.json").write_text("{")
    app = open_page("home")
    assert shown(app.markdown).count("Cannot be opened") == 2  # its row, and its Delete panel
    assert [button.label for button in app.button].count("Open") == 3
