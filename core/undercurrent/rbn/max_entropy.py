"""The table of a variable that has several direct superiors.

With z its superiors and parents, and w(z) their distribution, this is the q(x | z) of greatest
conditional entropy whose w-weighted average within each net is that net's own table.

Here z is flattened to one axis, so q is [z, x].
"""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from undercurrent.arrays import Floats
from undercurrent.errors import InputError
from undercurrent.rbn.factors import (
    aligned,
    conditional,
    selects,
    shape_of,
    with_absence,
    within_net,
)
from undercurrent.rbn.model import CPT, RBN, Place

TOLERANCE = 1e-13
FEASIBLE_MISS = 1e-7
MAX_SWEEPS = 2_000
MAX_FITTED_ENTRIES = 20_000


class Infeasible(InputError):
    """No distribution matches all of a variable's tables.

    `nearest` is the RBN with those tables changed as little as can be: by at most `miss`.
    """

    def __init__(self, variable: str, places: list[Place], miss: float, nearest: RBN) -> None:
        super().__init__(
            f"The tables of {variable} in {' and '.join(map(str, places))} contradict each other: "
            f"no distribution matches them all. The nearest misses an entry by {miss:.3g}."
        )
        self.variable, self.miss, self.nearest = variable, miss, nearest


@dataclass(frozen=True)
class _Constraint:
    """One net's table [row, x]: each z in `members` falls in one of its `rows`."""

    place: Place
    table: Floats
    members: Any
    rows: Any
    shares: Floats  # each member's part of its row's weight

    def averages(self, q: Floats) -> Floats:
        """q averaged within each row. A row that cannot occur counts as met."""
        sums = np.zeros_like(self.table)
        np.add.at(sums, self.rows, self.shares[:, None] * q[self.members])
        return np.where(sums.any(axis=1, keepdims=True), sums, self.table)


def max_entropy_table(rbn: RBN, name: str, weights: Floats) -> Floats:
    """`weights` is over the variable's conditions. Returns [*conditions, own state]."""
    constraints = [_constraint(rbn, name, place, weights) for place in rbn.places[name]]
    start = np.ones((weights.size, len(rbn.variables[name].states)))
    for constraint in constraints:
        start[constraint.members] *= constraint.table[constraint.rows]
    shape = (*weights.shape, -1)
    q, miss = _proportional_fit(start, constraints)
    if miss > TOLERANCE:
        least, nearest, blamed = _nearest(constraints, start.shape)
        if least > FEASIBLE_MISS:
            met = [replace(each, table=each.averages(nearest)) for each in constraints]
            q, _ = _proportional_fit(_support(met, start.shape, 0.0) * 1.0, met)
            raise Infeasible(name, blamed, least, _with_table(rbn, name, weights, q.reshape(shape)))
        # Feasible only with some entries at 0, which scaling would take for ever to reach.
        q, _ = _proportional_fit(start * _support(constraints, start.shape, least), constraints)
    return q.reshape(shape)


def check_fittable(rbn: RBN, name: str) -> None:
    if np.prod(shape_of(rbn, name)) > MAX_FITTED_ENTRIES:
        raise InputError(
            f"{name} is beneath so many variables that its joint table would have over "
            f"{MAX_FITTED_ENTRIES:,} entries, the limit for working one out. Give it a joint table."
        )


def _with_table(rbn: RBN, name: str, weights: Floats, q: Floats) -> RBN:
    """The RBN with q as a joint table, its averages in the nets, and a word on what changed."""
    factor, nets, worst = with_absence(rbn, name, q), dict(rbn.nets), 0.0
    for place in rbn.places[name]:
        typed = nets[place].tables[name]
        amounts = within_net(rbn, name, place, weights[..., None] * factor.values)
        table = CPT(typed.parents, conditional(amounts, typed.probabilities))
        worst = max(worst, abs(table.probabilities - typed.probabilities).max())
        nets[place] = replace(nets[place], tables=nets[place].tables | {name: table})
    note = f"The tables of {name} conflicted, and were moved by up to {worst:.3g} to agree."
    about = rbn.about.model_copy(update={"description": f"{rbn.about.description} {note}".strip()})
    joint = {name: CPT(factor.variables[:-1], factor.values)}
    return replace(rbn, about=about, nets=nets, joint_tables=rbn.joint_tables | joint)


