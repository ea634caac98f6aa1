"""What users do on each page. Each yields an interaction's name, and its waits in seconds."""

from tests.browser.driving import click_bar, press, settle

ROUNDS = 3

# From the last press to the frame that shows the page's last change. A dot's hover is no change.
STOPWATCH = """() => {
    let start, end, quiet = 0
    const pressed = () => { start = performance.now(); end = undefined }
    for (const kind of ['mouseup', 'keydown']) document.addEventListener(kind, pressed, true)
    let asked = false
    window.changed = () => {
        quiet = 0
        if (!asked) requestAnimationFrame(() => setTimeout(() => {
            [asked, end] = [false, performance.now()]
        }))
        asked = true
    }
    // A table is painted on a canvas. The elements inside that are unseen, and come later.
    const pen = CanvasRenderingContext2D.prototype
    pen.write ??= pen.fillText
    pen.fillText = function (...text) { window.changed(); return this.write(...text) }
    const unseen = own => own.target.closest?.('.hoverlayer, .modebar-container, canvas')
    const watcher = new MutationObserver(changes => changes.every(unseen) || window.changed())
    watcher.observe(document.querySelector('[data-testid=stMain]'),
        {subtree: true, childList: true, characterData: true, attributeFilter: ['d']})
    window.waited = () => new Promise((done, failed) => {
        setTimeout(failed, 60000, 'Nothing changed')
        const timer = setInterval(() => {
            const idle = document.querySelector('[data-test-script-state=notRunning]')
            quiet = idle && end ? quiet + 1 : 0
            if (quiet < 6) return
            clearInterval(timer)
            watcher.disconnect()
            done((end - start) / 1000)
        }, 100)
    })
}"""


def wait(page, act, *arguments):
    page.evaluate(STOPWATCH)
    act(*arguments)
    seconds = page.evaluate("window.waited()")
    assert not page.get_by_text("could not show this").count()
    return seconds


def visit(page, title):
    link = page.get_by_test_id("stSidebarNav").get_by_text(title, exact=True)
    return f"Open {title}", [wait(page, link.click)]


def through(page, role, *names):
    """Go round some views, and end on the first."""
    waits = {name: [] for name in (*names[1:], names[0])}
    for _ in range(ROUNDS):
        for name, own in waits.items():
            own.append(wait(page, page.get_by_role(role, name=name, exact=True).click))
    yield from waits.items()


def slide(page):
    def move(key):
        page.get_by_role("slider").first.press(key)

    return [wait(page, move, "ArrowLeft") for _ in range(ROUNDS)]


def on_a_fit(page):
    def next_patient(number):
        page.get_by_role("combobox", name="Patient", exact=True).click()
        page.get_by_role("option").nth(number).click()

    def add_visit(score):
        page.get_by_label("EASI (0 to 72)").fill(str(score))
        press(page, "Add visit")

    settle(page)
    yield visit(page, "Fit")
    yield from through(page, "radio", "What the model learned", "Who left?", "Did the runs agree?")
    yield visit(page, "Data")
    yield visit(page, "Patients")
    yield "Change patient", [wait(page, next_patient, n + 1) for n in range(ROUNDS)]
    yield "Change the time", slide(page)
    yield from through(page, "tab", "One patient", "All patients", "Course by arm")
    wait(page, page.get_by_role("tab", name="New patient").click)
    yield "Type a visit", [wait(page, add_visit, 30 - 5 * n) for n in range(ROUNDS + 1)]
    yield visit(page, "Biomarkers")
    if page.get_by_role("slider").count():
        yield "Change the effects' time", slide(page)
        yield from through(page, "radio", "Do they improve forecasts?", "What if, for one patient?")
    yield visit(page, "Report")
    yield visit(page, "Home")


def on_a_validation(page):
    yield visit(page, "Validation")
    views = ("Which is best?", "As visits come in", "Are the ranges honest?", "All the numbers")
    yield from through(page, "radio", *views)


def on_a_network(page):
    yield visit(page, "Levels")
    yield visit(page, "Flattening")
    toggle = page.get_by_role("radiogroup").first.get_by_role("radio", checked=False).first
    yield "Toggle an assignment", [wait(page, toggle.click) for _ in range(ROUNDS + 1)]
    yield visit(page, "Questions")
    yield from asking(page)


def asking(page):
    settle(page)
    yield from through(page, "radio", "What is likely?", "Why?", "What if?", "Compare")
    bars = page.locator(".js-plotly-plot").first.evaluate(
        "chart => chart.data.at(-1).customdata.filter(meaning => meaning.length == 2)"
    )
    about = page.locator("h3").inner_text()  # a finding on the outcome would change nothing
    bars = [bar for bar in dict(reversed(bars)).items() if f"{bar[0]} =" not in about][:ROUNDS]
    for view in ("What is likely?", "Why?", "What if?"):
        if view != "What is likely?":
            wait(page, page.get_by_role("radio", name=view).click)
        yield f"A bar, in {view}", [wait(page, click_bar, page, *bar) for bar in bars]
    wait(page, press, page, "Clear")
    wait(page, page.get_by_role("radio", name="What is likely?").click)
