"""One patient's forecast, and typing in her visits."""

from collections.abc import Callable
from dataclasses import replace
from itertools import batched

import numpy as np
import pandas as pd
import streamlit as st

from pages.shared import address
from pages.shared.charts import chart
from pages.shared.forecasting.loaded import Loaded
from pages.shared.text import md
from pages.shared.widgets import answer
from undercurrent.arrays import Floats
from undercurrent.errors import InputError
from undercurrent.figures.fan import chance_bars, fan_chart
from undercurrent.figures.style import forecast_percent
from undercurrent.ssm.cohort import History, Study
from undercurrent.ssm.fit import Fit
from undercurrent.ssm.forecast.forecaster import check_history
from undercurrent.ssm.forecast.outcomes import (
    ALIVE,
    IMPROVED,
    STEPS_PAST_THE_DATA,
    WORSENED,
    chance_column,
    change_words,
    meaningful_change,
    outcomes,
)
from undercurrent.ssm.forecast.readings import forecast_reading, score_words
from undercurrent.ssm.models.common.draws import Forecast
from undercurrent.words import listing, rounded


def patient_choice(loaded: Loaded) -> str:
    """She is remembered by her place in the cohort, which is the same when presenting."""
    patients, place = loaded.fit.cohort.patients, f"place_{loaded.saved.key}"
    key = f"patient_{loaded.saved.key}_{loaded.numbered}"
    if (asked := address.arrived_with("patient") or "").isdecimal():
        st.session_state[place] = min(max(int(asked), 1), len(patients)) - 1
    first_living = int(loaded.fit.cohort.survival[1].argmin())
    st.session_state[key] = patients[st.session_state.setdefault(place, first_living)]
    address.hold(patient=st.session_state[place] + 1)
    return st.selectbox(
        "Patient",
        patients,
        filter_mode="contains",
        key=key,
        on_change=lambda: open_patient(loaded, st.session_state[key]),
    )


def open_patient(loaded: Loaded, patient: str) -> None:
    st.session_state[f"place_{loaded.saved.key}"] = loaded.fit.cohort.patients.index(patient)


def time_choice(loaded: Loaded, times: Floats, history: History | None = None) -> float:
    """A visit typed past the cohort's last gets a slider of its own, which starts after it."""
    cohort, study = loaded.fit.cohort, loaded.fit.cohort.study
    last = max(cohort.last_step, int(study.steps(history.times)[-1]) if history else 0)
    key, options = f"time_{loaded.saved.key}_{last}", times[1:].tolist()
    address.bind("time", key, options, float(times[last + STEPS_PAST_THE_DATA]))
    return st.select_slider(
        f"Forecast for {study.time_unit}",
        options,
        format_func=lambda time: f"{round(time, 2):g}",
        key=key,
        persist_state="session",
    )


def typed_visits(key: str) -> dict[float, float]:
    return st.session_state.setdefault("typed_visits", {}).setdefault(key, {})


def with_visits(history: History | None, typed: dict[float, float]) -> History:
    known = history or History(np.empty(0), np.empty(0))
    times, scores = [*known.times, *typed], [*known.scores, *typed.values()]
    return replace(known, times=np.array(times), scores=np.array(scores))


def visit_form(key: str, study: Study, history: History) -> None:
    """`history` already holds the visits that were typed under `key`."""
    typed, count = typed_visits(key), len(history.times)
    time_key, score_key = f"visit_time_{key}_{count}", f"visit_score_{key}_{count}"

    def add() -> None:
        time, score = st.session_state[time_key], st.session_state[score_key]
        try:
            if time is None or score is None:
                raise InputError(f"Type both the {study.time_unit} and the score.")
            check_history(with_visits(history, {time: score}), study)
            typed[time] = score
        except InputError as error:
            st.session_state["visit_error"] = error

    following = float(study.nearest(history.times[-1] + study.step)) if count else study.start
    with st.form(f"visit_{key}", border=False):
        above = st.empty()
        if error := st.session_state.pop("visit_error", None):
            above.error(md(error), icon=":material/error:")
        time, score, buttons = st.columns([1, 1, 2], vertical_alignment="bottom")
        unit = study.time_unit.capitalize()
        time.number_input(unit, value=following, step=study.step, format="%g", key=time_key)
        name = md(f"{study.scale.name} ({study.scale.range_words})")
        score.number_input(name, value=None, step=1.0, format="%g", key=score_key)
        with buttons.container(horizontal=True):
            st.form_submit_button("Add visit", on_click=add, type="primary")
            st.form_submit_button("Clear typed visits", on_click=typed.clear, disabled=not typed)


def typed_words(typed: dict[float, float], study: Study) -> str:
    visits = ", ".join(f"{score:g} at {study.when(time)}" for time, score in sorted(typed.items()))
    return md(f"Typed in, and not saved with the fit: {visits}.")


