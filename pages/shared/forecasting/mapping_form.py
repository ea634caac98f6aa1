"""The Data page's form: the guesses, ready to be corrected."""

from collections.abc import Callable
from math import isinf
from typing import Any

import streamlit as st

from pages.shared.forecasting.draft import Draft
from pages.shared.problems import guarded
from pages.shared.text import md
from undercurrent.ssm.intake.mapping import Mapping, mapping_from_json, mapping_to_json
from undercurrent.ssm.intake.reading import Reading, propose
from undercurrent.ssm.intake.times import DAYS_IN
from undercurrent.tables.delimited import OTHER_ENCODINGS
from undercurrent.tables.table import Table

NONE = ""


def _bound(
    draft: Draft, widget: Callable[..., Any], label: str, setting: str, value: Any, **options: Any
) -> None:
    """A widget that shows `value` and writes to the mapping, which outlives it."""
    key, resets = f"mapping_{setting}", options.pop("resets", {})
    st.session_state[key] = value
    widget(
        label,
        key=key,
        on_change=guarded(lambda: draft.choose(**{**resets, setting: st.session_state[key]})),
        **options,
    )


def _select(
    draft: Draft, label: str, setting: str, value: Any, names: dict[Any, str], **options: Any
) -> None:
    names = names if value is None or value in names else {value: value} | names
    _bound(
        draft,
        st.selectbox,
        label,
        setting,
        value,
        options=list(names),
        format_func=names.get,
        **options,
    )


def _described(table: Table, columns: list[str]) -> dict[str, str]:
    return {c: f"{c}: {table.labels[c]}" if c in table.labels else c for c in columns}


def column_choices(draft: Draft, table: Table, mapping: Mapping) -> None:
    guessed, measures = propose(table, mapping)
    columns = _described(table, table.columns)
    first, second, third = st.columns(3)
    with first:
        two = "Choose two columns if it takes both to tell patients apart, such as site and number."
        known = [column for column in guessed.patient if column in columns]
        _bound(draft, st.multiselect, "Patient", "patient", known, options=table.columns, help=two)
    with second:
        hint = "From the columns’ names" if measures else "Choose a column"
        _select(
            draft,
            "Time",
            "time",
            guessed.time,
            columns,
            index=None,
            placeholder=hint,
            resets={"step": None, "at": (), "unit": None},
        )
    with third:
        of_a_score = {"range", "mcid", "better", "baseline", "response", "threshold"}
        fresh = Mapping().model_dump(include=of_a_score)
        _select(
            draft,
            "Score",
            "score",
            guessed.score,
            _described(table, measures) or columns,
            resets=fresh,
        )


def range_choice(draft: Draft, known: tuple[float | None, float | None]) -> None:
    with st.form(f"range_{known}", border=False):
        *boxes, button = st.columns(3, vertical_alignment="bottom")
        lowest, highest = (
            box.number_input(
                f"{word} possible score", value=end, format="%g", step=1.0, placeholder="No limit"
            )
            for box, word, end in zip(boxes, ("Lowest", "Highest"), known, strict=True)
        )
        if button.form_submit_button("Set the range"):
            if lowest is not None and highest is not None and highest <= lowest:
                st.error("Type a highest possible score that is above the lowest.")
                return
            draft.choose(range=(lowest, highest))
            st.rerun()


def _typed(draft: Draft, label: str, setting: str, values: list[str], hint: str) -> None:
    options = {"options": values, "accept_new_options": True, "placeholder": hint}
    _bound(draft, st.multiselect, label, setting, values, **options)


