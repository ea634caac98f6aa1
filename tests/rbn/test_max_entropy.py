import numpy as np
import pytest

from tests.rbn.building import beneath_two_coins
from undercurrent.rbn.checks import check
from undercurrent.rbn.max_entropy import Infeasible
from undercurrent.rbn.network import Network, nearest_fit


def x1_given_a_and_m(network):
    return [
        [network.query({"A": a, "M": m}).marginals["X"]["x1"] for m in ("m0", "m1")]
        for a in ("a0", "a1")
    ]


def test_the_worked_table():
    table = x1_given_a_and_m(Network(beneath_two_coins((0.2, 0.6), (0.3, 0.5))))
    np.testing.assert_allclose(table, [[0.121004, 0.278996], [0.478996, 0.721004]], atol=1e-6)


def test_tables_that_are_only_just_feasible():
    table = x1_given_a_and_m(Network(beneath_two_coins((0.25, 0.75), (0.25, 0.75))))
    np.testing.assert_allclose(table, [[0, 0.5], [0.5, 1]], atol=1e-10)


@pytest.mark.parametrize(
    ("given_a", "given_m", "miss"), [((0.2, 0.6), (0.5, 0.7), 0.10), ((0.1, 0.9), (0.1, 0.9), 0.15)]
)
def test_infeasible_tables_are_refused_with_the_smallest_miss(given_a, given_m, miss):
    with pytest.raises(
        Infeasible, match=r"X in the net of A = .* the net of M = .* contradict"
    ) as caught:
        Network(beneath_two_coins(given_a, given_m))
    assert caught.value.miss == pytest.approx(miss)

    typed = beneath_two_coins(given_a, given_m)
    fitted = check(nearest_fit(typed))
    assert f"moved by up to {miss:.3g}" in fitted.about.description
    for place in typed.places["X"]:
        shown = fitted.nets[place].tables["X"].probabilities
        assert abs(shown - typed.nets[place].tables["X"].probabilities).max() < miss + 1e-6
        answer = Network(fitted).query(dict([place])).marginals["X"]
        assert list(answer.values()) == pytest.approx(shown)