def show_forecast(
    loaded: Loaded,
    name: str,
    history: History,
    forecast: Callable[[History], Forecast],
    known_until: float,
    time: float,
) -> None:
    cohort, change = loaded.fit.cohort, meaningful_change(loaded.fit, history.scores[0])
    study, scale = cohort.study, cohort.study.scale
    table = outcomes(forecast(history.until(known_until)), scale, history.scores[0], change)
    at = table[table["time"] == time].iloc[0]

    answer(md(forecast_reading(study, name, at, time > known_until)))
    picture, chances = st.columns([7, 3])
    with picture:
        chart(fan_chart(cohort, table, history, known_until, time), "fan")
    if at.get(ALIVE) == 0:
        chances.caption(md(f"The record ends with a death at {study.when(history.followed)}."))
        return
    with chances:
        _chances(at, study, history, change)
    hollow = (
        " Hollow dots came later, and were not used." if known_until < history.times[-1] else ""
    )
    beyond = (
        f" No patient was seen after {study.when(cohort.last_time)}, so this assumes "
        "that the pattern continues."
        if time > cohort.last_time
        else ""
    )
    middle, low, high = (
        score_words(at[f"latent_{n}"], study) for n in ("median", "lower90", "upper90")
    )
    bands = f" Bands: {scale.band_source}." if scale.band_source else ""
    living = " Scores are those if the patient is alive." if ALIVE in at else ""
    st.caption(
        md(
            f"Dots are recorded scores.{hollow} Blue is the severity beneath them, free of "
            f"measurement noise: {middle} ({low} to {high}) "
            f"at {study.when(time)}. It lies in the inner band half the time, and in the outer one "
            f"9 times in 10. A visit adds noise, so the orange range is wider.{living}{beyond}"
            f"{bands}"
        )
    )


def _chances(at: pd.Series, study: Study, history: History, change: float) -> None:
    scale = study.scale
    if scale.higher_is_better is None:
        st.caption(
            "For chances of improvement, say whether lower or higher is better, and fit again."
        )
        return
    rows = [
        (response.name, at[chance_column(response.name)])
        for response in sorted(scale.responses, key=lambda response: response.share)
        if response.score is not None or history.scores[0] != scale.best  # or she has no room
    ]
    rows += [(f"At least {rounded(change)} better", at[IMPROVED])]
    rows += [(f"At least {rounded(change)} worse", at[WORSENED])]
    lines = [f"| {md(name)} | **{md(forecast_percent(chance))}** |" for name, chance in rows]
    if at.get(ALIVE, 1) < 1:
        lines[:0] = f"| Alive | **{md(forecast_percent(at[ALIVE]))}** |", "| *And if so:* | |"
    st.markdown(
        "\n".join([f"| At {md(study.when(at['time']))} | Chance |", "| --- | --: |", *lines])
    )
    st.caption(
        md(
            f"Against a score of {history.scores[0]:g} at {study.when(history.times[0])}. "
            f"A change of {rounded(change)} {change_words(scale)}."
        )
    )
    if scale.bands:
        chart(
            chance_bars({band.name: at[chance_column(band.name)] for band in scale.bands}), "bands"
        )


def covariate_form(key: str, fit: Fit) -> dict[str, float | str | None]:
    """A new patient's covariates. Those far outside the cohort's are pointed out."""
    if not fit.covariates:
        return {}
    remembered = st.session_state.setdefault(f"covariates_{key}", {})
    panel = st.expander("Covariates", key=f"covariates_open_{key}", on_change="rerun")
    for row in batched(fit.covariates if panel.open else (), 5, strict=False):
        for column, covariate in zip(panel.columns(5), row, strict=False):
            name, widget_key = covariate.column, f"{key}_{covariate.column}"
            st.session_state.setdefault(widget_key, remembered.get(name))
            if covariate.categories:
                hint = covariate.categories[0]
                remembered[name] = column.selectbox(
                    md(name), covariate.categories, None, key=widget_key, placeholder=hint
                )
            else:
                remembered[name] = column.number_input(
                    md(name), value=None, format="%g", key=widget_key, placeholder="average"
                )
    given = {name: value for name, value in remembered.items() if value is not None}
    typed = listing(
        (
            f"{name} {value if isinstance(value, str) else f'{value:g}'}"
            for name, value in given.items()
        ),
        30,
    )
    st.caption(
        md(f"{f'Using {typed}. ' if given else ''}Empty covariates take the average or default.")
    )
    for name, value in given.items():
        seen = fit.cohort.baseline[name]
        if not isinstance(value, str) and not seen.min() <= value <= seen.max():
            st.warning(
                md(
                    f"{name} ran from {seen.min():g} to {seen.max():g} in the cohort, "
                    f"so {value:g} is beyond the data."
                )
            )
    return given
