"""Which covariates matter?"""

import numpy as np
import pandas as pd
import streamlit as st

from pages.shared import address, look, state
from pages.shared.building.draft import start_from
from pages.shared.charts import chart
from pages.shared.forecasting import analyses
from pages.shared.forecasting.fits import finished_fit
from pages.shared.forecasting.patient import patient_choice
from pages.shared.problems import guarded
from pages.shared.text import md
from pages.shared.widgets import answer, choose_view, results_table
from undercurrent.bridge import network_start
from undercurrent.figures.comparisons import MOST_EFFECTS, effects_chart, labelled_lines
from undercurrent.ssm.cohort import History
from undercurrent.ssm.forecast.outcomes import change_words, meaningful_change, outcomes
from undercurrent.ssm.forecast.readings import misfit
from undercurrent.ssm.models import DEFAULT_MODEL, MODELS
from undercurrent.ssm.models.interface import Priors, StateSpaceModel
from undercurrent.ssm.trials.effects import as_recorded, effects
from undercurrent.ssm.validation.metrics import Plan, covariates_help
from undercurrent.words import rounded
from undercurrent.workspace.saved_analysis import SavedAnalysis

heading = st.container(horizontal=True, vertical_alignment="center")
heading.title("Biomarkers", anchor=False)
loaded = finished_fit()
fit, forecaster = loaded.fit, loaded.forecaster
cohort, study = fit.cohort, fit.cohort.study
change = meaningful_change(fit)

times = forecaster.grid()[1 : max(cohort.last_step, 1) + 1].tolist()


def effects_at(time: float) -> pd.DataFrame:
    return loaded.once(f"effects {time}", lambda: effects(forecaster, time, change))


if not isinstance(fit.model, StateSpaceModel) or effects_at(times[-1]).empty:
    st.write(
        "This fit has no covariates. Choose some, such as age or a serum marker, and fit again."
    )
    if st.button("Choose covariates", type="primary"):
        address.switch_to("data")
    address.stop()
checked = SavedAnalysis.of(loaded.saved, None).is_finished
if fault := loaded.once(
    f"misfit {checked}",
    lambda: misfit(fit, loaded.forecasts, SavedAnalysis.posterior_predictive(loaded.saved)),
):
    answer("This model does not fit these patients, so its effects would mislead.")
    st.write(md(fault))
    if fit.settings.model != DEFAULT_MODEL:
        settings = fit.settings.model_copy(update={"model": DEFAULT_MODEL, "priors": Priors()})
        label = f"Fit {MODELS[DEFAULT_MODEL].meaning}"
        st.button(label, type="primary", on_click=guarded(state.start_fit), args=(cohort, settings))
    address.stop()
if (
    fit.covariates
    and not look.is_presenting()
    and heading.button("Make a network of the response", icon=":material/account_tree:")
):
    start_from(*network_start(forecaster, loaded.forecasts))
    address.switch_to("build")

lead = st.container()
time = address.bind("time", "effect_time", times, times[-1])
if len(times) > 1:
    st.columns(2)[0].select_slider(
        f"Effect at {study.time_unit}",
        times,
        format_func=lambda option: f"{round(option, 2):g}",
        key="effect_time",
    )
table = effects_at(time)
first = table.iloc[0]
with lead:
    if first["lower90"] <= 0 <= first["upper90"]:
        answer(md(f"No covariate clearly goes with the score at {study.when(time)}."))
    else:
        size = (
            f"{rounded(abs(first['effect']))} points {'higher' if first['effect'] > 0 else 'lower'}"
        )
        result = f"{study.scale.name} about {size} at {study.when(time)}"
        clearest = f"The clearest is {first['column']}: {first['contrast']} goes with {result}"
        answer(md(f"{clearest}. A change of {rounded(change)} {change_words(study.scale)}."))
chart(effects_chart(table, study, change), "effects")
st.caption(
    "Each line holds the true difference 9 times in 10. A blue one stays clear of zero. "
    f"{'Those who died count as if they had lived. ' * study.follows_survival}"
    f"{f'The {MOST_EFFECTS} clearest of {len(table):,} are drawn.' * (len(table) > MOST_EFFECTS)}"
)


