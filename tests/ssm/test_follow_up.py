"""Deaths, open scales, and users' own responses and thresholds, as they are read."""

import numpy as np
import pytest

from tests.ssm.test_intake import read
from undercurrent.errors import InputError, Question
from undercurrent.ssm.forecast.outcomes import outcomes
from undercurrent.ssm.models.common.draws import Forecast

CLEAN = """id,year,bilirubin,until,state
a,0,1.5,3.5,dead
a,2,4,3.5,dead
b,0,0.8,6,alive
b,1,0.9,6,alive
c,0,2,2.5,transplanted
c,2,3.1,2.5,transplanted
"""
DEATHS = {"score": "bilirubin", "followed": "until", "status": "state", "death": "dead"}


def dated(text):
    days = {"0": "2001-01-01", "1": "2002-01-01", "2": "2003-01-01"}
    days |= {"3.5": "2004-07-02", "6": "2007-01-01", "2.5": "2003-07-02"}
    rows = [row.split(",") for row in text.splitlines()[1:]]
    lines = (f"{who},{days[t]},{y},{days[end]},{state}" for who, t, y, end, state in rows)
    return "\n".join(["id,date,bilirubin,until,state", *lines])


@pytest.mark.parametrize(
    "text",
    [
        CLEAN,
        CLEAN.replace("dead", " DEAD"),
        CLEAN.replace("state\n", "state\n,,-,,\n"),
        CLEAN.replace(",", ";").replace(".", ","),
        CLEAN.replace("a,2,4,3.5,dead", "a,2,4,,").replace("b,0,0.8,6,alive", "b,0,0.8,,"),
        CLEAN.replace("a,0,1.5,3.5,dead", "a,0,1.5,2,alive"),
    ],
    ids=[
        "clean",
        "capitals",
        "a row of units",
        "decimal commas",
        "in one row",
        "as it stood at each visit",
    ],
)
def test_any_other_end_than_death_is_censoring(text):
    until, died = read(text, **DEATHS).cohort.survival
    assert (until.tolist(), died.tolist()) == ([3.5, 6, 2.5], [True, False, False])


def test_a_date_of_death_goes_on_the_visits_clock():
    cohort = read(dated(CLEAN), **DEATHS).cohort
    year = cohort.histories["b"].times[1]
    assert cohort.survival[0] / year == pytest.approx([3.5, 6, 2.5], abs=0.01)


REGISTRY = """id,date,bilirubin,Last seen,Date of death,state,fu_months
a,2001-01-01,1.5,2003-01-01,2004-07-02,dead,42
a,2003-01-01,4,2003-01-01,2004-07-02,dead,42
b,2001-01-01,0.8,2007-01-01,,alive,72
b,2002-01-01,0.9,2007-01-01,,alive,72
"""


@pytest.mark.parametrize(
    ("columns", "years"),
    [
        ({"followed": "Last seen", "status": "state"}, [3.5, 6]),
        ({"followed": "Last seen", "status": "Date of death"}, [3.5, 6]),
        ({"followed": "fu_months", "status": "state"}, [3.5, 6]),
        ({"followed": "Date of death", "status": "state"}, [3.5, 1]),
        ({"status": "Date of death"}, [3.5, 1]),
        ({"followed": "Date of death"}, [3.5, 1]),
    ],
)
def test_a_registrys_columns_give_the_same_deaths_however_they_are_named(columns, years):
    until, died = read(REGISTRY, score="bilirubin", time="date", **columns).cohort.survival
    assert (until * 7 / 365.25, died.tolist()) == (pytest.approx(years, abs=0.01), [True, False])


@pytest.mark.parametrize(
    ("text", "changes", "words"),
    [
        (CLEAN, {"death": None}, "Which count as deaths"),
        (CLEAN, {"status": None}, "whether each patient died"),
        (CLEAN, {"covariates": ["until"]}, "is the outcome"),
        (CLEAN.replace("3.5", "1.5"), {}, "visit after the death"),
        (CLEAN.replace("3.5", ""), {}, "empty for patients who died: a"),
        (CLEAN.replace("3.5", "1278").replace(",6,", ",2190,"), {}, "same unit"),
    ],
)
def test_follow_up_that_cannot_be_right_is_refused(text, changes, words):
    with pytest.raises(InputError, match=words):
        read(text, **DEATHS | changes)


def test_a_code_with_a_name_like_a_date_of_death_is_a_status():
    text = CLEAN.replace("state", "died on study").replace("dead", "1")
    text = text.replace("alive", "0").replace("transplanted", "0")
    until, died = read(text, **DEATHS | {"status": "died on study", "death": "1"}).cohort.survival
    assert (until.tolist(), died.tolist()) == ([3.5, 6, 2.5], [True, False, False])


def test_deaths_that_are_not_chosen_are_pointed_out():
    assert "as state is not chosen" in " ".join(map(str, read(CLEAN, score="bilirubin").notes))


@pytest.mark.parametrize(
    ("text", "given", "limits"),
    [
        (CLEAN, None, (0, np.inf)),
        (CLEAN, (0.5, np.inf), (0.5, np.inf)),
        (CLEAN.replace("0.8", "-0.8").replace("1.5", "-1.5"), None, (-np.inf, np.inf)),
    ],
)
def test_a_score_needs_no_range(text, given, limits):
    assert read(text, score="bilirubin", range=given).cohort.study.scale.limits == limits


def test_chances_follow_the_users_own_definitions():
    defined = {"response": ["25%", "1 point", "<2"], "threshold": [3, 1.2], "better": "lower"}
    scale = read(CLEAN, score="bilirubin", **defined).cohort.study.scale
    draws = np.array([[1.0, 2.0, 2.9, 3.0, 3.1, 4.0, 5.0, 6.0]])
    [row] = outcomes(Forecast(np.ones(1), draws, draws, None), scale, 4.0, 1.0).to_dict("records")
    expected = {"25% improvement": 4, "1 point's improvement": 4, "a score of under 2": 1}
    expected |= {"under 1.2": 1, "1.2 to under 3": 2, "3 or more": 5}
    assert {name: 8 * row[f"p[{name}]"] for name in expected} == expected


@pytest.mark.parametrize(
    ("typed", "words"),
    [
        ("50", "Write it so"),
        (">=3", "lower is better"),
        ("lots", "Write one"),
        ("<=1,000", "two numbers"),
        ("150%", "best possible"),
        ("<0", "cannot be"),
    ],
)
def test_a_response_that_is_unclear_is_refused(typed, words):
    with pytest.raises(InputError, match=words):
        read(CLEAN, score="bilirubin", better="lower", response=[typed])


def test_a_response_needs_a_direction():
    with pytest.raises(Question, match="lower or a higher"):
        read(CLEAN, score="bilirubin", response=["50%"])


def test_long_follow_up_is_taken_where_its_name_has_its_unit():
    text = CLEAN.replace("until", "years followed").replace("3.5", "70").replace(",6,", ",80,")
    until, _ = read(text, **DEATHS | {"followed": "years followed"}).cohort.survival
    assert until.tolist() == [70, 80, 2.5]


def test_scores_far_smaller_than_their_range_are_not_all_its_floor():
    text = "id,week,level\na,0,0.00001\na,1,0.00003\nb,0,0.00002\nb,1,0.00005"
    assert read(text, range=(0, 1)).cohort.study.scale.resolution < 1e-5
