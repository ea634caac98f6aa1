"""A fit as a table of patients, for learning a network from."""

import pandas as pd

from undercurrent.ssm.cohort import Cohort
from undercurrent.ssm.forecast.outcomes import ALIVE, chance_column, patients_at
from undercurrent.ssm.scales import Response

LIKELIHOODS = {"no": "likelihood of no response", "yes": "likelihood of response"}
LEVEL = "long-run level"


def most_telling_response(cohort: Cohort, forecasts: pd.DataFrame) -> Response:
    """The one that comes nearest to splitting the patients in half."""
    at = forecasts[forecasts["time"] == cohort.study.times(cohort.last_step)]
    return min(
        cohort.study.scale.responses, key=lambda r: abs(at[chance_column(r.name)].mean() - 0.5)
    )


def responders(cohort: Cohort, forecasts: pd.DataFrame, response: Response) -> pd.DataFrame:
    """A row a patient, at the last step that was seen. Her covariates follow.

    A patient's chance already holds the cohort's share of responders. A network brings its own,
    so the likelihoods have that share divided out.
    """
    at = patients_at(cohort, forecasts, float(cohort.study.times(cohort.last_step))).set_index(
        "patient"
    )
    chance = at[chance_column(response.name)].fillna(0) * at.get(ALIVE, 1)  # death is no response
    chance, study = chance.clip(0.001, 0.999), cohort.study
    baseline = cohort.baseline.drop(columns=[study.followed, study.status], errors="ignore")
    by_patient = pd.DataFrame(
        {
            "chance of response": chance,
            LIKELIHOODS["no"]: (1 - chance) / (1 - chance.mean()),
            LIKELIHOODS["yes"]: chance / chance.mean(),
            LEVEL: forecasts.groupby("patient")["latent_median"].last(),
        }
    )
    return (
        pd.concat([by_patient.loc[cohort.patients], baseline], axis=1)
        .rename_axis("patient")
        .reset_index()
    )
