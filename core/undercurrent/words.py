"""Numbers and lists as people say them."""

from collections.abc import Iterable


def percent(chance: float) -> str:
    """Never rounds a possibility to 0% or 100%."""
    if 1e-12 < chance < 0.005:
        return "<1%"
    return ">99%" if 0.995 <= chance < 1 - 1e-12 else f"{chance:.0%}"


def points(change: float) -> str:
    """The size of a change in a chance."""
    size = 100 * abs(change)
    if size < 0.05:
        return "less than 0.1 point"
    return f"{size:.1f} points" if size < 9.95 else f"{size:.0f} points"


def spoken(items: Iterable[str], last: str = "and", most: int = 4) -> str:
    """'a, b and c'."""
    words = list(items)
    if len(words) > most:
        words[most - 1 :] = [f"{len(words) - most + 1:,} more"]
    return f"{', '.join(words[:-1])} {last} {words[-1]}" if len(words) > 1 else "".join(words)


def listing(items: Iterable[object], most: int = 8) -> str:
    """Join items for a message, counting those past the first `most`."""
    words = [str(item) for item in items]
    rest = f" and {len(words) - most:,} more" if len(words) > most else ""
    return ", ".join(words[:most]) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def rounded(size: float) -> str:
    """To one decimal, or to more if it is small, as a laboratory value's may be."""
    if abs(size) >= 100:
        return f"{size:,.0f}"
    return f"{size:.1f}" if abs(size) >= 2 or not size else f"{size:.{2 + (abs(size) > 1)}g}"
