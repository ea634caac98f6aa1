"""Plan exact inference: which variables have to be considered together, and in what order."""

import heapq
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from math import log, prod

from undercurrent.errors import InputError
from undercurrent.words import listing

MAX_ENTRIES = 100_000_000  # over all cliques: 800 MB
MAX_CLIQUE_VARIABLES = 40
WORTH_REPLANNING = 50_000


@dataclass(frozen=True)
class Clique:
    """Its axes are `residual`, which no clique nearer the root has, and then `shared`."""

    residual: tuple[str, ...]
    shared: tuple[str, ...]  # with its parent
    parent: int | None

    @property
    def variables(self) -> tuple[str, ...]:
        return self.residual + self.shared


@dataclass(frozen=True)
class JunctionTree:
    """Cliques come before their parents, and all their axes follow one order: `rank`."""

    sizes: dict[str, int]
    cliques: list[Clique]
    rank: dict[str, int]
    home: dict[str, int]  # the clique that owns each variable
    entries: int

    def holder(self, scope: Iterable[str]) -> int:
        """A clique that holds all of a factor's variables."""
        return self.home[min(scope, key=self.rank.__getitem__)]

    def down_to(self, names: Iterable[str]) -> list[int]:
        """The cliques from the roots to those variables' homes, parents first."""
        found: set[int] = set()
        for name in names:
            i: int | None = self.home[name]
            while i is not None and i not in found:
                found.add(i)
                i = self.cliques[i].parent
        return sorted(found, reverse=True)


type Elimination = list[tuple[int, set[int]]]


def plan(scopes: Iterable[Sequence[str]], sizes: dict[str, int]) -> JunctionTree:
    """Try two greedy rules, as neither always wins, and keep the smaller tree."""
    names, counts = list(sizes), list(sizes.values())
    index = {name: i for i, name in enumerate(names)}
    neighbours: list[set[int]] = [set() for _ in names]
    for scope in scopes:
        members = {index[name] for name in scope}
        for member in members:
            neighbours[member] |= members - {member}

    trees, refusals = [], []
    for weights in dict.fromkeys([tuple(counts), (2,) * len(counts)]):
        try:
            trees.append(_tree(_eliminate(neighbours, counts, weights, names), names, sizes))
        except InputError as refusal:
            refusals.append(refusal)
        if trees and trees[0].entries < WORTH_REPLANNING:
            break
    if not trees:
        raise refusals[0]
    return min(trees, key=lambda tree: tree.entries)


def _eliminate(
    graph: list[set[int]], counts: list[int], weights: Sequence[int], names: list[str]
) -> Elimination:
    """Remove variables one by one, each time the one that adds the least weight of new links."""
    graph = [set(links) for links in graph]
    logs = [log(count) for count in counts]
    alike = len(set(weights)) == 1

    def weight_of(members: set[int]) -> int:
        return len(members) * weights[0] if alike else sum(map(weights.__getitem__, members))

    def cost(v: int) -> tuple[float, float, int]:
        links = graph[v]
        size = logs[v] + sum(map(logs.__getitem__, links))
        if size > log(MAX_ENTRIES) or len(links) >= MAX_CLIQUE_VARIABLES:
            return float("inf"), size, v
        fill = 0
        for u in links:
            fill += weights[u] * (weight_of(links - graph[u]) - weights[u])
        return fill, size, v

    costs = {v: cost(v) for v in range(len(graph))}
    queue = sorted(costs.values())
    order: Elimination = []
    while costs:
        fill, _, v = entry = heapq.heappop(queue)
        if costs.get(v) != entry:
            continue
        links = graph[v]
        if fill == float("inf"):
            raise _too_large([names[u] for u in (v, *sorted(links))])
        del costs[v]
        order.append((v, links))
        changed = set(links)
        for u in links:
            graph[u].remove(v)
        for u in links:
            for w in links - graph[u] - {u}:
                changed |= graph[u] & graph[w]
                graph[u].add(w)
                graph[w].add(u)
        for u in changed:
            costs[u] = cost(u)
            heapq.heappush(queue, costs[u])
    return order


def _tree(order: Elimination, names: list[str], sizes: dict[str, int]) -> JunctionTree:
    rank = {names[v]: i for i, (v, _) in enumerate(order)}
    # A clique absorbs the next variable's when it already holds all of that one.
    waiting: dict[tuple[str, ...], list[str]] = {}
    parts: dict[str, tuple[list[str], tuple[str, ...]]] = {}
    for v, links in order:
        shared = tuple(sorted((names[u] for u in links), key=rank.__getitem__))
        residual = waiting.pop((names[v], *shared), [])
        if residual:
            del parts[residual[-1]]
        residual.append(names[v])
        parts[names[v]] = residual, shared
        waiting[shared] = residual
    home = {name: i for i, (residual, _) in enumerate(parts.values()) for name in residual}
    cliques = [
        Clique(tuple(residual), shared, home[shared[0]] if shared else None)
        for residual, shared in parts.values()
    ]
    entries = [prod(sizes[name] for name in clique.variables) for clique in cliques]
    if sum(entries) > MAX_ENTRIES:
        raise _too_large(cliques[entries.index(max(entries))].variables)
    return JunctionTree(sizes, cliques, rank, home, sum(entries))


def _too_large(variables: Sequence[str]) -> InputError:
    return InputError(
        f"The network is too densely linked for exact answers: they would take over "
        f"{MAX_ENTRIES:,} numbers, which is the limit. The worst knot ties {len(variables)} "
        f"variables: {listing(variables)}. Remove arrows among them, or give them fewer states."
    )
