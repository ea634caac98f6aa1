"""The rest of a specification: survival, arrows, the outside cohort and the settings."""

from typing import Any

import streamlit as st

from pages.shared.building.draft import Draft
from pages.shared.building.tables import choose_tables
from pages.shared.problems import guarded
from pages.shared.text import md
from undercurrent.examples.networks import LEARNED, example_spec, template
from undercurrent.rbn.learning.adapting import locate
from undercurrent.rbn.learning.patients import YEARS
from undercurrent.rbn.learning.spec import Spec, Survival, spec_from_json, spec_to_json

USUAL_YEARS = (0.25, 0.5, 1, 2, 3, 4, 5, 7, 10, 15, 20)


def _pick(where: Any, label: str, options: list[Any], chosen: Any, key: object) -> Any:
    options = options if chosen in (None, *options) else [chosen, *options]
    index = None if chosen is None else options.index(chosen)
    return where.selectbox(label, options, index, key=f"{label} {key}")


def survival(draft: Draft) -> None:
    spec, columns, key = draft.spec, draft.merged().offered, len(draft.edits)
    old = dict(spec.survival or {"level": next(iter(spec.levels), "")})
    first, second, third = st.columns(3)
    fields = {
        "time": _pick(first, "Time to death or last contact", columns, old.get("time"), key),
        "unit": _pick(second, "Its unit", list(YEARS), old.get("unit"), key),
        "status": _pick(third, "Who died", columns, old.get("status"), key),
    }
    label = "Where that time is empty, use"
    fields["last_contact"] = _pick(first, label, columns, old.get("last_contact"), key)
    usual = old.get("years", Survival.model_fields["years"].default)
    left, right = st.columns([2, 1])
    years = sorted(
        left.multiselect(
            "Intervals end at (years)", sorted({*USUAL_YEARS, *usual}), usual, key=f"years {key}"
        )
    )
    horizon = old.get("horizon", 5)
    horizon = _pick(
        right, "Ask about surviving (years)", years, horizon if horizon in years else None, key
    )
    death = old.get("death") if fields["status"] == old.get("status") else None
    fields |= {"years": years, "horizon": horizon, "death": death}
    with st.container(horizontal=True):
        st.button(
            "Apply",
            type="primary",
            disabled=not all(fields[name] for name in ("time", "unit", "status", "horizon")),
            on_click=guarded(lambda: draft.change(survival=old | fields)),
        )
        if survival := spec.survival:
            st.button(
                "Leave survival out",
                on_click=guarded(lambda: draft.adopt(spec.without(survival.name))),
            )


def arrows(draft: Draft) -> None:
    spec, key = draft.spec, len(draft.edits)
    names = [*spec.variables, *([spec.survival.name] if spec.survival else [])]

    def listed(where: Any, label: str, field: str, options: list[Any], **more: Any) -> None:
        widget = f"{field} {key}"
        change = guarded(lambda: draft.change(**{field: st.session_state[widget]}))
        where.multiselect(
            label, options, getattr(spec, field), key=widget, on_change=change, **more
        )

    left, right = st.columns(2)
    listed(left, "Nothing causes", "no_causes", names)
    listed(right, "These cause nothing (nor does survival)", "no_effects", names)
    with st.container(horizontal=True, vertical_alignment="bottom"):
        arrow = st.selectbox("From", spec.variables), st.selectbox("To", names[::-1])
        for label, field in (("Require", "required"), ("Forbid", "forbidden")):
            more = {field: list(dict.fromkeys([*getattr(spec, field), arrow]))}
            st.button(label, on_click=guarded(draft.change), kwargs=more)
    for label, field in (("Required", "required"), ("Forbidden", "forbidden")):
        listed(st, label, field, list(getattr(spec, field)), format_func=" → ".join, wrap=True)


def outside(draft: Draft) -> None:
    st.write(
        "A second cohort is used only to test the network. Its genes are cut at its own "
        "percentiles, so it can come from another platform."
    )
    choose_tables(draft, draft.outside, "The outside cohort's tables")
    if not draft.outside:
        return
    spec, merged, key = draft.spec, draft.merged(outside=True), len(draft.edits)
    st.caption(md(merged.summary()))
    ours = [column for measure in spec.variables.values() for column in measure.sources]
    ours += [spec.survival.time, spec.survival.status] if spec.survival else []
    first, second, third = st.columns(3)
    column = first.selectbox("Our column", dict.fromkeys(ours))
    now = spec.outside.columns.get(column) or locate(column, merged)
    theirs = _pick(second, "is their", merged.offered, now, (column, key))
    unit = _pick(third, "Their survival is in", list(YEARS), spec.outside.unit, key)
    changes = {"columns": spec.outside.columns | ({column: theirs} if theirs else {}), "unit": unit}
    st.button("Apply", on_click=guarded(lambda: draft.change(outside=dict(spec.outside) | changes)))


def settings(draft: Draft) -> None:
    spec, key = draft.spec, len(draft.edits)
    left, right = st.columns(2)
    fields = {
        "name": left.text_input("Name", spec.name, key=f"title {key}"),
        "credit": right.text_input("Credit for the data", spec.credit, key=f"credit {key}"),
        "patients": _pick(
            left, "Use the patients of", ["first table", "every table"], spec.patients, key
        ),
        "outcome": spec.outcome
        if spec.survival
        else _pick(right, "Questions are about", list(spec.variables), spec.outcome, key),
        "max_parents": left.number_input("Most causes of a variable", 0, 6, spec.max_parents),
        "bootstraps": right.number_input(
            "Resamples, for arrows' strength", 0, 5_000, spec.bootstraps
        ),
        "seed": left.number_input("Seed", 0, value=min(spec.seed, 2**53 - 1)),
    }
    with st.container(horizontal=True):
        st.button("Apply", type="primary", on_click=guarded(draft.change), kwargs=fields)
        st.download_button(
            "Save the specification", spec_to_json(spec), "spec.json", on_click="ignore"
        )


def start_again(draft: Draft) -> None:
    def restart(start: Spec) -> None:
        draft.start = start
        draft.adopt(draft.adapted()[0])

    @guarded
    def take() -> None:
        if upload := st.session_state["spec_upload"]:
            draft.adopt(spec := spec_from_json(upload.getvalue()))
            draft.identifiers |= spec.identifiers

    with st.container(horizontal=True):
        for name in LEARNED:
            label = (
                "The paper's model" if name == LEARNED[0] else f"As in {example_spec(name).name}"
            )
            st.button(label, on_click=guarded(restart), args=(template(name),))
        st.button("Nothing", on_click=guarded(restart), args=(Spec(levels=template().levels),))
    st.file_uploader("Or open a specification", key="spec_upload", on_change=take)
