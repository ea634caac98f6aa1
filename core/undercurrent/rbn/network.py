"""An RBN that is ready for questions."""

from bisect import bisect_left
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from math import prod

import networkx as nx
import numpy as np

from undercurrent.arrays import Floats
from undercurrent.errors import InputError
from undercurrent.rbn.engine import Engine, Factor, Likelihoods
from undercurrent.rbn.factors import given_factor, plain_factor, set_factor, with_absence
from undercurrent.rbn.junction_tree import plan
from undercurrent.rbn.max_entropy import Infeasible, check_fittable, max_entropy_table
from undercurrent.rbn.model import RBN
from undercurrent.words import listing

# A finding is a state, or a likelihood: how well each state explains what was seen.
type Finding = str | Mapping[str, float]
type Findings = Mapping[str, Finding]
type Marginals = dict[str, dict[str, float]]

MAX_JOINT_ENTRIES = 100_000


class ImpossibleEvidence(InputError):
    def __init__(self, findings: Findings) -> None:
        names = [describe(name, finding) for name, finding in findings.items()]
        verdict = "cannot happen" if len(names) == 1 else "cannot hold together"
        super().__init__(f"In this network, {' and '.join(names)} {verdict}.")
        self.findings = findings


def describe(name: str, finding: Finding) -> str:
    return f"{name} = {finding}" if isinstance(finding, str) else f"the evidence on {name}"


@dataclass(frozen=True)
class Answer:
    marginals: Marginals  # P(state | findings), with 'absent' where a variable can be
    log_evidence: float  # log P(findings)


class Network:
    def __init__(self, rbn: RBN, engine: Engine | None = None) -> None:
        self.rbn = rbn
        self.engine = engine or _compile(rbn)

    @cached_property
    def factors(self) -> dict[str, Factor]:
        return {factor.variables[-1]: factor for factor in self.engine.factors}

    def by_variable(self, arrays: list[Floats]) -> dict[str, Floats]:
        """Name what the engine gives for each factor."""
        return dict(zip(self.factors, arrays, strict=True))

    @cached_property
    def families(self) -> dict[str, Floats]:
        """P(a variable and its conditions), before any finding."""
        each_draw = np.eye(self.engine.batch) if self.engine.batch > 1 else None
        return self.by_variable(self.engine.expected_counts({}, each_draw)[0])

    @cached_property
    def every_net(self) -> Network:
        """With all values of the network variables alike, so that even impossible nets occur."""
        rbn = self.rbn
        sizes = {name: len(rbn.variables[name].states) for name in rbn.network_variables}
        return self.replacing({n: with_absence(rbn, n, np.ones(k) / k) for n, k in sizes.items()})

    def query(self, findings: Findings | None = None) -> Answer:
        """Every marginal at once."""
        marginals, [log_evidence] = self.engine.marginals(self.likelihoods(findings or {}))
        if log_evidence == -np.inf:
            raise ImpossibleEvidence(self._conflict(findings or {}))
        named = {
            name: dict(zip(states, marginals[name][0].tolist(), strict=True))
            for name, states in self.rbn.states.items()
        }
        return Answer(named, float(log_evidence))

    def joint(self, names: Sequence[str], findings: Findings | None = None) -> Floats:
        """P(names | findings), with an axis for each name."""
        named = [self.rbn.variable_named(name) for name in names]
        if len(set(named)) < len(named):
            raise InputError(f"A joint question names each variable once, not {listing(named)}.")
        return joint(self.engine, named, self.possible(findings or {}))

    def surgical(self, settings: Mapping[str, str]) -> Network:
        """Pearl's do: each variable is set wherever it is present, and nothing above it moves."""
        named = self.settings(settings)
        return self.replacing({n: set_factor(self.rbn, n, state) for n, state in named.items()})

    def replacing(self, factors: dict[str, Factor]) -> Network:
        if not factors:
            return self
        return Network(self.rbn, Engine(list((self.factors | factors).values()), self.engine.tree))

    def settings(self, typed: Mapping[str, str]) -> dict[str, str]:
        """Interventions, under the network's own names."""
        rbn = self.rbn
        named = {rbn.variable_named(name): state for name, state in typed.items()}
        named = {name: rbn.state_named(name, state) for name, state in named.items()}
        for name, state in named.items():
            if state not in rbn.variables[name].states:
                raise InputError(f"To make {name} absent, set {listing(rbn.superiors(name))}.")
        return named

    def likelihoods(self, findings: Findings) -> dict[str, Floats]:
        """Findings as the engine takes them, in a batch of one."""
        rbn, vectors = self.rbn, {}
        for typed, finding in findings.items():
            name = rbn.variable_named(typed)
            states = rbn.states[name]
            vector = np.zeros((1, len(states)))
            for state, weight in ({finding: 1.0} if isinstance(finding, str) else finding).items():
                if not 0 <= weight < np.inf:
                    raise InputError(f"A likelihood is 0 or more, not {weight} ({name}).")
                vector[0, states.index(rbn.state_named(name, state))] = weight
            if name in vectors:
                raise InputError(f"There are two findings on {name}.")
            vectors[name] = vector
        return vectors

    def possible(self, findings: Findings) -> dict[str, Floats]:
        """The `likelihoods` of findings that can hold together. Others are refused."""
        likelihoods = self.likelihoods(findings)
        if self.engine.log_evidence(likelihoods)[0] == -np.inf:
            raise ImpossibleEvidence(self._conflict(findings))
        return likelihoods

    def _conflict(self, findings: Findings) -> Findings:
        """Some of the findings that are impossible together, of which none can be spared."""
        likelihoods, names = self.likelihoods(findings), list(findings)
        keys = dict(zip(names, likelihoods, strict=True))

        def impossible(kept: Iterable[str]) -> bool:
            return (
                self.engine.log_evidence({keys[n]: likelihoods[keys[n]] for n in kept})[0]
                == -np.inf
            )

        needed: list[str] = []
        while not impossible(needed):
            # The shortest impossible run of the rest ends in a finding that is needed.
            count = 1 + bisect_left(
                range(1, len(names) + 1), True, key=lambda n: impossible(needed + names[:n])
            )
            needed.append(names[count - 1])
            del names[count - 1 :]
        return {name: findings[name] for name in reversed(needed)}


