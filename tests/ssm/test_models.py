"""What holds for every model in the list."""

import os
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import arviz as az
import numpy as np
import pytest
from scipy import special

import undercurrent as uc
from undercurrent.ssm.cohort import History
from undercurrent.ssm.fit import Settings
from undercurrent.ssm.forecast import Forecaster
from undercurrent.ssm.models import MODELS
from undercurrent.workspace.jobs import Job
from undercurrent.workspace.store import Workspace
from undercurrent.workspace.worker import run

ROOT = Path(__file__).parents[2]


@pytest.fixture(scope="module", params=MODELS)
def result(request, trial):
    return uc.fit(trial, model=request.param)


def test_a_saved_fit_is_the_same_fit(result):
    run(
        Job(
            saved := Workspace().request_fit(
                result.fit.cohort, Settings(model=result.fit.model.name)
            )
        )
    )
    assert saved.fit().convergence.converged
    assert saved.fit().summary.equals(result.fit.summary)
    reopened = uc.FitResult(saved.fit()).forecast("SIM07")
    stored = saved.forecasts().query("patient == 'SIM07'").reset_index(drop=True)
    assert reopened[stored.columns].equals(stored)


def test_forecasts_are_ordered_and_in_range(result):
    table = result.forecast(["SIM01", "SIM02"], times=[0, 3, 24, 60])
    limits = table[[f"score_{n}" for n in ("lower90", "lower50", "median", "upper50", "upper90")]]
    assert (np.diff(limits, prepend=0, append=72) >= 0).all()
    assert table.filter(like="p[").stack().between(0, 1).all()


def test_a_forecasts_density_is_that_of_its_draws(result):
    scale, grid = result.fit.cohort.study.scale, np.arange(721) / 10
    history = result.fit.cohort.histories["SIM03"].until(4)
    forecast = Forecaster(result.fit).for_patient("SIM03", history, np.full(len(grid), 12.0))
    chances = np.exp(forecast.log_density(grid, scale)) * scale.grain
    assert chances.sum() == pytest.approx(1, abs=1e-6)
    assert chances @ grid == pytest.approx(forecast.score.mean(), abs=0.2)


def test_the_order_of_a_new_patients_visits_does_not_matter(result):
    one, two = (
        Forecaster(result.fit).for_new_patient(History(*np.transpose(visits))).score
        for visits in ([(0, 30), (4, 12), (8, 9)], [(8, 9), (0, 30), (4, 12)])
    )
    np.testing.assert_array_equal(one, two)


def test_the_log_likelihood_is_a_density_and_serves_loo(result):
    tree, fit = result.to_arviz(), result.fit
    assert tree["observed_data"].sizes["visit"] == len(fit.cohort.visits)
    if not fit.convergence.chains:
        assert "log_likelihood" not in tree
        return
    assert az.loo(tree).n_data_points == 42
    # Summing a later score out has to leave the density of the earlier ones.
    model, subject = replace(fit.model, draws=np.arange(24)), Forecaster(fit).subjects["SIM01"]
    earlier = model.log_likelihood(History([0, 2], [40, 36]), subject)
    joint = [
        model.log_likelihood(History([0, 2, 4], [40, 36, y]), subject) for y in np.arange(0.5, 72)
    ]
    assert (special.logsumexp(joint, axis=0) - earlier).mean() == pytest.approx(0, abs=0.03)


def test_nothing_outside_its_folder_names_a_model():
    named = re.compile("|".join(f"\"{name}\"|'{name}'" for name in MODELS))
    sources = [*ROOT.glob("pages/**/*.py"), *ROOT.glob("core/undercurrent/**/*.py")]
    for path in sources:
        code = re.sub(r'""".*?"""|ref"?[:=] ?"paper"', "", path.read_text("utf-8"), flags=re.DOTALL)
        if "models" not in path.parts and path.name != "networks.py":  # an example is called paper
            assert not named.search(code), path


ADDED = """
import undercurrent as uc
from streamlit.testing.v1 import AppTest
from pages.shared import address, libraries, server
from undercurrent.workspace.worker import run

visits = uc.simulated_trial()
fit = uc.fit(visits, score="EASI", model="toy")
print(fit.converged, len(fit.forecast("SIM01")))
scores = uc.validate(visits, score="EASI", models=["toy", "uniform"], folds=2)
print(scores.attrs["verdict"])

from undercurrent.ssm.fit import Settings
from undercurrent.workspace.jobs import Job
from undercurrent.workspace.store import Workspace

run(Job(Workspace().request_fit(fit.fit.cohort, Settings(model="rw"))))
libraries.load()
server.is_shared, server.DISPATCHER.submit = lambda: False, run
app = AppTest.from_file(ENTRY, default_timeout=120).run()
app.switch_page(str(address.page_file("fit"))).run()
print(app.segmented_control[0].options)
app.segmented_control[0].set_value("toy").run()
print(app.segmented_control[0].value, app.subheader[0].value, len(app.error), len(app.exception))
"""


def test_a_model_in_one_new_file_fits_validates_and_is_on_the_fit_page(tmp_path):
    package = tmp_path / "undercurrent"
    shutil.copytree(ROOT / "core" / "undercurrent", package, ignore=shutil.ignore_patterns("*.nb?"))
    shutil.copy(Path(__file__).with_name("toy_model.py"), package / "ssm" / "models")
    printed = subprocess.check_output(
        [sys.executable, "-c", f"ENTRY = {str(ROOT / 'tests/pages/entry.py')!r}{ADDED}"],
        env=os.environ | {"PYTHONPATH": os.pathsep.join(map(str, (tmp_path, ROOT)))},
        text=True,
    )
    fitted, verdict, offered, switched = printed.splitlines()
    assert fitted == "True 19"
    assert verdict.startswith("A toy forecasts the next visit")
    assert "'Toy model'" in offered
    assert switched.startswith("toy The fit worked")
    assert switched.endswith(" 0 0")
