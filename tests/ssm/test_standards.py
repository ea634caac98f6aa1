"""Each construct of ADaM, SDTM and REDCap that the manual says is read, or asked about."""

import pytest

from undercurrent.errors import Question
from undercurrent.ssm.intake.mapping import Mapping
from undercurrent.ssm.intake.reading import read_cohort
from undercurrent.tables.reading import read_table

ADAM = "USUBJID,PARAMCD,AVISIT,ADY,AVAL,DTYPE,ABLFL"
BASELINE = "a,POEM,Baseline,1,20,,Y"


def read(*rows, **mapping):
    return read_cohort(read_table("\n".join(rows).encode(), "export.csv"), Mapping(**mapping))


def visits(*rows, **mapping):
    return dict(read(*rows, **mapping).cohort.visits[["time", "score"]].to_numpy().tolist())


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        (["a,POEM,Screening,-9,25,,", "a,POEM,Run-in,-2,21,,Y", "a,POEM,Day 1,1,19,,"], {1: 21}),
        (["a,POEM,Day 1,1,18,,", "a,POEM,Baseline,,19,AVERAGE,Y"], {1: 19}),
        ([BASELINE, "a,POEM,Week 4,29,20,LOCF,", "a,POEM,Endpoint,57,9,ENDPOINT,"], {1: 20}),
        (
            [
                BASELINE,
                "a,POEM,Week 2,14,12,,",
                "a,POEM,Week 2,16,14,,",
                "a,POEM,Week 2,,13,AVERAGE,",
            ],
            {1: 20, 15: 13},
        ),
    ],
    ids=["ABLFL", "a derived baseline", "imputations", "an average stands for its sources"],
)
def test_adam_records(rows, expected):
    assert visits(ADAM, *rows, "a,POEM,Week 8,57,9,,") == expected | {57: 9}


def test_analysis_flags_choose_records_and_two_that_differ_are_asked_about():
    rows = (
        f"{ADAM},ANL01FL,ANL02FL",
        f"{BASELINE},,",
        "a,POEM,Week 2,13,17,,,Y,",
        "a,POEM,Week 2,16,15,,,,Y",
    )
    with pytest.raises(Question) as asked:
        read(*rows)
    answers = [visits(*rows, where=[choice]) for choice in asked.value.choices]
    assert answers == [{1: 20, 13: 17}, {1: 20, 16: 15}]


def test_an_unflagged_record_stays_only_if_it_is_a_scheduled_visit_in_its_own_right():
    rows = (
        f"{ADAM},ANL01FL,VISIT",
        f"{BASELINE},Y,DAY 1",
        "a,POEM,Week 8,57,17,,,Y,WEEK 8",
        "a,POEM,Week 8,60,16,,,,WEEK 8",
        "a,POEM,Week 8,66,15,,,,UNSCHEDULED",
        "a,POEM,Week 8,83,14,,,,WEEK 12",
    )
    assert visits(*rows) == {1: 20, 57: 17, 83: 14}
    assert visits(*rows, where=["ANL01FL=Y"]) == {1: 20, 57: 17}


def test_several_baseline_types_are_asked_about():
    rows = [f"{ADAM},BASETYPE", f"{BASELINE},LAST", "a,POEM,Baseline,-5,24,,Y,FIRST"]
    rows += [f"a,POEM,Week 2,15,9,,,{kind}" for kind in ("FIRST", "LAST")]
    with pytest.raises(Question, match="several baselines"):
        read(*rows)
    assert visits(*rows, where=["BASETYPE=FIRST"]) == {1: 24, 15: 9}


def test_sdtm_findings():
    rows = (
        "USUBJID,QSTESTCD,QSTEST,QSORRES,QSSTRESN,QSSTAT,QSBLFL,QSDY",
        "a,TOT,POEM total score,twenty,20,,Y,-1",
        "a,TOT,POEM total score,,,NOT DONE,,15",
        "a,TOT,POEM total score,nine,9,,,29",
        "a,ITCH,Itch,some,2,,,29",
    )
    with pytest.raises(Question, match="several measures"):
        read(*rows)
    assert visits(*rows, where=["QSTESTCD=TOT"]) == {1: 20, 29: 9}


@pytest.mark.parametrize(
    "header",
    [
        "record_id,redcap_repeat_instrument,redcap_repeat_instance,enrolled,seen_on,poem",
        "Record ID,Repeat Instrument,Repeat Instance,Enrolled,Seen on,POEM",
    ],
)
def test_a_repeating_instrument_is_timed_by_its_date_or_else_by_its_instance(header):
    rows = [header, "7,,,2026-01-13,,", "7,diary,1,,2026-01-20,20", "7,diary,2,,2026-03-17,9"]
    assert visits(*rows) == {0: 20, 8: 9}
    undated = [",".join(row.split(",")[:4] + row.split(",")[5:]) for row in rows]
    assert visits(*undated) == {1: 20, 2: 9}


def test_labelled_events_give_times_and_arms_and_missing_codes_are_missing():
    cohort = read(
        "Record ID,Event Name,POEM,Smoker",
        "1,Baseline (Arm 1: Cream 2),20,Yes",
        "1,Week 6 (Arm 1: Cream 2),9,",
        "2,Baseline (Arm 2: Placebo),18,No information (NI)",
        "2,Week 3 (Arm 2: Placebo),INV,",
        "2,Week 6 (Arm 2: Placebo),17,",
        covariates=["Smoker"],
    ).cohort
    assert cohort.visits["time"].tolist() == [0, 6, 0, 6]
    assert cohort.baseline.fillna("").to_numpy().tolist() == [["yes", "Cream 2"], ["", "Placebo"]]


def test_outside_redcap_its_codes_are_values():
    rows = ("id,week,POEM,country", "a,0,9,NI", "a,2,8,NI", "b,0,7,GB", "b,2,5,GB")
    assert read(*rows, covariates=["country"]).cohort.baseline["country"].tolist() == ["NI", "GB"]


def test_days_count_from_a_late_baseline():
    rows = ("a,POEM,Week 8,57,22,,", "a,POEM,Baseline,113,20,,Y", "a,POEM,Week 20,141,9,,")
    assert visits(ADAM, *rows) == {1: 20, 29: 9}


def test_a_limit_of_quantification_stands_only_for_itself():
    rows = ("a,POEM,Unscheduled,15,9,,", "a,POEM,Unscheduled,40,1,HALFLLOQ,")
    assert visits(ADAM, BASELINE, *rows) == {1: 20, 15: 9, 40: 1}


def test_another_instruments_repeats_do_not_time_the_score():
    header = "record_id,redcap_event_name,redcap_repeat_instance,poem,ae_date,site"
    rows = ("1,week_0_arm_1,,20,,MSK", "1,week_4_arm_1,,9,,", "1,week_4_arm_1,2,,2026-02-20,")
    assert visits(header, *rows) == {0: 20, 4: 9}


def test_a_row_counter_is_not_the_patient_and_sites_are_not_codes():
    rows = ("patient_id,record_id,event_name,POEM,site", "a,1,Week 0,9,MSK", "a,2,Week 2,8,MSK")
    rows += ("b,3,Week 0,7,DFCI", "b,4,Week 2,5,DFCI")
    baseline = read(*rows, covariates=["site"]).cohort.baseline
    assert baseline["site"].to_dict() == {"a": "MSK", "b": "DFCI"}
