import re

import numpy as np
import pytest

from tests.pages.driving import headline, labelled, press, shown, upload
from tests.pages.test_trust_pages import every_view
from tests.real_data import real_cohort, real_file
from tests.ssm.courses import mortal
from undercurrent.api.visits import read_visits
from undercurrent.report.sections import Contents, report
from undercurrent.ssm.fit import Settings
from undercurrent.workspace.jobs import Job
from undercurrent.workspace.store import Workspace
from undercurrent.workspace.worker import run


def forecast(app):
    return float(re.search(r"about ([\d.]+)", headline(app))[1])


@pytest.fixture
def patients(open_page, trial):
    run(Job(Workspace().request_fit(trial, Settings())))
    return open_page("patients")


def add_visit(app, score, week=None):
    app.session_state["adding_visit"] = True
    labelled(app.run().number_input, "EASI").set_value(score)
    if week:
        labelled(app.number_input, "Week").set_value(week)
    app.session_state["adding_visit"] = True  # AppTest forgets that a panel is open
    return press(app, "Add visit")


def on_tab(app, tab):
    app.session_state["patients_tab"] = tab
    return app.run()


@pytest.mark.parametrize("page", ["fit", "patients"])
def test_an_empty_page_offers_the_simulated_trial(open_page, page):
    app = press(open_page(page), "Open the simulated trial")
    assert re.search("The fit worked: Simulated|patient SIM01", headline(app))


def test_the_data_page_asks_what_the_file_leaves_open(open_page):
    app = upload(open_page("data"), "id;week;itch\na;0;5\na;0;7\na;2;3,5\nb;0;9\nb;2;4")
    assert "5, 7 in rows 2, 3" in shown(app.warning)
    assert "lower or a higher itch" in shown(press(app, "Average them").warning)
    assert headline(press(app, "Lower is")) == "visits: 2 patients, 4 itch scores, week 0 to 2."
    press(app, "Fit")
    assert Workspace().fits()[0].cohort().visits["score"].tolist() == [6, 3.5, 9, 4]


def test_an_unreadable_file_gets_a_message(open_page):
    assert "no rows of data" in shown(upload(open_page("data"), "just a title").error)


def test_the_slider_goes_back_to_an_earlier_visit(patients):
    latest = forecast(patients)
    labelled(patients.select_slider, "As it stood").set_value(0.0).run()
    assert forecast(patients) != latest
    assert "Hollow dots came later" in shown(patients.caption)


def test_an_added_visit_moves_the_forecast_with_no_new_fit(patients):
    before = forecast(patients)
    assert "EASI has to be from 0 to 72" in shown(add_visit(patients, 99).error)
    assert forecast(add_visit(patients, 25)) > before + 2
    assert forecast(press(patients, "Clear typed")) == before
    assert len(Workspace().fits()) == 1


def test_a_new_patient_needs_one_score(patients):
    labelled(on_tab(patients, "New patient").number_input, "EASI").set_value(30)
    labelled(patients.button, "Add visit").click()
    assert "the new patient will probably score" in headline(on_tab(patients, "New patient"))


def test_a_late_visit_moves_the_forecast_past_it(patients):
    assert headline(add_visit(patients, 9, week=60)).startswith("At week 64, patient SIM01 will")


def test_a_new_patients_covariates_outlast_a_change_of_tab(open_page):
    app = press(open_page("patients"), "Open the simulated trial")
    app.session_state[f"covariates_open_new_{Workspace().fits()[0].key}"] = True
    labelled(on_tab(app, "New patient").number_input, "age").set_value(650)
    assert "650 is beyond the data" in shown(on_tab(app, "New patient").warning)
    on_tab(app, "All patients")
    assert "Using age 650" in shown(on_tab(app, "New patient").caption)


def test_a_choice_that_fails_can_be_undone(open_page):
    app = press(open_page("data"), "Use the simulated trial")
    assert "choose a longer step" in shown(
        labelled(app.number_input, "Time step").set_value(0.001).run().error
    )
    assert "42 patients" in headline(press(app, "Undo"))


def test_the_fit_page_says_where_the_model_misses(open_page):
    run(Job(Workspace().request_fit(real_cohort("twstrs.csv"), Settings(model="paper"))))
    app = open_page("fit")
    assert "misses the patients' average" in shown(app.info)
    assert not labelled(app.segmented_control, "Model").set_value("flexible").run().info
    assert len(Workspace().fits()) == 2


def test_the_cohort_views(patients):
    assert len(on_tab(patients, "All patients").dataframe[0].value) == 42
    assert "which is beyond the data" in headline(patients)
    assert "Dots: the patients" in shown(on_tab(patients, "Course by arm").caption)


