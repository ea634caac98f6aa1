"""What a user waits for in Chromium, beside what the plain model needs for a new cohort."""

import tempfile
import time
from pathlib import Path
from statistics import median

from core.examples.trial import simulated_trial
from core.ssm.intake.reading import read_cohort
from core.tables.export import to_csv
from core.tables.reading import read_table
from tests.browser.driving import (
    Server,
    choose,
    chromium,
    click_bar,
    go_to,
    new_page,
    press,
    settle,
    upload,
)
from tests.real_data import real_file

# From the user's last press to the frame in which the first chart differs.
STOPWATCH = """() => {
    const drawn = () => document.querySelector('.js-plotly-plot .scatterlayer')?.innerHTML
    const before = drawn()
    let start
    for (const kind of ['mouseup', 'keydown'])
        document.addEventListener(kind, () => { start = performance.now() }, true)
    window.waited = new Promise(done => {
        const look = () => drawn() && drawn() !== before
            ? done(performance.now() - start) : requestAnimationFrame(look)
        look()
    })
}"""


def milliseconds(page, act):
    settle(page)
    page.evaluate(STOPWATCH)
    act()
    return page.evaluate("window.waited")


def report(what, waits):
    print(f"{what:34} median {median(waits):4.0f} ms   worst {max(waits):4.0f} ms")


def fresh_trial(folder, seed, patients=42):
    path = Path(folder) / f"simulated-{seed}.csv"
    path.write_text(to_csv(simulated_trial(patients, seed)[["patient", "week", "EASI"]]))
    return path


def seconds_to_forecast(page, path):
    go_to(page, "Data")
    upload(page, path)
    page.get_by_text(f"{path.stem}:").wait_for()
    settle(page)
    start = time.perf_counter()
    press(page, "Fit")
    press(page, "See the forecasts")
    page.locator(".js-plotly-plot", has_text="Recorded score").wait_for()
    return time.perf_counter() - start


def time_clicks(page):
    def choose_patient(number):
        choose(page, "Patient", f"SIM{number:02}")

    def add_visit(score):
        page.get_by_label("EASI (0 to 72)").fill(str(score))
        press(page, "Add visit")

    report(
        "Change patient", [milliseconds(page, lambda n=n: choose_patient(n)) for n in range(2, 9)]
    )
    page.get_by_role("tab", name="New patient").click()
    report(
        "Enter a new patient's visit",
        [milliseconds(page, lambda s=s: add_visit(s)) for s in (30, 22, 19, 12, 14)],
    )
    go_to(page, "Flattening")
    toggles = [
        page.get_by_role("radio", name=name)
        for name in ("basal", "failure", "HER2", "success", "luminal B")
    ]
    report("Toggle an assignment", [milliseconds(page, toggle.click) for toggle in toggles])
    go_to(page, "Questions")
    bars = [("ESR1", "low"), ("CHEK1", "high"), ("Metastasis", "yes"), ("ESR1", "low")] * 2
    for view in ("What is likely?", "Why?", "What if?"):
        page.get_by_role("radio", name=view).click()
        report(view, [milliseconds(page, lambda b=b: click_bar(page, *b)) for b in bars])
    press(page, "Open or save")
    upload(page, real_file("networks/hepar2.bif"))
    page.locator(".js-plotly-plot", has_text="Cirrhosis").wait_for()
    page.get_by_role("radio", name="What is likely?").click()
    bars = [(name, "present") for name in ("itching", "jaundice", "fatigue", "ascites", "nausea")]
    report(
        "A finding among 70", [milliseconds(page, lambda b=b: click_bar(page, *b)) for b in bars]
    )


def plain_seconds(path):
    from tests.benchmarks.sampling import compile_plain, sample

    cohort = read_cohort(read_table(path.read_bytes(), path.name)).cohort
    start = time.perf_counter()
    sample(compile_plain(cohort), seed=1)
    return time.perf_counter() - start


def main():
    seed = time.time_ns() % 10**6  # cohorts that no cache has seen
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        empty = {
            "NUMBA_CACHE_DIR": f"{folder}/numba",
            "PYTENSOR_FLAGS": f"base_compiledir={folder}/pt",
        }
        with Server(Path(folder), **empty) as server:
            first = seconds_to_forecast(new_page(browser, server.url), fresh_trial(folder, seed))
            print(f"Fit to forecast, first time ever:  {first:.1f} s")
        with Server(Path(folder)) as server:
            page = new_page(browser, server.url)
            page.wait_for_timeout(15_000)  # a user takes a while to choose her file
            paths = [fresh_trial(folder, seed + i) for i in (1, 2, 3)]
            ours = median(seconds_to_forecast(page, path) for path in paths)
            time_clicks(page)
        plain = median(map(plain_seconds, paths))
    print(f"Fit to forecast, 42 patients:      {ours:.1f} s")
    print(f"Plain model, compile and sample:   {plain:.1f} s   (ours is {ours / plain:.2f} of it)")


if __name__ == "__main__":
    main()
