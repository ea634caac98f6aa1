import gzip
import io

import openpyxl
import pandas as pd
import pyreadstat
import pytest

from tests.tables.saving import FILES, workbook, written
from undercurrent.errors import InputError, Question
from undercurrent.ssm.intake.mapping import Mapping
from undercurrent.ssm.intake.reading import read_cohort
from undercurrent.tables.reading import read_table, read_tables
from undercurrent.tables.survival import to_died
from undercurrent.tables.values import to_numbers


@pytest.mark.parametrize("kind", FILES)
def test_every_format_gives_the_same_cohort(kind):
    cohort = read_cohort(read_table(FILES[kind], "any name"), Mapping(covariates=["sex"])).cohort
    assert cohort.visits.values.tolist() == [["007", 0, 20.1], ["007", 2, 12.125], ["P2", 0, 31]]
    assert cohort.baseline["sex"].tolist() == (
        ["female", "male"] if kind in ("spss", "stata") else [1, 2]
    )


def test_a_labelled_score_is_read_by_its_codes():
    data = written(pyreadstat.write_sav, variable_value_labels={"sex": {1: "mild", 2: "severe"}})
    reading = read_cohort(read_table(data, "a.sav"), Mapping(score="sex"))
    assert reading.cohort.visits["score"].tolist() == [1, 1, 2, 2]


def test_several_sheets_of_data_are_asked_about():
    data = workbook(First=[["a", "b"], [1, 2]], Second=[["c", "d"], [3, 4]])
    with pytest.raises(Question, match="several sheets of data: First, Second"):
        read_table(data, "book.xlsx")
    assert read_table(data, "book.xlsx", "second").cells.to_dict("list") == {"c": ["3"], "d": ["4"]}


@pytest.mark.parametrize(
    ("upper", "lower", "names"),
    [
        ([None, "Week 0", None, "Week 4", None], ["id", "EASI", "POEM", "EASI", "POEM"],
         ["id", "Week 0 EASI", "Week 0 POEM", "Week 4 EASI", "Week 4 POEM"]),
        (["id", "EASI", None, None, None], [None, "Week 0", "Week 2", "Week 4", "Week 8"],
         ["id", "EASI Week 0", "EASI Week 2", "EASI Week 4", "EASI Week 8"]),
        (["id", "age", "EASI", None, None], [None, None, 0, 2, 4],
         ["id", "age", "EASI 0", "EASI 2", "EASI 4"]),
    ],
)  # fmt: skip
def test_a_two_level_header_is_one(upper, lower, names):
    table = read_table(
        workbook(Data=[["Title"], [], upper, lower, *[["a", 1, 2, 3, 4]] * 6]), "a.xlsx"
    )
    assert (table.columns, table.cells.index[0]) == (names, 5)


def test_a_typed_number_is_not_misread_beside_decimal_commas():
    table = read_table(workbook(Data=[["a", "b"], [1.234, "2,5"]]), "a.xlsx")
    assert to_numbers(table.cells["a"], "comma").tolist() == [1.234]


@pytest.mark.parametrize(("encoding", "word"), [("cp1251", "Москва"), ("cp932", "東京、病院")])
def test_other_encodings_can_be_chosen(encoding, word):
    [table] = read_tables(f"id,site\n1,{word}".encode(encoding), "a.csv", encoding)
    assert table.cells["site"].tolist() == [word]


def test_limits_are_refused(monkeypatch):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD1048576"] = "id", "stray"
    book.save(buffer := io.BytesIO())
    with pytest.raises(InputError, match="cells"):
        read_table(buffer.getvalue(), "a.xlsx")
    with pytest.raises(InputError, match="30,001 columns"):
        read_table(b"a," * 30_000 + b"\n1", "a.csv")
    with pytest.raises(InputError, match="5,000,002 rows"):
        read_table(b"a,b\n" * 5_000_002, "a.csv")
    with pytest.raises(InputError, match="over the limit of 500 MB"):
        read_table(gzip.compress(bytes(10**7), 1) * 60, "a.csv.gz")


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("OS_STATUS", ["1:DECEASED", "0:LIVING", "[Not Available]"]),
        ("vital_status", ["Dead", "alive", "'--"]),
        ("OS", ["1.0", "0", "NA"]),
    ],
)
def test_death_is_read_where_the_column_says_so(name, values):
    assert to_died(pd.Series(values, name=name)).fillna(-1).tolist() == [1, 0, -1]


@pytest.mark.parametrize("name", ["censorship", "status"])
def test_otherwise_it_is_asked(name):
    with pytest.raises(Question, match="Which count as deaths"):
        to_died(column := pd.Series(["1", "0"], name=name))
    assert to_died(column, "0").tolist() == [0, 1]
