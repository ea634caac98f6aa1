import pytest
from distributed import LocalCluster

from core.errors import InputError
from core.rbn.json_format import to_json
from core.rbn.learning.learn import learn
from core.ssm.fit import Settings
from core.ssm.metrics import Plan
from core.ssm.validation import validate
from tests.rbn.learning.simulated import SPEC, patients, ready, truth


def test_a_dask_cluster_gives_the_same_folds_and_resamples(trial, monkeypatch):
    def work():
        network = learn(*ready(patients(truth(0), 200, 0), SPEC.changed(bootstraps=6)))
        return to_json(network), validate(trial, Settings(), Plan(models=("rw",), folds=3))[
            0
        ].to_csv()

    local = work()
    with LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None) as cluster:
        monkeypatch.setenv("UNDERCURRENT_CLUSTER", cluster.scheduler_address)
        assert work() == local
        assert cluster.scheduler.n_tasks == 6 + 3
        monkeypatch.setattr("core.running.CONNECT_SECONDS", 0.2)
    with pytest.raises(InputError, match="Cannot reach the Dask cluster"):
        work()
