"""A cohort or a history is valid once it exists."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from undercurrent.errors import InputError
from undercurrent.ssm.cohort import History
from undercurrent.ssm.forecast import Forecaster


@pytest.mark.parametrize("seed", range(3))
def test_visits_are_put_in_order(trial, seed):
    shuffled = replace(trial, visits=trial.visits.sample(frac=1, random_state=seed))
    assert shuffled.visits.equals(trial.visits)
    backwards = replace(shuffled, baseline=trial.baseline[::-1])
    assert backwards.histories == trial.histories


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda v: pd.concat([v, v[:1]]), "SIM01 has two visits at week 0"),
        (lambda v: v.assign(score=v["score"].mask(v.index == 3)), "has to be from 0 to 72"),
        (lambda v: v.assign(score=v["score"] + 60), "has to be from 0 to 72"),
        (lambda v: v.assign(time=v["time"] - 1), "week 0 or later"),
        (lambda v: v.assign(time=v["time"].mask(v.index == 3)), "week 0 or later"),
        (lambda v: v[v["patient"] != "SIM02"], "a row at baseline: SIM02"),
        (lambda v: v.replace({"SIM02": "stranger"}), "stranger"),
        (lambda v: v.drop(columns="score"), "lacks the column score"),
    ],
)
def test_what_cannot_be_put_right_is_refused(trial, damage, message):
    with pytest.raises(InputError, match=message):
        replace(trial, visits=damage(trial.visits))


@pytest.mark.parametrize(
    ("given", "message"),
    [({"treatment": "methotrexat"}, "not methotrexat"), ({"traetment": "x"}, "no traetment")],
)
def test_a_misspelt_arm_is_refused(flexible_fit, given, message):
    with pytest.raises(InputError, match=message):
        Forecaster(flexible_fit).for_new_patient(History(np.zeros(1), np.ones(1)), given)
