"""The product as it is installed: from a wheel, in a clean environment, away from the checkout."""

import json
import subprocess
import sys
from pathlib import Path

import psutil
from playwright.sync_api import expect

from core.examples.trial import trial_file
from tests.browser.driving import Server, chromium, new_page

ROOT = Path(__file__).parents[1]


def test_the_wheel_holds_the_dashboard_its_defaults_and_its_examples(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("PYTHONPATH", raising=False)

    def uv(*arguments):
        subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments], check=True)

    uv("build", "--wheel", "--out-dir", "dist", ROOT)
    uv("venv", "--python", sys.executable, "clean")
    pins = ("--constraint", ROOT / "requirements.txt")
    uv("pip", "install", "--python", "clean", *pins, *Path("dist").glob("*.whl"))
    command = str(tmp_path / "clean" / "bin" / "undercurrent")

    Path("simulated.csv").write_bytes(trial_file())
    subprocess.run(
        [command, "fit", "simulated.csv", "--score=EASI", "--model=ar", "--out=fit"], check=True
    )
    assert "alpha" in Path("fit/summary.csv").read_text()
    assert "MGMT" in json.loads(subprocess.check_output([command, "query", "nci60", "--json"]))

    server = Server(tmp_path / "home")
    server.command[:3] = [command]
    with server, chromium() as browser:
        page = new_page(browser, f"{server.url}/levels")
        expect(page.get_by_text("on 3 levels")).to_be_visible()
        expect(page.locator("h1")).to_have_css("color", "rgb(29, 39, 51)")
        listening = [s for s in server.process.net_connections() if s.status == psutil.CONN_LISTEN]
        assert {own.laddr.ip for own in listening} == {"127.0.0.1"}
