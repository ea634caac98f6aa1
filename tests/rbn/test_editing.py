import numpy as np
import pytest

from undercurrent.errors import InputError
from undercurrent.examples.networks import example_network
from undercurrent.rbn.editing import add_arrow, remove_arrow, reverse_arrow, set_table
from undercurrent.rbn.model import TOP, Place
from undercurrent.rbn.network import Network
from undercurrent.rbn.outcome import Outcome
from undercurrent.rbn.scenario import Scenario
from undercurrent.rbn.uncertainty import interval

PAPER, A1 = Network(example_network("paper")), Place("A", "a1")


def test_turning_or_adding_an_arrow_keeps_the_chances_where_it_can():
    turned = reverse_arrow(PAPER, A1, "C", "D")
    assert turned.rbn.nets[A1].arrows == [("D", "C")]
    for changed in (turned, add_arrow(PAPER, TOP, "T", "B")):
        np.testing.assert_allclose(changed.joint("TABCD"), PAPER.joint("TABCD"), atol=1e-12)


def test_removing_an_arrow_averages_over_it():
    marginals = remove_arrow(PAPER, A1, "C", "D").query({"A": "a1", "C": "c0"}).marginals
    assert marginals["D"]["d1"] == pytest.approx(0.66)
    assert PAPER.rbn.nets[A1].arrows == [("C", "D")]


def test_a_cycle_or_a_bad_table_is_refused():
    with pytest.raises(InputError, match="form a cycle"):
        add_arrow(PAPER, TOP, "B", "T")
    with pytest.raises(InputError, match=r"sums to 1\.1"):
        set_table(PAPER, TOP, "T", np.array([0.5, 0.6]))


def test_an_edited_network_claims_no_interval():
    edited = set_table(Network(example_network("tcga-breast")), TOP, "Age", np.full(6, 1 / 6))
    assert interval(edited, Outcome.of(edited.rbn), Scenario()) is None
    assert edited.rbn.about.description.endswith("Changed by hand.")
