"""Guesses that have to be safe, and typing slips that have to be pointed out."""

import numpy as np
import pandas as pd
import pytest

import undercurrent as uc
from undercurrent.api.visits import read_visits
from undercurrent.errors import Question
from undercurrent.ssm.intake.mapping import Mapping, mapping_from_json, mapping_to_json
from undercurrent.ssm.scales import known_scale
from undercurrent.tables.reading import read_table


def clinic():
    table = pd.DataFrame(
        [
            (f"AD0{k}", 4 * v, 12.0 + k - v, 60 + 5 * k, k % 2)
            for k in range(1, 7)
            for v in range(4)
        ],
        columns=["patient", "week", "EASI", "weight", "smoker"],
    )
    return table.astype(object)


def with_cell(table, place, column, value):
    table.loc[place, column] = value
    return table


def question(table, **keywords):
    with pytest.raises(Question) as asked:
        read_visits(table, **keywords)
    return asked.value


def notes(table, **keywords):
    return " ".join(map(str, read_visits(table, **keywords).notes))


@pytest.mark.parametrize(
    ("column", "scale"),
    [
        *(("BDI-II", "BDI"), ("HDRS17", "HAMD17"), ("HAM-D 17 total", "HAMD17")),
        *(("Objective SCORAD", "oSCORAD"), ("ÉASI (0-72)", "EASI"), ("Score POEM", "POEM")),
        *((name, None) for name in ("EASI %", "ΔEASI", "PASI change", "EASI75", "HAMD21", "mEASI")),
    ],
)
def test_a_name_is_a_scale_only_if_it_means_that_scale(column, scale):
    assert getattr(known_scale(column), "name", None) == scale


def test_a_percentage_is_not_taken_for_the_score():
    table = clinic().rename(columns={"EASI": "PASI % change"})
    assert question(table).setting == "score"


def test_header_words_match_whatever_their_accents(trial):
    table = clinic().rename(columns={"patient": "Patiënt", "week": "Wéék", "weight": "Âge"})
    cohort = read_visits(table, covariates="age").cohort
    assert (cohort.study.time_unit, cohort.study.covariates) == ("week", ("Âge",))


def test_an_unknown_scale_has_no_direction_until_it_is_given(caplog):
    table = uc.simulated_trial()[["patient", "week", "EASI"]].rename(columns={"EASI": "vigour"})
    unsaid, lower, higher = (
        uc.fit(table, range=(0, 72), better=way, model="ar").forecast("SIM01", times=24)
        for way in (None, "lower", "higher")
    )
    assert unsaid.filter(like="p[").empty
    assert caplog.text.count("left out until `better`") == 1
    assert lower["p[improved]"].item() == higher["p[worsened]"].item() > 0.5


def test_a_mapping_keeps_its_meaning_and_no_row_numbers():
    assert mapping_from_json(mapping_to_json(Mapping(skip=[3])).encode()) == Mapping()
    assert mapping_from_json(b'{"format": "undercurrent-mapping", "version": 1}').better == "lower"


def test_a_missing_code_belongs_to_one_column():
    table = with_cell(clinic(), 1, "EASI", 75)
    [answer] = question(table).choices
    for missing in (answer, 75):
        cohort = read_visits(table, missing=missing, covariates="weight").cohort
        assert (len(cohort.visits), cohort.baseline["weight"].count()) == (23, 6)


def test_a_code_that_a_covariate_needs_does_not_erase_a_possible_score():
    table = with_cell(with_cell(clinic(), slice(0, 3), "smoker", 9), 5, "EASI", 9)
    assert "smoker=9" in question(table, missing=9, covariates="smoker").choices
    cohort = read_visits(table, missing=[9, "smoker=9"], covariates="smoker").cohort
    assert (len(cohort.visits), cohort.baseline["smoker"].count()) == (24, 5)


def test_a_minus_beside_a_plus_is_a_value():
    signs, lone = (clinic().assign(ER=np.repeat([sign, "-"], 12)) for sign in ("+", "yes"))
    assert read_visits(signs, covariates="ER").cohort.baseline["ER"].tolist() == [*"+++---"]
    assert read_visits(lone, covariates="ER").cohort.baseline["ER"].count() == 3


@pytest.mark.parametrize("slip", ["ADO2", "AD 02", "AD2", "ad-002"])
def test_identifiers_that_look_alike_are_asked_about(slip):
    table = with_cell(clinic(), 6, "patient", slip)
    assert f"{slip} (row 7) and AD02" in str(question(table))
    counts = [len(read_visits(table, lookalikes=x).cohort.baseline) for x in ("same", "different")]
    assert counts == [6, 7]


