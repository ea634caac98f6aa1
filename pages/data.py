"""Was my file read correctly?"""

import streamlit as st

from core.errors import InputError, Question, counted
from core.examples.trial import FILE_NAME, template_file, trial_file, trial_mapping
from core.figures.cohort import MOST_TRAJECTORIES, trajectories
from core.ssm.cohort import Cohort
from core.ssm.intake.mapping import Mapping
from core.ssm.outcomes import observed_course
from core.tables.export import to_csv
from core.tables.reading import read_table
from pages.shared import mapping_form, state
from pages.shared.text import md
from pages.shared.widgets import answer, chart, csv_button


def take_upload() -> None:
    if (upload := st.session_state["upload"]) is None:
        return
    try:
        st.session_state["source"] = (read_table(upload.getvalue(), upload.name), Mapping())
    except InputError as error:
        st.session_state["source"] = error


def headline(cohort: Cohort) -> None:
    study = cohort.study
    answer(
        md(
            f"{study.title}: {counted(len(cohort.baseline), 'patient')}, "
            f"{counted(len(cohort.visits), f'{study.scale.name} score')}, "
            f"{study.when(study.start)} to {round(cohort.last_time, 1):g}."
        )
    )


def picture(cohort: Cohort) -> None:
    observed = observed_course(cohort, cohort.study.scale.responses[0])
    chart(trajectories(cohort, observed), "trajectories")
    some = f" ({MOST_TRAJECTORIES:,} are drawn)" if len(cohort.baseline) > MOST_TRAJECTORIES else ""
    st.caption(f"Each thin line is one patient{some}. A missed visit is never filled in.")
    table = st.expander("The cohort as it was read", key="as_read", on_change="rerun")
    if table.open:
        with table:
            st.dataframe(cohort.table().head(10_000), hide_index=True)
            prefix = "simulated-" if cohort.study.simulated else ""
            csv_button("Download", lambda: to_csv(cohort.table()), f"{prefix}cohort.csv")


st.title("Data", anchor=False)
source = st.session_state.get("source")
st.file_uploader(
    "A CSV file with one row a visit: the patient, the time and the score",
    key="upload",
    on_change=take_upload,
    label_visibility="collapsed" if isinstance(source, tuple) else "visible",
)

if not isinstance(source, tuple):
    if source is not None:
        st.error(md(source), icon=":material/error:")
    with st.container(horizontal=True):
        if st.button("Use the simulated trial"):
            st.session_state["source"] = (read_table(trial_file(), FILE_NAME), trial_mapping())
            st.rerun()
        csv_button("A small template", template_file, "simulated-template.csv")
        csv_button("A template with biomarkers", trial_file, "simulated-eczema-trial.csv")
    if source is None and (saved := state.current_fit()):
        headline(saved.cohort())
        picture(saved.cohort())
    st.stop()

table, mapping = source
mapping_form.column_choices(table, mapping)
reading = mapping_form.reading_or_question(table, mapping)
try:
    cohort = reading.cohort
except Question as question:
    st.warning(md(question), icon=":material/help:")
    mapping_form.range_choice(None, reading.as_read.study.scale.name)
    st.stop()

mapping_form.study_choices(reading)
with st.container(horizontal=True, vertical_alignment="center"):
    headline(cohort)
    if st.button("Fit", type="primary", icon=":material/play_arrow:", width=120):
        state.start_fit(cohort)
        st.switch_page(state.page("fit"))
if reading.notes:
    st.info("\n".join(f"- {md(note)}" for note in reading.notes))
picture(cohort)
