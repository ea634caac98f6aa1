"""Files as their owners saved them, with the counts that their studies report."""

import pandas as pd
import pytest

from tests.real_data import real_cohort, real_export, real_file
from undercurrent.errors import Question
from undercurrent.tables.reading import read_table

ECZEMA = "eczema/biomap_phenotype_all_visit.csv"


@pytest.mark.parametrize(
    ("name", "answers", "patients", "scores"),
    [
        ("pasi/data_matlab.xlsx", {}, 96, 863),
        ("twstrs/cdystonia.csv", {}, 109, 631),
        (ECZEMA, {"score": "baseline_disease_activity_EASI"}, 28, 66),
        ("other/BDIdata.csv", {"repeats": "mean"}, 557, 6964),
        ("other/schizophrenia.csv", {"score": "imps79"}, 437, 1603),
        ("other/armd_wide.csv", {}, 240, 1107),
        ("other/antidepressant_data.csv", {}, 172, 780),
        ("cdisc/adqscibc.xpt", {}, 236, 562),
        ("excel/messy_bp.xlsx", {"repeats": "first"}, 18, 54),
        ("redcap/vignette-repeating_data.csv", {"score": "sbp"}, 2, 6),
    ],
)
def test_each_export_has_its_studys_counts(name, answers, patients, scores):
    if answers:
        with pytest.raises(Question) as asked:
            real_export(name)
        assert asked.value.setting in answers
    cohort = real_export(name, **answers).cohort
    assert (len(cohort.patients), len(cohort.visits)) == (patients, scores)


def test_the_psoriasis_workbook_is_the_tidy_cohort():
    reading = real_export("pasi/data_matlab.xlsx")
    pd.testing.assert_frame_equal(reading.cohort.visits, real_cohort("pasi.csv").visits)
    assert "Left out columns with no fixed time: PASI_END_TREATMENT, LAST_FU_PASI." in map(
        str, reading.notes
    )
    assert "UVB_DOSE_1" in reading.unused
    assert reading.offered == []


def test_two_people_with_one_number_are_never_merged():
    with pytest.raises(Question, match="more than one site") as asked:
        real_export("twstrs/cdystonia.csv", patient=["id"], repeats="mean")
    assert list(asked.value.choices) == ["site,id"]
    ours, tidy = real_export("twstrs/cdystonia.csv").cohort, real_cohort("twstrs.csv")
    assert ours.visits[["time", "score"]].equals(tidy.visits[["time", "score"]])


def test_a_baseline_column_gives_the_first_visit_and_the_change_is_not_offered():
    reading = real_export("other/antidepressant_data.csv")
    history = reading.cohort.histories["1503"]
    assert (history.times[:2].tolist(), history.scores[:2].tolist()) == ([0, 7], [32, 21])
    assert reading.offered == ["THERAPY", "GENDER", "POOLINV"]
    with pytest.raises(Question, match="Is BASVAL the score of HAMATOTL"):
        real_export("other/antidepressant_data.csv", score="HAMATOTL")


def test_second_files_are_joined():
    adam = real_export("cdisc/adqscibc.xpt", "cdisc/adsl.xpt", covariates=["MMSETOT"]).cohort
    assert adam.baseline.loc["01-701-1015"].tolist() == [23, "Placebo"]
    eczema = real_export(
        ECZEMA, "eczema/table_s1.xlsx", score="baseline_disease_activity_EASI", covariates=["age"]
    )
    assert eczema.cohort.baseline.loc["AD_02", "age"] == 22.6


def test_redcap_events_are_asked_about_and_names_are_not_offered():
    name = "redcap/longitudinal_data.csv"
    events = {"dose_1_arm_1": 1, "visit_1_arm_1": 2, "dose_2_arm_1": 3, "visit_2_arm_1": 4}
    events |= {
        "final_visit_arm_1": 5,
        "first_dose_arm_2": 1,
        "first_visit_arm_2": 2,
        "final_visit_arm_2": 5,
    }
    with pytest.raises(Question, match="does not say when"):
        real_export(name, score="pmq1")
    reading = real_export(
        name,
        score="pmq1",
        at=[f"{event}=week {week}" for event, week in events.items()],
        covariates=["age"],
    )
    assert reading.cohort.baseline.loc["100", "age"] == 31
    assert not {"first_name", "last_name", "email", "dob", "telephone_1"} & set(reading.offered)


def test_spss_missing_codes_and_labels():
    table = read_table(real_file("exports/other/sample_missing.sav").read_bytes(), "sample.sav")
    assert table.cells["mynum"].dropna().tolist() == ["1.1", "1.2", "-1000.3", "-1.4", "1000.3"]
    assert table.cells["mylabl"].dropna().tolist() == ["Male", "Female", "Male", "Female", "Male"]
    assert "Took the file's missing codes in mynum as missing (rows 6, 7)." in map(str, table.notes)


def test_every_file_is_a_table_under_its_own_header():
    paths = [*real_file("cancer").rglob("*.*"), *real_file("exports").rglob("*.*")]
    tables = {path.name: read_table(path.read_bytes(), path.name) for path in paths}
    assert all(len(table.columns) > 2 and len(table.cells) > 3 for table in tables.values())
    for name, first, rows in [
        ("joined_one_row_per_patient.csv", "PATIENT_ID", 515),
        ("TCGA_clinical.csv", "Case.ID", 817),
        ("data_bcr_clinical_data_patient.txt", "OTHER_PATIENT_ID", 817),
        ("prad_pancan_2018_data_clinical_patient.txt", "PATIENT_ID", 494),
        ("KIRC_clinicalMatrix.gz", "sampleID", 945),
        ("CELLMINER_CELL_LINE_METADATA.txt", "Cell Line Name", 60),
        ("clinical.csv", "geo_accession", 400),
    ]:
        assert (tables[name].columns[0], len(tables[name].cells)) == (first, rows)
