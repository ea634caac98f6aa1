from playwright.sync_api import expect

from tests.browser.driving import new_page, press, screenshot, upload
from tests.real_data import real_file

FILES = (
    "expression_agilent.tsv",
    "brca_tcga_pan_can_atlas_2018_clinical_data.tsv",
    "DDRscores.txt",
)


def test_from_separate_tcga_files_to_a_toggled_flattening(browser, server):
    page = new_page(browser, f"{server.url}/build")
    upload(page, *(real_file(f"cancer/tcga_brca/{name}") for name in FILES))
    expect(page.locator("h3")).to_contain_text("1,084 patients")
    screenshot(page, "build-tables")
    press(page, "Next: the model")
    press(page, "Keep each patient's first")
    expect(page.locator("h3")).to_contain_text("on 3 levels, for 1,084 patients")
    screenshot(page, "build-model")
    press(page, "Learn the network")
    expect(page.locator("h3")).to_contain_text("My network is saved")
    screenshot(page, "build-result")

    press(page, "Toggle its flattenings")
    expect(page.locator(".js-plotly-plot").first).to_contain_text("Subtype: luminal A")
    expect(page.get_by_text("Learned from 1,084 patients")).to_be_attached()
    page.get_by_role("radio", name="basal").click()
    expect(page.locator(".js-plotly-plot").first).to_contain_text("Subtype: basal")
    expect(page.get_by_text("The change is plausibly")).to_be_visible()
    screenshot(page, "build-flattening")
