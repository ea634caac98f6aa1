import numpy as np
import pandas as pd
import pytest

import undercurrent as uc
from undercurrent.api.forecasts import FitKeywords
from undercurrent.api.visits import read_visits
from undercurrent.ssm.cohort import History
from undercurrent.ssm.fit import Settings
from undercurrent.ssm.forecast import Forecaster
from undercurrent.ssm.intake.mapping import Mapping

VISITS = uc.simulated_trial()[["patient", "week", "EASI", "treatment", "age"]]
DAYS = pd.to_timedelta(7 * VISITS["week"], "D")
DATES = (
    pd.Timestamp("2026-03-01") + pd.to_timedelta(VISITS["patient"].str[3:].astype(int), "D") + DAYS
)
DATED = VISITS.assign(date=DATES).drop(columns="week")


@pytest.fixture(scope="module")
def fit():
    return uc.fit(VISITS, covariates="age")


def test_every_option_is_a_keyword():
    options = {*Mapping.model_fields, *Settings.model_fields, "join", "mapping", "name"}
    assert FitKeywords.__optional_keys__ == options
    assert all(option in uc.fit.__doc__ for option in options)


@pytest.mark.parametrize(
    "frame",
    [
        VISITS.sample(frac=1, random_state=0),
        VISITS.set_index("patient"),
        VISITS.set_index(["patient", "week"]),
        VISITS.set_index("patient", drop=False),
        VISITS.convert_dtypes(),
        VISITS.convert_dtypes(dtype_backend="pyarrow"),
        VISITS.astype({"patient": "category", "week": "category", "EASI": "float32"}),
        VISITS.astype(object).assign(notes=[[1, 2]] * len(VISITS)),
        VISITS.pivot(index="patient", columns="week", values=["EASI"]).add_prefix(""),
        DATED,
        DATED.assign(date=DATED["date"].dt.tz_localize("Europe/London")),
    ],
)
def test_a_dataframe_in_any_shape_gives_the_same_visits(frame, trial):
    assert read_visits(frame).cohort.visits.equals(trial.visits)


def test_timedeltas_are_days(trial):
    cohort = read_visits(VISITS.assign(week=DAYS).rename(columns={"week": "time"})).cohort
    assert (cohort.study.time_unit, cohort.last_time) == ("day", 168)


def test_a_second_dataframe_is_joined_and_values_may_be_numbers(caplog):
    visits = VISITS.assign(EASI=VISITS["EASI"].mask(VISITS.index == 1, -99), site=1)
    ages = VISITS.groupby("patient")[["age"]].first()
    chosen = {"missing": -99, "where": {"site": 1}, "covariates": ["AGE"]}
    cohort = read_visits(visits.drop(columns="age"), join=ages, **chosen).cohort
    assert (len(cohort.visits), cohort.study.covariates) == (len(VISITS) - 1, ("age",))
    assert "row 2" in caplog.text


@pytest.mark.parametrize(
    ("visits", "keywords", "message"),
    [
        (uc.simulated_trial(), {}, "score='EASI' or score='SCORAD'"),
        (VISITS.rename(columns={"EASI": "itch"}), {"score": "itch", "response": "50%"}, "`better`"),
        (pd.concat([VISITS, VISITS[:1].assign(EASI=3)]), {}, "repeats='mean'"),
        (VISITS, {"covariate": "age"}, "no keyword covariate"),
        (VISITS, {"model": "flexibel"}, "flexible, paper"),
        (VISITS.to_numpy(), {}, "DataFrame or a path"),
        (VISITS[["patient", "week", "EASI", "EASI"]], {}, "two columns named EASI"),
        (VISITS[:0], {}, "no rows"),
    ],
)
def test_what_cannot_be_fitted_says_what_to_do(visits, keywords, message):
    with pytest.raises(uc.InputError, match=message):
        uc.fit(visits, **keywords)


def test_a_fit_that_did_not_converge_warns_and_flags_each_row():
    with pytest.warns(uc.ConvergenceWarning) as caught:
        fit = uc.fit(VISITS, draws=100, max_draws=100)
    assert caught[0].filename == __file__
    assert not fit.forecast("SIM01")["converged"].any()


def test_a_result_says_what_it_is_and_keeps_text_as_text():
    fit = uc.fit(VISITS, model="rw", name="<b>simulated</b>")
    assert "EASI of 42 patients, by carrying the last score forward. Converged" in repr(fit)
    assert "&lt;b&gt;" in fit._repr_html_()


def test_new_visits_are_conditioned_on(fit):
    new = pd.DataFrame(
        {"patient": ["new", "SIM01", "new"], "time": [4, 30, 0], "score": [22, 40, 35]}
    ).assign(Treatment=["methotrexate", None, None], age=[70, None, 70])
    table = fit.forecast(visits=new, times=32).set_index("patient")
    assert set(table.index) == {"new", "SIM01"}
    given = {"treatment": "methotrexate", "age": 70}
    expected = Forecaster(fit.fit).for_new_patient(History([0, 4], [35, 22]), given, [32])
    assert table.loc["new", "score_mean"] == pytest.approx(expected.score.mean())
    assert table.loc["SIM01", "score_mean"] > fit.forecast("SIM01", times=32)["score_mean"][0] + 3
    assert "Simulated" in fit.plot("new", new).to_json()
    with pytest.raises(uc.InputError, match="not methotrexat"):
        fit.forecast(visits=new.replace("methotrexate", "methotrexat"))
    with pytest.raises(uc.InputError, match="need the column week"):
        fit.forecast(visits=new.drop(columns="time"))


def test_a_new_date_counts_from_her_own_first_visit():
    fit = uc.fit(DATED, model="rw")
    new = DATED[:1].assign(date=DATED["date"][0] + pd.Timedelta(weeks=30), EASI=50)
    before, at = fit.forecast(visits=new, times=[28, 30])["score_median"]
    assert (before < 30, at) == (True, pytest.approx(50, abs=0.01))


def test_validate_judges_the_model_that_is_named():
    scores = uc.validate(VISITS, model="ar", models="rw,uniform", folds=2)
    assert ",".join(scores) == "model,fold,patient,cutoff,time,observed,lpd,crps,lower90,upper90"
    assert scores["model"].unique().tolist() == ["ar", "rw", "uniform"]
    assert np.isfinite(scores["lpd"]).all()


def test_a_misspelt_column_of_new_visits_is_refused(fit, caplog):
    new = pd.DataFrame({"patient": ["new"], "week": 0, "EASI": 30, "age": 50})
    with pytest.raises(uc.InputError, match="lack treatment, and have the unknown treatmnt"):
        fit.forecast(visits=new.assign(treatmnt="methotrexate"))
    fit.forecast(visits=new)
    assert "lack treatment, which counts as missing" in caplog.text
