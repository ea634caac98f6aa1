from itertools import combinations

from playwright.sync_api import expect

from tests.browser.driving import click_bar, new_page, press, screenshot, settle, upload
from tests.real_data import real_file


def test_clicking_a_bar_sets_a_finding_and_then_takes_it_back(browser, server):
    page = new_page(browser, f"{server.url}/questions")
    page.locator(".barlayer").first.wait_for(state="attached")
    for _ in range(2):
        settle(page)
        click_bar(page, "ESR1", "low")
        expect(page.locator("h3")).to_contain_text("These findings are seen in")
        expect(page.locator(".js-plotly-plot").first).to_contain_text("▲")
        screenshot(page, "questions")
        click_bar(page, "ESR1", "low")
        expect(page.locator("h3")).to_contain_text("Click a bar")


def test_seventy_nodes_stay_legible_and_can_be_saved_for_another_tool(browser, server):
    page = new_page(browser, f"{server.url}/questions")
    press(page, "Open or save")
    upload(page, real_file("networks/hepar2.bif"))
    expect(page.locator(".js-plotly-plot").first).to_contain_text("Cirrhosis")
    settle(page)
    with page.expect_download() as download:
        press(page, "GeNIe XDSL")
    assert download.value.path().read_text().count("<cpt ") == 70
    page.keyboard.press("Escape")
    settle(page)
    click_bar(page, "itching", "present")
    expect(page.locator("h3")).to_contain_text("These findings")
    screenshot(page, "seventy")
    boxes = page.locator(".js-plotly-plot").first.evaluate(
        """chart => [...chart.querySelectorAll('.textpoint text')].map(text => ({
            ...text.getBoundingClientRect().toJSON(), size: parseFloat(text.style.fontSize)}))"""
    )
    assert len(boxes) > 5 * 70
    assert min(box["size"] for box in boxes) >= 12
    for a, b in combinations(boxes, 2):
        across = min(a["right"], b["right"]) - max(a["left"], b["left"])
        down = min(a["bottom"], b["bottom"]) - max(a["top"], b["top"])
        assert across <= 0 or down <= 3  # a line's box is taller than its letters
