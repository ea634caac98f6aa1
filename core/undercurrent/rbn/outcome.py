"""What a question is about: a variable being in any of some states."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from undercurrent.arrays import Floats
from undercurrent.errors import InputError
from undercurrent.rbn.engine import Likelihoods
from undercurrent.rbn.model import RBN, TOP
from undercurrent.rbn.network import Finding, Findings, Marginals, Network
from undercurrent.words import spoken


@dataclass(frozen=True)
class Outcome:
    variable: str
    states: tuple[str, ...]
    words: str = ""

    @classmethod
    def of(cls, rbn: RBN, variable: str | None = None, states: Sequence[str] = ()) -> Self:
        """By default the network's own outcome, or else the top variable with most causes."""
        if variable is None:
            top = rbn.nets[TOP].tables
            variable = rbn.about.outcome or max(top, key=lambda name: len(top[name].parents))
        name = rbn.variable_named(variable)
        usual = rbn.about.outcome_states if name == rbn.about.outcome else ()
        chosen = {rbn.state_named(name, state) for state in states or usual}
        chosen = chosen or {_notable(rbn.variables[name].states)}
        words = ""
        if usual and rbn.about.outcome_words:
            opposite = chosen == set(rbn.states[name]) - set(usual)
            if opposite or chosen == set(usual):
                words = f"{'not ' * opposite}{rbn.about.outcome_words}"
        return cls(name, tuple(state for state in rbn.states[name] if state in chosen), words)

    def __str__(self) -> str:
        return self.words or f"{self.variable} = {spoken(self.states, 'or')}"

    @property
    def finding(self) -> dict[str, Finding]:
        """The evidence that it has happened."""
        one = len(self.states) == 1
        return {self.variable: self.states[0] if one else dict.fromkeys(self.states, 1.0)}

    def chance(self, marginals: Marginals) -> float:
        return sum(marginals[self.variable][state] for state in self.states)

    def apart_from(self, rbn: RBN, findings: Findings) -> dict[str, Finding]:
        """The findings under the network's own names, without one that gives the outcome away."""
        named = {rbn.variable_named(name): finding for name, finding in findings.items()}
        if len(named) < len(findings):
            raise InputError("There are two findings on one variable.")
        return {name: finding for name, finding in named.items() if name != self.variable}

    def indicator(self, rbn: RBN) -> Floats:
        return np.isin(rbn.states[self.variable], self.states).astype(float)

    def chances(self, network: Network, batch: Likelihoods) -> Floats:
        """P(outcome | evidence) for each of a batch."""
        marginals, _ = network.engine.marginals(batch, only=[self.variable])
        return marginals[self.variable] @ self.indicator(network.rbn)


def _notable(states: tuple[str, ...]) -> str:
    return next((s for s in states if s.lower() in ("yes", "true", "present")), states[-1])
