"""A specification: all that is decided before learning. With the tables, it fixes the network."""

import json
from collections import Counter
from collections.abc import Iterable
from itertools import pairwise
from typing import Literal, Self

import networkx as nx
from pydantic import Field

from undercurrent.errors import InputError
from undercurrent.rbn.model import ABSENT, TOP, Arrow, Place
from undercurrent.records import Frozen, parse_json
from undercurrent.words import listing

MAX_VARIABLES = 300
MAX_PEERS = 60
MAX_STATES = 12
MAX_SUPERIORS = 3
MAX_PARENTS = 6


class Measure(Frozen):
    """How one variable is read from the tables, and where it stands.

    With `cuts` or `quantiles` it is a number in bands. With `likelihoods`, its columns say how
    well each of its `states` explains a patient. With `pathways`, its state is the pathway
    whose columns have the highest mean z-score. Otherwise it is one column of categories.
    """

    columns: tuple[str, ...] = ()  # of several, the mean of their z-scores
    level: str = ""
    beneath: tuple[str, ...] = ()  # its direct superiors
    pathways: dict[str, tuple[str, ...]] = Field(default_factory=dict)
    cuts: tuple[float, ...] = ()  # each starts a band
    quantiles: tuple[float, ...] = ()
    likelihoods: bool = False
    states: tuple[str, ...] = ()  # names for the bands
    groups: dict[str, tuple[str, ...]] = Field(default_factory=dict)  # a state's values; * is any
    unknown: tuple[str, ...] = ()  # values that count as empty
    ordered: bool = False  # whether the groups run from least to most
    surrogate: str = ""
    description: str = ""

    @property
    def is_banded(self) -> bool:
        return bool(self.cuts or self.quantiles)

    @property
    def is_combined(self) -> bool:
        return len(self.columns) > 1

    @property
    def is_categorical(self) -> bool:
        return not (self.is_banded or self.likelihoods or self.pathways)

    @property
    def sources(self) -> tuple[str, ...]:
        return self.columns + tuple(column for genes in self.pathways.values() for column in genes)

    @property
    def state_names(self) -> tuple[str, ...]:
        if self.states or not self.is_banded:
            return self.states or tuple(self.groups or self.pathways)
        if self.cuts:
            between = (f"{low:g} to {high:g}" for low, high in pairwise(self.cuts))
            return f"under {self.cuts[0]:g}", *between, f"{self.cuts[-1]:g} or more"
        usual = {1: ("low", "high"), 2: ("low", "middle", "high")}
        numbered = tuple(f"band {i + 1}" for i in range(len(self.quantiles) + 1))
        return usual.get(len(self.quantiles), numbered)


class Survival(Frozen):
    name: str = "Survival"
    level: str = ""
    time: str
    last_contact: str | None = None  # where the time is empty, as GDC leaves it for the living
    unit: Literal["day", "week", "month", "year"]
    status: str
    death: str | None = None  # the status that means it
    years: tuple[float, ...] = Field(default=(2, 5, 10), min_length=1, max_length=MAX_STATES - 1)
    horizon: float = 5  # one of the years: what questions and validation are about

    @property
    def states(self) -> tuple[str, ...]:
        first, last = self.years[0], self.years[-1]
        between = (f"{low:g}–{high:g} years" for low, high in pairwise(self.years))
        return f"under {_years(first)}", *between, f"over {_years(last)}"

    @property
    def words(self) -> str:
        return f"surviving {_years(self.horizon)}"

    @property
    def outlived(self) -> int:
        """How many of the states end by the horizon."""
        return self.years.index(self.horizon) + 1


def _years(count: float) -> str:
    return f"{count:g} year{'' if count == 1 else 's'}"


class Outside(Frozen):
    """What cannot be told from an outside cohort's own tables."""

    columns: dict[str, str] = Field(default_factory=dict)  # its name for each of ours
    unit: Literal["day", "week", "month", "year"] | None = None
    death: str | None = None


