"""Random RBNs, and their joint distribution by listing every world."""

from functools import cache
from math import prod

import numpy as np
from scipy import special

from undercurrent.rbn.model import ABSENT, CPT, RBN, TOP, About, Net, Place, Variable

SHARED = {}  # for an RBN, the rule of each variable that has several superiors


def random_net(rng, names, variables, keep_order=False):
    order = list(names) if keep_order else [names[i] for i in rng.permutation(len(names))]
    tables = {}
    for i, name in enumerate(order):
        parents = tuple(order[j] for j in rng.permutation(i)[:2] if rng.random() < 0.7)
        shape = [len(variables[parent].states) for parent in parents]
        tables[name] = CPT(parents, rng.dirichlet(np.ones(len(variables[name].states)), shape))
    return Net(tables)


def random_rbn(seed):
    """Three deep, with variables that some nets lack, and arrows that reverse between nets."""
    rng = np.random.default_rng(seed)
    counts = {name: 2 + (rng.random() < 0.25) for name in "ABCDEFGH"}
    variables = {
        n: Variable(states=tuple(f"{n.lower()}{i}" for i in range(c))) for n, c in counts.items()
    }
    nets = {TOP: random_net(rng, "ABC", variables)}
    for superior, inferiors in (("A", "DEF"), ("D", "GH")):
        for i, state in enumerate(variables[superior].states):
            members = [name for name in inferiors if i == 0 or rng.random() < 0.75]
            nets[Place(superior, state)] = random_net(rng, members, variables)
    return RBN(About(name=f"Random {seed}"), variables, nets)


@cache
def sharing_rbn(seed):
    """`random_rbn`, and S beneath both B and C, with a peer P beneath B. Some nets lack S.

    S follows a random log-linear rule with one term a net. That is the form that maximum entropy
    takes, so with the rule's averages as the nets' tables, the rule is the one answer.
    """
    rng, base = np.random.default_rng([seed, 1]), random_rbn(seed)
    variables = base.variables | {
        n: Variable(states=(f"{n.lower()}0", f"{n.lower()}1")) for n in "PS"
    }
    nets = dict(base.nets)
    for superior, members in (("B", "PS"), ("C", "S")):
        for i, state in enumerate(variables[superior].states):
            kept = members if i == 0 or rng.random() < 0.7 else members[:-1]
            nets[Place(superior, state)] = random_net(rng, kept, variables, keep_order=True)
    rbn = RBN(base.about, variables, nets)
    terms = {place: np.log(nets[place].tables["S"].probabilities) for place in rbn.places["S"]}

    def row(world, place):
        return tuple(variables[p].states.index(world[p]) for p in nets[place].tables["S"].parents)

    def rule(world):
        logits = sum(terms[place][row(world, place)] for place in selected(rbn, world, "S"))
        return special.softmax(logits)[variables["S"].states.index(world["S"])]

    SHARED[rbn] = {"S": rule}
    totals = {place: np.zeros_like(term) for place, term in terms.items()}
    for world, p in worlds(rbn):
        for place in selected(rbn, world, "S"):
            totals[place][*row(world, place), variables["S"].states.index(world["S"])] += p
    for place, total in totals.items():
        nets[place].tables["S"].probabilities[:] = total / total.sum(axis=-1, keepdims=True)
    return rbn


def selected(rbn, world, name):
    return [
        place
        for place, net in rbn.nets.items()
        if name in net.tables and (place == TOP or world[place.superior] == place.state)
    ]


def chance(rbn, world, name):
    """P(name's value | the rest of the world), read straight from the selected net."""
    places = selected(rbn, world, name)
    if not places or world[name] == ABSENT:
        return float(not places and world[name] == ABSENT)
    if name in SHARED.get(rbn, {}):
        return SHARED[rbn][name](world)
    [place] = places
    table = rbn.nets[place].tables[name]
    family = (*table.parents, name)
    if any(world[member] == ABSENT for member in family):
        return 0.0
    return table.probabilities[tuple(rbn.variables[m].states.index(world[m]) for m in family)]


@cache
def shapes(rbn):
    """Every world in which just the variables of the selected nets are present."""
    found = [{}]
    for name in rbn.depths:
        found = [
            world | {name: state}
            for world in found
            for state in (rbn.variables[name].states if selected(rbn, world, name) else [ABSENT])
        ]
    return [(world, {name: chance(rbn, world, name) for name in world}) for world in found]


def worlds(rbn, replaced=None):
    """Each possible world and its probability, with some variables' rules `replaced`."""
    weighted = [
        (world, prod((own | {n: rule(world) for n, rule in (replaced or {}).items()}).values()))
        for world, own in shapes(rbn)
    ]
    return [(world, p) for world, p in weighted if p]


def total(possible, **states):
    return sum(p for world, p in possible if states.items() <= world.items())


def given(possible, findings):
    """The worlds reweighted by the findings, and the findings' probability."""

    def weight(world):
        return prod([
            finding == world[name] if isinstance(finding, str) else finding.get(world[name], 0)
            for name, finding in findings.items()
        ])  # fmt: skip

    weighted = [(world, p * weight(world)) for world, p in possible]
    whole = total(weighted)
    return [(world, p / whole) for world, p in weighted if p], whole


def assert_marginals(marginals, possible):
    for name, chances in marginals.items():
        for state, ours in chances.items():
            assert abs(ours - sum(p for world, p in possible if world[name] == state)) < 1e-10
        assert abs(sum(chances.values()) - 1) < 1e-10


def random_findings(rng, possible):
    """Two findings from one possible world, and a likelihood."""
    world, _ = possible[rng.integers(len(possible))]
    first, second, third = rng.choice(list(world), 3, replace=False).tolist()
    likelihood = {state: rng.uniform(0.1, 2) for state in sorted({w[third] for w, _ in possible})}
    return {first: world[first], second: world[second], third: likelihood}


def set_to(rbn, name, state):
    """The rule for a variable that is set wherever it is present."""
    return lambda world: float(world[name] == (state if selected(rbn, world, name) else ABSENT))


def cut_from_peers(rbn, name):
    """The rule that gives a variable its marginal under each value of its superiors."""
    superiors, sums = rbn.superiors(name), {}
    for world, p in worlds(rbn):
        own = sums.setdefault(tuple(world[s] for s in superiors), {})
        own[world[name]] = own.get(world[name], 0) + p

    def rule(world):
        own = sums[tuple(world[s] for s in superiors)]
        return own.get(world[name], 0) / sum(own.values())

    return rule


def intervened(rbn, settings, findings, reading):
    """The worlds, given the findings, after an intervention."""
    if reading == "surgical":
        return given(worlds(rbn, {n: set_to(rbn, n, s) for n, s in settings.items()}), findings)[0]
    rules = {n: cut_from_peers(rbn, n) for n in settings} if reading == "constitutive" else {}
    return given(worlds(rbn, rules), findings | settings)[0]
