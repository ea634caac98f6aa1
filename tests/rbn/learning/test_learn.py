from itertools import combinations, product

import networkx as nx
import numpy as np
import pandas as pd
import pytest
from statsmodels.api import GLM, families

from tests.rbn.building import sampled
from tests.rbn.learning import simulated
from tests.rbn.learning.simulated import SPEC, patients, ready, truth
from undercurrent.errors import InputError
from undercurrent.rbn.json_format import from_json, to_json
from undercurrent.rbn.learning import hazards
from undercurrent.rbn.learning.directions import undecided
from undercurrent.rbn.learning.hierarchy import rank_candidates
from undercurrent.rbn.learning.learn import learn
from undercurrent.rbn.learning.search import search
from undercurrent.rbn.learning.spec import Measure, check_spec, spec_from_json, spec_to_json
from undercurrent.rbn.model import TOP, Place
from undercurrent.rbn.network import Network
from undercurrent.rbn.outcome import Outcome
from undercurrent.rbn.scenario import Scenario
from undercurrent.rbn.uncertainty import interval, outcome_draws


def skeleton(rbn):
    return {(place, frozenset(arrow)) for place, net in rbn.nets.items() for arrow in net.arrows}


@pytest.mark.parametrize("seed", range(3))
def test_a_known_network_is_recovered_despite_empty_cells_and_censoring(seed):
    known = truth(seed)
    spec, table = ready(patients(known, 5_000, seed))
    assert table["died"].mean() == pytest.approx(0.6, abs=0.01)
    learned = learn(spec, table)
    expected = skeleton(known) | {
        (TOP, frozenset([n, "Survival"])) for n in simulated.LOG_HAZARD_RATIOS
    }
    assert len(skeleton(learned) & expected) >= 0.9 * len(expected)
    assert len(skeleton(learned) - expected) <= 0.1 * len(expected)

    ours, theirs = (Network(rbn).query({"G3": "yes"}).marginals for rbn in (learned, known))
    for name, chances in theirs.items():
        assert ours[name] == pytest.approx(chances, abs=0.04)
    everyone = sampled(known, 100_000, np.random.default_rng(0)).query("G3 == 'yes'")
    alive = np.exp(-5 * simulated.hazard(everyone)).mean()
    assert Outcome.of(learned).chance(ours) == pytest.approx(alive, abs=0.025)

    ranking = rank_candidates(spec, table)
    assert ranking.loc[0, ["variable", "flagged"]].tolist() == ["Subtype", True]
    assert not ranking.set_index("variable").loc["Sex", "flagged"]


@pytest.mark.parametrize("seed", range(3))
def test_no_network_variable_is_flagged_where_there_is_none(seed):
    spec, table = ready(patients(truth(seed, same_beneath=True), 5_000, seed))
    assert not rank_candidates(spec, table)["flagged"].any()


def test_the_seed_fixes_the_network_and_the_order_of_rows_does_not_matter():
    table = patients(truth(0), 400, 0).rename_axis("id").reset_index()
    spec = SPEC.changed(bootstraps=20)
    first = to_json(learn(*ready(table, spec)))
    assert to_json(learn(*ready(table[::-1], spec_from_json(spec_to_json(spec))))) == first
    other = learn(*ready(table, spec.changed(seed=2)))
    assert to_json(other) != first
    assert skeleton(other) == skeleton(from_json(first))
    assert to_json(from_json(first)) == first


def test_constraints_hold_and_a_required_arrow_shows_its_real_strength():
    rules = {
        "required": [("Sex", "Survival"), ("G4", "G2")],
        "forbidden": [("G1", "G3"), ("G3", "G1")],
    }
    spec = SPEC.changed(**rules, no_causes=["Age"], no_effects=["Therapy"], bootstraps=30)
    rbn = learn(*ready(patients(truth(1), 3_000, 1), spec))
    top, arrows = rbn.nets[TOP].support, [a for net in rbn.nets.values() for a in net.arrows]
    assert all(spec.allows(*arrow) and arrow[0] != "Survival" for arrow in arrows)
    assert arrows.count(("G4", "G2")) == 2
    assert top["Sex", "Survival"].strength < 0.3 < 0.9 < top["Age", "Subtype"].strength
    assert not top["Age", "Subtype"].undecided
    assert all(own.undecided for own in rbn.nets[Place("Response", "no")].support.values())


def test_a_shared_gene_gets_a_joint_table_from_the_data():
    table = patients(truth(2), 4_000, 2, empty=0)
    table["Both"] = np.where(
        (table["Sex"] == table["Subtype"]) ^ (table.index % 10 == 0), "yes", "no"
    )
    shared = Measure(columns=("Both",), beneath=("Sex", "Subtype"))
    network = Network(
        learn(*ready(table, SPEC.changed(variables=SPEC.variables | {"Both": shared})))
    )
    known = Scenario(findings={"Sex": "no", "Subtype": "no"})
    assert known.answer(network).marginals["Both"]["yes"] == pytest.approx(0.9, abs=0.03)
    low, high = interval(network, Outcome("Both", ("yes",)), known)
    assert 0.01 < high - low < 0.06


def bic(codes, graph):
    table, total = pd.DataFrame(codes.T).assign(one=0), 0.0
    for effect, parents in enumerate(graph.T):
        given = ["one", *np.flatnonzero(parents).tolist()]
        both, rows = (
            table.groupby(keys)["one"].transform("size") for keys in ([*given, effect], given)
        )
        total += np.log(both / rows).sum() - np.log(len(table)) / 2 * 2 ** parents.sum()
    return total


