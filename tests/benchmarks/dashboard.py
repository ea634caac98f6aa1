"""What a user waits for in Chromium, beside what the plain model needs for a new cohort."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from tests.benchmarks import clicks
from tests.browser.driving import (
    Server,
    chromium,
    go_to,
    new_page,
    press,
    settle,
    upload,
)
from tests.real_data import real_file
from undercurrent.examples.trial import simulated_trial
from undercurrent.ssm.intake.reading import read_cohort
from undercurrent.tables.export import to_csv
from undercurrent.tables.reading import read_table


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
    timed = [*clicks.on_a_fit(page), *clicks.on_a_network(page)]
    press(page, "Open or save")
    upload(page, real_file("networks/hepar2.bif"))
    page.get_by_text("Cirrhosis").first.wait_for()
    page.keyboard.press("Escape")
    timed += [(f"70 variables: {what}", waits) for what, waits in clicks.asking(page)]
    for what, waits in timed:
        print(f"{what:44} median {median(waits) * 1e3:4.0f} ms   worst {max(waits) * 1e3:4.0f} ms")


def plain_seconds(path):
    from tests.benchmarks.sampling import compile_plain, sample

    cohort = read_cohort(read_table(path.read_bytes(), path.name)).cohort
    start = time.perf_counter()
    sample(compile_plain(cohort), seed=1)
    return time.perf_counter() - start


def empty_caches(folder):
    return {"NUMBA_CACHE_DIR": f"{folder}/numba", "PYTENSOR_FLAGS": f"base_compiledir={folder}/pt"}


def first_seconds(script, path, folder):
    """A whole process, with nothing compiled yet."""
    start = time.perf_counter()
    command = [sys.executable, "-c", f"from pathlib import Path; path = Path(r'{path}'); {script}"]
    subprocess.run(command, env=os.environ | empty_caches(tempfile.mkdtemp(dir=folder)), check=True)
    return time.perf_counter() - start


def main():
    seed = time.time_ns() % 10**6  # cohorts that no cache has seen
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        path = fresh_trial(folder, seed)
        script = "from tests.benchmarks.dashboard import plain_seconds; plain_seconds(path)"
        plain = first_seconds(script, path, folder)
        print(f"Plain model, first time ever:      {plain:.1f} s")
        first = first_seconds("import undercurrent as uc; uc.fit(path).forecast()", path, folder)
        print(f"In Python, first time ever:        {first:.1f} s   ({first / plain:.2f} of it)")
        with Server(Path(folder), **empty_caches(folder)) as server:
            first = seconds_to_forecast(new_page(browser, server.url), path)
            print(f"Fit to forecast, first time ever:  {first:.1f} s   ({first / plain:.2f} of it)")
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
