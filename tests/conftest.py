import pytest

from core.examples.trial import FILE_NAME, trial_file
from core.ssm.fit import Settings
from core.ssm.intake.mapping import Mapping
from core.ssm.intake.reading import read_cohort
from core.tables.reading import read_table


@pytest.fixture(autouse=True)
def own_workspace(tmp_path, monkeypatch):
    monkeypatch.setenv("UNDERCURRENT_HOME", str(tmp_path / "home"))


@pytest.fixture(scope="session")
def trial():
    return read_cohort(read_table(trial_file(), FILE_NAME), Mapping(score="EASI")).cohort


@pytest.fixture(scope="session")
def trial_fit(trial):
    from core.ssm.fitting import fit_cohort

    return fit_cohort(trial, Settings(model="paper"))


@pytest.fixture(scope="session")
def flexible_fit(trial):
    from core.ssm.fitting import fit_cohort

    return fit_cohort(trial)
