import io
import json
import subprocess
import sys
from pathlib import Path

import arviz as az
import pandas as pd
import pytest

from tests.rbn.building import beneath_two_coins
from tests.rbn.learning import simulated
from tests.workspace.test_stored_formats import SECOND
from undercurrent.cli import main
from undercurrent.cli.cohort_options import MAPPING_OPTIONS
from undercurrent.cli.networks import Ask
from undercurrent.examples.trial import trial_file
from undercurrent.rbn.json_format import to_json
from undercurrent.ssm.intake.mapping import Mapping
from undercurrent.workspace.store import Workspace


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

    check = line.replace("fit", "validate", 1).replace(
        "--out", "--models flexible,rw --folds 2 --out"
    )
    assert run(f"{check} scores")[0] == 0
    assert run("report first --patient SIM05 --out report.html")[0] == 0
    for words in ("2 covariates had a regularised horseshoe", "its best simple rival"):
        assert words in Path("report.html").read_text("utf-8")

    monkeypatch.delattr("undercurrent.ssm.fitting.fit_cohort")
    assert run(f"{line} second")[0] == 0
    assert pd.read_csv("second/forecast.csv").equals(forecast)


def test_validate_writes_a_row_for_each_forecast(run):
    code, _, err = run("validate simulated.csv --score EASI --models RW,uniform --folds 3 --out v")
    scores = pd.read_csv("v/scores.csv")
    assert ",".join(scores) == "model,fold,patient,cutoff,time,observed,lpd,crps,lower90,upper90"
    assert (code, set(scores["model"]), set(scores["fold"])) == (0, {"rw", "uniform"}, {1, 2, 3})
    assert (scores["time"] > scores["cutoff"]).all()
    assert "better than its best simple rival, a blind guess" in err


def test_a_study_file_becomes_a_report_and_leaves_nothing_behind(run):
    Path("study.zip").write_bytes((SECOND / "study.zip").read_bytes())
    assert run("report study.zip --patient SIM01 --out report.html")[0] == 0
    for words in ("patient no. 1 will", "a blind guess", "setting G1 = yes"):
        assert words in Path("report.html").read_text("utf-8")
    assert not list(Workspace().root.iterdir())


def test_query_prints_json(run):
    _, out, _ = run("query paper --given T=t1 --do D=d1 --json")
    assert json.loads(out)["B"] == pytest.approx({"b0": 0.4, "b1": 0.6})


def test_query_takes_likelihoods_and_the_constitutive_reading(run):
    _, out, _ = run("query paper --do D=d1 --constitutive --json")
    assert json.loads(out)["C"]["c1"] == pytest.approx(0.558580, abs=1e-6)
    _, out, _ = run("query paper --likelihood t=T1:3 --json")
    assert json.loads(out)["T"]["t1"] == pytest.approx(0.75)
    _, out, _ = run("query paper --joint B --joint D --json")
    assert {"B": "b1", "D": "d1", "chance": pytest.approx(0.1912)} in json.loads(out)


@pytest.mark.parametrize("ask", Ask)
def test_each_question_prints_a_sentence_and_a_table(run, ask):
    code, out, err = run(f"query paper --given D=d1 --do C=c1 --outcome B=b0 --ask {ask}")
    assert (code, err[-2:]) == (0, ".\n")
    assert len(pd.read_csv(io.StringIO(out)))


def test_an_exported_network_scores_patients(run):
    assert run("export paper --out paper.net")[0] == 0
    Path("patients.csv").write_text("id,D\nfirst,d1\nsecond,\n")
    _, out, _ = run("score paper.net patients.csv --outcome B=b1")
    scored = pd.read_csv(io.StringIO(out))["P(B = b1)"]
    assert scored.tolist() == pytest.approx([0.565680, 0.68], abs=1e-6)


def test_a_saved_specification_learns_the_same_network(run):
    table = simulated.patients(simulated.truth(0), 300, 0).rename_axis("patient")
    table = table.rename(columns={"years": "OS_YEARS", "died": "OS_STATUS"})
    table["AGE"] = table.pop("Age").map({"no": 45, "yes": 75})
    table.to_csv("clinical.csv")
    genes = (table[["G1", "G2"]] == "yes").astype(int).set_axis(["ESR1", "PGR"], axis=1)
    genes.T.rename_axis("gene").to_csv("genes.csv")
    code, _, err = run("learn genes.csv clinical.csv --out one.json --save-spec spec.json")
    assert (code, "Variables: Age, Subtype, ESR1, PGR." in err) == (0, True)
    code, _, err = run("learn clinical.csv genes.csv --spec spec.json --out two.json --report r")
    assert (code, "who dies first" in err) == (0, True)
    assert Path("one.json").read_text() == Path("two.json").read_text()
    assert pd.read_csv("r/scores.csv")["concordance"].between(0.5, 0.75).all()


