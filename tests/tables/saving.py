"""One small table, saved in every format."""

import gzip
import io
import tempfile
from pathlib import Path

import pandas as pd
import pyreadstat

FRAME = pd.DataFrame(
    {
        "patient": ["007", "007", "P2", "P2"],
        "date": pd.to_datetime(["2021-03-01", "2021-03-15", "2021-04-02", "2021-04-30"]).date,
        "EASI": [20.1, 12.125, 31.0, None],
        "sex": [1.0, 1.0, 2.0, 2.0],
    }
)


def workbook(**sheets):
    """Each sheet is a list of rows."""
    with pd.ExcelWriter(buffer := io.BytesIO()) as writer:
        for name, rows in sheets.items():
            pd.DataFrame([dict(enumerate(row)) for row in rows]).to_excel(
                writer, sheet_name=name, header=False, index=False
            )
    return buffer.getvalue()


def written(write, **options):
    with tempfile.TemporaryDirectory() as folder:
        write(FRAME, path := Path(folder) / "file", **options)
        return path.read_bytes()


LABELS = {"variable_value_labels": {"sex": {1: "female", 2: "male"}}}
FILES = {
    "csv": FRAME.to_csv(index=False).encode(),
    "gzip": gzip.compress(FRAME.to_csv(index=False, sep="\t").encode("utf-16"), mtime=0),
    "excel": workbook(
        About=[["A study"], ["Please cite it"]],
        Data=[["Title"], [], list(FRAME), *FRAME.values.tolist()],
    ),
    "parquet": FRAME.astype({"EASI": "float32"}).to_parquet(),
    "spss": written(pyreadstat.write_sav, **LABELS),
    "stata": written(pyreadstat.write_dta, **LABELS),
    "sas": written(pyreadstat.write_xport),
}
