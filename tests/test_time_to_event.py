import numpy as np
import pytest
from statsmodels.duration.hazard_regression import PHReg

from undercurrent import time_to_event


def patients(seed, count=300):
    """With many tied times."""
    rng = np.random.default_rng(seed)
    design = rng.normal(size=(count, 3))
    lives, stays = rng.exponential(8 / np.exp(design @ [0.8, -0.4, 0])), rng.exponential(12, count)
    return design, np.ceil(np.minimum(lives, stays)), lives < stays


@pytest.mark.parametrize("seed", range(3))
def test_cox_is_that_of_statsmodels(seed):
    design, times, died = patients(seed)
    model = PHReg(times, design, died, ties="breslow")
    beta = time_to_event.cox(design, times, died, ridge=0)
    assert beta == pytest.approx(model.fit().params, abs=1e-7)
    shrunk = time_to_event.cox(design, times, died, ridge=20)
    assert model.score(shrunk) == pytest.approx(20 * shrunk, abs=1e-6)
    risks = np.exp(design @ beta)
    hazard = sum(1 / risks[times >= time].sum() for time in times[died & (times <= 5)])
    assert time_to_event.baseline_survival(risks, times, died, 5) == pytest.approx(np.exp(-hazard))


def test_concordance_counts_the_pairs_whose_order_is_known():
    times, died = np.array([1.0, 2, 2, 3]), np.array([True, True, False, False])
    # The first dies before three others, and the second before two. One pair is tied, one wrong.
    assert time_to_event.concordance(np.array([0.2, 0.5, 0.5, 0.3]), times, died) == 3.5 / 5


def test_the_brier_score_is_what_it_would_be_without_censoring():
    rng = np.random.default_rng(0)
    rates = rng.lognormal(-2, 0.7, 200_000)
    lives, stays, said = (
        rng.exponential(1 / rates),
        rng.exponential(6, len(rates)),
        np.exp(-4 * rates),
    )
    found = time_to_event.brier(said, np.minimum(lives, stays), lives < stays, 5)
    assert found == pytest.approx((((lives > 5) - said) ** 2).mean(), abs=0.002)
