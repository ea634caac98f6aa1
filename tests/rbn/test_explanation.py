from dataclasses import replace

import numpy as np
import pytest

from tests.rbn import brute_force as brute
from tests.rbn.building import many_mechanisms, ordinary
from undercurrent.examples.networks import example_network
from undercurrent.rbn import questions
from undercurrent.rbn.explanation import explain_backwards, explain_downwards, impacts
from undercurrent.rbn.explanation import most_probable_explanation as likeliest_story
from undercurrent.rbn.model import CPT, Net
from undercurrent.rbn.network import Network
from undercurrent.rbn.outcome import Outcome
from undercurrent.rbn.prediction import joint_chances, likeliest_flattenings
from undercurrent.rbn.sensitivity import measurements, sensitive_entries
from undercurrent.rbn.trails import strongest_trail

PAPER = Network(example_network("paper"))


def case(seed, make=brute.sharing_rbn):
    rbn, rng = make(seed), np.random.default_rng(seed)
    possible = brute.worlds(rbn)
    findings = brute.random_findings(rng, possible)
    name = next(name for name in "CBAEF" if name not in findings)
    return Network(rbn), possible, findings, Outcome(name, rbn.variables[name].states[:1])


def chance(possible, findings, outcome):
    return brute.total(brute.given(possible, findings)[0], **outcome.finding)


@pytest.mark.parametrize("seed", range(20))
def test_the_most_probable_explanation_matches_enumeration(seed):
    network, possible, findings, _ = case(seed)
    world, p = max(brute.given(possible, findings)[0], key=lambda pair: pair[1])
    story = likeliest_story(network, findings)
    assert (story.states, story.chance) == (world, pytest.approx(p, abs=1e-10))


@pytest.mark.parametrize("seed", range(6))
def test_joints_and_flattenings_match_enumeration(seed):
    network, possible, findings, _ = case(seed)
    after, _ = brute.given(possible, findings)
    for (s, g), p in joint_chances(network, ["s", "G"], findings).items():
        assert p == pytest.approx(brute.total(after, S=s, G=g), abs=1e-10)
    found = likeliest_flattenings(network, findings, most=1000)
    expected = [brute.total(after, **assignment) for assignment in found.assignments]
    assert found.chances == pytest.approx(sorted(expected, reverse=True), abs=1e-10)
    assert (found.proven, sum(found.chances)) == (True, pytest.approx(1))


@pytest.mark.parametrize("seed", range(6))
def test_impacts_and_measurements_match_enumeration(seed):
    network, possible, findings, outcome = case(seed)
    now, prior = chance(possible, findings, outcome), chance(possible, {}, outcome)
    for name, _, added, alone in impacts(network, findings, outcome).itertuples(index=False):
        rest = {other: finding for other, finding in findings.items() if other != name}
        assert added == pytest.approx(now - chance(possible, rest, outcome), abs=1e-10)
        only = chance(possible, {name: findings[name]}, outcome)
        assert alone == pytest.approx(only - prior, abs=1e-10)

    def entropy(p):
        return -sum(q * np.log2(q) for q in (p, 1 - p) if q > 1e-15)

    after, _ = brute.given(possible, findings)
    bits = measurements(network, findings, outcome).set_index("variable")["bits"]
    for name in network.rbn.variables.keys() - {outcome.variable}:
        results = {s: brute.total(after, **{name: s}) for s in network.rbn.states[name]}
        left = sum(p * entropy(chance(after, {name: s}, outcome)) for s, p in results.items() if p)
        assert bits.get(name, 0) == pytest.approx(entropy(now) - left, abs=1e-10)


@pytest.mark.parametrize("seed", range(6))
def test_slopes_match_nudging_the_tables(seed):
    network, _, findings, outcome = case(seed, brute.random_rbn)
    rbn, entries = network.rbn, sensitive_entries(network, findings, outcome, most=4)
    assert len(entries)
    for name, state, given, where, entry, slope in entries.itertuples(index=False):
        [place] = [place for place in rbn.nets if str(place) == where]
        table, own = rbn.nets[place].tables[name], rbn.states[name].index(state)
        pairs = [pair.split(" = ") for pair in given.split(", ") if pair]
        at, chances = tuple(rbn.states[p].index(s) for p, s in pairs), []
        for step in (-1e-6, 1e-6):
            nudged = table.probabilities.copy()
            nudged[at] *= (1 - entry - step) / (1 - entry)
            nudged[*at, own] = entry + step
            net = Net(rbn.nets[place].tables | {name: CPT(table.parents, nudged)})
            answer = Network(replace(rbn, nets=rbn.nets | {place: net})).query(findings)
            chances.append(outcome.chance(answer.marginals))
        assert slope == pytest.approx(np.diff(chances)[0] / 2e-6, rel=1e-4)


def test_a_search_of_many_flattenings_is_right_whenever_it_says_so(monkeypatch):
    monkeypatch.setattr("undercurrent.rbn.prediction.SEARCH_WIDTH", 4)
    proofs = set()
    for seed in range(12):
        network = Network(many_mechanisms(10, seed))
        findings = {f"M{i}g{j}": "yes" for i in range(seed % 10) for j in range(3)}
        found = likeliest_flattenings(network, findings, most=1)
        best = network.joint(network.rbn.network_variables, findings).max()
        assert found.chances[0] == pytest.approx(best) or not found.proven
        proofs.add(found.proven)
    assert proofs == {True, False}


def test_a_trail_goes_around_what_is_known_and_through_a_known_effect():
    coin, weak, strong = ([], [0.5, 0.5]), [[0.6, 0.4], [0.4, 0.6]], [[0.9, 0.1], [0.1, 0.9]]
    either = [[[0.9, 0.1], [0.5, 0.5]], [[0.5, 0.5], [0.1, 0.9]]]
    tables = {"A": coin, "W": (["A"], weak), "S": (["A"], strong), "Y": (["W", "S"], either)}
    network = Network(ordinary(tables | {"X": coin, "Z": (["X", "Y"], either)}))
    assert strongest_trail(network, {}, "A", "Y") == [("A", "S"), ("S", "Y")]
    assert strongest_trail(network, {"S": "no"}, "A", "Y") == [("A", "W"), ("W", "Y")]
    assert strongest_trail(network, {}, "X", "Y") == []
    assert strongest_trail(network, {"Z": "no"}, "X", "Y") == [("X", "Z"), ("Y", "Z")]


def test_the_papers_example_is_explained_both_ways():
    b0, findings = Outcome("B", ("b0",)), {"D": "d1"}
    assert explain_backwards(PAPER, findings, b0).trail == [("A", "D"), ("A", "B")]
    assert questions.weighed(PAPER, findings, b0)[0] == (
        "D = d1 matters most. It raises the chance of B = b0 by 11 points, by way of A."
    )
    [mechanism] = explain_downwards(PAPER, findings, b0).mechanisms
    assert mechanism.chance == pytest.approx(0.3 * 0.66 * 0.6 / (0.338 - 0.1912))
    assert questions.mechanisms(PAPER, findings, b0)[0] == (
        "A = a1 is most probably at work (81%). It is set apart by D = d1 (66%, against 20% "
        "otherwise) and by the link C → D."
    )


@pytest.mark.parametrize("seed", range(6))
def test_every_question_has_a_sentence_even_when_the_outcome_is_among_the_findings(seed):
    network, _, findings, outcome = case(seed)
    for ask in questions.ASKED.values():
        for known in ({}, findings, outcome.finding):
            assert ask(network, known, outcome)[0].endswith(".")