class Spec(Frozen):
    format: Literal["undercurrent-spec"] = "undercurrent-spec"
    version: Literal[1] = 1
    name: str = "My network"
    description: str = ""
    credit: str = ""
    levels: tuple[str, ...] = ()  # from the top down
    variables: dict[str, Measure] = Field(default_factory=dict)
    survival: Survival | None = None  # it stands in the top net, and causes nothing
    outcome: str | None = None  # where there is no survival
    required: tuple[Arrow, ...] = ()
    forbidden: tuple[Arrow, ...] = ()
    no_causes: tuple[str, ...] = ()
    no_effects: tuple[str, ...] = ()
    max_parents: int = Field(default=3, ge=0, le=MAX_PARENTS)
    bootstraps: int = Field(default=100, ge=0, le=5_000)
    seed: int = Field(default=1, ge=0, lt=2**63)
    patients: Literal["first table", "every table"] = "first table"
    identifiers: dict[str, str] = Field(default_factory=dict)  # a file's column of patients
    repeats: Literal["first", "mean"] | None = None
    outside: Outside = Outside()

    def changed(self, **fields: object) -> Self:
        return self.checked(dict(self) | fields, "That change")

    def answered(self, setting: str, value: str) -> Self:
        """With the answer to a `Question` about its tables."""
        if setting == "death":
            return self.changed(survival=self.survival and dict(self.survival) | {"death": value})
        if setting == "missing":
            name, _, code = value.rpartition("=")
            if name not in self.variables:
                raise InputError(
                    f"Write {value} as VARIABLE=code, for one of {listing(self.variables)}."
                )
            measure = dict(self.variables[name]) | {
                "unknown": (*self.variables[name].unknown, code)
            }
            return self.changed(variables=self.variables | {name: measure})
        if setting == "outside death":
            return self.changed(outside=dict(self.outside) | {"death": value})
        return self.changed(**{setting: value})

    def members(self, superior: str | None) -> list[str]:
        """The variables of one network variable's nets, or of the top net. Survival is apart."""
        return [
            name
            for name, measure in self.variables.items()
            if (superior in measure.beneath if superior else not measure.beneath)
        ]

    @property
    def network_variables(self) -> list[str]:
        superiors = {name for measure in self.variables.values() for name in measure.beneath}
        return [name for name in self.variables if name in superiors]

    @property
    def places(self) -> list[Place]:
        measures = self.variables
        return [
            TOP,
            *(Place(n, s) for n in self.network_variables for s in measures[n].state_names),
        ]

    def allows(self, cause: str, effect: str) -> bool:
        """A shared variable has no causes but its superiors, so no flattening can have a cycle."""
        shared = effect in self.variables and len(self.variables[effect].beneath) > 1
        barred = cause in self.no_effects or effect in self.no_causes or shared
        return cause != effect and not barred and (cause, effect) not in self.forbidden

    def without(self, name: str) -> Self:
        """What was beneath the variable takes its place."""
        above = self.variables[name].beneath if name in self.variables else ()

        def lifted(measure: Measure) -> Measure:
            superiors = (
                s
                for superior in measure.beneath
                for s in (above if superior == name else [superior])
            )
            return measure.model_copy(update={"beneath": tuple(dict.fromkeys(superiors))})

        return self.changed(
            variables={n: lifted(m) for n, m in self.variables.items() if n != name},
            survival=None if self.survival and self.survival.name == name else self.survival,
            outcome=None if self.outcome == name else self.outcome,
            **{
                k: [a for a in getattr(self, k) if name not in a] for k in ("required", "forbidden")
            },
            **{k: [n for n in getattr(self, k) if n != name] for k in ("no_causes", "no_effects")},
        )

    def renamed(self, old: str, new: str) -> Self:
        def swap(names: Iterable[str]) -> tuple[str, ...]:
            return tuple(new if name == old else name for name in names)

        measures = (
            m.model_copy(update={"beneath": swap(m.beneath)}) for m in self.variables.values()
        )
        return self.changed(
            variables=dict(zip(swap(self.variables), measures, strict=True)),
            outcome=new if self.outcome == old else self.outcome,
            **{k: list(map(swap, getattr(self, k))) for k in ("required", "forbidden")},
            **{k: swap(getattr(self, k)) for k in ("no_causes", "no_effects")},
        )

    def flat(self) -> Self:
        """The same variables, with no levels."""
        top = {n: m.model_copy(update={"beneath": ()}) for n, m in self.variables.items()}
        return self.changed(variables=top)


def spec_from_json(data: bytes | str) -> Spec:
    content = parse_json(data, "The specification")
    return check_spec(Spec.checked(content, "The specification"))


def spec_to_json(spec: Spec) -> str:
    """Each variable goes on one line."""

    def written(key: str, value: object) -> str:
        if key == "variables" and isinstance(value, dict):
            lines = (f"  {written('', n)}: {written('', m)}" for n, m in value.items())
            return "{\n" + ",\n".join(lines) + "\n }"
        return json.dumps(value, ensure_ascii=False)

    content = {"format": spec.format, "version": spec.version}
    content |= spec.model_dump(exclude_defaults=True)
    return "{\n" + ",\n".join(f' "{k}": {written(k, v)}' for k, v in content.items()) + "\n}\n"


