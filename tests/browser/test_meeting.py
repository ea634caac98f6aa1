from playwright.sync_api import expect

from tests.browser.driving import (
    Server,
    choose,
    click_bar,
    go_to,
    new_page,
    press,
    screenshot,
    settle,
)

SEEN = (
    "will probably score",
    "The clearest is CCL17",
    "had never seen",
    "on 3 levels",
    "one kind of patient",
    "These findings are seen",
    "most probably at work",
    "If we force ESR1 = low",
)


def test_the_tour_and_then_presenting(browser, server):
    page = new_page(browser, server.url)
    press(page, "Take the tour")
    for number, words in enumerate(SEEN, 1):
        expect(page.get_by_text(f"{number} of 8")).to_be_visible()
        expect(page.locator("h3").first).to_contain_text(words)
        screenshot(page, f"tour-{number}")
        if number == 5:
            last_gene = page.locator(".textpoint", has_text="MYC").first
            expect(last_gene).to_be_in_viewport(ratio=1)
            page.reload()
            expect(page.get_by_text("5 of 8")).to_be_visible()
        press(page, "Next" if number < len(SEEN) else "End the tour")
    assert [
        url for url in page.requested if not url.startswith((server.url, "data:", "blob:"))
    ] == []

    go_to(page, "Patients")
    choose(page, "Patient", "SIM07")
    expect(page.locator("h3")).to_contain_text("SIM07")
    page.get_by_role("slider").first.press("ArrowLeft")
    expect(page.locator("h3")).to_contain_text("At week 26")
    page.get_by_role("slider").last.press("ArrowLeft")
    expect(page.get_by_text("Hollow dots")).to_be_attached()
    settle(page)
    said = page.locator("h3").inner_text()
    assert "SIM" not in page.url
    expect(new_page(browser, page.url).locator("h3")).to_have_text(said)

    page.get_by_text("Present", exact=True).click()
    expect(page.locator("h3")).to_have_text(said.replace("SIM07", "no. 7"))
    screenshot(page, "presenting")
    assert "SIM0" not in page.get_by_test_id("stMain").inner_html()
    expect(page.get_by_test_id("stSidebarNav")).not_to_contain_text("Data")

    go_to(page, "Home")
    press(page, "Take the tour")  # a button, and not a link, changes the page
    expect(page.get_by_text("1 of 8")).to_be_visible()
    settle(page)
    expect(page.locator("h3")).to_contain_text("patient no. 7")


def test_a_bookmark_opens_its_view_on_a_fresh_server(browser, server, tmp_path):
    page = new_page(browser, f"{server.url}/questions")
    choose(page, "Network", "Glioma (TCGA)")
    expect(page.locator("h3")).to_contain_text("surviving 2 years")
    settle(page)
    click_bar(page, "Grade", "4")
    expect(page.locator("h3")).to_contain_text("These findings")
    page.get_by_role("radio", name="Why?").click()
    expect(page.locator("h3")).to_contain_text("Grade = 4 matters most")
    settle(page)
    with Server(tmp_path) as fresh:
        other = browser.new_context(color_scheme="dark", viewport=page.viewport_size).new_page()
        other.goto(page.url.replace(server.url, fresh.url))
        expect(other.locator("h3")).to_contain_text("Grade = 4 matters most")
        expect(other.locator(".js-plotly-plot").first).not_to_have_css("filter", "none")
        screenshot(other, "dark")


def test_back_undoes_a_finding_and_an_empty_page_keeps_present_in_its_address(browser, tmp_path):
    with Server(tmp_path) as fresh:
        page = new_page(browser, f"{fresh.url}/questions?network=paper&presenting=1")
        expect(page.locator("h3").first).to_contain_text("68%")
        settle(page)
        click_bar(page, "D", "d1")
        expect(page.locator("h3").first).to_contain_text("57%")
        settle(page)
        page.go_back()
        expect(page.locator("h3").first).not_to_contain_text("57%")
        go_to(page, "Patients")
        expect(page.get_by_text("There is no fit yet")).to_be_visible()
        expect(page).to_have_url(f"{fresh.url}/patients?presenting=1")
