"""The real server, and Chromium."""

import os
import re
import shutil
import socket
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
from playwright.sync_api import Error, expect, sync_playwright

from tests.real_data import needs

SCREENSHOTS = Path(__file__).parents[2] / "screenshots"
WAIT_MS = 1000 * int(os.environ.get("BROWSER_WAIT_SECONDS", 120))

expect.set_options(timeout=WAIT_MS)


class Server:
    def __init__(self, home, *options, **environment):
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.url, self.home = f"http://127.0.0.1:{self.port}", home
        self.command = [
            sys.executable,
            "-m",
            "undercurrent.cli",
            "--no-browser",
            f"--port={self.port}",
            *options,
        ]
        self.environment = os.environ | {"UNDERCURRENT_HOME": str(home)} | environment
        self.workers = []

    def __enter__(self):
        self.process = psutil.Popen(self.command, env=self.environment, stdout=subprocess.DEVNULL)
        for _ in range(1200):
            with suppress(OSError), socket.create_connection(("127.0.0.1", self.port)):
                return self
            time.sleep(0.05)
        raise TimeoutError("The server did not start")

    def kill(self):
        self.workers += self.process.children(recursive=True)
        self.process.kill()
        self.process.wait()

    def __exit__(self, *_):
        self.kill()
        for worker in self.workers:
            with suppress(psutil.NoSuchProcess):
                worker.kill()


@contextmanager
def chromium():
    """The system's if it has one, or else Playwright's own."""
    path = (
        shutil.which("chromium")
        or shutil.which("chromium-browser")
        or shutil.which("google-chrome")
    )
    with sync_playwright() as playwright:
        try:
            browser = playwright.chromium.launch(executable_path=path)
        except Error:
            needs("Chromium is not installed. Run: .venv/bin/playwright install chromium")
        yield browser
        browser.close()


def new_page(browser, url):
    page = browser.new_context(viewport={"width": 1280, "height": 720}).new_page()
    page.set_default_timeout(WAIT_MS)
    page.requested = []
    page.on("request", lambda request: page.requested.append(request.url))
    page.route(re.compile(r"^https?://(?!127\.0\.0\.1:)"), lambda route: route.abort())
    page.goto(url)
    return page


def go_to(page, title):
    page.get_by_test_id("stSidebarNav").get_by_text(title, exact=True).click()
    expect(page.locator("h1")).to_have_text("Undercurrent" if title == "Home" else title)
    settle(page)


def press(page, label):
    page.get_by_role("button", name=label).last.click()


def choose(page, label, option):
    page.get_by_role("combobox", name=label, exact=True).click()
    page.keyboard.type(option, delay=30)
    page.get_by_role("option", name=option, exact=True).click()


def upload(page, *paths):
    page.locator("input[type=file]").first.set_input_files(paths)


def settle(page):
    page.wait_for_timeout(300)
    page.wait_for_selector("[data-test-script-state=notRunning]")
    page.wait_for_timeout(500)


def screenshot(page, name):
    settle(page)
    page.screenshot(path=SCREENSHOTS / f"{name}.png")


def chart_texts(page):
    """Each piece of text in the first chart, with its place."""
    return page.locator(".js-plotly-plot").first.evaluate(
        """chart => [...chart.querySelectorAll('.textpoint text')]
            .map(text => [text.textContent, text.getAttribute('x'), text.getAttribute('y')])"""
    )


def click_bar(page, name, state):
    """With the mouse, near the left end of that state's row in the first chart."""
    x, y = page.locator(".js-plotly-plot").first.evaluate(
        """(chart, wanted) => {
            const at = chart.data.at(-1).customdata.findIndex(m => String(m) === String(wanted))
            const bar = chart.querySelectorAll('.barlayer .point')[at]
            bar.scrollIntoView({block: 'nearest'})
            const box = bar.getBoundingClientRect()
            return [box.x + 8, box.y + box.height / 2]
        }""",
        [name, state],
    )
    page.mouse.move(x - 2, y)
    page.wait_for_timeout(100)  # plotly takes a click only where it has seen the pointer hover
    page.mouse.click(x, y)
