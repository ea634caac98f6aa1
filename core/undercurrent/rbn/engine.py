"""Exact inference on a product of factors, by passing messages on a junction tree.

Nothing here needs the factors to form a directed acyclic graph. Every array ends in a batch axis,
one entry a set of evidence, so that a whole cohort is one pass.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass
from functools import cached_property
from itertools import groupby
from math import prod

import numpy as np

from undercurrent.arrays import Floats
from undercurrent.rbn.junction_tree import JunctionTree, plan

type Likelihoods = Mapping[str, Floats]  # [batch, state]
type Reduce = Callable[[Floats], Floats]  # a sum or a maximum, over the first axis

BATCH_ENTRIES = 2_000_000  # a larger batch goes in parts, which stay in the processor's cache
CLIQUE_ENTRIES = 4_000  # but no smaller than this on average, or Python's own time would rule
RESCALE_EVERY = 4  # products; hundreds in a row could underflow
TINY = np.finfo(float).tiny  # makes 0 / 0 zero, and changes no other quotient that matters
ALMOST_ZERO = 1e-100


@dataclass(frozen=True, eq=False)
class Factor:
    variables: tuple[str, ...]
    values: Floats  # an axis a variable, perhaps after one that runs along the batch

    @property
    def shape(self) -> tuple[int, ...]:
        return self.values.shape[-len(self.variables) :]


class Projection:
    """Between an array over `variables` and one over the `kept` of them.

    Neighbouring axes that share a fate are merged, as NumPy is slow on many short axes.
    """

    def __init__(
        self, variables: Sequence[str], kept: Sequence[str], sizes: dict[str, int]
    ) -> None:
        runs = [
            (keep, prod(sizes[name] for name in run))
            for keep, run in groupby(variables, set(kept).__contains__)
        ]
        self.whole = (*(size for _, size in runs), -1)
        self.part = (*(size if keep else 1 for keep, size in runs), -1)
        self.size = prod(size for keep, size in runs if keep)
        self.sums = [
            (prod(size for keep, size in runs[:i] if keep), size, -1)
            for i, (keep, size) in enumerate(runs)
            if not keep
        ]

    def total(self, array: Floats) -> Floats:
        batch = array.shape[-1]
        for shape in self.sums:
            array = np.einsum("abc->ac", array.reshape(shape))
        return array.reshape(self.size, batch)

    def multiply(self, array: Floats, by: Floats, out: Floats | None = None) -> Floats:
        """Both are [entry, batch], and either batch may be 1."""
        target = None if out is None else out.reshape(self.whole)
        result = np.multiply(array.reshape(self.whole), by.reshape(self.part), out=target)
        return result.reshape(len(array), -1)


class Engine:
    _minds_underflow = True

    def __init__(self, factors: Sequence[Factor], tree: JunctionTree | None = None) -> None:
        """A `tree` planned for other factors serves too, if these fit its cliques."""
        sizes = {v: n for f in factors for v, n in zip(f.variables, f.shape, strict=True)}
        self.tree = tree = tree or plan((factor.variables for factor in factors), sizes)
        self.factors, cliques = factors, tree.cliques
        self._residual_size = [
            prod(tree.sizes[name] for name in clique.residual) for clique in cliques
        ]
        self._to_parent = [
            Projection(
                () if c.parent is None else cliques[c.parent].variables, c.shared, tree.sizes
            )
            for c in cliques
        ]
        self._in_clique = {
            name: Projection(cliques[i].variables, [name], tree.sizes)
            for name, i in tree.home.items()
        }
        self._in_residual = {
            name: Projection(cliques[i].residual, [name], tree.sizes)
            for name, i in tree.home.items()
        }
        self._potentials = [np.ones((prod(tree.sizes[v] for v in c.variables), 1)) for c in cliques]
        for factor in factors:
            i, projection, axes = self._seat(factor.variables)
            values = factor.values.reshape(-1, *factor.shape).transpose(*np.add(axes, 1), 0)
            values, clique_table = values.reshape(-1, values.shape[-1]), self._potentials[i]
            room = clique_table if clique_table.shape[1] >= values.shape[1] else None
            self._potentials[i] = projection.multiply(
                clique_table, np.ascontiguousarray(values), room
            )
        self.batch = max(potential.shape[1] for potential in self._potentials)

    def _seat(self, scope: Sequence[str]) -> tuple[int, Projection, list[int]]:
        """A scope's clique, its projection there, and its axes in the clique's order."""
        tree, i = self.tree, self.tree.holder(scope)
        axes = sorted(range(len(scope)), key=lambda axis: tree.rank[scope[axis]])
        return i, Projection(tree.cliques[i].variables, scope, tree.sizes), axes

    def log_evidence(self, likelihoods: Likelihoods) -> Floats:
        """log P(evidence), [batch]. It is -inf where the evidence is impossible."""
        return np.concatenate([self._collect(part)[2] for part in self._parts(likelihoods)])

    def marginals(
        self, likelihoods: Likelihoods, only: Sequence[str] | None = None
    ) -> tuple[dict[str, Floats], Floats]:
        """P(variable | evidence) as [batch, state], 0 where impossible; and log P(evidence)."""
        found: dict[str, list[Floats]] = {name: [] for name in only or self.tree.sizes}
        logs, needed = [], self.tree.down_to(only) if only else None
        for part in self._parts(likelihoods):
            beliefs, log_evidence = self._calibrate(part, needed)
            logs.append(log_evidence)
            for clique, size, belief in zip(
                self.tree.cliques, self._residual_size, beliefs, strict=True
            ):
                if not (wanted := [name for name in clique.residual if name in found]):
                    continue
                marginal = np.einsum("abc->ac", belief.reshape(size, -1, belief.shape[-1]))
                for name in wanted:
                    found[name].append(self._in_residual[name].total(marginal).T)
        joined = {v: parts[0] if len(logs) == 1 else np.vstack(parts) for v, parts in found.items()}
        return joined, np.concatenate(logs)

    def expected_counts(
        self, likelihoods: Likelihoods, weights: Floats | None = None
    ) -> tuple[list[Floats], Floats]:
        """Each factor's P(variables | evidence), summed over the batch; and log P(evidence).

        With `weights` as [batch, kind], there is one sum of each kind, along a leading axis.
        """
        kinds = 1 if weights is None else weights.shape[1]
        totals = [np.zeros((len(potential), kinds)) for potential in self._potentials]
        logs, done = [], 0
        for part in self._parts(likelihoods):
            beliefs, log_evidence = self._calibrate(part)
            logs.append(log_evidence)
            size, done = len(log_evidence), done + len(log_evidence)
            case_weights = np.ones((size, 1)) if weights is None else weights[done - size : done]
            for total, belief in zip(totals, beliefs, strict=True):
                total += belief @ case_weights
        counts = []
        for factor in self.factors:
            i, projection, axes = self._seat(factor.variables)
            ordered = projection.total(totals[i]).reshape(*(factor.shape[a] for a in axes), kinds)
            by_kind = ordered.transpose(-1, *np.argsort(axes))
            counts.append(by_kind[0] if weights is None else by_kind)
        return counts, np.concatenate(logs)

    def gradients(self, likelihoods: Likelihoods) -> tuple[list[Floats], float]:
        """d log P(evidence) / d entry, for each factor and a batch of one; and log P(evidence).

        That is P(entry's states | evidence) / entry. Zeros are lifted a little, to divide by.
        """
        lifted = copy(self._lifted)
        with suppress(FloatingPointError), np.errstate(under="raise"):
            self._collect_scaled(next(self._parts(likelihoods)), np.add.reduce)
            lifted._minds_underflow = False  # lifted zeros underflow all the time, and harmlessly
        counts, [log_evidence] = lifted.expected_counts(likelihoods)
        return [n / f.values for n, f in zip(counts, lifted.factors, strict=True)], log_evidence

    @cached_property
    def _lifted(self) -> Engine:
        lifted = [Factor(f.variables, np.maximum(f.values, ALMOST_ZERO)) for f in self.factors]
        return Engine(lifted, self.tree)

    def most_probable(self, likelihoods: Likelihoods) -> tuple[dict[str, int], float]:
        """The likeliest state of everything at once, for a batch of one; and its log weight."""
        [part], sizes = self._parts(likelihoods), self.tree.sizes
        potentials, _, [log_weight] = self._collect(part, np.maximum.reduce)
        chosen: dict[str, int] = {}
        for clique, potential in zip(self.tree.cliques[::-1], potentials[::-1], strict=True):
            table = potential.reshape([sizes[name] for name in clique.variables])
            conditioned = table[
                (slice(None),) * len(clique.residual) + tuple(chosen[v] for v in clique.shared)
            ]
            best = np.unravel_index(conditioned.argmax(), conditioned.shape)
            chosen |= zip(clique.residual, map(int, best), strict=True)
        return chosen, log_weight

    def _parts(self, likelihoods: Likelihoods) -> Iterator[dict[str, Floats]]:
        """The evidence as [state, batch], a part of the batch at a time."""
        batch = max((len(values) for values in likelihoods.values()), default=1)
        step = max(
            1, max(BATCH_ENTRIES, CLIQUE_ENTRIES * len(self.tree.cliques)) // self.tree.entries
        )
        for start in range(0, batch, step):
            yield {
                name: np.ascontiguousarray((v if len(v) == 1 else v[start : start + step]).T)
                for name, v in likelihoods.items()
            }

    def _collect(
        self, likelihoods: dict[str, Floats], reduce: Reduce = np.add.reduce
    ) -> tuple[list[Floats], list[Floats], Floats]:
        """Pass messages towards the roots. Returns potentials, messages and log P(evidence).

        A state that underflows could be the one that later findings favour. Then logs are used.
        """
        try:
            with np.errstate(under="raise" if self._minds_underflow else "ignore"):
                return self._collect_scaled(likelihoods, reduce)
        except FloatingPointError:
            with np.errstate(divide="ignore"):
                return self._collect_in_logs(likelihoods, reduce)

    def _collect_in_logs(
        self, likelihoods: dict[str, Floats], reduce: Reduce
    ) -> tuple[list[Floats], list[Floats], Floats]:
        """Each potential comes back scaled to its largest entry for each state of its separator."""
        logs, potentials, messages = [np.log(potential) for potential in self._potentials], [], []
        log_evidence: Floats = np.zeros(1)

        def absorb(i: int, projection: Projection, values: Floats) -> None:
            total = logs[i].reshape(projection.whole) + values.reshape(projection.part)
            logs[i] = total.reshape(len(logs[i]), -1)

        for name, values in likelihoods.items():
            absorb(self.tree.home[name], self._in_clique[name], np.log(values))
        for i, clique in enumerate(self.tree.cliques):
            table = logs[i].reshape(self._residual_size[i], -1, logs[i].shape[1])
            largest = np.nan_to_num(table.max(axis=0), neginf=0)
            potentials.append(np.exp(table - largest).reshape(logs[i].shape))
            messages.append(reduce(potentials[i].reshape(table.shape)))
            if clique.parent is None:
                log_evidence = log_evidence + (np.log(messages[i]) + largest)[0]
            else:
                absorb(clique.parent, self._to_parent[i], np.log(messages[i]) + largest)
        return potentials, messages, log_evidence

    def _collect_scaled(
        self, likelihoods: dict[str, Floats], reduce: Reduce
    ) -> tuple[list[Floats], list[Floats], Floats]:
        potentials, products = list(self._potentials), [0] * len(self._potentials)
        scales = []

        def absorb(i: int, projection: Projection, values: Floats) -> None:
            mine = products[i] and potentials[i].shape[1] >= values.shape[1]
            potentials[i] = projection.multiply(
                potentials[i], values, potentials[i] if mine else None
            )
            products[i] += 1
            if products[i] % RESCALE_EVERY == 0:
                scales.append(potentials[i].max(axis=0))
                potentials[i] /= scales[-1] + TINY

        for name, values in likelihoods.items():
            absorb(self.tree.home[name], self._in_clique[name], values)
        messages = []
        for i, clique in enumerate(self.tree.cliques):
            batch = potentials[i].shape[1]
            message = reduce(potentials[i].reshape(self._residual_size[i], -1, batch))
            messages.append(message)
            scales.append(message.max(axis=0))
            if clique.parent is not None:
                absorb(clique.parent, self._to_parent[i], message / (scales[-1] + TINY))
        table = np.empty((len(scales), max(map(len, scales))))
        for row, scale in zip(table, scales, strict=True):
            row[:] = scale
        with np.errstate(divide="ignore"):
            return potentials, messages, np.log(table).sum(axis=0)

    def _calibrate(
        self, likelihoods: dict[str, Floats], needed: list[int] | None = None
    ) -> tuple[list[Floats], Floats]:
        """P(variables | evidence) in each clique, or the `needed` ones; and log P(evidence)."""
        beliefs, messages, log_evidence = self._collect(likelihoods)
        possible = np.isfinite(log_evidence)[None].astype(float)
        for i in needed or reversed(range(len(beliefs))):
            parent = self.tree.cliques[i].parent
            above = possible if parent is None else self._to_parent[i].total(beliefs[parent])
            potential = beliefs[i].reshape(self._residual_size[i], -1, beliefs[i].shape[1])
            mine = beliefs[i] is not self._potentials[i] and potential.shape[2] == len(log_evidence)
            belief = np.multiply(
                potential, above / (messages[i] + TINY), potential if mine else None
            )
            beliefs[i] = belief.reshape(-1, len(log_evidence))
        return beliefs, log_evidence