@pytest.mark.parametrize(
    ("date", "newest_first"), [("2025-12-01", False), ("2026-12-01", False), ("2026-12-01", True)]
)
def test_a_date_out_of_its_order_is_asked_about(date, newest_first):
    dates = pd.Timestamp("2026-01-05") + pd.to_timedelta(7 * clinic()["week"].astype(int), "D")
    table = clinic().assign(date=dates.astype(str)).drop(columns="week")
    table = with_cell(
        table[::-1].reset_index(drop=True) if newest_first else table,
        10 if date < "2026" or newest_first else 9,
        "date",
        date,
    )
    [row] = question(table).rows
    assert table["date"].iloc[row - 1] == date
    assert len(read_visits(table, skip=row).cohort.visits) == 23
    assert len(read_visits(table, order="any").cohort.visits) == 24
    assert len(read_visits(table.sample(frac=1, random_state=0)).cohort.visits) == 24


def test_a_row_of_units_is_left_out():
    units = pd.DataFrame([["", "weeks", "0-72", "(kg)", "0/1"]], columns=clinic().columns)
    text = pd.concat([units, clinic()]).to_csv(index=False).replace("0/1", "y/n")

    assert len(read_table(text.encode(), "clinic.csv").cells) == 24


def test_a_time_that_cannot_be_read_can_be_left_out():
    table = clinic().assign(week=[f"2026-02-{day + 1:02}" for day in range(24)])
    asked = question(with_cell(table, 4, "week", "2026-02-31"))
    assert len(read_visits(table, skip=asked.rows).cohort.visits) == 23


def test_a_score_far_from_its_neighbours_is_pointed_out():
    assert "Check 65 of patient AD02, far from" in notes(with_cell(clinic(), 6, "EASI", 65))
    assert not notes(clinic())


def test_one_bad_cell_does_not_remove_a_covariate():
    reading = read_visits(with_cell(clinic(), 6, "weight", 7), covariates="weight")
    assert (reading.offered, reading.cohort.baseline["weight"]["AD02"]) == (
        ["weight", "smoker"],
        70,
    )
    assert "Check weight, which is otherwise the same at each visit (row 7)." in map(
        str, reading.notes
    )


@pytest.mark.parametrize("names", [("start_easi", "end_easi"), ("EASI pre", "EASI post")])
def test_a_start_and_an_end_are_two_visits(names):
    table = pd.DataFrame([("a", 30, 12), ("b", 25, 20)], columns=["id", *names])
    assert read_visits(table).cohort.visits["score"].tolist() == [30, 12, 25, 20]
    dated = table.assign(start_date="2026-01-05", end_date=["2026-02-02", "2026-03-02"])
    assert read_visits(dated).cohort.visits["time"].tolist() == [0, 4, 0, 8]


def test_scores_that_never_change_are_refused_at_once():
    with pytest.raises(uc.InputError, match="ever changes"):
        uc.fit(clinic(), score="weight", range=(0, 200))


def test_a_first_patient_with_words_for_numbers_is_no_row_of_units():
    assert len(read_table(b"id,a,b\nP1,BLQ,BLQ\nP2,1,2\nP3,2,3\n", "x.csv").cells) == 3


def test_a_usual_code_outside_a_covariates_values_is_missing_when_named():
    table = clinic().assign(age=np.repeat([20, 50, 70, -1, 30, 40], 4))
    assert read_visits(table, missing=-1, covariates="age").cohort.baseline["age"].min() == 20


def test_a_start_beside_timed_columns_is_the_baseline():
    table = pd.DataFrame([("a", 30, 20, 12)], columns=["id", "start_EASI", "EASI_w4", "EASI_w8"])
    assert read_visits(table).cohort.visits["time"].tolist() == [0, 4, 8]


@pytest.mark.parametrize("label", ["Screening/Baseline", "Week 12 (End of Treatment)"])
def test_a_label_that_may_have_a_time_is_not_dropped(label):
    table = clinic().assign(week=np.resize([label, "Week 2", "Week 4", "Unscheduled"], 24))
    assert list(question(table).choices) == [f"{label}="]


def test_a_missing_code_may_have_an_equals_sign():
    table = with_cell(clinic(), 1, "EASI", ">=70")
    for missing in (*question(table).choices, ">=70"):
        assert len(read_visits(table, missing=missing).cohort.visits) == 23
