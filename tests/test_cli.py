import io
import json
import subprocess
import sys

import arviz as az
import pandas as pd
import pytest

from core.cli import MAPPING_OPTIONS, main
from core.examples.trial import trial_file
from core.ssm.intake.mapping import Mapping


@pytest.fixture
def run(monkeypatch, capsys, tmp_path):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "simulated.csv").write_bytes(trial_file())

    def run(line):
        monkeypatch.setattr(sys, "argv", ["undercurrent", *line.split()])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, *capsys.readouterr()

    return run


def test_every_question_has_an_option_that_answers_it():
    assert set(MAPPING_OPTIONS) == set(Mapping.model_fields)


def test_inspect_prints_the_cohort(run):
    code, out, err = run("inspect simulated.csv --score poem --covariates age,sex")
    source = pd.read_csv("simulated.csv")[["patient", "week", "POEM", "age", "sex"]]
    expected = source.set_axis(["patient", "time", "score", "age", "sex"], axis=1)
    pd.testing.assert_frame_equal(pd.read_csv(io.StringIO(out)), expected)
    assert (code, "42 patients" in err) == (0, True)


def test_fit_writes_its_three_files_and_asking_twice_costs_nothing(run, monkeypatch):
    line = "fit simulated.csv --score EASI --covariates age,sex --seed 3 --out"
    assert run(f"{line} first")[0] == 0
    summary = pd.read_csv("first/summary.csv", index_col="parameter")
    assert list(summary) == ["mean", "sd", "ess_bulk", "r_hat"]
    posterior = az.from_netcdf("first/posterior.nc")["posterior"]
    assert summary.loc["beta[sex]", "mean"] == pytest.approx(
        posterior["beta"].sel(covariate="sex").mean()
    )
    forecast = pd.read_csv("first/forecast.csv")
    assert len(forecast) == 42 * 19
    assert forecast[["converged", "simulated"]].all(axis=None)

    monkeypatch.delattr("core.workspace.worker.fit_cohort")
    assert run(f"{line} second")[0] == 0
    assert pd.read_csv("second/forecast.csv").equals(forecast)


def test_query_prints_json(run):
    _, out, _ = run("query paper --given T=t1 --do D=d1 --json")
    assert json.loads(out)["B"] == pytest.approx({"b0": 0.4, "b1": 0.6})


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("inspect nowhere.csv", "Cannot read nowhere.csv"),
        ("inspect simulated.csv", "--score SCORAD"),
        ("inspect simulated.csv --score pain", "There is no column pain"),
        ("inspect simulated.csv --score EASI --step 0", "step: Input should be greater than 0"),
        ("inspect simulated.csv --score EASI --range 9 1", "must be below the highest"),
        ("fit simulated.csv --score age --out x", "--range LOW HIGH"),
        ("fit simulated.csv --score EASI --model other --out x", "'paper'"),
        ("fit simulated.csv --score EASI --out simulated.csv", "exists"),
        ("query nothing", "tcga-breast"),
        ("query paper --given A", "VARIABLE=state"),
        ("query paper --given A=a0 --do A=a1", "A = a0 cannot happen"),
    ],
)
def test_bad_input_exits_2_with_a_message(run, line, message):
    code, out, err = run(line)
    assert (code, out) == (2, "")
    assert message in err


def test_help_loads_nothing_heavy():
    script = "import sys, core.cli; print({'pandas', 'numpy', 'pydantic'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"
