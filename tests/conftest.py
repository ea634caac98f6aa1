import pytest

from undercurrent.examples.trial import FILE_NAME, trial_file
from undercurrent.ssm.fit import Settings
from undercurrent.ssm.intake.mapping import Mapping
from undercurrent.ssm.intake.reading import read_cohort
from undercurrent.tables.reading import read_table


@pytest.fixture(autouse=True)
def own_workspace(tmp_path, monkeypatch):
    monkeypatch.setenv("UNDERCURRENT_HOME", str(tmp_path / "home"))


@pytest.fixture(scope="session")
def trial():
    return read_cohort(read_table(trial_file(), FILE_NAME), Mapping(score="EASI")).cohort


@pytest.fixture(scope="session")
def trial_fit(trial):
    from undercurrent.ssm.fitting import fit_cohort

    return fit_cohort(trial, Settings(model="paper"))


@pytest.fixture(scope="session")
def flexible_fit(trial):
    from undercurrent.ssm.fitting import fit_cohort

    return fit_cohort(trial)