def usefulness() -> None:
    if not fit.covariates:
        st.write("The arm is part of the model. Choose covariates on the Data page to test them.")
        return
    plan = Plan.typed(cohort, models=[fit.settings.model], compare_covariates=True)
    found = analyses.validations(loaded)
    saved = next((saved for saved in found if saved.is_finished), next(iter(found), None))
    if saved is None:
        st.write("A marker can go with the score, and still add nothing to a patient's own visits.")
        st.button(
            "Test on held-out patients",
            type="primary",
            on_click=analyses.start,
            args=(loaded.saved, plan),
        )
    elif analyses.is_ready(saved):
        scores = analyses.table(loaded, saved, "scores")
        verdict = loaded.once(f"{saved.key} helps", lambda: covariates_help(scores))
        st.markdown(
            f"**{md(verdict[1])}**" if verdict else md(" ".join(saved.result().refusals.values()))
        )


def one_patient() -> None:
    who, what, value, trial = st.columns(4, vertical_alignment="bottom")
    with who:
        patient = patient_choice(loaded)
    column = what.selectbox("If this", table["column"].unique())
    recorded, seen = cohort.baseline.loc[patient].to_dict(), cohort.baseline[column].dropna()
    categories = {c.column: c.categories for c in fit.covariates}.get(column) or ()
    if categories or column == study.arm:
        values = [as_recorded(seen, name) for name in categories] or sorted(seen.unique())
        other = value.selectbox("had been", values, int(recorded[column] == values[0]), _written)
    else:
        start = float(seen.quantile(0.9 if recorded[column] < seen.median() else 0.1, "nearest"))
        other = value.number_input(
            "had been", float(seen.min()), float(seen.max()), start, format="%g"
        )
    randomised = trial.checkbox(
        "It was randomised", key=f"randomised_{loaded.saved.key}_{column}", persist_state="session"
    )

    history = cohort.histories[patient]
    history, curves = History(history.times[:1], history.scores[:1]), {}
    for words, given in (
        (f"{_written(recorded[column])} (real)", recorded),
        (_written(other), recorded | {column: other}),
    ):
        forecast = forecaster.for_new_patient(history, given, np.array([study.start, *times]))
        found = outcomes(forecast, study.scale, history.scores[0], change)
        names = {
            "time": "x",
            "latent_median": "y",
            "latent_lower90": "lower",
            "latent_upper90": "upper",
        }
        curves[words] = found[list(names)].rename(columns=names)
    real, imagined = (curve.loc[curve["x"] == time, "y"].item() for curve in curves.values())
    caution = (
        "As it was randomised, this is the effect of changing it."
        if randomised
        else "This is an association: changing it need not change the outcome."
    )
    st.markdown(
        md(
            f"From the first visit alone, the forecast for {study.when(time)} is {rounded(real)}. "
            f"With {column} at {_written(other)} it would be {rounded(imagined)}."
        )
        + f" **{caution}**"
    )
    chart(
        labelled_lines(
            curves, study.time_unit.capitalize(), study.scale.with_unit, study.simulated
        ),
        "whatif",
    )


def _written(value: object) -> str:
    return "not recorded" if pd.isna(value) else value if isinstance(value, str) else f"{value:g}"


def details() -> None:
    accounts = {covariate.column: covariate.account for covariate in fit.covariates}
    done = table["column"].map(accounts).fillna("its own course for each arm")
    name = study.file_name("effects.csv")
    chance = "p_matters" if study.scale.mcid else "p_beyond_noise"
    shown = table.rename(columns={"p_matters": chance}).assign(**{"what was done": done})
    results_table(shown, name, chances=[chance])
    st.caption(
        "Most covariates are expected to do nothing, so effects are shrunk towards zero. One that "
        "the study was designed around, such as the treatment, can be left unshrunk."
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        unshrunk = tuple(st.multiselect("Leave unshrunk", accounts, fit.settings.unshrunk))
        settings = fit.settings.model_copy(update={"unshrunk": unshrunk})
        st.button(
            "Fit again",
            on_click=guarded(state.start_fit),
            args=(cohort, settings),
            disabled=settings == fit.settings,
        )


VIEWS = {
    "Do they improve forecasts?": usefulness,
    "What if, for one patient?": one_patient,
    "Every covariate": details,
}
if look.is_presenting():
    del VIEWS["Every covariate"]
choose_view(VIEWS, "biomarkers_view")()