def nearest_fit(rbn: RBN) -> RBN:
    """The RBN with each set of conflicting tables moved to agree. Its description says how far."""
    while True:
        try:
            return Network(rbn).rbn
        except Infeasible as conflict:
            rbn = conflict.nearest


def joint(engine: Engine, names: Sequence[str], likelihoods: Likelihoods) -> Floats:
    """P(names | evidence), an axis a name. Each combination of states is one entry of a batch."""
    shape = [engine.tree.sizes[name] for name in names]
    if prod(shape) > MAX_JOINT_ENTRIES:
        raise InputError(
            f"{listing(names)} have over {MAX_JOINT_ENTRIES:,} combinations of states."
        )
    batch = dict(likelihoods)
    for name, size, states in zip(names, shape, np.indices(shape), strict=True):
        batch[name] = np.eye(size)[states.ravel()] * batch.get(name, 1.0)
    logs = engine.log_evidence(batch)
    weights = np.exp(logs - logs.max())
    return (weights / weights.sum()).reshape(shape)


def _compile(rbn: RBN) -> Engine:
    scopes = {name: (*rbn.conditions(name), name) for name in rbn.variables}
    tree = plan(scopes.values(), {name: len(states) for name, states in rbn.states.items()})
    factors = {name: given_factor(rbn, name) for name in rbn.joint_tables}
    factors |= {name: plain_factor(rbn, name) for name in rbn.variables if not rbn.is_shared(name)}

    graph = rbn.graph
    ancestors = {name: nx.ancestors(graph, name) for name in rbn.variables if name not in factors}
    for name in sorted(ancestors, key=lambda name: len(ancestors[name])):
        if loop := ancestors[name] & nx.descendants(graph, name):
            raise InputError(
                f"{name} is beneath several variables, and its arrows with {listing(sorted(loop))} "
                "reverse between nets, so its tables cannot be combined. Give it a joint table."
            )
        check_fittable(rbn, name)
        above = Engine([factors[other] for other in rbn.variables if other in ancestors[name]])
        weights = joint(above, rbn.conditions(name), {})
        factors[name] = with_absence(rbn, name, max_entropy_table(rbn, name, weights))
    return Engine([factors[name] for name in rbn.variables], tree)
