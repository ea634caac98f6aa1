"""Wide tables, second files, stop times and saved mappings."""

import pytest

from undercurrent.errors import InputError, Question
from undercurrent.ssm.fit import Settings
from undercurrent.ssm.intake.mapping import Mapping, mapping_from_json, mapping_to_json
from undercurrent.ssm.intake.reading import Source, read_cohort
from undercurrent.tables.reading import read_tables
from undercurrent.workspace.store import Workspace


def read(*texts, **mapping):
    files = (read_tables(text.encode(), f"file{i}.csv") for i, text in enumerate(texts, 1))
    return read_cohort(Source(*files), Mapping(**mapping))


def visits(*texts, **mapping):
    return read(*texts, **mapping).cohort.visits.values.tolist()


@pytest.mark.parametrize(
    "header",
    [
        "EASI_w0,EASI_w2,EASI_w12",
        "easi week 0,Easi Week 2,EASI (week 12)",
        "Baseline,Week 2,Week 12",
        "EASI,EASI_wk2,EASI_wk12",
        "EASI_baseline,EASI_d14,EASI_w12",
        "bdi.pre,bdi.2m,bdi.12m",
        "EASIw0,EASIw2,EASIw12",
        "EASIWeek0,EASIWeek2,EASIWeek12",
        "w0_EASI,w2_EASI,w12_EASI",
        "HAMD17_0,HAMD17_2,HAMD17_12",
        "EASI_T0,EASI_T2,EASI_T12",
        "0,2,12",
    ],
)
def test_a_wide_table_gives_its_visits(header):
    reading = read(f"id,age,{header}\na,30,20,11,5\nb,41,9,,3")
    expected = [["a", 0, 20], ["a", 2, 11], ["a", 12, 5], ["b", 0, 9], ["b", 12, 3]]
    assert (reading.cohort.visits.values.tolist(), reading.offered) == (expected, ["age"])


def test_a_wide_table_with_two_measures_asks_and_offers_neither_as_a_covariate():
    text = "id,EASI_w0,EASI_w4,POEM_w0,POEM_w4,responder\na,20,11,9,8,1\nb,9,3,7,6,0"
    with pytest.raises(Question, match="EASI, POEM"):
        read(text)
    assert visits(text, score="poem")[:2] == [["a", 0, 9], ["a", 4, 8]]
    assert read(text, score="poem").offered == []


def test_a_wide_tables_responder_flags_are_no_visits():
    assert visits("id,EASI75,EASI_w0,EASI_w4\na,1,9,2") == [["a", 0, 9], ["a", 4, 2]]


def test_numbered_visits_take_the_dates_beside_them():
    text = (
        "id,date_1,EASI_1,date_2,EASI_2\na,2020-01-01,9,2020-02-26,8\nb,2020-01-05,5,2020-01-19,4"
    )
    assert visits(text) == [["a", 0, 9], ["a", 8, 8], ["b", 0, 5], ["b", 2, 4]]


def test_a_second_file_is_matched_by_patient_and_accounted_for():
    main = "id,week,EASI\n007,0,5\n007,2,4\nP2,0,9\nP3,0,8"
    reading = read(main, "Subject;age\np2;41\n7;30,5\nP9;50", covariates=["age"])
    assert reading.cohort.baseline["age"].fillna(-1).to_dict() == {"007": 30.5, "P2": 41, "P3": -1}
    assert list(map(str, reading.notes)) == [
        "Not in file2.csv, so its columns count as missing: P3.",
        "Only in file2.csv, and left out: P9.",
    ]
    with pytest.raises(InputError, match="No patient is in both"):
        read(main, "id,age\nX,1")


@pytest.mark.parametrize(
    "text",
    [
        "id,week,EASI,switch\na,0,9,2\na,2,8,\na,4,1,\nb,0,7,\nb,4,6,",
        "id,date,EASI,switch\na,01/03/2021,9,\na,15/03/2021,8,02/04/2021\na,03/04/2021,1,\n"
        "b,01/05/2021,7,NA\nb,29/05/2021,6,",
        "id,w0,w2,w4,switch\na,9,8,1,3\nb,7,,6,",
    ],
)
def test_a_stop_time_ends_the_series(text):
    assert visits(text, stop="switch") == [["a", 0, 9], ["a", 2, 8], ["b", 0, 7], ["b", 4, 6]]


