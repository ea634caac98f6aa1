"""An RBN as one factor a variable: P(variable | parents, direct superiors).

Their product is the joint distribution, so no query ever enumerates flattenings. Tables may have a
leading axis of posterior draws, and then the factors have it too.
"""

from math import prod

import numpy as np

from undercurrent.arrays import Floats
from undercurrent.rbn.checks import check_table_size
from undercurrent.rbn.engine import Factor
from undercurrent.rbn.model import RBN, TOP, Place

ROUNDING = 0.002


def shape_of(rbn: RBN, name: str) -> tuple[int, ...]:
    """A factor's axes are the variable's `conditions`, and then the variable."""
    shape = tuple(len(rbn.states[member]) for member in (*rbn.conditions(name), name))
    check_table_size(prod(shape), f"The table of {name}, over all its nets,")
    return shape


def selects(rbn: RBN, name: str, place: Place) -> Floats:
    """1 where a factor's conditions select the net at `place`, shaped to broadcast over it."""
    conditions = rbn.conditions(name)
    if place == TOP:
        return np.ones([1] * (len(conditions) + 1))
    chosen = np.array(rbn.states[place.superior]) == place.state
    return chosen.reshape([-1 if c == place.superior else 1 for c in (*conditions, name)]) * 1.0


def aligned(rbn: RBN, name: str, place: Place) -> Floats:
    """A net's table over the variable's own states, shaped to broadcast over its factor."""
    table, conditions = rbn.nets[place].tables[name], rbn.conditions(name)
    # A parent is never absent while its net is selected, so any row will do there.
    lacking = [
        (0, len(rbn.states[parent]) - len(rbn.variables[parent].states)) for parent in table.parents
    ]
    values = table.probabilities / table.probabilities.sum(axis=-1, keepdims=True)
    draws = values.shape[: -len(table.parents) - 1]
    if any(after for _, after in lacking):
        padding = [*[(0, 0)] * len(draws), *lacking, (0, 0)]
        values = np.pad(values, padding, constant_values=1 / values.shape[-1])
    shape = [len(rbn.states[c]) if c in table.parents else 1 for c in conditions]
    return _in_order(values, table.parents, conditions).reshape([*draws, *shape, -1])


def _in_order(values: Floats, parents: tuple[str, ...], conditions: tuple[str, ...]) -> Floats:
    first = values.ndim - len(parents) - 1
    order = np.argsort([conditions.index(parent) for parent in parents])
    return values.transpose([*range(first), *(first + order), -1])


def with_absence(rbn: RBN, name: str, when_present: Floats) -> Factor:
    """The factor that is `when_present` wherever one of the variable's nets is selected."""
    shape, count = shape_of(rbn, name), len(rbn.variables[name].states)
    values = np.zeros((*when_present.shape[: -len(shape)], *shape))
    present = sum(selects(rbn, name, place) for place in rbn.places[name]) > np.zeros(())
    values[..., :count] = when_present * present
    values[..., count:] = ~present
    return Factor((*rbn.conditions(name), name), values)


def plain_factor(rbn: RBN, name: str) -> Factor:
    """For a variable that has at most one direct superior."""
    shape_of(rbn, name)
    tables = (selects(rbn, name, place) * aligned(rbn, name, place) for place in rbn.places[name])
    return with_absence(rbn, name, sum(tables, np.zeros(())))


def given_factor(rbn: RBN, name: str) -> Factor:
    """For a variable with a joint table. Only the nets decide where it is absent."""
    table, count = rbn.joint_tables[name], len(rbn.variables[name].states)
    values = _in_order(table.probabilities, table.parents, rbn.conditions(name))
    return with_absence(rbn, name, conditional(values[..., :count]))


def set_factor(rbn: RBN, name: str, state: str) -> Factor:
    """For a variable that is set to `state` wherever it is present."""
    return with_absence(rbn, name, (np.array(rbn.variables[name].states) == state) * 1.0)


def within_net(rbn: RBN, name: str, place: Place, amounts: Floats) -> Floats:
    """Amounts over a factor, summed where they fall in each entry of one net's table."""
    axes = [*rbn.conditions(name), name]
    if place != TOP:
        amounts = amounts.take(
            [rbn.states[place.superior].index(place.state)], axes.index(place.superior)
        )
    family = [*rbn.nets[place].tables[name].parents, name]
    summed = np.einsum(amounts, range(len(axes)), [axes.index(member) for member in family])
    return summed[tuple(slice(len(rbn.variables[member].states)) for member in family)]


def conditional(amounts: Floats, otherwise: Floats | None = None) -> Floats:
    """Each row over its total. An empty row is `otherwise`, or uniform."""
    totals = amounts.sum(axis=-1, keepdims=True)
    empty = 1 / amounts.shape[-1] if otherwise is None else otherwise
    return np.where(totals > 0, amounts / np.where(totals > 0, totals, 1), empty)


def unrounded(rows: Floats) -> Floats:
    """Rows that were only rounded, as in 0.333 0.333 0.333, made to sum to 1."""
    totals = rows.sum(axis=-1, keepdims=True)
    return rows / np.where(abs(totals - 1) <= ROUNDING, totals, 1)
