import pytest
from distributed import LocalCluster

from tests.rbn.learning.simulated import SPEC, patients, ready, truth
from undercurrent.errors import InputError
from undercurrent.rbn.json_format import to_json
from undercurrent.rbn.learning.learn import learn
from undercurrent.ssm.fit import Settings
from undercurrent.ssm.validation.folds import cross_validate
from undercurrent.ssm.validation.metrics import Plan


def test_a_dask_cluster_gives_the_same_folds_and_resamples(trial, monkeypatch):
    def work():
        network = learn(*ready(patients(truth(0), 200, 0), SPEC.changed(bootstraps=6)))
        return to_json(network), cross_validate(trial, Settings(), Plan(models=("rw",), folds=3))[
            0
        ].to_csv()

    local = work()
    with LocalCluster(n_workers=1, host="127.0.0.1", dashboard_address=None) as cluster:
        monkeypatch.setenv("UNDERCURRENT_CLUSTER", cluster.scheduler_address)
        assert work() == local
        assert cluster.scheduler.n_tasks == 6 + 3
        monkeypatch.setattr("undercurrent.running.CONNECT_SECONDS", 0.2)
    with pytest.raises(InputError, match="Cannot reach the Dask cluster"):
        work()
