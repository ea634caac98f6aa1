"""The endpoint is what the user said, and reaches no further than the follow-up."""

import numpy as np
import pandas as pd
import pytest

import undercurrent as uc
from tests.real_data import real_file
from undercurrent.errors import Question
from undercurrent.tables.reading import tables_of
from undercurrent.tables.survival import to_died

SPEC = {
    "variables": {"Stage": {"columns": ["stage"]}, "Age": {"columns": ["age"], "cuts": [60]}},
    "survival": {"time": "months", "unit": "month", "status": "status"},
}


def cohort(longest):
    rng = np.random.default_rng(0)
    stage = rng.choice(["early", "late"], 300)
    life = rng.exponential(np.where(stage == "late", 9, 150))
    status = np.where(life < longest, "dead", "alive")
    columns = {"stage": stage, "age": rng.integers(30, 85, 300), "status": status}
    return pd.DataFrame(columns | {"months": np.minimum(life, longest)}).rename_axis("patient")


def test_only_the_named_deaths_count_and_several_kinds_are_asked_about():
    status = pd.Series(["Alive", "Died of cancer", "Died in an accident", None], name="status")
    assert to_died(status, "died of cancer").fillna(-1).tolist() == [0, 1, 0, -1]
    with pytest.raises(Question) as asked:
        to_died(status)
    assert [to_died(status, choice).sum() for choice in asked.value.choices] == [2, 1, 1]


def test_one_stray_status_does_not_turn_every_blank_unknown():
    status = pd.Series(["dead"] * 5 + ["Dead.", "moved"] + [None] * 9, name="status")
    with pytest.raises(Question, match="almost only filled in") as asked:
        to_died(status, "dead")
    answers = [to_died(status, choice) for choice in asked.value.choices]
    assert [(died.sum(), died.count()) for died in answers] == [(6, 16), (6, 7)]


def test_unknown_is_never_taken_for_alive():
    table = cohort(130).replace({"alive": None})
    table.loc[:9, "status"] = "[Not Available]"
    assert uc.learn_network(table, SPEC, death="dead").patients["died"].count() == 290


def test_yes_is_a_death_in_a_column_named_so_and_a_missing_code_is_unknown():
    assert to_died(pd.Series(["Yes", "no", "-99"], name="died")).fillna(-1).tolist() == [1, 0, -1]


def test_metabrics_deaths_from_the_disease():
    [path] = real_file("cancer/metabric").glob("*.csv*")
    status = tables_of(path)[0].cells["death_from_cancer"]
    assert to_died(status, "Died of Disease").sum() == 513


def test_a_status_that_is_only_written_for_the_dead_is_asked_about():
    table = cohort(130)
    blank = table.assign(status=table["status"].where(table["status"] == "dead"))
    with pytest.raises(Question, match="only filled in for the dead") as asked:
        uc.learn_network(blank, SPEC)
    alive, unknown = (uc.learn_network(blank, SPEC, death=c).query() for c in asked.value.choices)
    assert alive["Survival"].equals(uc.learn_network(table, SPEC).query()["Survival"])
    assert unknown["Survival"].iloc[-1] < alive["Survival"].iloc[-1] / 2


@pytest.mark.parametrize(
    ("longest", "last"), [(130, "10 years"), (70, "5 years"), (8, "0.5 years")]
)
def test_no_interval_ends_past_the_follow_up(longest, last):
    net = uc.learn_network(cohort(longest), SPEC)
    assert net.states["Survival"][-1] == f"over {last}"
    assert ("Check that it is not in years" in repr(net)) == (longest < 40)
    assert ("still at risk at year 5 with Stage = late" in repr(net)) == (longest > 60)


def test_an_age_of_999_is_asked_about():
    table = cohort(130)
    table.loc[4, "age"] = 999
    with pytest.raises(Question, match="missing='Age=999'"):
        uc.learn_network(table, SPEC)
    counts = [
        uc.learn_network(table, SPEC, missing=answer).patients["Age #1"].count()
        for answer in ("Age=999", "Age=not 999")
    ]
    assert counts == [299, 300]
