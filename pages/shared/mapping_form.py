"""The Data page's form: the guesses, ready to be corrected, and the questions that remain."""

from contextlib import suppress
from typing import Any

import streamlit as st

from core.errors import InputError, Question
from core.ssm.intake.columns import guess_patient, guess_score, guess_time
from core.ssm.intake.mapping import Mapping
from core.ssm.intake.reading import Reading, read_cohort
from core.ssm.scales import known_scale
from core.tables.table import Table
from pages.shared.text import md

NO_ARM = "No arms"


def choose(**settings: Any) -> None:
    table, mapping = st.session_state["source"]
    st.session_state["source"] = (table, Mapping.checked(dict(mapping) | settings, "That choice"))


def _bound(widget: Any, label: str, setting: str, value: Any, **options: Any) -> None:
    """A widget that shows `value` and writes to the mapping, which outlives it."""
    key, resets = f"mapping_{setting}", options.pop("resets", {})
    st.session_state[key] = value

    def changed() -> None:
        chosen = st.session_state[key]
        choose(**{setting: "" if (setting, chosen) == ("arm", NO_ARM) else chosen}, **resets)

    widget(label, key=key, on_change=changed, **options)


def column_choices(table: Table, mapping: Mapping) -> None:
    patient, time, score = mapping.patient, mapping.time, mapping.score
    with suppress(InputError):
        patient = patient or (guess_patient(table),)
    with suppress(InputError):
        time = time or guess_time(table, patient)
    with suppress(InputError):
        score = score or (guess_score(table, patient, time) if patient and time else None)
    first, second, third = st.columns(3)
    with first:
        two = "Choose two columns if it takes both to tell patients apart, such as site and number."
        _bound(st.multiselect, "Patient", "patient", list(patient), options=table.columns, help=two)
    with second:
        _bound(st.selectbox, "Time", "time", time, options=table.columns, resets={"step": None})
    with third:
        fresh = {"range": None, "mcid": None, "better": "lower"}
        _bound(st.selectbox, "Score", "score", score, options=table.columns, resets=fresh)


def reading_or_question(table: Table, mapping: Mapping) -> Reading:
    """Stops the page at the first thing that the file leaves open."""
    remembered = st.session_state.get("reading")
    if remembered and remembered[0] == (table, mapping):
        return remembered[1]
    try:
        reading = read_cohort(table, mapping)
    except Question as question:
        _ask(question, mapping)
    except InputError as error:
        st.error(md(error), icon=":material/error:")
    else:
        st.session_state["reading"] = ((table, mapping), reading)
        return reading
    if mapping != Mapping():
        st.button("Start again from the guesses", on_click=choose, kwargs=dict(Mapping()))
    st.caption("The first rows of the file")
    st.dataframe(table.cells.head(50).iloc[:, :60], height=280)
    st.stop()


def _ask(question: Question, mapping: Mapping) -> None:
    st.warning(md(question), icon=":material/help:")
    if question.setting in ("patient", "time", "score") and len(question.choices) > 6:
        st.write(f"Choose the {question.setting} above.")
        return
    with st.container(horizontal=True):
        for value, meaning in question.choices.items():
            earlier = getattr(mapping, question.setting)
            answer = (*earlier, value) if isinstance(earlier, tuple) else value
            st.button(md(meaning), on_click=choose, kwargs={question.setting: answer})
    if question.setting == "missing":
        with st.expander("Or correct the score's range"):
            range_choice(mapping.range, "")


def range_choice(known: tuple[float, float] | None, name: str) -> None:
    with st.form(f"range_{name}_{known}", border=False):
        low, high, button = st.columns(3, vertical_alignment="bottom")
        lowest = low.number_input(
            "Lowest possible score", value=known[0] if known else 0.0, format="%g"
        )
        highest = high.number_input("Highest possible score", value=known and known[1], format="%g")
        if button.form_submit_button("Set the range") and highest is not None:
            choose(range=(lowest, highest))
            st.rerun()


def study_choices(reading: Reading) -> None:
    mapping, study = reading.mapping, reading.as_read.study
    offered = list(dict.fromkeys([*mapping.covariates, *reading.steady]))
    wide, narrow = st.columns([2, 1])
    with wide:
        _bound(
            st.multiselect,
            "Covariates (optional)",
            "covariates",
            list(mapping.covariates),
            options=offered,
            wrap=False,
            placeholder="None" if offered else "The file has no baseline columns",
            help="Things known at baseline, such as biomarkers, that might predict the course.",
        )
    with narrow:
        arms = [NO_ARM, *dict.fromkeys([*reading.steady, *([study.arm] if study.arm else [])])]
        about = "Groups the charts. To let it steer forecasts, make it a covariate too."
        _bound(st.selectbox, "Arm", "arm", study.arm or NO_ARM, options=arms, help=about)

    scale = study.scale
    summary = f"{scale.low:g} to {scale.high:g}, {mapping.better} is better"
    title = f"Scale and time step: {summary}, a step of {study.step:g}"
    with st.expander(md(title) if reading.ranged else "Scale and time step", key="scale_settings"):
        if reading.ranged and (mapping.range or known_scale(mapping.score or "")):
            range_choice((scale.low, scale.high), scale.name)
        better, mcid, step = st.columns(3)
        with better:
            _bound(
                st.selectbox,
                "Better scores are",
                "better",
                mapping.better,
                options=["lower", "higher"],
            )
        positive = {"min_value": 1e-6, "format": "%g", "step": 1.0}
        with mcid:
            _bound(st.number_input, "Smallest change that matters", "mcid", scale.mcid, **positive)
        with step:
            _bound(
                st.number_input, f"Time step ({study.time_unit}s)", "step", study.step, **positive
            )
