"""Random RBNs, and their joint distribution by listing every world."""

from itertools import product

import numpy as np

from core.rbn.model import ABSENT, RBN, TOP, About, Net, Place, Table, Variable


def random_net(rng, names, variables, keep_order=False):
    order = list(names) if keep_order else [names[i] for i in rng.permutation(len(names))]
    tables = {}
    for i, name in enumerate(order):
        parents = tuple(order[j] for j in rng.permutation(i)[:2] if rng.random() < 0.7)
        shape = [len(variables[parent].states) for parent in parents]
        tables[name] = Table(parents, rng.dirichlet(np.ones(len(variables[name].states)), shape))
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
    [place] = places
    table = rbn.nets[place].tables[name]
    family = (*table.parents, name)
    if any(world[member] == ABSENT for member in family):
        return 0.0
    return table.probabilities[tuple(rbn.variables[m].states.index(world[m]) for m in family)]


def worlds(rbn, replaced=None):
    """Each possible world and its probability, with some variables' rules `replaced`."""
    rules = {name: lambda world, name=name: chance(rbn, world, name) for name in rbn.variables}
    rules |= replaced or {}
    top = rbn.nets[TOP].tables
    choices = [v.states + (() if n in top else (ABSENT,)) for n, v in rbn.variables.items()]
    found = []
    for values in product(*choices):
        world, probability = dict(zip(rbn.variables, values, strict=True)), 1.0
        for rule in rules.values():
            if not (probability := probability * rule(world)):
                break
        else:
            found.append((world, probability))
    return found


def given(possible, findings):
    """The worlds reweighted by the findings, and the findings' probability."""

    def weight(world):
        return np.prod([
            finding == world[name] if isinstance(finding, str) else finding.get(world[name], 0)
            for name, finding in findings.items()
        ])  # fmt: skip

    weighted = [(world, p * weight(world)) for world, p in possible]
    total = sum(p for _, p in weighted)
    return [(world, p / total) for world, p in weighted if p], total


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
