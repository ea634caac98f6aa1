import numpy as np
import pytest

from tests.rbn import brute_force as brute
from tests.rbn.building import grid, ordinary
from undercurrent.errors import InputError
from undercurrent.examples.networks import example_network
from undercurrent.rbn.checks import check
from undercurrent.rbn.network import ImpossibleEvidence, Network

PAPER = Network(example_network("paper"))


def ones(answer, names):
    return [answer.marginals[name][f"{name.lower()}1"] for name in names]


def test_the_papers_worked_values():
    assert ones(PAPER.query(), "B") == pytest.approx([0.68])
    assert np.exp(PAPER.query({"B": "b1", "D": "d1"}).log_evidence) == pytest.approx(0.1912)
    assert ones(PAPER.query({"A": "a1"}), "TBD") == pytest.approx([0.833333, 0.4, 0.66], abs=1e-6)
    observed = ones(PAPER.query({"D": "d1"}), "TABC")
    assert observed == pytest.approx([0.636095, 0.585799, 0.565680, 0.686391], abs=1e-6)
    assert ones(PAPER.surgical({"D": "d1"}).query(), "TABC") == pytest.approx(
        [0.5, 0.3, 0.68, 0.53]
    )


@pytest.mark.parametrize("seed", range(20))
def test_answers_match_enumeration(seed):
    rbn, rng = check(brute.sharing_rbn(seed)), np.random.default_rng(seed)
    network, possible = Network(rbn), brute.worlds(rbn)
    brute.assert_marginals(network.query().marginals, possible)
    for _ in range(3):
        findings = brute.random_findings(rng, possible)
        answer, (expected, total) = network.query(findings), brute.given(possible, findings)
        brute.assert_marginals(answer.marginals, expected)
        assert np.exp(answer.log_evidence) == pytest.approx(total, abs=1e-10)

    name = str(rng.choice(list(rbn.variables)))
    state = rbn.variables[name].states[1]
    cut = brute.worlds(rbn, {name: brute.set_to(rbn, name, state)})
    findings = brute.random_findings(rng, cut)
    answer = network.surgical({name: state}).query(findings)
    brute.assert_marginals(answer.marginals, brute.given(cut, findings)[0])


def test_a_batch_gives_each_rows_own_answer(monkeypatch):
    network, rng = Network(brute.random_rbn(3)), np.random.default_rng(0)
    monkeypatch.setattr("undercurrent.rbn.engine.BATCH_ENTRIES", 3 * network.engine.tree.entries)
    batch = {name: rng.random((7, len(network.rbn.states[name]))) for name in "BEH"}
    batch["B"][2] = 0
    marginals, logs = network.engine.marginals(batch)
    counts, _ = network.engine.expected_counts(batch)
    assert logs[2] == -np.inf
    assert not marginals["A"][2].any()
    for row in (0, 3, 6):
        alone, _ = network.engine.marginals({name: values[[row]] for name, values in batch.items()})
        for name, values in alone.items():
            np.testing.assert_allclose(marginals[name][row], values[0], atol=1e-12)
    for name, count in zip(network.rbn.variables, counts, strict=True):
        np.testing.assert_allclose(
            count.reshape(-1, count.shape[-1]).sum(axis=0), marginals[name].sum(axis=0)
        )


def test_a_thousand_findings_do_not_underflow():
    rare = {f"S{i}": (["Cause"], [[0.999, 0.001], [0.998999, 0.001001]]) for i in range(1000)}
    answer = Network(ordinary({"Cause": ([], [0.5, 0.5]), **rare})).query(
        dict.fromkeys(rare, "yes")
    )
    assert answer.marginals["Cause"]["yes"] == pytest.approx(1 / (1 + 1.001**-1000))
    assert answer.log_evidence == pytest.approx(
        1000 * np.log(0.001) + np.log((1 + 1.001**1000) / 2)
    )


def test_impossible_evidence_names_just_the_findings_that_conflict():
    coin, copy = ([], [0.5, 0.5]), [[1, 0], [0, 1]]
    network = Network(
        ordinary({"A": coin, "B": (["A"], copy), "C": (["B"], copy), "X": coin, "Y": coin})
    )
    with pytest.raises(
        ImpossibleEvidence, match="network, A = yes and C = no cannot hold together"
    ):
        network.query({"X": "no", "A": "yes", "Y": "yes", "C": "no"})


@pytest.mark.parametrize(
    ("findings", "message"),
    [
        ({"Z": "z"}, "There are: T, A, B, C, D"),
        ({"A": "2"}, "It has: a0, a1"),
        ({"A": {"a0": -1}}, "0 or more"),
    ],
)
def test_an_unknown_name_lists_the_known_ones(findings, message):
    with pytest.raises(InputError, match=message):
        PAPER.query(findings)


def test_a_network_too_dense_to_answer_is_refused():
    with pytest.raises(InputError, match="too densely linked"):
        Network(grid(30))
