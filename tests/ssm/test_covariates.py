import numpy as np
import pandas as pd
import pytest
from scipy import stats

from undercurrent.errors import InputError
from undercurrent.ssm.covariates import design_matrix, plan_covariates

BASELINE = pd.DataFrame(
    {
        "TARC": [10, 30, 100, 300, 5000.0],
        "age": [20, 21, 22, 23, 80.0],
        "FLG": ["yes", "no", None, "yes", "yes"],
        "treat": [1, 2, 3, 1, 2.0],
        "height": [150, 160, None, 170, 180],
    }
)


def test_each_kind_of_column_is_encoded_and_accounted_for():
    plan = plan_covariates(BASELINE)
    expected = [
        stats.zscore(np.log(BASELINE["TARC"]), ddof=1),
        stats.zscore(BASELINE["age"], ddof=1),
        [1, 0, 0, 1, 1],
        [0, 1, 0, 0, 1],
        [0, 0, 1, 0, 0],
        np.array([-15, -5, 0, 5, 15]) / np.std([150, 160, 170, 180], ddof=1),
    ]
    np.testing.assert_allclose(design_matrix(plan, BASELINE).T, expected)
    assert [covariate.account for covariate in plan] == [
        "log-transformed, then standardised",
        "standardised",
        "yes set against no; 1 missing value taken as no",
        "2, 3 set against 1",
        "standardised; 1 missing value taken as the mean",
    ]


@pytest.mark.parametrize(
    ("given", "message"), [({"FLG": "maybe"}, "no, yes"), ({"TARC": 0}, "above 0")]
)
def test_a_new_patients_impossible_value_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        design_matrix(plan_covariates(BASELINE), pd.DataFrame([given]))


def test_a_constant_is_refused():
    with pytest.raises(InputError, match="does not differ"):
        plan_covariates(pd.DataFrame({"site": [1.0, 1.0, None]}))
