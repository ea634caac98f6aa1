"""Add, change and remove variables."""

import re
from typing import Any

import pandas as pd
import streamlit as st

from pages.shared.building.draft import Draft
from pages.shared.problems import guarded
from pages.shared.text import md
from undercurrent.errors import InputError
from undercurrent.rbn.learning.adapting import locate
from undercurrent.rbn.learning.gene_sets import GENE_SETS
from undercurrent.rbn.learning.patients import groups_of
from undercurrent.rbn.learning.spec import MAX_STATES, Measure
from undercurrent.tables.values import to_numbers
from undercurrent.words import counted, listing

CATEGORIES, CUTS, QUANTILES = "Categories", "Cut at values", "Cut at percentiles"
PATHWAYS, LIKELIHOODS = "The highest pathway", "Likelihoods"
BANDS = {"Low and high": (1 / 2,), "Low, middle and high": (1 / 3, 2 / 3)}
MOST_VALUES = 100


def edit(draft: Draft) -> None:
    spec = draft.spec
    name = st.selectbox("Variable", spec.variables, None, placeholder="A new one, or choose one")
    old = spec.variables[name] if name else Measure(level=next(iter(spec.levels), ""))
    key = f"{name} {len(draft.edits)}"  # so that the form follows each change, and each undo
    first, second, third = st.columns(3)
    new_name = first.text_input("Name", name or "", key=f"name {key}").strip()
    level = _level(draft, second, old.level, key)
    above = [other for other in spec.variables if other != name]
    beneath = third.multiselect(
        "Beneath", above, old.beneath, key=f"beneath {key}", placeholder="Nothing: the top net"
    )
    kinds = [CATEGORIES, CUTS, QUANTILES, PATHWAYS] + [LIKELIHOODS] * old.likelihoods
    kind = st.radio(
        "Its states are", kinds, kinds.index(_kind(old)), horizontal=True, key=f"kind {key}"
    )
    fields = _pathways(draft, old, key) if kind == PATHWAYS else _read_from(draft, old, kind, key)
    surrogate = st.text_input(
        "If it is a surrogate, what stands in for it", old.surrogate, key=f"surrogate {key}"
    )

    @guarded
    def apply() -> None:
        title = new_name or next(iter(fields.get("columns", ())), "")
        place = {"level": level, "beneath": beneath, "surrogate": surrogate}
        numbers = {k: _numbers(fields[k], k) for k in ("cuts", "quantiles") if k in fields}
        measure = Measure.checked(
            fields | numbers | place | {"description": old.description}, title
        )
        if title != name and title in spec.variables:
            raise InputError(f"There is a variable called {title} already.")
        named = spec.renamed(name, title) if name else spec
        draft.adopt(named.changed(variables=named.variables | {title: measure}))

    with st.container(horizontal=True):
        st.button("Apply" if name else "Add", type="primary", on_click=apply)
        if name:
            st.button("Remove", on_click=guarded(lambda: draft.adopt(spec.without(name))))


def _kind(measure: Measure) -> str:
    kinds = {
        CUTS: measure.cuts,
        QUANTILES: measure.quantiles,
        PATHWAYS: measure.pathways,
        LIKELIHOODS: measure.likelihoods,
    }
    return next((kind for kind, used in kinds.items() if used), CATEGORIES)


def _level(draft: Draft, where: Any, chosen: str, key: str) -> str:
    levels = list(dict.fromkeys([*draft.spec.levels, chosen]))
    return where.selectbox(
        "Level", levels, levels.index(chosen), key=f"level {key}", accept_new_options=True
    )


def _read_from(draft: Draft, old: Measure, kind: str, key: str) -> dict[str, Any]:
    columns = st.multiselect(
        "Column" if kind == CATEGORIES else "Columns (several are averaged as z-scores)",
        dict.fromkeys([*old.columns, *draft.merged().offered]),
        old.columns,
        key=f"columns {key}",
    )
    if kind == CATEGORIES:
        return {"columns": columns} | (_groups(draft, old, columns[0], key) if columns else {})
    if kind == LIKELIHOODS:
        return {"columns": columns, "likelihoods": True, "states": old.states}
    left, right = st.columns(2)
    usual = old.cuts if kind == CUTS else [100 * q for q in old.quantiles or (0.5,)]
    numbers = left.text_input(
        "Each next band starts at (separate them by ;)",
        "; ".join(f"{number:.10g}" for number in usual),
        key=f"{kind} {key}",
    )
    names = right.text_input(
        "Names for the bands, if you like", "; ".join(old.states), key=f"states {key}"
    )
    return {
        "columns": columns,
        "cuts" if kind == CUTS else "quantiles": numbers,
        "states": _parts(names),
        "unknown": old.unknown,
    }


def _parts(text: str) -> list[str]:
    return [part.strip() for part in text.replace(", ", ";").split(";") if part.strip()]