def test_conflicting_tables_are_moved_only_when_asked(run):
    Path("conflict.json").write_text(to_json(beneath_two_coins((0.2, 0.6), (0.5, 0.7))))
    code, _, err = run("query conflict.json")
    assert (code, "--nearest" in err) == (2, True)
    code, _, err = run("query conflict.json --nearest")
    assert (code, "moved by up to 0.1 " in err) == (0, True)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("inspect nowhere.csv", "Cannot read nowhere.csv"),
        ("inspect simulated.csv", "--score SCORAD"),
        ("inspect simulated.csv --score pain", "There is no column pain"),
        ("inspect simulated.csv --score EASI --step 0", "step has to be above 0"),
        ("inspect simulated.csv --score EASI --range 9 1", "must be below the highest"),
        ("fit simulated.csv --score age --out x", "ever changes"),
        ("fit simulated.csv --score EASI --model other --out x", "flexible, paper"),
        ("fit simulated.csv --score EASI --out simulated.csv", "exists"),
        ("query paper --likelihood A=a0", "VARIABLE=state:WEIGHT"),
        ("query paper --ask readings", "no intervention"),
        ("export paper --out paper.txt", ".xdsl"),
        ("fit simulated.csv --score EASI --prior level=99 --out x", "from 0 to 72"),
        ("fit simulated.csv --score EASI --unshrunk age --out x", "Only a covariate"),
        ("validate simulated.csv --score EASI --folds 50 --out x", "more folds than"),
        ("report nothing --out x.html", "nor a finished fit"),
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
    script = (
        "import sys, undercurrent.cli; print({'pandas', 'numpy', 'pydantic'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "set()\n"


@pytest.mark.parametrize(
    "line",
    [
        "fit summary.csv --score EASI --out .",
        "inspect summary.csv --score EASI --save-mapping ./summary.csv",
        "learn summary.csv --save-spec summary.csv --out net.json",
        "export paper.json --out link.json",
        "report paper.json --out paper.json",
    ],
)
def test_no_output_replaces_an_input(run, line):
    Path("summary.csv").write_bytes(trial_file())
    run("export paper --out paper.json")
    Path("link.json").symlink_to("paper.json")
    before = {path: path.read_bytes() for path in Path().glob("*.*")}
    code, _, err = run(line)
    assert (code, "would replace an input" in err) == (2, True)
    assert before == {path: path.read_bytes() for path in Path().glob("*.*")}


def test_validate_spares_a_fits_files_and_reaches_a_fit_of_an_earlier_version(run, monkeypatch):
    with monkeypatch.context() as earlier:
        earlier.setattr("undercurrent.workspace.saved_fit.model_version", lambda _: 2)
        run("fit simulated.csv --score EASI --model rw --out both")
    summary = Path("both/summary.csv").read_text()
    run("validate simulated.csv --score EASI --models rw,uniform --folds 2 --out both")
    assert (Path("both/summary.csv").read_text(), Path("both/validation.csv").exists()) == (
        summary,
        True,
    )
    run("report both --out report.html")
    assert "a blind guess" in Path("report.html").read_text("utf-8")


def test_a_full_disk_is_an_error_and_no_crash(run):
    """A limit on a file's size fails a write as a full disk does."""
    run("fit simulated.csv --score EASI --model rw --out first")
    limit = "import resource, signal; signal.signal(signal.SIGXFSZ, signal.SIG_IGN); "
    limit += "resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000)); "
    line = "fit simulated.csv --score EASI --model ar --out second"
    script = f"{limit}from undercurrent.cli import main; main()"
    ended = subprocess.run(
        [sys.executable, "-c", script, *line.split()], capture_output=True, text=True
    )
    assert (ended.returncode, "Traceback" in ended.stderr) == (2, False)
    assert "could not be saved" in ended.stderr
