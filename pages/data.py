"""Was my file read correctly?"""

import streamlit as st

from pages.shared import address, state
from pages.shared.charts import chart
from pages.shared.forecasting import mapping_form
from pages.shared.forecasting.clarifying import ask
from pages.shared.forecasting.draft import Draft
from pages.shared.problems import show_error
from pages.shared.text import md
from pages.shared.widgets import answer, csv_button
from undercurrent.errors import InputError, Question
from undercurrent.examples.trial import FILE_NAME, template_file, trial_file, trial_mapping
from undercurrent.figures.cohort import MOST_TRAJECTORIES, trajectories
from undercurrent.ssm.cohort import Cohort
from undercurrent.ssm.forecast.outcomes import observed_course
from undercurrent.ssm.intake.mapping import Mapping
from undercurrent.ssm.intake.reading import Reading, measured_rows
from undercurrent.tables.export import to_csv
from undercurrent.tables.table import notes_table
from undercurrent.words import counted, listing


def take_upload() -> None:
    if upload := st.session_state["upload"]:
        st.session_state["draft"] = Draft([(upload.getvalue(), upload.name)], Mapping())
    else:
        st.session_state.pop("draft", None)


def headline(cohort: Cohort) -> None:
    study, name = cohort.study, cohort.study.scale.name
    noun = name if name.lower().endswith("score") else f"{name} score"
    deaths = f"{counted(cohort.survival[1].sum(), 'death')}, " * study.follows_survival
    answer(
        md(
            f"{study.title}: {counted(len(cohort.baseline), 'patient')}, "
            f"{counted(len(cohort.visits), noun)}, {deaths}"
            f"{study.when(study.start)} to {round(cohort.last_time, 1):g}."
        )
    )


def picture(cohort: Cohort) -> None:
    observed = observed_course(cohort)
    chart(trajectories(cohort, observed), "trajectories")
    some = f" ({MOST_TRAJECTORIES:,} are drawn)" if len(cohort.baseline) > MOST_TRAJECTORIES else ""
    st.caption(f"Each thin line is one patient{some}. A missed visit is never filled in.")
    table = st.expander("The cohort as it was read", key="as_read", on_change="rerun")
    if table.open:
        with table:
            st.dataframe(cohort.table().head(10_000), hide_index=True)
            csv_button(
                "Download", lambda: to_csv(cohort.table()), cohort.study.file_name("cohort.csv")
            )


def account(reading: Reading) -> None:
    """Everything that was changed or left out."""
    if reading.notes:
        st.info("\n".join(f"- {md(note)}" for note in reading.notes))
    if reading.unused:
        st.caption(md(f"Not used, and not saved: {listing(reading.unused, 25)}."))
    if any(len(note.rows) > 8 for note in reading.notes):
        csv_button(
            "Every row that these notes name",
            lambda: to_csv(notes_table(reading.notes)),
            "notes.csv",
        )


def confirm(draft: Draft) -> Reading | None:
    """The mapping's form. Returns the reading, unless something is still in the way."""
    table = None
    try:
        table, mapping = measured_rows(draft.source(), draft.mapping)
        mapping_form.column_choices(draft, table, mapping)
        draft.reading().check_direction()
        return draft.reading()
    except Question as question:
        ask(draft, question)
    except InputError as error:
        show_error(error)
    if draft.earlier:
        st.button("Undo my last choice", on_click=draft.undo, icon=":material/undo:")
    if table is not None:
        st.caption("The first rows of the file")
        st.dataframe(table.cells.head(50).iloc[:, :60], height=280, placeholder="")
    return None


heading = st.container(horizontal=True, vertical_alignment="center")
heading.title("Data", anchor=False)
draft = st.session_state.get("draft")
st.file_uploader(
    md(f"Reading {draft.files[0][1]}. Upload another file to replace it.")
    if draft
    else "Your file of visits: CSV, Excel, R, SPSS, Stata, SAS or Parquet",
    key="upload",
    on_change=take_upload,
)
if draft is None:
    with st.container(horizontal=True):
        if st.button("Use the simulated trial"):
            st.session_state["draft"] = Draft([(trial_file(), FILE_NAME)], trial_mapping())
            st.rerun()
        csv_button("A small template", template_file, "simulated-template.csv")
        csv_button("A template with biomarkers", trial_file, "simulated-eczema-trial.csv")
    if saved := state.current_fit():
        cohort = saved.cohort()
        headline(cohort)
        picture(cohort)
    address.stop()

reading = confirm(draft)
with heading:
    mapping_form.file_choices(draft, reading)
if reading:
    mapping_form.study_choices(draft, reading)
    with st.container(horizontal=True, vertical_alignment="center"):
        headline(reading.cohort)
        pressed = st.button("Fit", type="primary", icon=":material/play_arrow:", width=120)
    if pressed:
        try:
            state.start_fit(reading.cohort)
            draft.fitted = True
            address.switch_to("fit")
        except InputError as problem:
            show_error(problem)
    account(reading)
    picture(reading.cohort)