def check_spec(spec: Spec) -> Spec:
    if not 0 < len(spec.variables) <= MAX_VARIABLES:
        raise InputError(f"A specification has from 1 to {MAX_VARIABLES} variables.")
    for name, measure in spec.variables.items():
        _check_measure(spec, name, measure)
    _check_acyclic(
        [(s, name) for name, measure in spec.variables.items() for s in measure.beneath],
        "These variables are beneath each other",
    )
    for superior in (None, *spec.network_variables):
        if len(spec.members(superior)) > MAX_PEERS:
            where = f"beneath {superior}" if superior else "in the top net"
            raise InputError(f"There are over {MAX_PEERS} variables {where}, which is the limit.")
    homes = {name: set(measure.beneath) or {""} for name, measure in spec.variables.items()}
    if survival := spec.survival:
        if survival.name in spec.variables:
            raise InputError(f"{survival.name} is the name of both a variable and survival.")
        if not _rises((0, *survival.years)) or survival.horizon not in survival.years:
            raise InputError("Survival's years have to rise from above 0, and include the horizon.")
        homes[survival.name] = {""}
    named = [*spec.no_causes, *spec.no_effects, *filter(None, [spec.outcome])]
    named += [name for arrow in (*spec.required, *spec.forbidden) for name in arrow]
    if strangers := [name for name in named if name not in homes]:
        raise InputError(f"These are not among the variables: {listing(strangers)}.")
    for cause, effect in spec.required:
        if not homes[cause] & homes[effect]:
            raise InputError(f"{cause} → {effect} is required, but they are not in the same net.")
        if cause not in spec.variables or not spec.allows(cause, effect):
            raise InputError(f"{cause} → {effect} is required, but another rule forbids it.")
    for effect, count in Counter(effect for _, effect in set(spec.required)).items():
        if count > MAX_PARENTS:
            raise InputError(f"{effect} has {count} required causes. The limit is {MAX_PARENTS}.")
    _check_acyclic(list(spec.required), "The required arrows form a cycle")
    return spec


def _check_measure(spec: Spec, name: str, measure: Measure) -> None:
    states, bands = measure.state_names, len(measure.cuts or measure.quantiles) + 1
    kinds = (measure.cuts, measure.quantiles, measure.groups, measure.likelihoods, measure.pathways)
    faults = {
        "has no name": not name.strip(),
        f"is beneath something that is not a variable: {listing(measure.beneath)}":
            not set(measure.beneath) <= spec.variables.keys(),
        f"is beneath more than {MAX_SUPERIORS} variables": len(measure.beneath) > MAX_SUPERIORS,
        "can have only one of cuts, quantiles, groups, likelihoods and pathways":
            sum(map(bool, kinds)) > 1,
        "needs either columns, or pathways that each have some":
            bool(measure.columns) == bool(measure.pathways) or not all(measure.pathways.values()),
        "needs cuts that rise": not _rises(measure.cuts),
        "needs quantiles that rise between 0 and 1": not _rises((0, *measure.quantiles, 1)),
        f"needs a name for each of its {bands} bands": measure.is_banded and len(states) != bands,
        "needs one state for each column of likelihoods":
            measure.likelihoods and len(states) != len(measure.columns),
        "has several columns, so it needs cuts or quantiles":
            measure.is_combined and not (measure.is_banded or measure.likelihoods),
        "has states, but no cuts or quantiles. Use groups to name categories":
            measure.states and not (measure.is_banded or measure.likelihoods),
        f"has over {MAX_STATES} states": len(states) > MAX_STATES,
        "has the same state twice": len(set(states)) < len(states),
        f"has a state '{ABSENT}', which is reserved below the top net":
            measure.beneath and ABSENT in states,
    }  # fmt: skip
    for fault, found in faults.items():
        if found:
            raise InputError(f"{name or 'A variable'} {fault}.")


def _rises(values: tuple[float, ...]) -> bool:
    return all(low < high for low, high in pairwise(values))


def _check_acyclic(arrows: list[Arrow], problem: str) -> None:
    if not nx.is_directed_acyclic_graph(graph := nx.DiGraph(arrows)):
        raise InputError(f"{problem}: {listing(start for start, _ in nx.find_cycle(graph))}.")
