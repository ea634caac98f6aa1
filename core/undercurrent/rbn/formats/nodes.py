"""What every format comes down to: nodes with their states, and a CPT for each."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from math import prod
from typing import NoReturn

import numpy as np

from undercurrent.arrays import Floats
from undercurrent.errors import InputError
from undercurrent.rbn.checks import check, check_table_size
from undercurrent.rbn.factors import unrounded
from undercurrent.rbn.model import CPT, RBN, TOP, About, Net, Variable
from undercurrent.words import listing

type Shape = tuple[int, ...]  # each parent's number of states, and then the node's


@dataclass
class Nodes:
    """A file may give a CPT before the states of its parents, so CPTs are built last."""

    states: dict[str, tuple[str, ...]] = field(default_factory=dict)
    labels: dict[str, str] = field(default_factory=dict)  # used in place of names, if unique
    cpts: dict[str, tuple[Sequence[str], Callable[[Shape], Floats]]] = field(default_factory=dict)

    def declare(self, name: str, states: Sequence[str]) -> None:
        if name in self.states:
            raise InputError(f"It has two nodes named {name}.")
        if not (states and all(states)):
            raise InputError(f"{name} needs states, and a name for each.")
        self.states[name] = tuple(states)

    def define(self, name: str, parents: Sequence[str], build: Callable[[Shape], Floats]) -> None:
        if name in self.cpts:
            raise InputError(f"It has two tables for {name}.")
        self.cpts[name] = parents, build

    def as_network(self, title: str) -> RBN:
        if odd := self.states.keys() ^ self.cpts.keys():
            raise InputError(f"A node needs both its states and a table: {listing(sorted(odd))}.")
        labels = {name: self.labels.get(name) or name for name in self.states}
        uses = Counter([*labels.values(), *(name for name in labels if labels[name] != name)])
        names = {name: label if uses[label] == 1 else name for name, label in labels.items()}
        variables, tables = {}, {}
        for name, states in self.states.items():
            parents, build = self.cpts[name]
            if strangers := [parent for parent in parents if parent not in self.states]:
                raise InputError(f"{name} has unknown parents: {listing(strangers)}.")
            shape = tuple(len(self.states[member]) for member in (*parents, name))
            check_table_size(prod(shape), f"The table of {name}")
            try:
                probabilities = unrounded(np.ascontiguousarray(build(shape)))
            except InputError as error:
                raise InputError(f"The table of {name} {error}.") from error
            other_name = {name, labels[name]} - {names[name]}
            variables[names[name]] = Variable(states=states, description="".join(other_name))
            tables[names[name]] = CPT(tuple(names[parent] for parent in parents), probabilities)
        return check(RBN(About(name=title), variables, {TOP: Net(tables)}))


def numbers(text: str, shape: Shape) -> Floats:
    """For building a CPT: an error's words follow the table's name."""
    words = text.replace(",", " ").split()
    try:
        values = np.array(words, dtype=float)
    except ValueError as error:
        raise InputError(f"has {str(error).rpartition(': ')[2]}, which is no number") from None
    if len(values) != prod(shape):
        raise InputError(f"has {len(values):,} numbers where it needs {prod(shape):,}")
    if not (abs(values) < 1e300).all():
        raise InputError("has a number that is not finite")
    return values.reshape(shape)


def refuse_kind(name: str, kind: str, advice: str = "") -> NoReturn:
    raise InputError(
        f"{name} is a node of the kind '{kind}'. Only discrete chance nodes are read.{advice}"
    )
