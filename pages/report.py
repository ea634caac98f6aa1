"""What do I send to my collaborators?"""

from contextlib import suppress
from functools import partial

import streamlit as st

from pages.shared import address, state
from pages.shared.forecasting.loaded import load
from pages.shared.networks import open_network
from pages.shared.text import md
from pages.shared.widgets import answer
from undercurrent.errors import InputError
from undercurrent.report.sections import MOST_PATIENTS, Contents, report
from undercurrent.workspace.saved_analysis import SavedAnalysis
from undercurrent.workspace.study_file import pack

st.title("Report", anchor=False)
answer("One file that opens in any browser, with no network, and prints.")
workspace = state.workspace()
forecasts, mechanisms = st.columns(2, border=True)

with forecasts:
    saved, patients, identifiers = state.current_fit(), [], False
    if saved is None or not saved.is_finished:
        saved = None
        st.write("There is no finished fit to include.")
        if st.button("Go to the fit"):
            address.switch_to("fit")
    elif st.checkbox(md(f"The fit of {saved.request.study.title}"), True):
        everyone = load(saved.folder).fit.cohort.patients
        patients = st.multiselect("Patients", everyone, everyone[:2], max_selections=MOST_PATIENTS)
        identifiers = st.checkbox("Show their identifiers, and not just numbers")
        if not any(validation.is_finished for validation in SavedAnalysis.validations(saved)):
            st.caption("It has not been validated, and the report will say so.")
            if st.button("Validate it first"):
                address.switch_to("validation")
    else:
        saved = None

with mechanisms:
    network, scenarios, files = None, [], []
    if st.checkbox("A network", saved is None):
        opened, known = open_network(None), {}
        for kept in workspace.scenarios(opened.key):
            with suppress(InputError):  # Home says what is wrong with it
                scenario = kept.scenario()
                scenario.answer(opened.network)
                known[kept.path.stem] = scenario
        chosen = st.multiselect("Scenarios", known, list(known), lambda key: known[key].name)
        network, scenarios = opened.network, [known[key] for key in chosen]
        files = [kept.path for kept in workspace.networks() if kept.path.stem == opened.key]
        files += [kept.path for kept in workspace.scenarios() if kept.path.stem in chosen]
        st.caption("Scenarios are saved under Compare, on the Questions page.")

contents = Contents(saved, patients, identifiers, network, scenarios)
st.download_button(
    "Download the report",
    lambda: report(contents),
    saved.request.study.file_name("report.html") if saved else "report.html",
    "text/html",
    type="primary",
    icon=":material/download:",
    on_click="ignore",
    disabled=saved is None and network is None,
)

st.divider()
st.write(
    "A colleague who has Undercurrent can open the study itself, on the Home page. That file holds "
    "every patient's identifier, scores and covariates. It leaves out the example networks, as "
    "every copy has them."
)
files += [saved.folder] if saved else []
study = partial(pack, workspace, files)
st.download_button("Save the study", study, "study.zip", on_click="ignore", disabled=not files)
