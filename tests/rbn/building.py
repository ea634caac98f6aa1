"""Small and large networks, written out."""

from graphlib import TopologicalSorter

import numpy as np
import pandas as pd

from tests.rbn.brute_force import random_net
from undercurrent.rbn.checks import check
from undercurrent.rbn.model import CPT, RBN, TOP, About, Net, Place, Variable


def ordinary(tables):
    variables = {name: Variable(states=("no", "yes")) for name in tables}
    nets = {TOP: Net({n: CPT(tuple(ps), np.array(p, float)) for n, (ps, p) in tables.items()})}
    return check(RBN(About(name=""), variables, nets))


def beneath_two_coins(given_a, given_m):
    def net(**chances):
        return Net({name: CPT((), np.array([1 - p, p])) for name, p in chances.items()})

    variables = {name: Variable(states=(f"{name.lower()}0", f"{name.lower()}1")) for name in "AMX"}
    nets = {TOP: net(A=0.5, M=0.5)}
    nets |= {Place("A", f"a{i}"): net(X=p) for i, p in enumerate(given_a)}
    nets |= {Place("M", f"m{i}"): net(X=p) for i, p in enumerate(given_m)}
    return check(RBN(About(name=""), variables, nets))


def many_mechanisms(count, seed=0):
    """Binary network variables in a random top net, each over three genes of its own."""
    rng, tops = np.random.default_rng(seed), [f"M{i}" for i in range(count)]
    genes = {top: [f"{top}g{j}" for j in range(3)] for top in tops}
    names = [*tops, *(gene for own in genes.values() for gene in own)]
    variables = {name: Variable(states=("no", "yes")) for name in names}
    nets = {TOP: random_net(rng, tops, variables)}
    for top in tops:
        nets |= {Place(top, s): random_net(rng, genes[top], variables) for s in ("no", "yes")}
    return check(RBN(About(name="Simulated mechanisms"), variables, nets))


def grid(side):
    """Each variable is caused by its neighbours above and to the left."""
    parents = {
        f"{i},{j}": [f"{a},{b}" for a, b in ((i - 1, j), (i, j - 1)) if min(a, b) >= 0]
        for i in range(side)
        for j in range(side)
    }
    return ordinary(
        {name: (own, np.full([2] * (len(own) + 1), 0.5)) for name, own in parents.items()}
    )


def sampled(rbn, count, rng):
    """Simulated patients, a row each, drawn net by net. No variable may be shared."""
    codes = {name: np.full(count, -1) for name in rbn.variables}
    for place in sorted(rbn.nets, key=lambda place: rbn.depths.get(place.superior, -1)):
        tables, rows = rbn.nets[place].tables, np.arange(count)
        if place != TOP:
            rows = rows[codes[place.superior] == rbn.states[place.superior].index(place.state)]
        for name in TopologicalSorter({n: t.parents for n, t in tables.items()}).static_order():
            chances = tables[name].probabilities[
                tuple(codes[p][rows] for p in tables[name].parents)
            ]
            codes[name][rows] = (chances.cumsum(-1)[..., :-1] < rng.random((len(rows), 1))).sum(-1)
    return pd.DataFrame({n: np.array(rbn.states[n], object)[own] for n, own in codes.items()})