def _constraint(rbn: RBN, name: str, place: Place, weights: Floats) -> _Constraint:
    table = aligned(rbn, name, place)
    row_numbers = np.arange(table[..., 0].size).reshape(table.shape[:-1])
    members = np.flatnonzero(np.broadcast_to(selects(rbn, name, place)[..., 0], weights.shape))
    rows = np.broadcast_to(row_numbers, weights.shape).ravel()[members]
    cpt = weights.ravel()[members]
    shares = _divide(cpt, np.bincount(rows, cpt)[rows], 0.0)
    return _Constraint(place, table.reshape(-1, table.shape[-1]), members, rows, shares)


def _divide(top: Floats, bottom: Floats, otherwise: float) -> Floats:
    return np.divide(top, bottom, out=np.full(top.shape, otherwise), where=bottom > 0)


def _proportional_fit(start: Floats, constraints: list[_Constraint]) -> tuple[Floats, float]:
    """Iterative proportional fitting. Returns q, and its worst miss."""
    q, miss, earlier = conditional(start), np.inf, np.inf
    for sweep in range(1, MAX_SWEEPS + 1):
        miss = 0.0
        for each in constraints:
            averages = each.averages(q)
            miss = max(miss, abs(averages - each.table).max())
            scaled = q[each.members] * _divide(each.table, averages, 1.0)[each.rows]
            q[each.members] = conditional(scaled)
        if miss <= TOLERANCE or (sweep % 50 == 0 and miss > 0.99 * earlier):
            break
        earlier = miss if sweep % 50 == 0 else earlier
    return q, miss


def _linear_system(constraints: list[_Constraint], shape: tuple[int, ...]) -> tuple[Any, ...]:
    """For q as one vector: its averages, and their targets and nets."""
    from scipy import sparse  # slow to import, and seldom needed

    blocks, targets, places = [], [], []
    for each in constraints:
        entries = each.shares, (each.rows, each.members)
        rows = sparse.csr_array(entries, (len(each.table), shape[0]))
        occurs = np.flatnonzero(rows.sum(axis=1))
        blocks.append(sparse.kron(rows[occurs], sparse.eye(shape[1])))
        targets.append(each.table[occurs].ravel())
        places += [each.place] * targets[-1].size
    return sparse.vstack(blocks), np.concatenate(targets), places


def _minimise(costs: Floats, shape: tuple[int, ...], blocks: Any, limits: Any, bounds: Any) -> Any:
    """The unknowns are q, whose rows sum to 1, and then one for each of the `costs`."""
    from scipy import optimize, sparse

    sums = sparse.kron(sparse.eye(shape[0]), np.ones((1, shape[1])))
    return optimize.linprog(
        np.append(np.zeros(sums.shape[1]), costs),
        A_ub=sparse.block_array(blocks),
        b_ub=np.concatenate(limits),
        A_eq=sparse.hstack([sums, sparse.csr_array((shape[0], len(costs)))]),
        b_eq=np.ones(shape[0]),
        bounds=bounds,
    )


def _nearest(
    constraints: list[_Constraint], shape: tuple[int, ...]
) -> tuple[float, Floats, list[Place]]:
    """The smallest worst-case miss, a q that has it, and the nets that stand in its way."""
    from scipy import sparse

    averages, targets, places = _linear_system(constraints, shape)

    def least(slack: Any, bounds: Any) -> Any:
        blocks = [[averages, -slack], [-averages, -slack]]
        return _minimise(np.ones(slack.shape[1]), shape, blocks, [targets, -targets], bounds)

    result = least(np.ones((len(targets), 1)), (0, None))
    binding = np.flatnonzero(abs(result.ineqlin.marginals) > 1e-9) % len(targets)
    blamed = list(dict.fromkeys(places[i] for i in sorted(binding)))
    # Of all the q with that worst miss, take one that misses least in total.
    bounds = [(0, 1)] * averages.shape[1] + [(0, max(result.fun, 0) + 1e-9)] * len(targets)
    gentlest = least(sparse.eye(len(targets)), bounds)
    return result.fun, conditional(gentlest.x[: averages.shape[1]].clip(0).reshape(shape)), blamed


def _support(constraints: list[_Constraint], shape: tuple[int, ...], slack: float) -> Any:
    """The entries that some matching q has above zero: lift as many as can be to a small floor."""
    from scipy import sparse

    averages, targets, _ = _linear_system(constraints, shape)
    size, floor = averages.shape[1], 1e-4
    identity = sparse.eye(size)
    blocks = [[-identity, identity], [averages, None], [-averages, None]]
    limits = [np.zeros(size), targets + slack, slack - targets]
    result = _minimise(-np.ones(size), shape, blocks, limits, [(0, 1)] * size + [(0, floor)] * size)
    return (result.x[size:] > floor / 100).reshape(shape)
