"""Structure learning on the cells of Sachs et al. 2005, beside pyAgrum's and pgmpy's."""

import re
import time
import warnings

import numpy as np
import pandas as pd

from tests.real_data import real_file
from undercurrent.rbn.learning.learn import learn
from undercurrent.rbn.learning.patients import gather, settle
from undercurrent.rbn.learning.spec import Measure, Spec
from undercurrent.rbn.model import TOP
from undercurrent.tables.merging import merge
from undercurrent.tables.reading import read_table

CELLS, BOOTSTRAPS = "networks/sachs.2005.discrete.txt", 100


def distance(arrows):
    """Links that are missing from the accepted graph's skeleton, or added to it."""
    text = real_file("networks/sachs.2005.ground.truth.graph.txt").read_text()
    return len(
        set(map(frozenset, re.findall(r"(\w+) --> (\w+)", text))) ^ set(map(frozenset, arrows))
    )


def ours(bootstraps):
    """From the file's bytes, and with the tables estimated too."""
    table = read_table(real_file(CELLS).read_bytes(), "sachs.txt")
    variables = {name: Measure(columns=(name,)) for name in table.columns}
    patients = gather(spec := Spec(variables=variables, bootstraps=bootstraps), merge([table]))
    return learn(settle(spec, patients), patients).nets[TOP].arrows


def cells():
    return pd.read_csv(real_file(CELLS), sep="\t", dtype=str)


def pyagrum_arrows(table, algorithm, weights=None):
    import pyagrum

    learner = pyagrum.BNLearner(table)
    getattr(learner, algorithm)()
    learner.useScoreBIC()
    for row, weight in enumerate([] if weights is None else weights):
        learner.setRecordWeight(row, float(weight))
    return [tuple(map(learner.nameFromId, arc)) for arc in learner.learnDAG().arcs()]


def pgmpy_arrows(table):
    with warnings.catch_warnings(action="ignore"):
        from pgmpy.estimators import HillClimbSearch

        return list(HillClimbSearch(table).estimate("bic-d", show_progress=False).edges)


PEERS = {
    "pyAgrum, hill climbing": lambda table: pyagrum_arrows(table, "useGreedyHillClimbing"),
    "pyAgrum, tabu": lambda table: pyagrum_arrows(table, "useLocalSearchWithTabuList"),
    "pyAgrum, MIIC": lambda table: pyagrum_arrows(table, "useMIIC"),
    "pgmpy, hill climbing": pgmpy_arrows,
}


def main():
    table, rng = cells(), np.random.default_rng(0)
    ours(1)
    start = time.perf_counter()
    found, own = ours(BOOTSTRAPS), time.perf_counter() - start
    print(f"{'Undercurrent':34} {distance(found):2} links wrong {own:6.2f} s")

    # pyAgrum is quicker on distinct rows with weights, so it is given that chance too.
    def weighted(resample):
        counts = resample.value_counts()
        return pyagrum_arrows(counts.index.to_frame(index=False), "useGreedyHillClimbing", counts)

    for name, peer in (PEERS | {"pyAgrum, hill climbing, weighted": weighted}).items():
        wrong, start = distance(peer(table)), time.perf_counter()
        for _ in range(BOOTSTRAPS):
            peer(table.sample(frac=1, replace=True, random_state=rng))
        theirs = time.perf_counter() - start
        print(f"{name:34} {wrong:2} links wrong {theirs:6.2f} s  {theirs / own:5.1f}×")


if __name__ == "__main__":
    main()