def test_values_past_a_detection_limit_yes_and_no_and_codes():
    text = "id,week,EASI,IL6,smoker,band\na,0,5,<0.5,YES,<65\n"
    text += "b,0,4,2,n,>=65\nc,0,3,> 90,True,<65\nd,0,2,{},No,"
    reading = read(text.format(7), covariates=["IL6", "smoker", "band"])
    assert reading.cohort.baseline.fillna("").to_dict("list") == {
        "IL6": [0.25, 2, 90, 7],
        "smoker": ["yes", "no", "yes", "no"],
        "band": ["<65", ">=65", "<65", ""],
    }
    assert "Took IL6 below its detection limit as half of it (row 2)." in map(str, reading.notes)
    with pytest.raises(Question, match="IL6 is 999 in row 5"):
        read(text.format(999), covariates=["IL6"])


def test_adam_asks_for_its_measure_and_leaves_out_imputed_rows():
    text = (
        "USUBJID,PARAMCD,ADY,AVAL,ABLFL,DTYPE\na,EASITOT,-9,33,,\na,EASITOT,-2,30,Y,\n"
        "a,EASITOT,15,20,,\na,EASITOT,29,20,,LOCF\na,POEM,15,9,,"
    )
    with pytest.raises(Question, match="several measures: EASITOT, POEM"):
        read(text)
    cohort = read(text, where=["PARAMCD=EASITOT"]).cohort
    assert (cohort.visits.values.tolist(), cohort.study.scale.name) == (
        [["a", 1, 30], ["a", 15, 20]],
        "EASI",
    )


def test_redcap_events_give_times_and_the_enrolment_row_gives_covariates():
    text = (
        "pid_x,redcap_event_name,age,easi\n1,enrollment_arm_1,30,20\n1,week_4_arm_1,,9\n"
        "2,enrollment_arm_2,41,15\n2,final_arm_2,,3"
    )
    cohort = read(text, at=["final_arm_2=3 months"], covariates=["age"]).cohort
    assert cohort.visits["time"].round(2).tolist() == [0, 4, 0, 13.04]
    assert cohort.baseline.values.tolist() == [[30, "arm 1"], [41, "arm 2"]]


def test_nothing_personal_is_offered_or_stored():
    rows = [
        f"{i},Name{i} Surname,x{i}@example.org,195{i}-01-15,{week},{9 - week},5{i}"
        for i in (1, 2)
        for week in (0, 2)
    ]
    reading = read("\n".join(["id,full name,contact,DOB,week,EASI,age", *rows]))
    assert reading.offered == ["age"]
    saved = Workspace().request_fit(reading.cohort, Settings())
    assert (list(saved.cohort().visits), list(saved.cohort().baseline)) == (
        ["patient", "time", "score"],
        [],
    )
    assert b"DOB" not in (saved.folder / "request.json").read_bytes()


def test_names_as_the_patient_column_have_to_be_chosen():
    text = "patient,week,EASI\nFirst Person,0,5\nFirst Person,2,4"
    with pytest.raises(Question, match="seems to hold names"):
        read(text)
    assert read(text, patient=["patient"]).cohort.patients == ["First Person"]


def test_a_saved_mapping_reads_next_months_export():
    text = "who,when,itch,age\na,0,5,30\na,2,99,30\nb,0,4,41\nb,2,3,41"
    said = {
        "patient": ["who"],
        "time": "when",
        "range": (0, 10),
        "missing": ["99"],
        "covariates": ["age"],
    }
    saved = mapping_from_json(mapping_to_json(read(text, **said).mapping).encode())
    later = read(
        text.replace("who,when", "WHO,When") + "\nc,0,7,52\nc,2,99,52", **dict(saved)
    ).cohort
    assert later.table().values.tolist() == [
        ["a", 0, 5, 30],
        ["b", 0, 4, 41],
        ["b", 2, 3, 41],
        ["c", 0, 7, 52],
    ]
    with pytest.raises(InputError, match="not a saved mapping"):
        mapping_from_json(b'{"score": "itch"}')
