import csv
import io
from importlib.metadata import version

from playwright.sync_api import expect

from tests.browser.driving import SCREENSHOTS, new_page, press
from undercurrent.examples.networks import example_network
from undercurrent.rbn.network import Network
from undercurrent.rbn.scenario import Scenario
from undercurrent.report.sections import Contents, report
from undercurrent.ssm.cohort import Cohort
from undercurrent.ssm.fit import Settings
from undercurrent.ssm.validation.metrics import Plan
from undercurrent.workspace.jobs import Job
from undercurrent.workspace.saved_analysis import SavedAnalysis
from undercurrent.workspace.store import Workspace
from undercurrent.workspace.worker import run

MARKUP = "=</script><img src=x onerror=document.title=1>"


def test_a_report_opens_with_the_network_off(browser, trial, tmp_path):
    cohort = Cohort(
        trial.study.model_copy(update={"name": MARKUP}),
        trial.visits.assign(patient=MARKUP + trial.visits["patient"]),
        trial.baseline.assign(treatment=MARKUP + trial.baseline["treatment"]).rename(
            lambda p: MARKUP + p
        ),
    )
    run(Job(saved := Workspace().request_fit(cohort, Settings(seed=7))))
    run(Job(SavedAnalysis.create(saved, Plan(models=("flexible", "rw"), folds=2))))
    scenario = Scenario(name=MARKUP, findings={"ESR1": "low"}, settings={"Radiotherapy": "yes"})
    network = Network(example_network("tcga-breast"))
    numbered = report(Contents(saved, cohort.patients[6:7]))
    assert ("SIM07" in numbered, "patient no. 7 will" in numbered) == (False, True)
    (path := tmp_path / "report.html").write_text(
        report(Contents(saved, cohort.patients[:2], True, network, [scenario])), "utf-8"
    )

    page, requested = browser.new_context(offline=True).new_page(), []
    page.on("request", lambda request: requested.append(request.url))
    page.goto(path.as_uri())
    expect(page.locator("figure .cartesianlayer")).to_have_count(6)
    for words in (
        "from seed 7",
        f"pymc {version('pymc')}",
        "its best simple rival",
        "not randomised",
        f"{MARKUP}SIM02 will",
    ):
        expect(page.get_by_text(words).first).to_be_visible()
    assert (page.title().startswith(MARKUP), page.locator("img").count()) == (True, 0)
    page.screenshot(path=SCREENSHOTS / "report.png", full_page=True)
    assert page.evaluate("[...document.fonts].map(font => font.status)") == ["loaded"]
    with page.expect_download() as table:
        page.get_by_role("link", name="Download").first.click()
    assert (
        next(csv.DictReader(io.StringIO(table.value.path().read_text())))["patient"]
        == f"'{MARKUP}SIM01"
    )
    with page.expect_download() as image:
        page.locator(".js-plotly-plot").first.hover()
        page.locator(".modebar-btn").first.click()
    assert image.value.path().read_bytes().startswith(b"\x89PNG")
    assert [url for url in requested if not url.startswith(("file:", "blob:", "data:"))] == []


def test_the_page_gives_a_report_of_a_network(browser, server):
    page = new_page(browser, f"{server.url}/report")
    expect(page.get_by_text("Scenarios are saved")).to_be_visible()
    with page.expect_download() as download:
        press(page, "Download the report")
    assert "surviving 5 years" in download.value.path().read_text("utf-8")
