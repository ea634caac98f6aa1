import lzma

import pandas as pd
import pyreadstat
import pytest
import rdata

from undercurrent.errors import InputError
from undercurrent.tables import geo
from undercurrent.tables.merging import merge
from undercurrent.tables.reading import read_table, read_tables, tables_of

FRAME = pd.DataFrame({"ID": ["a", "b"], "WEEK": [0.0, 4.0], "EASI": [20.5, None]})
CELLS = [["a", "0", "20.5"], ["b", "4", ""]]
SERIES = """!Series_title\t"Invented"
!Sample_geo_accession\t"GSM7"\t"GSM8"
!Sample_characteristics_ch1\t"age: 44"\t"grade: 3"
!Sample_characteristics_ch1\t"grade: 1"\t""
!series_matrix_table_begin
"ID_REF"\t"GSM8"\t"GSM7"
"ATM"\t8.5\t7.5
"ATR"\t2\tnull
!series_matrix_table_end
"""


def cells(table):
    return table.cells.fillna("").to_numpy().tolist()


@pytest.mark.parametrize("compression", ["gzip", "bzip2", "xz", None])
def test_r_files(compression, tmp_path):
    frame = FRAME.astype({"ID": "category"})
    rdata.write_rds(tmp_path / "one.rds", frame, compression=compression)
    rdata.write_rda(tmp_path / "two.rda", {"x": frame, "n": 3, "y": frame}, compression=compression)
    [one], two = (tables_of(tmp_path / name) for name in ("one.rds", "two.rda"))
    assert [cells(table) for table in (one, *two)] == [CELLS] * 3
    assert [table.sheet for table in two] == ["x", "y"]


def test_an_r_file_with_no_table_says_so(tmp_path):
    rdata.write_rds(tmp_path / "number.rds", 3)
    with pytest.raises(InputError, match="no data frame"):
        tables_of(tmp_path / "number.rds")


def test_spss_portable(tmp_path):
    pyreadstat.write_por(FRAME, tmp_path / "file.por")
    assert cells(tables_of(tmp_path / "file.por")[0]) == CELLS


def test_a_transport_file_with_a_latin_1_label(tmp_path):
    pyreadstat.write_xport(FRAME, tmp_path / "file.xpt", column_labels=["", "", "S?v?rit?"])
    data = (tmp_path / "file.xpt").read_bytes().replace(b"S?v?rit?", "Sévérité".encode("latin-1"))
    assert read_table(data, "file.xpt").labels == {"EASI": "Sévérité"}


@pytest.mark.parametrize("word", ["−1.2", "≥5", "µ", "Ñ", "東京"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le"])
def test_unicode_is_never_taken_for_western(word, encoding):
    text = "id,z\n" + "1,2\n" * 60_000 + f"2,{word}\n"
    assert (
        read_table(lzma.compress(text.encode(encoding), preset=0), "z.csv").cells["z"].iloc[-1]
        == word
    )


@pytest.mark.parametrize("most", [10, 1])
def test_a_series_matrix_small_or_large(most, monkeypatch):
    monkeypatch.setattr(geo, "MOST_PROBES_AS_COLUMNS", most)
    tables = read_tables(SERIES.replace("\n", "\r").encode(), "GSE1_series_matrix.txt")
    merged = merge(tables)
    assert (len(tables), merged.patients.tolist()) == (1 if most > 1 else 2, ["GSM7", "GSM8"])
    found = [merged.numbers(name).fillna(-1).tolist() for name in ("age", "grade", "ATM", "ATR")]
    assert found == [[44, -1], [1, 3], [7.5, 8.5], [-1, 2]]
