"""What every view shares: the network, the outcome, and the scenario that clicks change."""

from collections.abc import Callable
from dataclasses import dataclass

import streamlit as st

from pages.shared.charts import chart
from pages.shared.networks import Opened
from pages.shared.problems import show_error
from pages.shared.text import md
from pages.shared.widgets import answer, steady
from undercurrent.errors import InputError
from undercurrent.figures.answers import Highlight, scenario_figure
from undercurrent.rbn.model import RBN
from undercurrent.rbn.network import Finding, Marginals, Network
from undercurrent.rbn.outcome import Outcome
from undercurrent.rbn.scenario import Scenario


@dataclass(frozen=True)
class Desk:
    opened: Opened
    outcome: Outcome

    @property
    def network(self) -> Network:
        return self.opened.network

    @property
    def rbn(self) -> RBN:
        return self.opened.rbn

    def key(self, name: str) -> str:
        return f"{name}_{self.opened.key}"

    @property
    def scenario(self) -> Scenario:
        return st.session_state.get(self.key("scenario")) or Scenario()

    @property
    def findings(self) -> dict[str, Finding]:
        """All but one on the outcome itself."""
        return self.outcome.apart_from(self.rbn, self.scenario.findings)

    def adopt(self, scenario: Scenario) -> None:
        """A scenario that cannot be is turned down, and the one before it stays."""
        try:
            self.network.possible(scenario.findings)
            self.network.settings(scenario.settings)
            st.session_state[self.key("scenario")] = scenario
        except InputError as error:
            st.session_state["turned_down"] = f"{error} Nothing was changed."

    def change(self, name: str, finding: Finding | None = None, setting: str | None = None) -> None:
        """Give a variable a finding, or a setting, or with neither let it go."""
        old = self.scenario
        findings = {n: f for n, f in old.findings.items() if n != name}
        settings = {n: s for n, s in old.settings.items() if n != name}
        findings |= {} if finding is None else {name: finding}
        settings |= {} if setting is None else {name: setting}
        self.adopt(Scenario(findings=findings, settings=settings, reading=old.reading))

    def toggle_finding(self, name: str, state: str) -> None:
        self.change(name, finding=None if self.scenario.findings.get(name) == state else state)

    def toggle_setting(self, name: str, state: str) -> None:
        self.change(name, setting=None if self.scenario.settings.get(name) == state else state)

    def say(self, sentence: str) -> None:
        refusal = st.session_state.pop("turned_down", "")
        with steady():
            if refusal:
                show_error(refusal)
            else:
                answer(md(sentence))

    def draw(
        self,
        scenario: Scenario,
        marginals: Marginals,
        before: Marginals,
        on_click: Callable[[str, str], None],
        highlight: Highlight | None = None,
    ) -> None:
        def clicked(meaning: list[str]) -> None:
            if len(meaning) == 2:
                on_click(*meaning)

        drawn, outcome = self.opened.drawn, self.outcome.variable
        figure = scenario_figure(drawn, scenario, marginals, before, outcome, highlight)
        chart(figure, "scenario", clicked)