def _numbers(text: str, field: str) -> list[float]:
    """Commas separate numbers, unless semicolons or spaces already do."""
    if pair := re.fullmatch(r"\s*(\d+),(\d)\s*", text):
        one, two = text.replace(",", "."), text.replace(",", "; ")
        if float(pair[1]) < float(pair[2]):
            raise InputError(f"Type {one} for one cut, or {two} for two.")
        text = one  # cuts have to rise, so this comma is a decimal mark
    parts = re.split(r",?\s+|;" if re.search(r";|\d,? +-?\d", text) else ",", text.strip())
    numbers = to_numbers(pd.Series([part for part in parts if part], dtype=str, name="A cut"))
    if numbers.empty or numbers.isna().any():
        raise InputError(f"Write the cuts as numbers with ; between them, not as '{text}'.")
    return (numbers / (100 if field == "quantiles" else 1)).tolist()


def _groups(draft: Draft, old: Measure, column: str, key: str) -> dict[str, Any]:
    counts = draft.merged().text(column, "first").value_counts().sort_index()
    if len(counts) > MOST_VALUES:
        st.caption(f"It has {len(counts):,} different values. Cut it into bands instead.")
        return {}
    same = old.columns == (column,) and bool(old.groups)

    def state(value: str) -> str:
        meant = groups_of(value, old) if same else None
        return value if meant is None else meant[0] if len(meant) == 1 else ""

    table = pd.DataFrame({"value": counts.index, "patients": counts.to_numpy()})
    table["state"] = table["value"].map(state)
    st.caption(
        f"Give values the same state to group them, or none if unknown. Up to {MAX_STATES} states."
    )
    edited = st.data_editor(
        table, hide_index=True, disabled=["value", "patients"], key=f"groups {column} {key}"
    )
    ordered = st.checkbox(
        "The states run in order, from least to most", old.ordered, key=f"ordered {key}"
    )
    if same and edited.equals(table) and all(groups_of(value, old) for value in counts.index):
        known, unknown = dict(old.groups), old.unknown
    else:
        states = edited["state"].fillna("").str.strip()
        known = edited.groupby(states, sort=False)["value"].agg(tuple).to_dict()
        unknown = known.pop("", ())
    if ordered:
        start = list(known) if old.ordered and set(known) == set(old.groups) else []
        order = st.multiselect("Choose them in that order", known, start, key=f"order {key}")
        ordered = len(order) == len(known)
        known = {state: known[state] for state in order} if ordered else known
        if not ordered:
            st.caption("Until all are chosen, they count as having no order.")
    return {"groups": known, "unknown": unknown, "ordered": ordered}


def _gene_sets(draft: Draft) -> dict[str, list[str]]:
    """Each set's genes that the tables have."""

    def find() -> dict[str, list[str]]:
        found = {
            s: [locate(gene, draft.merged()) for gene in genes] for s, genes in GENE_SETS.items()
        }
        return {name: list(filter(None, genes)) for name, genes in found.items() if any(genes)}

    return draft.remembered("gene sets", draft.merged(), find)


def _pathways(draft: Draft, old: Measure, key: str) -> dict[str, Any]:
    offered = _gene_sets(draft) | {state: list(genes) for state, genes in old.pathways.items()}
    chosen = st.multiselect("Pathways", offered, list(old.pathways), key=f"pathways {key}")
    for name in chosen:
        st.caption(md(f"{name}: {listing(offered[name], 12)}"))
    return {"pathways": {name: offered[name] for name in chosen}}


def add_genes(draft: Draft) -> None:
    spec, sets, key = draft.spec, _gene_sets(draft), f"genes {len(draft.edits)}"
    picked = st.pills(
        "Start from a set", sets, format_func=lambda s: f"{s} ({len(sets[s])})", key=key
    )
    genes = st.multiselect(
        "Genes, or any other numbers",
        dict.fromkeys([*sets.get(picked or "", []), *draft.merged().offered]),
        sets.get(picked or "", []),
        key=f"{key} {picked}",
        placeholder="Type a name",
    )
    first, second, third = st.columns(3)
    beneath = first.selectbox("Beneath", spec.variables, None, placeholder="Nothing: the top net")
    level = _level(draft, second, spec.levels[-1] if spec.levels else "", key)
    bands = third.selectbox("States", BANDS)
    new = {
        gene: Measure(
            columns=(gene,),
            level=level,
            beneath=(beneath,) if beneath else (),
            quantiles=BANDS[bands],
        )
        for gene in genes
        if gene not in spec.variables
    }
    if present := [gene for gene in genes if gene not in new]:
        st.caption(md(f"In the model already: {listing(present, 12)}."))
    st.button(
        f"Add {counted(len(new), 'gene')}",
        type="primary",
        disabled=not new,
        on_click=guarded(lambda: draft.change(variables=spec.variables | new)),
    )