def test_a_fit_that_did_not_converge_says_so_on_every_page(open_page, trial):
    run(Job(Workspace().request_fit(trial, Settings(draws=100, max_draws=100))))
    for page in ("fit", "patients"):
        assert "did not converge" in shown(open_page(page).warning)
    assert "Did not converge" in shown(open_page("home").markdown)


def test_home_opens_a_saved_fit(open_page, trial):
    run(Job(saved := Workspace().request_fit(trial, Settings())))
    assert "patient SIM01" in headline(
        open_page("home").button(key=f"open_{saved.key}").click().run()
    )


def test_home_reports_a_damaged_fit_and_deletes_it(open_page, trial):
    (Workspace().request_fit(trial, Settings()).folder / "request.json").write_text("{")
    app = open_page("home")
    assert "is damaged" in shown(app.markdown)
    press(app, "Delete it")
    assert not list((Workspace().root / "fits").iterdir())


@pytest.mark.parametrize(
    ("name", "button", "counts"),
    [
        ("adam_average_baseline.csv", "", "2 patients, 6 EASI"),
        ("adam_analysis_flag.csv", "", "2 patients, 5 EASI"),
        ("sdtm_qs.csv", "", "2 patients, 6 POEM"),
        ("redcap_repeats.csv", "", "week 0 to 26"),
        ("redcap_labels.csv", "", "week 0 to 8"),
        ("unit_row.csv", "", "3 patients, 9 EASI"),
        ("code_in_one_column.csv", "85 means not", "4 patients, 11 EASI"),
        ("mistyped_ids.csv", "Each pair is one", "8 patients, 24 EASI"),
        ("mistyped_month.csv", "Leave out row 8", "6 patients, 23 EASI"),
    ],
)
def test_each_question_about_an_export_has_a_button_that_leads_on(open_page, name, button, counts):
    app = upload(open_page("data"), real_file(f"faults/{name}").read_bytes(), name)
    assert counts in headline(press(app, button) if button else app)


def test_a_fit_with_no_direction_opens_on_every_page(open_page, trial):
    cohort = read_visits(trial.visits, range=(0, 72)).cohort
    run(Job(saved := Workspace().request_fit(cohort, Settings())))
    every_view(open_page("fit"))
    assert "whether lower or higher" in shown((app := open_page("patients")).caption)
    assert "the average score would be" in headline(on_tab(app, "All patients"))
    assert not on_tab(app, "Course by arm").error
    assert "patient no. 1 will" in report(Contents(saved, ["SIM01"]))


def test_deaths_are_chosen_on_the_data_page_and_shown_for_each_patient(open_page):
    cohort = mortal(40, np.random.default_rng(0), visits=4)
    table = cohort.table().replace({"died": {0: "alive", 1: "dead"}})
    table.columns = ["patient", "year", "burden", "last contact", "vital status"]
    app = press(upload(open_page("data"), table.to_csv(index=False), "simulated.csv"), "Lower is")
    assert "take everyone to be alive" in shown(app.info)
    app = press(labelled(app.selectbox, "Deaths").set_value("vital status").run(), "last contact")
    labelled(app.multiselect, "What counts").set_value(["<=50"]).run()
    press(app, "Fit")

    app, died = open_page("patients"), cohort.survival[1]
    labelled(app.selectbox, "Patient").set_value(cohort.patients[died.argmin()]).run()
    assert "chances in 100 of being alive" in headline(app)
    assert "a score of 50 or less" in shown(app.markdown)
    assert "larger than measurement noise" in shown(app.caption)
    labelled(app.selectbox, "Patient").set_value(cohort.patients[died.argmax()]).run()
    assert "had died, so there is no forecast" in headline(app)
    assert "of 40 patients would be alive" in headline(on_tab(app, "All patients"))
    [saved] = Workspace().fits()
    text = report(Contents(saved, [cohort.patients[died.argmax()], cohort.patients[died.argmin()]]))
    assert "had died" in text
    assert ">nan" not in text


def test_a_model_that_does_not_fit_offers_no_effects_and_leads_to_one_that_does(open_page):
    settings = Settings(model="paper", draws=200, max_draws=200)
    saved = Workspace().request_fit(real_cohort("twstrs.csv", covariates=["treat"]), settings)
    run(Job(saved))
    assert "its effects are left out" in report(Contents(saved))
    app = open_page("biomarkers")
    assert "its effects would mislead" in headline(app)
    assert "would mislead" not in headline(press(app, "Fit the flexible model"))
