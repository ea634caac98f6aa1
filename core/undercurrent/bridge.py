"""From a fit to a network: response to treatment as a variable with biomarker nets beneath it."""

import pandas as pd

from undercurrent.errors import InputError
from undercurrent.rbn.learning.spec import MAX_STATES, Measure, Spec
from undercurrent.ssm.forecast import Forecaster
from undercurrent.ssm.trials.effects import effects
from undercurrent.ssm.trials.responders import LIKELIHOODS, most_telling_response, responders
from undercurrent.tables.export import to_csv
from undercurrent.tables.reading import read_table
from undercurrent.tables.table import Table

CLINICAL, MARKERS = "Clinical", "Biomarkers"
MOST_MARKERS, MOST_CLINICAL = 6, 5


def network_start(forecaster: Forecaster, forecasts: pd.DataFrame) -> tuple[Table, Spec]:
    """The table of patients, and a specification for it with the most telling covariates."""
    fit = forecaster.fit
    cohort, study = fit.cohort, fit.cohort.study
    if not fit.covariates:
        raise InputError("Choose some covariates on the Data page first, to stand in the network.")
    if not study.scale.responses:
        raise InputError("Say on the Data page whether lower or higher is better, and fit again.")
    response = most_telling_response(cohort, forecasts)
    when = study.when(float(study.times(cohort.last_step)))
    variables = {
        response.name: Measure(
            columns=tuple(LIKELIHOODS.values()),
            states=tuple(LIKELIHOODS),
            likelihoods=True,
            level=CLINICAL,
            description=f"At {when}, with each patient's uncertainty carried over from the fit.",
        )
    }
    by_column = {covariate.column: covariate for covariate in fit.covariates}
    ranked = [
        c for c in effects(forecaster, cohort.last_time, 0)["column"].unique() if c in by_column
    ]
    markers = [c for c in ranked if not by_column[c].categories and not by_column[c].is_age]
    clinical = [
        c for c in ranked if c not in markers and len(by_column[c].categories) <= MAX_STATES
    ]
    for column in clinical[:MOST_CLINICAL]:
        bands = () if by_column[column].categories else (0.5,)
        variables[column] = Measure(columns=(column,), quantiles=bands, level=CLINICAL)
    for column in markers[:MOST_MARKERS]:
        variables[column] = Measure(
            columns=(column,), quantiles=(0.5,), level=MARKERS, beneath=(response.name,)
        )
    spec = Spec(
        name=f"{study.title}: {response.name}",
        description="Simulated data. "
        * study.simulated
        + "The biomarkers were chosen by the same fit that says who responded, so their links to "
        "the response look surer than they are.",
        levels=(CLINICAL, MARKERS),
        variables=variables,
        outcome=response.name,
        no_causes=tuple(clinical[:MOST_CLINICAL]),
    )
    text = to_csv(responders(cohort, forecasts, response))
    return read_table(text.encode(), f"{study.title}, patients.csv"), spec
