"""Markup and formulas in names stay text on every page and chart, and in every export."""

import csv
import io
import json

from playwright.sync_api import expect

from tests.browser.driving import click_bar, go_to, new_page, press, screenshot, settle, upload
from undercurrent.examples.networks import example_network
from undercurrent.examples.trial import simulated_trial
from undercurrent.rbn.json_format import to_json

MARKUP = "=<b>x</b> **y** [z](/z) ![i](/i) :red[r] :smile: $m$ `c`"
MADE_BY_MARKUP = "a[href$='/z'], img[src$='/i'], .katex, code, .stMarkdownColoredText"


def assert_inert(page):
    settle(page)
    main = page.get_by_test_id("stMain")
    assert "<b>x</b>" in main.text_content()
    assert main.locator(MADE_BY_MARKUP).count() == 0
    assert "😄" not in main.text_content()
    assert not {"x", "y"} & set(main.locator("strong, b, tspan").all_text_contents())
    assert main.get_by_text("could not show this").count() == 0


def assert_no_formula(page, button):
    with page.expect_download() as download:
        press(page, button)
    cells = [
        cell for row in csv.reader(io.StringIO(download.value.path().read_text())) for cell in row
    ]
    assert any(MARKUP in cell for cell in cells)
    assert not any(cell.startswith("=") for cell in cells)


def test_in_a_cohort(browser, server, tmp_path):
    trial = simulated_trial(12)
    table = trial[["week"]].assign(
        patient=MARKUP + trial["patient"], arm=MARKUP + trial["treatment"]
    )
    table[f"{MARKUP} itch"], table[f"{MARKUP} age"] = trial["EASI"], trial["age"]
    table.to_csv(path := tmp_path / "simulated **y**.csv", index=False)
    mapping = {
        "format": "undercurrent-mapping",
        "version": 1,
        "range": [0, 72],
        "covariates": [f"{MARKUP} age"],
    }
    (saved := tmp_path / "mapping.json").write_text(json.dumps(mapping))

    page = new_page(browser, f"{server.url}/data")
    upload(page, path)
    expect(page.get_by_text("Is a lower or a higher")).to_be_visible()
    assert_inert(page)
    press(page, "Mapping")
    page.locator(".st-key-mapping_upload input[type=file]").set_input_files(saved)
    expect(page.get_by_text("12 patients")).to_be_visible()
    page.keyboard.press("Escape")
    assert_inert(page)
    page.get_by_text("The cohort as it was read").click()
    settle(page)
    assert_no_formula(page, "Download")

    press(page, "Fit")
    expect(page.get_by_text("What the model learned")).to_be_visible()
    assert_inert(page)
    for button in ("Parameters", "Every forecast"):
        assert_no_formula(page, button)
    go_to(page, "Biomarkers")
    for view in ("What if, for one patient?", "Every covariate"):
        page.get_by_role("radio", name=view).click()
        assert_inert(page)
    go_to(page, "Patients")
    assert_inert(page)
    screenshot(page, "markup")
    for tab in ("All patients", "Course by arm", "New patient"):
        page.get_by_role("tab", name=tab).click()
        assert_inert(page)
    go_to(page, "Home")
    assert_inert(page)


def test_in_a_network(browser, server, tmp_path):
    text = to_json(example_network("paper"))
    for name in ("A", "D", "a0", "d1", "Lower level", "The paper's example"):
        text = text.replace(f'"{name}"', json.dumps(MARKUP + name))
    (path := tmp_path / "network.json").write_text(text, "utf-8")
    page = new_page(browser, f"{server.url}/levels")
    press(page, "Open or save")
    upload(page, path)
    expect(page.get_by_text("5 variables")).to_be_visible()
    page.keyboard.press("Escape")
    assert_inert(page)
    go_to(page, "Flattening")
    page.get_by_role("radio", name="a1").click()
    expect(page.locator("h3")).to_contain_text("That added")
    assert_inert(page)
    go_to(page, "Questions")
    click_bar(page, f"{MARKUP}D", f"{MARKUP}d1")
    expect(page.locator("h3")).to_contain_text("down from 68%")
    for view in (
        "What moved?",
        "What to measure next?",
        "What does it hang on?",
        "Why?",
        "Which mechanism?",
        "What if?",
    ):
        page.get_by_role("radio", name=view).click()
        assert_inert(page)
    click_bar(page, f"{MARKUP}A", f"{MARKUP}a0")
    expect(page.locator("h3")).to_contain_text("If we force")
    assert_inert(page)
    page.get_by_role("radio", name="Compare").click()
    settle(page)
    press(page, "Save")
    expect(page.locator("h3")).to_contain_text("as before")
    assert_inert(page)
    go_to(page, "Home")
    assert_inert(page)
