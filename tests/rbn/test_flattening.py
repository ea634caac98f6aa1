from itertools import product

import networkx as nx
import numpy as np
import pandas as pd
import pytest

from tests.rbn import brute_force as brute
from undercurrent.errors import InputError
from undercurrent.examples.networks import example_network
from undercurrent.rbn.flattening import flatten
from undercurrent.rbn.network import Network


def test_the_papers_flattenings():
    rbn = example_network("paper")
    shared = {("T", "A", "cause"), ("A", "B", "cause"), ("A", "C", "level"), ("A", "D", "level")}
    assert set(flatten(rbn, {"A": "a0"}).edges(data="kind")) == shared
    assert set(flatten(rbn, {"A": "a1"}).edges(data="kind")) == shared | {("C", "D", "cause")}
    with pytest.raises(InputError, match="needs a value of A: a0, a1"):
        flatten(rbn, {})


def markov_gaps(graph, network, findings):
    """How much each variable depends on its other non-descendants, given its parents."""
    states = network.rbn.states
    table = pd.DataFrame(w for w, _ in brute.shapes(network.rbn) if findings.items() <= w.items())
    batch = {name: np.equal.outer(table[name].to_numpy(), states[name]) * 1.0 for name in states}
    table = table.assign(p=np.exp(network.engine.log_evidence(batch)), all="").query("p > 0")
    assert set(graph) == {name for name in states if (table[name] != "absent").all()}

    def total(names):
        return table.groupby(["all", *names])["p"].transform("sum")

    gaps = {}
    for name in graph:
        parents = list(graph.pred[name])
        before = sorted(set(graph) - nx.descendants(graph, name) - {name})
        given_parents = total([*parents, name]) / total(parents)
        gaps[name] = abs(given_parents - total([*before, name]) / total(before)).max()
    return gaps


def assert_markov_in_every_flattening(rbn):
    network, names = Network(rbn), rbn.network_variables
    for values in product(*(rbn.variables[name].states for name in names)):
        graph = flatten(rbn, dict(zip(names, values, strict=True)))
        assignment = graph.graph["assignment"]
        assert nx.is_directed_acyclic_graph(graph)
        assert max(markov_gaps(graph, network.surgical(assignment), assignment).values()) < 1e-10
        # Taken as evidence, an assignment ties its own causes together, as any finding does.
        above = set().union(*(nx.ancestors(graph, name) for name in assignment))
        gaps = markov_gaps(graph, network, assignment)
        assert max(gap for name, gap in gaps.items() if name not in above) < 1e-10


@pytest.mark.parametrize("seed", range(5))
def test_the_markov_condition_holds_in_every_flattening(seed):
    assert_markov_in_every_flattening(brute.sharing_rbn(seed))
