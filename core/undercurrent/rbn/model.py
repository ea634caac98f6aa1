"""A recursive Bayesian network (RBN): a network in which a variable's value may be a network.

Such a variable is a *network variable*, and is the *direct superior* of the variables in its
values' nets. Variables in one net are *peers*. Names are global, so a variable may stand in many
nets, and one that is in none of the selected nets is *absent*.
"""

from collections import defaultdict
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import networkx as nx
from pydantic import Field

from undercurrent.arrays import Floats
from undercurrent.errors import InputError
from undercurrent.records import Frozen
from undercurrent.tables.values import spelling
from undercurrent.words import listing

type Arrow = tuple[str, str]  # cause, effect

ABSENT = "absent"


class Place(NamedTuple):
    """Where a net stands: beneath one value of a network variable."""

    superior: str
    state: str

    def __str__(self) -> str:
        return f"the net of {self.superior} = {self.state}" if self.superior else "the top net"


TOP = Place("", "")


class Variable(Frozen):
    states: tuple[str, ...]
    level: str = ""  # a label, which need not follow its depth
    description: str = ""
    surrogate: str = ""  # what was measured in its place
    # How to read it from a table of patients:
    column: str = ""  # another name for its column
    spellings: dict[str, str] = Field(default_factory=dict)  # other values' states; '' is unknown
    cuts: tuple[float, ...] = ()  # if its states are bands of a number, where each next one starts
    span: tuple[float, float] | None = None  # outside this, a number is in some other unit


class About(Frozen):
    name: str
    description: str = ""
    credit: str = ""
    levels: tuple[str, ...] = ()  # from the top down
    outcome: str | None = None  # the variable that questions are usually about
    outcome_states: tuple[str, ...] = ()  # and which of its states
    outcome_words: str = ""  # what to call that, after 'the chance of'


@dataclass(frozen=True, eq=False)
class CPT:
    """A conditional probability table."""

    parents: tuple[str, ...]
    probabilities: Floats  # [*parents, state]
    # How sure an estimated table is. Either each row is Dirichlet with a weight, [*parents]; or the
    # states are intervals of time, and the log hazard has this covariance over each parent's
    # states and then each interval but the last.
    weights: Floats | None = None
    hazard_covariance: Floats | None = None

    @property
    def is_estimated(self) -> bool:
        return self.weights is not None or self.hazard_covariance is not None


class Support(Frozen):
    """What the patients say of a learned arrow."""

    strength: float | None = Field(default=None, ge=0, le=1)  # the share of resamples that have it
    undecided: bool = False  # it would fit as well the other way round
    required: bool = False


@dataclass(frozen=True, eq=False)
class Net:
    tables: dict[str, CPT]
    patients: int | None = None  # how many the tables were estimated from
    support: dict[Arrow, Support] = field(default_factory=dict)

    @cached_property
    def arrows(self) -> list[Arrow]:
        return [(parent, name) for name, table in self.tables.items() for parent in table.parents]

    def is_undecided(self, arrow: Arrow) -> bool:
        return arrow in self.support and self.support[arrow].undecided

    def lacks(self, arrow: Arrow, other: Net) -> bool:
        """Whether an arrow of the `other` net is missing here. An undecided one may have turned."""
        turned = arrow[::-1]
        either_way = other.is_undecided(arrow) or self.is_undecided(turned)
        return arrow not in self.arrows and not (either_way and turned in self.arrows)


@dataclass(frozen=True, eq=False)
class RBN:
    about: About
    variables: dict[str, Variable]
    nets: dict[Place, Net]
    # For a variable with several direct superiors: its table given all of `conditions`, in place
    # of the one of maximum entropy. Its axes run over `states`.
    joint_tables: dict[str, CPT] = field(default_factory=dict)

    @cached_property
    def places(self) -> dict[str, list[Place]]:
        """The nets that each variable stands in."""
        places = defaultdict(list)
        for place, net in self.nets.items():
            for name in net.tables:
                places[name].append(place)
        return {name: places[name] for name in self.variables}

    def superiors(self, name: str) -> list[str]:
        return list(dict.fromkeys(place.superior for place in self.places[name] if place != TOP))

    def conditions(self, name: str) -> tuple[str, ...]:
        """A variable's direct superiors, then its parents in any net."""
        parents = (p for place in self.places[name] for p in self.nets[place].tables[name].parents)
        return tuple(dict.fromkeys([*self.superiors(name), *parents]))

    def is_shared(self, name: str) -> bool:
        """Whether two of its nets can be selected at once."""
        return len({place.superior for place in self.places[name]}) > 1

    @cached_property
    def hierarchy(self) -> nx.DiGraph:
        """An arrow from each network variable to its direct inferiors."""
        graph = nx.DiGraph()
        graph.add_nodes_from(self.variables)
        graph.add_edges_from((s, name) for name in self.variables for s in self.superiors(name))
        return graph

    @cached_property
    def graph(self) -> nx.DiGraph:
        """An arrow to each variable from each of its conditions. Reversed arrows make cycles."""
        graph = nx.DiGraph()
        graph.add_nodes_from(self.variables)
        graph.add_edges_from((c, name) for name in self.variables for c in self.conditions(name))
        return graph

    @cached_property
    def depths(self) -> dict[str, int]:
        """How many nets down each variable is, superiors first."""
        position = {name: i for i, name in enumerate(self.variables)}
        generations = enumerate(nx.topological_generations(self.hierarchy))
        return {
            name: depth
            for depth, names in generations
            for name in sorted(names, key=position.__getitem__)
        }

    @cached_property
    def network_variables(self) -> list[str]:
        """Superiors first."""
        superiors = {place.superior for place in self.nets}
        return [name for name in self.depths if name in superiors]

    @cached_property
    def states(self) -> dict[str, tuple[str, ...]]:
        """Each variable's states, with ABSENT last if some flattening may lack it."""
        always: set[str] = set()
        for name in self.depths:
            places = set(self.places[name])
            if TOP in places or any(
                superior in always
                and all((superior, state) in places for state in self.variables[superior].states)
                for superior in self.superiors(name)
            ):
                always.add(name)
        return {
            name: variable.states if name in always else (*variable.states, ABSENT)
            for name, variable in self.variables.items()
        }

    def level(self, name: str) -> str:
        return self.variables[name].level or f"Level {self.depths[name] + 1}"

    @cached_property
    def levels(self) -> list[str]:
        used = dict.fromkeys(self.level(name) for name in self.depths)
        return list(
            dict.fromkeys([*(level for level in self.about.levels if level in used), *used])
        )

    def variable_named(self, name: str) -> str:
        return _choose(name, list(self.variables), f"There is no variable {name}. There are")

    def state_named(self, name: str, state: str) -> str:
        return _choose(state, list(self.states[name]), f"{name} has no state {state}. It has")


def _choose(typed: str, names: list[str], problem: str) -> str:
    if typed in names:
        return typed
    matches = [name for name in names if name.casefold() == typed.strip().casefold()]
    matches = matches or [name for name in names if spelling(name) == spelling(typed)]
    if len(matches) != 1:
        raise InputError(f"{problem}: {listing(names, 30)}.")
    return matches[0]
