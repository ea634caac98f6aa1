"""What happens to this patient?"""

import pandas as pd
import streamlit as st
from streamlit import column_config as columns

from pages.shared import address
from pages.shared.forecasting.course import show_course
from pages.shared.forecasting.fits import finished_fit
from pages.shared.forecasting.loaded import Loaded
from pages.shared.forecasting.patient import (
    covariate_form,
    open_patient,
    patient_choice,
    show_forecast,
    time_choice,
    typed_visits,
    typed_words,
    visit_form,
    with_visits,
)
from pages.shared.text import md
from pages.shared.widgets import answer, csv_button
from undercurrent.ssm.forecast.outcomes import ALIVE, chance_column, patients_at
from undercurrent.tables.export import to_csv

ONE, ALL, ARMS, NEW = "One patient", "All patients", "Course by arm", "New patient"


def one_patient(loaded: Loaded) -> None:
    cohort, forecaster = loaded.fit.cohort, loaded.forecaster
    who, when, view = st.columns([2, 4, 4], gap="medium")
    with who:
        patient = patient_choice(loaded)
    key = f"{loaded.saved.key}_{cohort.patients.index(patient)}"
    history = with_visits(cohort.histories[patient], typed_visits(key))
    times, known_until = forecaster.grid(history), history.last_contact
    contacts = sorted({*history.times.tolist(), known_until})
    with when:
        time = time_choice(loaded, times, history)
    if len(contacts) > 1:
        if st.session_state.get("known_for") != (visits := (key, contacts)):
            st.session_state.update(known_for=visits, known_until=known_until)
        address.bind("after", "known_until", contacts, known_until)
        after = "at" if cohort.study.follows_survival else "after the visit in"
        known_until = view.select_slider(
            f"As it stood {after} {cohort.study.time_unit}",
            contacts,
            format_func=lambda visit: f"{round(visit, 2):g}",
            key="known_until",
        )
    name = patient if patient.lower().startswith("patient") else f"patient {patient}"
    show_forecast(
        loaded,
        name,
        history,
        lambda h: forecaster.for_patient(patient, h, times),
        known_until,
        time,
    )
    if typed := typed_visits(key):
        st.caption(typed_words(typed, cohort.study))
    if history.died:
        return
    label = "Add a visit. The forecast follows at once, with no new fit"
    with (panel := st.expander(label, key="adding_visit", on_change="rerun")):
        if panel.open:
            visit_form(key, cohort.study, history)


def all_patients(loaded: Loaded) -> None:
    cohort, study = loaded.fit.cohort, loaded.fit.cohort.study
    with st.columns(2)[0]:
        time = time_choice(loaded, loaded.forecaster.grid())
    table, (until, died) = patients_at(cohort, loaded.forecasts, time), cohort.survival
    if ALIVE in table:
        table["died"] = pd.Series(until).where(died)
    chances = {
        chance_column(response.name): response.name for response in study.scale.responses[:1]
    }
    beyond = ", which is beyond the data," if time > cohort.last_time else ""
    outlook = f"the average score would be {table['score_mean'].mean():.3g}"
    everyone = f"of {len(table):,} patients"
    if ALIVE in table:
        outlook = f"about {table[ALIVE].sum():,.0f} {everyone} would be alive"
    elif chances:
        [(chance, name)] = chances.items()
        outlook = f"about {table[chance].sum():,.0f} {everyone} would show {name}"
    chances |= {ALIVE: "being alive"} if ALIVE in table else {}
    answer(md(f"At {study.when(time)}{beyond or ','} {outlook}."))

    def open_clicked() -> None:
        for row, _ in st.session_state["cohort_table"]["selection"]["cells"]:
            open_patient(loaded, table["patient"].iloc[row])
            st.session_state["patients_tab"] = ONE

    def number(title: str, meaning: str | None = None) -> object:
        return columns.NumberColumn(title, format="%.1f", help=meaning)

    shown = {
        "patient": "Patient",
        **({"arm": "Arm"} if study.arm else {}),
        "visits": "Visits",
        "first_score": number("First score"),
        "last_score": number("Last score"),
        "last_seen": columns.NumberColumn(f"Last {study.time_unit}", format="%.4g"),
        **(
            {"died": columns.NumberColumn(f"Died, {study.time_unit}", format="%.4g")}
            if ALIVE in table
            else {}
        ),
        "score_median": number("Forecast", "The middle of the forecast of the recorded score."),
        "score_lower90": number("Low", "1 time in 20 the score will be lower."),
        "score_upper90": number("High", "1 time in 20 the score will be higher."),
    }
    for chance, name in chances.items():
        shown[chance] = columns.ProgressColumn(
            f"Chance of {name}", format="%.0f%%", min_value=0, max_value=100
        )
    st.dataframe(
        table.assign(**{chance: 100 * table[chance] for chance in chances})[list(shown)],
        hide_index=True,
        column_config=shown,  # type: ignore[arg-type]
        key="cohort_table",
        on_select=open_clicked,
        selection_mode="single-cell",
        placeholder="",
    )
    living = " Scores are those if the patient is alive." * (ALIVE in table)
    st.caption(f"Click a heading to sort, or a patient to open that forecast.{living}")
    csv_button("Download", lambda: to_csv(table), study.file_name("patients.csv"))


def by_arm(loaded: Loaded) -> None:
    study = loaded.fit.cohort.study
    responses = {response.name: response for response in study.scale.responses}
    mean = "Mean score"
    shown = address.bind("measure", "course_measure", [mean, *responses], mean)
    st.segmented_control(
        "Show",
        [mean, *responses],
        key="course_measure",
        required=True,
        label_visibility="collapsed",
    )
    show_course(loaded, responses.get(shown))
    if study.arm and not loaded.fit.knows_arm:
        st.caption("The model was not told the arm, so its lines understate any difference.")


def new_patient(loaded: Loaded) -> None:
    study, forecaster, key = loaded.fit.cohort.study, loaded.forecaster, f"new_{loaded.saved.key}"
    history = with_visits(None, typed_visits(key))
    if not len(history.times):
        st.write("Type a new patient's scores, a visit at a time. One is enough for a forecast.")
    visit_form(key, study, history)
    if typed := typed_visits(key):
        st.caption(typed_words(typed, study))
    covariates = covariate_form(key, loaded.fit)
    if study.arm and loaded.fit.knows_arm and study.arm not in study.covariates:
        cohort = loaded.fit.cohort
        arms = dict(zip(cohort.arms, cohort.baseline[study.arm], strict=True))
        arm = st.selectbox("Arm", sorted(arms), None, placeholder="Unknown: the average", width=300)
        covariates[study.arm] = arms.get(arm)
    if len(history.times):
        times = forecaster.grid(history)
        with st.columns(2)[0]:
            time = time_choice(loaded, times, history)
        show_forecast(
            loaded,
            "the new patient",
            history,
            lambda visits: forecaster.for_new_patient(visits, covariates, times),
            float(history.times[-1]),
            time,
        )


heading = st.container(horizontal=True, vertical_alignment="bottom")
heading.title("Patients", anchor=False, width="content")
loaded = finished_fit()
heading.caption(md(f"{loaded.fit.cohort.study.title} · {loaded.fit.cohort.study.scale.name}"))
views = {ONE: one_patient, ALL: all_patients, ARMS: by_arm, NEW: new_patient}
address.bind("view", "patients_tab", views, ONE)
for tab, view in zip(
    st.tabs(list(views), key="patients_tab", on_change="rerun"), views.values(), strict=True
):
    if tab.open:
        with tab:
            view(loaded)
