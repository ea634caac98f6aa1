"""Many findings that first favour one state and then the other, against arithmetic in logs."""

import numpy as np
import pytest
from scipy import special

from tests.rbn.building import ordinary
from undercurrent.errors import InputError
from undercurrent.rbn.network import Network
from undercurrent.rbn.outcome import Outcome
from undercurrent.rbn.sensitivity import gradients


@pytest.mark.parametrize(("seed", "count"), [(0, 400), (1, 900), (2, 2_000)])
def test_opposed_findings(seed, count):
    """Half bear on a cause, and half on its exact copy, so that a message has to carry them."""
    rng = np.random.default_rng(seed)
    right = np.tile(rng.uniform(0.95, 0.999, count // 2), 2)
    right[0] = rng.uniform(0.9, 0.99)
    nodes = {"Cause": ([], [0.3, 0.7]), "Copy": (["Cause"], [[1, 0], [0, 1]])}
    for i, p in enumerate(right):
        nodes[f"F{i}"] = (["Cause" if i < count // 2 else "Copy"], [[p, 1 - p], [1 - p, p]])
    network = Network(ordinary(nodes))
    first, second = network.rbn.states["Cause"]
    seen = np.arange(count) < count // 2
    findings = {f"F{i}": first if is_first else second for i, is_first in enumerate(seen)}
    logs = np.log([0.3, 0.7]) + [
        np.log(np.where(way, right, 1 - right)).sum() for way in (seen, ~seen)
    ]
    expected = special.softmax(logs)

    answer = network.query(findings)
    assert list(answer.marginals["Copy"].values()) == pytest.approx(expected, abs=1e-9)
    assert answer.log_evidence == pytest.approx(special.logsumexp(logs), abs=1e-7)
    assert network.joint(["Cause"], findings) == pytest.approx(expected, abs=1e-9)
    likeliest, _ = network.engine.most_probable(network.likelihoods(findings))
    assert likeliest["Cause"] == logs.argmax()
    with pytest.raises(InputError, match="conflict too sharply"):
        gradients(network, findings, Outcome("Cause", (first,)))

    direct = Network(ordinary({n: (["Cause"] * len(p), cpt) for n, (p, cpt) in nodes.items()}))
    found = gradients(direct, findings, Outcome("Cause", (first,)))
    assert found.chance == pytest.approx(expected[0], abs=1e-9)
