"""Which arrows' directions the data cannot decide."""

from collections.abc import Callable, Collection
from itertools import combinations, permutations

from undercurrent.rbn.model import Arrow


def undecided(arrows: Collection[Arrow], may_turn: Callable[[str, str], bool]) -> set[Arrow]:
    """The arrows that point the other way in some equivalent graph that obeys the constraints.

    Colliders and constraints decide some, and Meek's four rules (1995) the rest.
    """
    near: dict[str, set[str]] = {}
    for a, b in arrows:
        near.setdefault(a, set()).add(b)
        near.setdefault(b, set()).add(a)
    decided = {
        (a, b)
        for a, b in arrows
        if not may_turn(a, b) or any((c, b) in arrows for c in near[b] - near[a] - {a})
    }

    def follows(a: str, b: str) -> bool:
        open_to_a = [c for c in near[a] - {b} if (a, c) not in decided and (c, a) not in decided]
        into_b = [c for c in open_to_a if (c, b) in decided]
        return (
            any((c, a) in decided for c in near[a] - near[b] - {b})
            or any((a, c) in decided and (c, b) in decided for c in near[a])
            or any(d not in near[c] for c, d in combinations(into_b, 2))
            or any(
                c in open_to_a and c not in near[b] and (c, d) in decided and (d, b) in decided
                for c, d in permutations(near[a] - {b}, 2)
            )
        )

    while more := {arrow for arrow in arrows if arrow not in decided and follows(*arrow)}:
        decided |= more
    return set(arrows) - decided
