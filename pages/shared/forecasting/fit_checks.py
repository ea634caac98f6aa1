"""The Fit page's views: what was learned, who left, the checks, and the settings."""

import numpy as np
import streamlit as st

from pages.shared import state
from pages.shared.charts import chart
from pages.shared.forecasting import analyses
from pages.shared.forecasting.loaded import Loaded
from pages.shared.text import md
from pages.shared.widgets import table_on_demand
from undercurrent.figures.chains import prior_and_posterior, rank_plot, trace_plot
from undercurrent.figures.comparisons import forest, labelled_lines, predictive_chart
from undercurrent.ssm.fit import MAX_DRAWS, MAX_R_HAT, MIN_ESS, Settings, named_draws
from undercurrent.ssm.forecast.readings import (
    PRIORS,
    plain_parameters,
    predictive_reading,
    recovery_reading,
)
from undercurrent.ssm.trials.dropout import ASSUMPTION, drop_out
from undercurrent.words import counted, rounded
from undercurrent.workspace.saved_analysis import SavedAnalysis


def learned(loaded: Loaded) -> None:
    quantities = loaded.once("learned", lambda: plain_parameters(loaded.forecaster))
    quantities = quantities.to_dict("records")
    for row in (quantities[:3], quantities[3:]):
        for column, quantity in zip(st.columns(3, border=True), row, strict=True):
            middle, low, high = (rounded(quantity[n]) for n in ("median", "lower90", "upper90"))
            column.metric(quantity["quantity"], f"{middle} {quantity['unit']}")
            interval = f"90% interval {low} to {high}."
            column.caption(md(f"{quantity['meaning']} {interval}"))


def who_left(loaded: Loaded) -> None:
    cohort = loaded.fit.cohort
    found = loaded.once("who left", lambda: drop_out(cohort))
    st.markdown(f"**{found.verdict(cohort)}**")
    if found.leavers:
        study, means = cohort.study, found.by_visit.rename(columns={"time": "x", "score": "y"})
        names = {True: "Left after this visit", False: "Came back"}
        curves = {names[left]: rows for left, rows in means.groupby("left")}
        titles = (study.time_unit.capitalize(), f"Mean {study.scale.with_unit}")
        chart(labelled_lines(curves, *titles, study.simulated), "dropout")
    st.caption(ASSUMPTION)


def runs(loaded: Loaded) -> None:
    fit, convergence = loaded.fit, loaded.fit.convergence
    if convergence.chains:
        st.write(
            f"{convergence.chains} independent runs of {convergence.draws:,} draws. Worst R-hat "
            f"{convergence.r_hat:.3f} (at most {MAX_R_HAT} passes), smallest ESS "
            f"{convergence.ess:,.0f} (at least {MIN_ESS} passes), "
            f"{counted(convergence.divergences, 'divergence')}."
        )
        draws = named_draws(fit.trace["posterior"].to_dataset())
        name, simulated = st.selectbox("Parameter", draws, width=300), fit.cohort.study.simulated
        left, right = st.columns(2)
        with left:
            chart(trace_plot(draws[name], name, simulated), "trace")
            st.caption("Each colour is a run. They should lie over each other, with no drift.")
        with right:
            chart(rank_plot(draws[name], simulated), "ranks")
            st.caption("If the runs agree, each has its fair share of every rank: the dotted line.")
    table_on_demand("Every parameter", fit.summary, fit.cohort.study.file_name("diagnostics.csv"))


def simulations(loaded: Loaded) -> None:
    saved, study = SavedAnalysis.of(loaded.saved, None), loaded.fit.cohort.study
    if not (saved.folder.exists() and analyses.is_whole(loaded, saved)):
        st.write("These checks simulate cohorts from the model, and set them beside yours.")
        st.button(
            "Run the checks", type="primary", on_click=analyses.start, args=(loaded.saved, None)
        )
        return
    if not analyses.is_ready(saved):
        return
    predictive, recovery, prior = (
        analyses.table(loaded, saved, n) for n in ("predictive", "recovery", "prior")
    )
    for column, source in zip(st.columns(2), ("prior", "posterior"), strict=True):
        with column:
            rows = predictive[predictive["source"] == source]
            st.markdown(f"**{predictive_reading(rows, source)}**")
            chart(predictive_chart(rows, study), source)
    st.caption("Lines are your patients. Bands hold 9 in 10 of the simulated cohorts.")
    name = st.selectbox("Parameter", prior.columns, width=300)
    left, right = st.columns(2)
    with left:
        posterior = loaded.fit.trace["posterior"][name].to_numpy().ravel()
        widths = [
            np.diff(np.quantile(draws, [0.05, 0.95]))[0] for draws in (posterior, prior[name])
        ]
        much = (
            "The data have settled this"
            if widths[0] < widths[1] / 2
            else "This still leans on its prior"
        )
        st.markdown(f"**{much}: its range is {widths[0] / widths[1]:.0%} of what it was before.**")
        chart(
            prior_and_posterior(prior[name].to_numpy(), posterior, name, study.simulated),
            "learning",
        )
    with right:
        st.markdown(f"**{recovery_reading(recovery)}**")
        rows = recovery[recovery["parameter"] == name]
        misses = rows[["median", "lower90", "upper90"]].sub(rows["truth"], axis=0)
        labels = [f"Simulated cohort {run}" for run in rows["run"]]
        chart(forest(labels, misses, f"{name}: estimate less the truth", True), "recovery")


def settings(loaded: Loaded) -> None:
    fit = loaded.fit
    with st.form("refit", border=False):
        st.caption(
            "What the model expects before it sees the data, in score points. Empty is the default."
        )
        priors = {
            name: column.number_input(
                PRIORS[name],
                value=getattr(fit.settings.priors, name),
                placeholder=f"{value:.3g}",
                format="%g",
            )
            for (name, value), column in zip(
                fit.prior_values.items(), st.columns(3) * 2, strict=False
            )
        }
        seed, draws, button = st.columns(3, vertical_alignment="bottom")
        chosen = {
            "priors": priors,
            "seed": seed.number_input("Seed", 0, 10**9, min(fit.settings.seed, 10**9)),
            "draws": draws.number_input(
                "Fewest draws a chain", 100, MAX_DRAWS, fit.settings.draws, 500
            ),
        }
        if button.form_submit_button("Fit with these settings"):
            state.start_fit(fit.cohort, Settings.checked(dict(fit.settings) | chosen, "A setting"))
            st.rerun()
