"""Did the fit work?"""

import pandas as pd
import streamlit as st

from core.errors import counted
from core.ssm.fit import MAX_DRAWS, MAX_R_HAT, MIN_ESS, Settings
from core.ssm.readings import plain_parameters
from core.workspace.outputs import forecast_csv, summary_csv
from pages.shared import state
from pages.shared.course import show_course
from pages.shared.fits import finished_fit
from pages.shared.text import md
from pages.shared.widgets import answer, csv_button

FEW_PATIENTS = 10

st.title("Fit", anchor=False)
loaded = finished_fit()
fit = loaded.fit
study, convergence = fit.cohort.study, fit.convergence

with st.container(horizontal=True, vertical_alignment="center"):
    verdict = "The fit worked" if convergence.converged else "The fit is unreliable"
    patients = counted(len(fit.cohort.baseline), "patient")
    answer(md(f"{verdict}: {study.title}, {study.scale.name}, {patients}."))
    if st.button("See the forecasts", type="primary", icon=":material/arrow_forward:"):
        st.switch_page(state.page("patients"))
if convergence.converged:
    st.write(
        f"{convergence.chains} independent runs reached the same answer. "
        "Whether the model suits these patients shows in how well its lines follow the dots."
    )
if len(fit.cohort.baseline) < FEW_PATIENTS:
    st.info("With so few patients, forecasts lean heavily on the model's prior assumptions.")
show_course(loaded, "score", study.scale.responses[0])

st.subheader("What the model learned", anchor=False)
quantities = plain_parameters(fit).to_dict("records")
for row in (quantities[:3], quantities[3:]):
    for column, quantity in zip(st.columns(3, border=True), row, strict=True):
        column.metric(quantity["quantity"], f"{quantity['median']:.1f} {quantity['unit']}")
        interval = f"90% interval {quantity['lower90']:.1f} to {quantity['upper90']:.1f}."
        column.caption(md(f"{quantity['meaning']} {interval}"))

if fit.covariates:
    with st.expander("What was done to each covariate"):
        accounts = [(covariate.column, covariate.account) for covariate in fit.covariates]
        st.dataframe(pd.DataFrame(accounts, columns=["Column", "Use"]), hide_index=True)

with st.expander("Statistical detail"):
    st.write(
        f"{convergence.chains} chains of {convergence.draws:,} draws at a target acceptance of "
        f"{convergence.target_accept}. Worst R-hat {convergence.r_hat:.3f} (at most {MAX_R_HAT} "
        f"passes), smallest ESS {convergence.ess:,.0f} (at least {MIN_ESS} passes), "
        f"{counted(convergence.divergences, 'divergence')}. Values are in score points a step."
    )
    st.dataframe(fit.summary.round(3), hide_index=True)
    with st.form("refit", border=False):
        seed, draws, button = st.columns(3, vertical_alignment="bottom")
        chosen = {
            "seed": seed.number_input("Seed", 0, 10**9, min(fit.settings.seed, 10**9)),
            "draws": draws.number_input(
                "Fewest draws a chain", 100, MAX_DRAWS, fit.settings.draws, 500
            ),
        }
        if button.form_submit_button("Fit with these settings"):
            state.start_fit(fit.cohort, Settings.checked(dict(fit.settings) | chosen, "A setting"))
            st.rerun()

prefix = "simulated-" if study.simulated else ""
with st.container(horizontal=True):
    csv_button("Parameters", lambda: summary_csv(fit), f"{prefix}summary.csv")
    csv_button(
        "Every forecast", lambda: forecast_csv(fit, loaded.forecasts), f"{prefix}forecast.csv"
    )
