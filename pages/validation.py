"""Is it better than something simple, and are its intervals honest?"""

from collections.abc import Callable

import pandas as pd
import streamlit as st

from pages.shared import address, look
from pages.shared.charts import chart
from pages.shared.forecasting import analyses
from pages.shared.forecasting.fits import finished_fit
from pages.shared.text import md
from pages.shared.widgets import answer, choose_view, csv_button, results_table
from undercurrent.figures.comparisons import by_model, labelled_lines, rivals_chart
from undercurrent.ssm.validation import metrics
from undercurrent.ssm.validation.metrics import Plan
from undercurrent.ssm.validation.survival import survival_verdict
from undercurrent.tables.export import to_csv

MEASURES = {"crps": "Typical error (CRPS, points)", "lpd": "Fit to what happened (log density)"}

heading = st.container(horizontal=True, vertical_alignment="center")
heading.title("Validation", anchor=False)
loaded = finished_fit()
study, patients = loaded.fit.cohort.study, loaded.saved.request.patients

plan = Plan.typed(loaded.fit.cohort, loaded.fit.settings.model)
fitted_model, *others = plan.models
if not look.is_presenting():
    with heading.popover("Options"):
        rivals = st.pills(
            f"Set {fitted_model} against",
            others,
            selection_mode="multi",
            default=others,
            format_func=metrics.in_words,
        )
        folds = st.number_input("Folds of patients", 2, max(2, min(20, patients)), plan.folds)
        refit = st.checkbox("Fit again at every cut-off, as the paper does. It is much slower")
        plan = Plan(models=(fitted_model, *rivals), folds=folds, refit=refit)
        chosen = loaded.saved, plan
        st.button("Validate with these", on_click=analyses.start, args=chosen, disabled=not rivals)

saved = next((s for s in analyses.validations(loaded) if s.model_count > 1), None)
if saved is None:
    answer("Would these forecasts have been right for patients whom the model had never seen?")
    st.write(
        "Some patients are set aside. The model learns from the rest, and then forecasts each "
        "later visit of those set aside from their earlier ones. Simpler methods get the same task."
    )
    st.button("Validate", type="primary", on_click=analyses.start, args=(loaded.saved, plan))
    address.stop()
if not analyses.is_ready(saved):
    address.stop()

analysis = saved.key


def once[T](name: str, make: Callable[[], T]) -> T:
    return loaded.once(f"{analysis} {name}", make)


scores = analyses.table(loaded, saved, "scores")
table = once("next", lambda: metrics.summary(metrics.next_visits(scores), study.scale))
lead = scores["model"].iloc[0]
lead_error = table.loc[table["model"] == lead, "crps"].item()
# A blind guess would squash every chart.
guesses = metrics.guesses(model for model in table["model"] if model != lead)
fair = once("fair", lambda: scores[~scores["model"].isin(guesses)])
answer(md(once("verdict", lambda: metrics.verdict(scores, study.scale))))


def named(table: pd.DataFrame) -> dict[str, pd.DataFrame]:
    return {metrics.in_words(model, short=True): rows for model, rows in by_model(table).items()}


def errors() -> None:
    chart(rivals_chart(table, lead, study.simulated), "errors")
    crps = table.set_index("model")["crps"]
    blind = "".join(f" A blind guess is off by {crps[guess]:.3g}." for guess in guesses[:1])
    st.caption(
        f"At the next visit, {metrics.in_words(lead)} is typically off by {lead_error:.3g} points "
        f"(CRPS).{blind} A line that stays clear of zero is more than chance: it spans two "
        "standard errors each way. MMRM is the repeated-measures model that trials usually use."
    )


def curve(name: str) -> None:
    metric = address.bind("measure", "validation_measure", MEASURES, "crps")
    st.radio(
        "Measure",
        MEASURES,
        format_func=MEASURES.__getitem__,
        key="validation_measure",
        horizontal=True,
        label_visibility="collapsed",
    )
    if name == "learning":
        make, x_title = metrics.learning_curve, f"Last {study.time_unit} seen"
        meaning = "Forecasts should improve with each visit. How far they look is allowed for."
    else:
        make, x_title = metrics.by_horizon, f"{study.units.capitalize()} ahead"
        meaning = "Forecasts further ahead are harder."
    curves = once(f"{name} {metric}", lambda: named(make(fair, study, metric)))
    chart(labelled_lines(curves, x_title, MEASURES[metric], study.simulated), name)
    st.caption(f"{meaning} A lower error is better, and so is a higher fit.")


def honesty() -> None:
    curves = once("honesty", lambda: named(metrics.calibration(metrics.next_visits(fair))))
    titles = ("Said to fall below this, of 100", "Did fall below, of 100")
    chart(labelled_lines(curves, *titles, study.simulated, diagonal=True), "calibration")
    st.caption("An honest model follows the dotted line.")


def numbers() -> None:
    which = st.radio("Forecasts", ("The next visit", "Every later visit"), horizontal=True)
    shown = table
    if which != "The next visit":
        shown = once("later", lambda: metrics.summary(scores, study.scale))
    shares = ["accuracy", "probabilistic_accuracy", "coverage50", "coverage90"]
    results_table(shown, study.file_name("validation.csv"), chances=shares)
    st.caption(
        f"A forecast is accurate if it is within {metrics.small_error(study.scale):g} points. "
        f"Differences are from {lead}, with their standard errors."
    )
    file_name = study.file_name("scores.csv")
    csv_button("Every forecast's score", lambda: to_csv(scores[metrics.SCORES]), file_name)


def who_lives() -> None:
    st.markdown(f"**{md(survival_verdict(survival, study))}**")
    results_table(survival, study.file_name("survival.csv"))
    st.caption(
        "Concordance is the share of pairs put in the right order: 0.5 is a coin's, and higher is "
        "better. The Brier score is the squared error of the chances, so lower is better."
    )


survival = once("survival", saved.survival)
VIEWS = {
    "Which is best?": errors,
    **({"Who lives?": who_lives} if len(survival) and not metrics.unconverged(scores) else {}),
    "As visits come in": lambda: curve("learning"),
    "Further ahead": lambda: curve("horizon"),
    "Are the ranges honest?": honesty,
    "All the numbers": numbers,
}
if look.is_presenting():
    del VIEWS["All the numbers"]
choose_view(VIEWS, "validation_view")()
for model, reason in saved.result().refusals.items():
    st.caption(md(f"{metrics.in_words(model, short=True)} was left out. {reason}"))
