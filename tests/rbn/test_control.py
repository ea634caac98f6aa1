import numpy as np
import pytest

from tests.rbn import brute_force as brute
from tests.rbn.building import ordinary
from undercurrent.examples.networks import example_network
from undercurrent.rbn import questions
from undercurrent.rbn.control import (
    NO_PATH,
    ONLY_OBSERVING,
    READINGS,
    intervene,
    rank_interventions,
)
from undercurrent.rbn.network import ImpossibleEvidence, Network
from undercurrent.rbn.outcome import Outcome
from undercurrent.rbn.trails import settable

PAPER = Network(example_network("paper"))
B1 = Outcome("B", ("b1",))


@pytest.mark.parametrize(
    ("reading", "expected"),
    [
        ("observing", [0.636095, 0.585799, 0.565680, 0.686391]),
        ("surgical", [0.5, 0.3, 0.68, 0.53]),
        ("constitutive", [0.636095, 0.585799, 0.565680, 0.558580]),
    ],
)
def test_the_worked_readings(reading, expected):
    marginals = intervene(PAPER, {"D": "d1"}, {}, reading).marginals
    assert [marginals[n][f"{n.lower()}1"] for n in "TABC"] == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize("seed", range(12))
def test_each_reading_matches_enumeration(seed):
    rbn, rng = brute.sharing_rbn(seed), np.random.default_rng(seed)
    network = Network(rbn)
    whole = [world for world, _ in brute.worlds(rbn) if "absent" not in world.values()]
    for count in (1, 1, 2):
        world = whole[rng.integers(len(whole))]
        seen, weighed, *forced = rng.choice(list(world), 2 + count, replace=False).tolist()
        findings = {seen: world[seen], weighed: {s: rng.random() for s in rbn.states[weighed]}}
        settings = {name: world[name] for name in forced}
        for reading in READINGS:
            brute.assert_marginals(
                intervene(network, settings, findings, reading).marginals,
                brute.intervened(rbn, settings, findings, reading),
            )


@pytest.mark.parametrize("seed", range(8))
def test_the_ranking_is_each_intervention_done_alone(seed):
    rbn, rng = brute.sharing_rbn(seed), np.random.default_rng(seed)
    network, name = Network(rbn), str(rng.choice(list(rbn.variables)))
    outcome = Outcome(name, rbn.variables[name].states[:1])
    findings = outcome.apart_from(rbn, brute.random_findings(rng, brute.worlds(rbn)))
    ranking = rank_interventions(network, findings, outcome)
    before = outcome.chance(network.query(findings).marginals)
    assert set(ranking["reading"]) == {"surgical", "constitutive"}
    for row in ranking.itertuples():
        answer = intervene(network, {row.variable: row.state}, findings, row.reading)
        assert row.chance == pytest.approx(outcome.chance(answer.marginals), abs=1e-10)
        assert row.change == pytest.approx(row.chance - before, abs=1e-10)
        assert (abs(row.change) < 1e-10) == (row.left_out == NO_PATH)
        if row.reading == "surgical" and row.variable not in settable(rbn.graph, findings, name):
            assert abs(row.change) < 1e-10
    assert ranking.query("left_out == ''")["change"].abs().round(10).is_monotonic_decreasing


def test_forcing_a_state_that_never_occurs():
    network = Network(ordinary({"A": ([], [1, 0]), "B": (["A"], [[1, 0], [0.25, 0.75]])}))
    ranking = rank_interventions(network, {}, Outcome("B", ("yes",)))
    assert ranking.loc[0, ["state", "chance"]].tolist() == ["yes", pytest.approx(0.75)]
    assert intervene(network, {"A": "yes"}, {}, "constitutive").marginals["B"]["yes"] == 0.75
    with pytest.raises(ImpossibleEvidence):
        intervene(network, {"A": "yes"}, {}, "observing")


def test_effects_that_hold_by_construction_are_explained_and_not_ranked():
    ranking = rank_interventions(PAPER, {}, B1)
    assert set(ranking.query("left_out == ''")["variable"]) == {"T", "A"}
    gene = ranking.query("variable == 'D' and state == 'd1'").set_index("reading")["left_out"]
    assert gene.to_dict() == {"surgical": NO_PATH, "constitutive": ONLY_OBSERVING}
    observing, surgical, constitutive = questions.readings(PAPER, {"D": "d1"}, {}, B1)[1]["meaning"]
    assert "57%, down from 68%" in observing
    assert "D cannot reach B" in surgical
    assert "the same as observing" in constitutive
    assert constitutive.endswith("what came before: T.")
