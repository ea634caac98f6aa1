"""The files on the Data page, and what has been said about them so far."""

from dataclasses import dataclass, field

from pages.shared.memory import Memory
from undercurrent.ssm.intake.mapping import Mapping
from undercurrent.ssm.intake.reading import Reading, Source, read_cohort
from undercurrent.tables.reading import read_tables


@dataclass
class Draft:
    files: list[tuple[bytes, str]]  # and their names
    mapping: Mapping
    fitted: bool = False
    earlier: list[Mapping] = field(default_factory=list)
    remembered: Memory = field(default_factory=Memory)

    def choose(self, **settings: object) -> None:
        chosen = Mapping.checked(dict(self.mapping) | settings, "That choice")
        self.earlier.append(self.mapping)
        self.mapping, self.fitted = chosen, False

    def undo(self) -> None:
        self.mapping = self.earlier.pop()

    def source(self) -> Source:
        files, encoding = inputs = tuple(self.files), self.mapping.encoding
        return self.remembered(
            "source", inputs, lambda: Source(*(read_tables(*file, encoding) for file in files))
        )

    def reading(self) -> Reading:
        inputs = self.source(), self.mapping
        return self.remembered("reading", inputs, lambda: read_cohort(*inputs))
