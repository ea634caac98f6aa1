from playwright.sync_api import expect

from tests.browser.driving import (
    chart_texts,
    choose,
    go_to,
    new_page,
    press,
    screenshot,
    settle,
    upload,
)
from tests.real_data import real_file
from undercurrent.examples.trial import trial_file


def test_upload_fit_forecast_and_flatten(browser, server):
    page = new_page(browser, f"{server.url}/data")
    upload(page, real_file("cohorts/pasi.csv"))
    expect(page.get_by_text("pasi: 96 patients, 863 PASI scores, week 0 to 10.")).to_be_visible()
    screenshot(page, "data")
    press(page, "Fit")
    expect(page.get_by_text("The fit worked")).to_be_visible()
    screenshot(page, "fit")

    press(page, "See the forecasts")
    choose(page, "Patient", "17")
    expect(page.get_by_text("At week 12, patient 17 will probably score")).to_be_visible()
    expect(page.locator(".js-plotly-plot").first).to_contain_text("Recorded score")
    expect(page.get_by_text("PASI-75")).to_be_visible()
    screenshot(page, "patient")

    page.reload()
    expect(page.get_by_text("will probably score")).to_be_visible()

    go_to(page, "Flattening")
    expect(page.locator(".js-plotly-plot").first).to_contain_text("Subtype: luminal A")
    before = chart_texts(page)
    page.get_by_role("radio", name="basal").click()
    expect(page.locator(".js-plotly-plot").first).to_contain_text("Subtype: basal")
    expect(page.locator("h3")).to_contain_text("removed")
    after = chart_texts(page)
    screenshot(page, "flattening")
    assert [t for t in before if "%" in t[0]] != [t for t in after if "%" in t[0]]
    for gene in ("ESR1", "CHEK1", "Survival"):
        assert next(t for t in before if t[0] == gene) in after
    assert [
        url for url in page.requested if not url.startswith((server.url, "data:", "blob:"))
    ] == []


def test_clicking_a_variable_opens_its_nets(browser, server):
    page = new_page(browser, f"{server.url}/levels")
    expect(page.get_by_text("luminal A ·")).to_be_visible()
    settle(page)
    page.locator(".textpoint", has_text="Damage response†").first.click(force=True)
    expect(page.get_by_text("failure ·")).to_be_visible()


def test_clicking_a_patient_in_the_table_opens_that_forecast(browser, server, tmp_path):
    (path := tmp_path / "simulated.csv").write_bytes(trial_file())
    page = new_page(browser, f"{server.url}/data")
    upload(page, path)
    press(page, "POEM")
    press(page, "Fit")
    press(page, "See the forecasts")
    page.get_by_role("tab", name="All patients").click()
    settle(page)
    page.get_by_test_id("stDataFrame").click(position={"x": 40, "y": 35 * 3.5})
    expect(page.get_by_text("patient SIM03 will probably score")).to_be_visible()
