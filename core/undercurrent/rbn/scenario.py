"""What is known and what is done, kept under a name."""

from typing import Literal

from pydantic import Field

from undercurrent.rbn.control import intervene
from undercurrent.rbn.network import Answer, Findings, Network, describe
from undercurrent.records import Frozen
from undercurrent.words import spoken


class Scenario(Frozen):
    format: Literal["undercurrent-scenario"] = "undercurrent-scenario"
    version: Literal[1] = 1
    name: str = Field(default="", max_length=200)
    findings: Findings = Field(default_factory=dict)
    settings: dict[str, str] = Field(default_factory=dict)
    reading: Literal["observing", "surgical", "constitutive"] = "surgical"

    def answer(self, network: Network) -> Answer:
        return intervene(network, self.settings, self.findings, self.reading)

    def __str__(self) -> str:
        known = spoken(describe(*pair) for pair in self.findings.items())
        done = spoken(describe(*pair) for pair in self.settings.items())
        parts = [known and f"knowing {known}", done and f"setting {done} ({self.reading})"]
        return ", and ".join(filter(None, parts)) or "no finding or intervention"
