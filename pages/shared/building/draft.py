"""The tables and the specification that this visitor is working on."""

from dataclasses import dataclass, field

import pandas as pd
import streamlit as st

from pages.shared.memory import Memory
from undercurrent.examples.networks import template
from undercurrent.rbn.learning.adapting import adapt
from undercurrent.rbn.learning.learn import outline
from undercurrent.rbn.learning.patients import gather, settle
from undercurrent.rbn.learning.spec import Spec, check_spec
from undercurrent.rbn.model import RBN
from undercurrent.tables.merging import Merged, merge
from undercurrent.tables.table import Table

TABLES, MODEL, RESULT, EDIT = "1. Tables", "2. Model", "3. Result", "Edit a network"


@dataclass(frozen=True)
class Ready:
    spec: Spec
    patients: pd.DataFrame
    outline: RBN


@dataclass
class Draft:
    tables: list[Table] = field(default_factory=list)
    outside: list[Table] = field(default_factory=list)
    start: Spec = field(default_factory=template)
    identifiers: dict[str, str] = field(default_factory=dict)
    edits: list[Spec] = field(default_factory=list)  # until there is one, `start` adapts
    answers: dict[str, str] = field(default_factory=dict)
    remembered: Memory = field(default_factory=Memory)

    def merged(self, outside: bool = False) -> Merged:
        tables = self.outside if outside else self.tables
        key = (*tables, dict(self.identifiers))
        return self.remembered(f"merged {outside}", key, lambda: merge(tables, self.identifiers))

    def adapted(self) -> tuple[Spec, list[str]]:
        merged = self.merged()
        return self.remembered("adapted", (merged, self.start), lambda: adapt(self.start, merged))

    @property
    def spec(self) -> Spec:
        spec = self.edits[-1] if self.edits else self.adapted()[0]
        for setting, value in () if self.edits else self.answers.items():
            spec = spec.answered(setting, value)
        return spec.model_copy(update={"identifiers": dict(self.identifiers)})

    def answer(self, setting: str, value: str) -> None:
        """An answer about the tables is no reason to stop adapting the template to them."""
        if self.edits or setting == "missing":  # which names one of its variables
            self.adopt(self.spec.answered(setting, value))
        else:
            self.answers[setting] = value

    def adopt(self, spec: Spec) -> None:
        self.edits.append(check_spec(spec) if spec.variables else spec)

    def change(self, **fields: object) -> None:
        self.adopt(self.spec.changed(**fields))

    def ready(self) -> Ready:
        def make() -> Ready:
            patients = gather(check_spec(self.spec), self.merged())
            settled = settle(self.spec, patients)
            return Ready(settled, patients, outline(settled))

        return self.remembered("ready", (self.merged(), self.spec), make)


def current_draft() -> Draft:
    if "build_draft" not in st.session_state:
        st.session_state["build_draft"] = Draft()
    return st.session_state["build_draft"]


def start_from(table: Table, spec: Spec) -> None:
    st.session_state["build_draft"] = Draft([table], edits=[check_spec(spec)])
    go_to(MODEL)


def go_to(step: str) -> None:
    st.session_state["build_step"] = step
