"""The product as it is installed: from a wheel, in a clean environment, away from the checkout.

Neither that environment nor the home folder can be written to.
"""

import json
import os
import subprocess
import sys
from pathlib import Path
from zipfile import ZipFile

import pandas as pd
import psutil
import pytest
from playwright.sync_api import expect

from tests.browser.driving import Server, chromium, new_page
from tests.real_data import SIMULATED

ROOT = Path(__file__).parents[1]
# Root may write anywhere, until it gives that up.
HUMBLY = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-dac_override"] * (
    os.name == "posix" and os.geteuid() == 0
)

EXAMPLE = """
import os, sys
import pandas as pd
import undercurrent as uc

assert not os.access(uc.__path__[0], os.W_OK) and not os.access(os.environ["HOME"], os.W_OK)
visits = pd.read_csv(sys.argv[1]).sample(frac=1, random_state=0)
columns = dict(patient="patient", time="week", score="EASI", range=(0, 72), seed=1)
fit = uc.fit(visits, model="flexible", **columns)
fit.summary().to_csv("summary.csv")
fit.forecast().to_csv("forecast.csv", index=False)
assert fit.plot(visits["patient"].iloc[0]).data

import arviz as az
assert az.loo(fit.to_arviz()).n_data_points == visits["patient"].nunique()
uc.validate(visits, models=["flexible", "rw"], folds=2, **columns).to_csv("scores.csv", index=False)

net = uc.load_network("tcga-breast")
net.query(given={"Subtype": "basal"}, do={})["Survival"].to_json("query.json", double_precision=15)
assert net.flatten({"Subtype": "basal"}).nodes["Subtype"]["assigned"] == "basal"
"""


def uv(*arguments, **options):
    command = [sys.executable, "-m", "uv", "--quiet", *arguments]
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def pins(path):
    return {line for line in (ROOT / path).read_text().splitlines() if "==" in line}


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("installed")
    uv("build", "--wheel", "--out-dir", folder, ROOT)
    uv("venv", "--python", sys.executable, folder / "clean")
    (folder / "pins.txt").write_text("\n".join(pins("requirements.txt")))
    chosen = ("--constraint", "pins.txt", *folder.glob("*.whl"))
    uv("pip", "install", "--python", "clean", *chosen, cwd=folder)
    (folder / "home").mkdir()
    # Bytecode for these now, or each process would compile it again.
    warm = "import pymc, nutpie, arviz, undercurrent.api.forecasts, undercurrent.figures.fan"
    subprocess.run([folder / "clean" / "bin" / "python", "-c", warm], check=True, cwd=folder)
    folders = [Path(name) for name, *_ in os.walk(folder)]
    for each in folders:
        each.chmod(0o555)
    yield folder
    for each in folders:
        each.chmod(0o755)


@pytest.fixture
def programs(installed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("HOME", str(installed / "home"))
    for name in ("PYTHONPATH", "NUMBA_CACHE_DIR", "XDG_CACHE_HOME"):
        monkeypatch.delenv(name, raising=False)
    return installed / "clean" / "bin"


def test_the_wheel_has_one_top_level_name_and_is_typed(installed):
    names = ZipFile(next(installed.glob("*.whl"))).namelist()
    assert {name.split("/")[0] for name in names if ".dist-info" not in name} == {"undercurrent"}
    assert "undercurrent/py.typed" in names


def test_python_on_a_shuffled_dataframe_agrees_with_the_command_line(programs):
    def command(*arguments):
        return subprocess.check_output([*HUMBLY, programs / "undercurrent", *arguments])

    cohort = SIMULATED / "simulated_easi.csv"
    subprocess.run([*HUMBLY, programs / "python", "-c", EXAMPLE, cohort], check=True)
    command("fit", cohort, "--out=fit")
    command("validate", cohort, "--models=flexible,rw", "--folds=2", "--out=validate")
    for name in ("fit/summary.csv", "fit/forecast.csv", "validate/scores.csv"):
        # Only the file's name says that it is simulated.
        ours, theirs = (
            pd.read_csv(path).filter(regex="^(?!simulated)") for path in (Path(name).name, name)
        )
        pd.testing.assert_frame_equal(ours, theirs, check_dtype=False, atol=1e-4, rtol=0)
    answer = json.loads(command("query", "tcga-breast", "--given=Subtype=basal", "--json"))
    assert json.loads(Path("query.json").read_text()) == pytest.approx(answer["Survival"])


def test_the_wheel_holds_the_dashboard_and_its_defaults(installed, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    server = Server(tmp_path / "home")
    server.command[:3] = [installed / "clean" / "bin" / "undercurrent"]
    with server, chromium() as browser:
        page = new_page(browser, f"{server.url}/levels")
        expect(page.get_by_text("on 3 levels")).to_be_visible()
        expect(page.locator("h1")).to_have_css("color", "rgb(29, 39, 51)")
        listening = [s for s in server.process.net_connections() if s.status == psutil.CONN_LISTEN]
        assert {socket.laddr.ip for socket in listening} == {"127.0.0.1"}


@pytest.mark.parametrize(
    "platform", ["x86_64-pc-windows-msvc", "aarch64-apple-darwin", "x86_64-manylinux_2_28"]
)
def test_every_pinned_dependency_has_a_wheel(platform):
    python = (ROOT / ".python-version").read_text().strip()
    target = (f"--python-platform={platform}", f"--python-version={python}", "--only-binary=:all:")
    resolved = uv("pip", "compile", "requirements.txt", "--no-annotate", *target, cwd=ROOT)
    found = {line for line in resolved.splitlines() if "==" in line and line[0] != "#"}
    assert len(found) > 50
    assert found <= {pin.partition(" ;")[0] for pin in pins("requirements.txt")}


def test_the_tests_run_on_the_versions_that_users_get():
    assert pins("requirements.txt") <= pins("tests/requirements.txt")
