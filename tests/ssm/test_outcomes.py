import numpy as np
import pandas as pd
import pytest
from scipy import stats

from undercurrent.ssm.cohort import Cohort, Study
from undercurrent.ssm.forecast import Forecaster
from undercurrent.ssm.forecast.outcomes import cohort_outcomes, observed_course, outcomes
from undercurrent.ssm.models.common.draws import Forecast, measure
from undercurrent.ssm.models.paper.simulate import Truth, simulate_paths
from undercurrent.ssm.scales import Scale, known_scale


def at_one_time(scale, scores, baseline, change):
    draws = np.array([scores], float)
    return outcomes(
        Forecast(np.zeros(1), draws - 5, draws, below=None), scale, baseline, change
    ).iloc[0]


def test_chances_are_of_the_score_as_it_would_be_recorded():
    row = at_one_time(known_scale("EASI"), [0.04, 2.0, 5.04, 5.96, 13.4, 22.9, 23.0, 26.6], 20, 6.6)
    assert [row[f"p[EASI-{share}]"] * 8 for share in (50, 75, 90)] == [4, 3, 2]
    assert [row[f"p[{band}]"] * 8 for band in ("clear", "mild", "moderate", "severe")] == [
        1,
        2,
        3,
        2,
    ]
    assert (row["p[improved]"] * 8, row["p[worsened]"] * 8) == (5, 1)
    assert row["latent_lower90"] == 0


def test_poem_responds_in_whole_points():
    assert (
        at_one_time(known_scale("POEM"), [16.4, 16.6], 20, 3.4)["p[POEM down by 4 or more]"] == 0.5
    )


def test_improvement_is_upwards_where_higher_is_better():
    scale = Scale(name="Acuity", low=0, high=100, higher_is_better=True)
    row = at_one_time(scale, [40, 70, 80, 90], 60, 10)
    assert (row["p[50% improvement]"], row["p[improved]"], row["p[worsened]"]) == (0.5, 0.75, 0.25)


@pytest.mark.parametrize(
    ("column", "name"),
    [
        ("easi_total", "EASI"),
        ("Objective SCORAD", "oSCORAD"),
        ("EASI change", None),
        ("easi75", None),
    ],
)
def test_a_scale_is_known_by_its_columns_name(column, name):
    assert getattr(known_scale(column), "name", None) == name


def test_the_cohorts_table_is_each_patients_own_forecast(trial_fit):
    table = cohort_outcomes(trial_fit)
    own = table[table["patient"] == "SIM07"]
    np.testing.assert_allclose(
        own["score_mean"], Forecaster(trial_fit).for_patient("SIM07").score.mean(axis=1)
    )
    assert own.loc[own["beyond_data"], "time"].tolist() == [26, 28, 30, 32, 34, 36]


def test_the_course_counts_a_patient_once_a_step():
    visits = pd.DataFrame(
        {"patient": list("aaabb"), "time": [0, 1.6, 2.1, 0, 2], "score": [20, 9, 4, 10, 8.0]}
    )
    study = Study(name="", scale=known_scale("EASI"), step=2)
    course = observed_course(
        Cohort(study, visits, pd.DataFrame(index=["a", "b"])), study.scale.responses[0]
    )
    assert course[["time", "seen", "score", "responders"]].values.tolist() == [
        [0, 2, 15, 0],
        [2, 2, 6, 0.5],
    ]


@pytest.mark.parametrize("latent", [-200.0, -20.0, 1.0, 14.0, 31.0])
def test_measurement_is_a_truncated_normal(latent):
    quantiles = np.linspace(0.01, 0.99, 9)
    expected = stats.truncnorm(-latent / 2, (28 - latent) / 2, latent, 2).ppf(quantiles)
    drawn = np.sort(measure(quantiles, np.full(9, latent), 2.0, 28))
    np.testing.assert_allclose(drawn, expected, atol=1e-8)


def test_far_from_the_walls_simulated_patients_follow_the_autoregression():
    truth = Truth(1, 2, mu_alpha=0.5, phi_alpha=1e6, mu_inf=40, sigma_inf=0, baseline=(60, 4))
    paths = simulate_paths(truth, 100, 2, np.full(20_000, 1.0), np.random.default_rng(0))
    np.testing.assert_allclose(paths.mean(axis=0), [60, 51, 46.5], atol=0.1)
    np.testing.assert_allclose(paths.var(axis=0), [16, 8, 6], rtol=0.04)
