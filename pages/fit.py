"""Did the fit work?"""

import streamlit as st

from pages.shared import address, state
from pages.shared.forecasting import fit_checks
from pages.shared.forecasting.course import show_course
from pages.shared.forecasting.fits import finished_fit
from pages.shared.problems import guarded
from pages.shared.text import md
from pages.shared.widgets import answer, choose_view, csv_button
from undercurrent.ssm.models import MODELS
from undercurrent.ssm.models.interface import Priors, StateSpaceModel
from undercurrent.words import counted
from undercurrent.workspace.outputs import forecast_csv, summary_csv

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
    [name for name, model in MODELS.items() if not model.is_reference or name == fit.model.name],
    default=fit.settings.model,
    required=True,
    format_func=lambda model: f"{MODELS[model].title} model",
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
show_course(loaded)

views = {
    "What the model learned": fit_checks.learned,
    "Who left?": fit_checks.who_left,
    "Did the runs agree?": fit_checks.runs,
    "Does it behave like the data?": fit_checks.simulations,
    "Priors and settings": fit_checks.settings,
}
if not isinstance(fit.model, StateSpaceModel):
    views = {name: v for name, v in views.items() if v in (fit_checks.who_left, fit_checks.runs)}
choose_view(views, "fit_view")(loaded)

with st.container(horizontal=True):
    csv_button("Parameters", lambda: summary_csv(fit), study.file_name("summary.csv"))
    csv_button(
        "Every forecast",
        lambda: forecast_csv(fit, loaded.forecasts),
        study.file_name("forecast.csv"),
    )
