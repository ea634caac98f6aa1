"""Did the fit work?"""

import streamlit as st

from core.ssm.fit import STATE_SPACE, Priors
from core.words import counted
from core.workspace.outputs import forecast_csv, summary_csv
from pages.shared import address, state
from pages.shared.forecasting import fit_checks
from pages.shared.forecasting.course import show_course
from pages.shared.forecasting.fits import finished_fit
from pages.shared.problems import guarded
from pages.shared.text import md
from pages.shared.widgets import answer, choose_view, csv_button

MODEL_NAMES = {"flexible": "Flexible model", "paper": "The paper's model"}

heading = st.container(horizontal=True, vertical_alignment="center")
heading.title("Fit", anchor=False)
loaded = finished_fit()
fit = loaded.fit
study, convergence = fit.cohort.study, fit.convergence

key = f"model_{loaded.saved.key}"


@guarded
def switch_model() -> None:
    """Priors are in one model's terms, so they do not carry over."""
    changes = {"model": st.session_state.pop(key), "priors": Priors()}
    state.start_fit(fit.cohort, fit.settings.model_copy(update=changes))


heading.segmented_control(
    "Model",
    dict.fromkeys([*STATE_SPACE, fit.settings.model]),
    default=fit.settings.model,
    required=True,
    format_func=lambda model: MODEL_NAMES.get(model, model),
    key=key,
    on_change=switch_model,
    label_visibility="collapsed",
)

with st.container(horizontal=True, vertical_alignment="center"):
    verdict = "The fit worked" if convergence.converged else "The fit is unreliable"
    patients = counted(len(fit.cohort.baseline), "patient")
    answer(md(f"{verdict}: {study.title}, {study.scale.name}, {patients}."))
    if st.button("See the forecasts", type="primary", icon=":material/arrow_forward:"):
        address.switch_to("patients")
if convergence.converged and convergence.chains:
    st.write(
        f"{convergence.chains} independent runs reached the same answer. "
        "Whether the model suits these patients shows in how well its lines follow the dots."
    )
show_course(loaded, "score", study.scale.responses[0])

views = {
    "What the model learned": fit_checks.learned,
    "Who left?": fit_checks.who_left,
    "Did the runs agree?": fit_checks.runs,
    "Does it behave like the data?": fit_checks.simulations,
    "Priors and settings": fit_checks.settings,
}
if fit.settings.model not in STATE_SPACE:
    views = {name: view for name, view in views.items() if name.endswith(("left?", "agree?"))}
choose_view(views, "fit_view")(loaded)

with st.container(horizontal=True):
    csv_button("Parameters", lambda: summary_csv(fit), study.file_name("summary.csv"))
    csv_button(
        "Every forecast",
        lambda: forecast_csv(fit, loaded.forecasts),
        study.file_name("forecast.csv"),
    )