@pytest.mark.parametrize("seed", range(4))
def test_the_search_finds_the_best_bic_of_all_graphs(seed):
    table = patients(truth(seed), 600, seed, empty=0)[["G1", "G2", "G3"]]
    codes = np.ascontiguousarray((table == "yes").to_numpy(np.int8).T)
    anything, nothing = ~np.eye(3, dtype=bool), np.zeros((3, 3), bool)
    found, _ = search(codes, np.full(3, 2), np.ones(600, int), anything, nothing, 3)
    graphs = [np.reshape(bits, (3, 3)) > 0 for bits in product((0, 1), repeat=9)]
    best = max(bic(codes, g) for g in graphs if nx.is_directed_acyclic_graph(nx.DiGraph(g)))
    assert bic(codes, found) == pytest.approx(best)


@pytest.mark.parametrize("seed", range(40))
def test_undecided_arrows_are_those_that_turn_in_an_equivalent_graph(seed):
    rng = np.random.default_rng(seed)
    arrows = [pair for pair in combinations("ABCDE", 2) if rng.random() < 0.7]
    fixed = {arrow for arrow in arrows if rng.random() < 0.2}

    def colliders(own):
        return {(frozenset([a, c]), b) for a, b, c in nx.dag.v_structures(nx.DiGraph(own))}

    expected = set()
    for own in product(*([a] if a in fixed else [a, a[::-1]] for a in arrows)):
        if nx.is_directed_acyclic_graph(nx.DiGraph(list(own))) and colliders(
            list(own)
        ) == colliders(arrows):
            expected |= set(arrows) - set(own)
    assert undecided(arrows, lambda *arrow: arrow not in fixed) == expected


def test_the_hazard_regression_matches_a_poisson_model():
    table = patients(truth(0), 20_000, 0, empty=0)
    follow_up = hazards.FollowUp.of(table["years"].to_numpy(), table["died"].to_numpy(), (2, 5))
    assert follow_up.exposure.sum() == pytest.approx(table["years"].sum(), rel=1e-5)
    design = (table[list(simulated.LOG_HAZARD_RATIOS)] == "yes").to_numpy(float)
    mode, precision = hazards.regress(design, follow_up.deaths, follow_up.exposure)
    who, when = np.nonzero(follow_up.exposure)
    peer = GLM(
        follow_up.deaths[who, when],
        np.hstack([design[who], np.eye(3)[when]]),
        families.Poisson(),
        exposure=follow_up.exposure[who, when],
    ).fit()
    np.testing.assert_allclose(mode, peer.params, atol=1e-3)
    np.testing.assert_allclose(np.linalg.inv(precision), peer.cov_params(), atol=2e-6)


def test_intervals_cover_the_truth_about_nine_times_in_ten():
    known, names = truth(0), ("Age", "Subtype", "Therapy", "G1")
    rules = {"required": [*known.nets[TOP].arrows, *((n, "Survival") for n in names[:3])]}
    spec = SPEC.changed(variables={name: SPEC.variables[name] for name in names}, **rules)
    everyone = sampled(known, 200_000, np.random.default_rng(0)).query("Age == 'yes'")
    alive, gene = np.exp(-5 * simulated.hazard(everyone)).mean(), (everyone["G1"] == "yes").mean()
    covered, old = [], Scenario(findings={"Age": "yes"})
    for seed in range(40):
        network = Network(learn(*ready(patients(known, 400, seed), spec)))
        for outcome, real in ((Outcome.of(network.rbn), alive), (Outcome("G1", ("yes",)), gene)):
            low, high = interval(network, outcome, old)
            covered.append(low < real < high)
    assert 0.8 <= np.mean(covered) <= 0.98


@pytest.mark.parametrize("reading", ["observing", "surgical", "constitutive"])
def test_draws_centre_on_each_readings_answer(reading):
    network = Network(learn(*ready(patients(truth(0), 3_000, 0))))
    outcome = Outcome("G4", ("yes",))
    scenario = Scenario(findings={"G1": "no"}, settings={"G3": "yes"}, reading=reading)
    draws = outcome_draws(network, scenario, outcome)
    assert draws.mean() == pytest.approx(
        outcome.chance(scenario.answer(network).marginals), abs=0.005
    )
    assert 0.005 < draws.std() < 0.05


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"required": [("Age", "G1")]}, "not in the same net"),
        ({"required": [("Age", "Sex"), ("Sex", "Age")]}, "form a cycle"),
        ({"required": [("Sex", "Age")], "no_causes": ["Age"]}, "another rule forbids it"),
        ({"required": [("Survival", "Age")]}, "another rule forbids it"),
        ({"no_causes": ["Weight"]}, "not among the variables: Weight"),
        ({"variables": {"A": {"columns": ["a"], "beneath": ["A"]}}}, "beneath each other"),
        ({"variables": {"A": {"columns": ["a"], "cuts": [2, 1]}}}, "A needs cuts that rise"),
        ({"variables": {"A": {"columns": ["years"]}}}, "different values.*into bands"),
        ({"variables": {"A": {"columns": ["Age"], "cuts": [1]}}}, "Age is .* no number"),
        ({"variables": {"A": {"columns": ["Age"], "groups": {"old": ["y*"]}}}}, "groups of A: no"),
        ({"variables": {"A": {"columns": ["Weight"]}}}, "No table has Weight"),
    ],
)
def test_a_specification_that_cannot_work_names_its_fault(change, message):
    with pytest.raises(InputError, match=message):
        ready(patients(truth(0), 50, 0), check_spec(SPEC.changed(**change)))
