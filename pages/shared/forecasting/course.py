"""The cohort's course by arm, as seen and as modelled."""

from typing import Literal

import streamlit as st

from pages.shared.charts import chart
from pages.shared.forecasting.loaded import Loaded
from pages.shared.text import md
from undercurrent.figures.cohort import course
from undercurrent.ssm.forecast.outcomes import ALIVE, modelled_course, observed_course
from undercurrent.ssm.forecast.readings import misfit
from undercurrent.ssm.scales import Response


def show_course(loaded: Loaded, response: Response | None = None) -> None:
    """The share with that response, or else the mean score."""
    cohort, mean = loaded.fit.cohort, response is None
    observed = loaded.once(f"observed {response}", lambda: observed_course(cohort, response))
    modelled = loaded.once(
        f"modelled {response}", lambda: modelled_course(cohort, loaded.forecasts, response)
    )
    measure: Literal["score", "responders"] = "score" if mean else "responders"
    title = f"Patients with {response.name}" if response else f"Mean {cohort.study.scale.with_unit}"
    if mean and (fault := loaded.once("misfit", lambda: misfit(loaded.fit, loaded.forecasts))):
        st.info(md(fault))
    chart(course(cohort, observed, modelled, measure, title), f"course_{measure}")
    st.caption(
        f"Dots: the patients who were seen{', with 95% intervals' if mean else ''}. "
        "Fewer patients make a smaller dot. Lines: the model, counting those who "
        f"missed the visit or left{', while they live' * (ALIVE in loaded.forecasts)}."
    )