def study_choices(draft: Draft, reading: Reading) -> None:
    mapping, study = reading.mapping, reading.cohort.study
    offered = list(dict.fromkeys([*mapping.covariates, *reading.offered]))
    wide, narrow, death = st.columns([2, 1, 1])
    with wide:
        _bound(
            draft,
            st.multiselect,
            "Covariates (optional)",
            "covariates",
            list(mapping.covariates),
            options=offered,
            wrap=False,
            placeholder="None" if offered else "The file has no baseline columns",
            help="Things known at baseline that might predict the course. Columns that change "
            "over time, follow from the outcome or identify a person are not offered.",
        )
    with narrow:
        arms = {NONE: "No arms"} | {column: column for column in offered}
        about = "Each arm gets a course of its own."
        _select(draft, "Arm", "arm", mapping.arm, arms, help=about)
    spare = {NONE: "None"} | {column: column for column in reading.unused}
    with death:
        about = "The column that says who died. Each patient then gets a chance of being alive."
        anew = {"followed": None, "death": None}
        _select(draft, "Deaths", "status", mapping.status or NONE, spare, help=about, resets=anew)

    scale = study.scale
    better = "higher" if scale.higher_is_better else "lower"
    summary = f"{scale.range_words}, {better} is better"
    with st.expander(
        md(f"More settings: {summary}, steps of {study.lasting(study.step)}"), key="more_settings"
    ):
        low, high = (None if isinf(end) else float(end) for end in scale.limits)
        range_choice(draft, (low, high))
        mcid, unit, step = st.columns(3)
        way, stop, baseline = st.columns(3)
        response, threshold, followed = st.columns(3)
        with response:
            typed = list(mapping.response)
            _typed(draft, "What counts as a response", "response", typed, "50%, 4 points or <=7")
        with threshold:
            typed = [f"{cut:.12g}" for cut in mapping.threshold]
            _typed(draft, "Scores at which a band starts", "threshold", typed, "Type a score")
        if mapping.status:
            with followed:
                _select(draft, "Time of death or last contact", "followed", mapping.followed, spare)
        with way:
            _select(
                draft, "Better scores are", "better", better, {w: w for w in ("lower", "higher")}
            )
        positive = {"min_value": 1e-6, "format": "%g", "step": 1.0}
        with mcid:
            _bound(
                draft,
                st.number_input,
                "Smallest change that matters",
                "mcid",
                scale.mcid,
                **positive,
            )
        with unit:
            units = {name: f"{name}s" for name in DAYS_IN}
            known_unit = study.time_unit if study.time_unit in units else None
            _select(
                draft,
                "Times are in",
                "unit",
                known_unit,
                units,
                disabled=bool(known_unit and not mapping.unit),
            )
        with step:
            _bound(draft, st.number_input, "Time step", "step", study.step, **positive)
        with stop:
            about = "A treatment switch or rescue therapy, say. Later visits are left out."
            _select(draft, "Column of stop times", "stop", mapping.stop or NONE, spare, help=about)
        with baseline:
            about = "For a file with no row for the first visit."
            _select(
                draft,
                "Column of baseline scores",
                "baseline",
                mapping.baseline or NONE,
                spare,
                help=about,
            )


def file_choices(draft: Draft, reading: Reading | None) -> None:
    """A second file, the sheet, the encoding and saved mappings."""

    def take_second() -> None:
        upload = st.session_state["second_upload"]
        draft.files[1:] = [(upload.getvalue(), upload.name)] if upload else []
        draft.choose(join_sheet=None)

    def drop_second() -> None:
        del draft.files[1:]

    @guarded
    def take_mapping() -> None:
        if upload := st.session_state["mapping_upload"]:
            draft.choose(**dict(mapping_from_json(upload.getvalue())))

    with st.popover("Second file"):
        st.file_uploader(
            "Baseline values, a row a patient", key="second_upload", on_change=take_second
        )
        if len(draft.files) > 1:
            st.button(md(f"Remove {draft.files[1][1]}"), on_click=drop_second)
    with st.popover("Mapping"):
        if reading:
            text = mapping_to_json(reading.mapping)
            st.download_button(
                "Save it for the next export", text, "mapping.json", on_click="ignore"
            )
        st.file_uploader("Use a saved mapping", key="mapping_upload", on_change=take_mapping)
        encodings = {NONE: "Unicode or Western European"} | OTHER_ENCODINGS
        _select(draft, "Text encoding", "encoding", draft.mapping.encoding or NONE, encodings)
        st.button("Start again from the guesses", on_click=draft.choose, kwargs=dict(Mapping()))
