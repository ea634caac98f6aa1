"""Work that a draft repeats only when its inputs change."""

from collections.abc import Callable
from typing import Any


class Memory:
    def __init__(self) -> None:
        self._kept: dict[str, tuple[object, Any]] = {}

    def __call__[T](self, name: str, inputs: object, make: Callable[[], T]) -> T:
        if name not in self._kept or self._kept[name][0] != inputs:
            self._kept[name] = inputs, make()
        return self._kept[name][1]
