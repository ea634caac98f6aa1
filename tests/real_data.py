"""Public studies that the tests read, and that the repository does not hold."""

import os
from pathlib import Path

import pytest

from undercurrent.ssm.intake.mapping import Mapping
from undercurrent.ssm.intake.reading import Source, read_cohort
from undercurrent.tables.merging import merge
from undercurrent.tables.reading import read_table, read_tables

DATA = Path(os.environ.get("UNDERCURRENT_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
SIMULATED = Path(__file__).with_name("ssm")  # two cohorts of our own making


def needs(reason):
    """Skip for want of something, except in CI, where nothing may be lacking."""
    (pytest.fail if os.environ.get("CI") else pytest.skip)(reason)


def real_file(name):
    if not (DATA / name).exists():
        needs(f"The study file {name} is not here. UNDERCURRENT_TEST_DATA names its folder.")
    return DATA / name


def real_tables(folder, *names):
    paths = [real_file(f"cancer/{folder}/{name}") for name in names]
    return merge([read_table(path.read_bytes(), path.name) for path in paths])


def real_export(*names, **mapping):
    paths = [real_file(f"exports/{name}") for name in names]
    return read_cohort(
        Source(*(read_tables(p.read_bytes(), p.name) for p in paths)), Mapping(**mapping)
    )


def real_cohort(name, **mapping):
    path = SIMULATED / name if (SIMULATED / name).exists() else real_file(f"cohorts/{name}")
    return read_cohort(read_table(path.read_bytes(), path.name), Mapping(**mapping)).cohort


def _bilirubin(**mapping):
    return real_cohort("pbc.csv", score="bilirubin", better="lower", **mapping)


COHORTS = {
    "twstrs": lambda: real_cohort("twstrs.csv"),
    "pasi": lambda: real_cohort("pasi.csv"),
    "schizophrenia": lambda: (
        real_export("other/schizophrenia.csv", score="imps79", range=(1, 7)).cohort
    ),
    "armd": lambda: real_export("other/armd_wide.csv", range=(0, 100), better="higher").cohort,
    "antidepressant": lambda: real_export("other/antidepressant_data.csv").cohort,
    "bdi": lambda: real_export("other/BDIdata.csv", repeats="mean").cohort,
    "paquid": lambda: real_cohort("paquid.csv", score="MMSE", range=(0, 30), better="higher"),
    "pbc": _bilirubin,
    "arthritis": lambda: real_cohort("arthritis.csv", range=(1, 5), better="higher"),
    "mental": lambda: real_cohort("mental.csv", better="lower"),
    "pbc-death": lambda: _bilirubin(followed="followed_years", status="status", death="dead"),
    "eczema": lambda: (
        real_export(
            "eczema/biomap_phenotype_all_visit.csv", score="baseline_disease_activity_EASI"
        ).cohort
    ),
}
