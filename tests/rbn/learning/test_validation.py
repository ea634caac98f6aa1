import numpy as np
import pytest

from tests.rbn.learning.simulated import SPEC, patients, ready, truth
from undercurrent.rbn.learning import validation
from undercurrent.rbn.learning.spec import Measure
from undercurrent.rbn.learning.verdicts import COX, HELD_OUT, NETWORK, OUTSIDE


def with_marker(count, seed, scale=1.0, shift=0.0):
    """A marker that foretells survival, on a platform of its own."""
    table = patients(truth(0), count, seed)
    noise = np.random.default_rng(seed).normal(size=count)
    table["marker"] = shift + scale * (noise - np.log(table["years"]))
    marker = Measure(columns=("marker",), quantiles=(0.25, 0.5, 0.75))
    return ready(table, SPEC.changed(variables={"Age": SPEC.variables["Age"], "Marker": marker}))


def test_a_held_out_patients_forecast_uses_no_other_held_out_patient():
    spec, table = with_marker(300, 0)
    train, test = table[:200], table[200:]
    changed = test.copy()
    changed.loc[changed.index[1:], "Marker #1"] += 5
    changed[["years", "died"]] = changed[["years", "died"]].to_numpy()[::-1]
    one, two = (
        validation._predictions(spec, validation._Split(train, own)).iloc[0, 2:]
        for own in (test, changed)
    )
    assert one.to_dict() == pytest.approx(two.to_dict())


def test_cut_points_carry_over_to_another_platform_as_quantiles(monkeypatch):
    monkeypatch.setattr(validation, "REPEATS", 1)
    spec, table = with_marker(500, 0)
    _, outside = with_marker(500, 1, scale=40, shift=1000)
    found = validation.validate(spec, table, validation.learn(spec, table), outside)
    scores = found.scores.set_index(["cohort", "model"])
    inside, other = scores.loc[HELD_OUT], scores.loc[OUTSIDE]
    assert inside.loc[NETWORK, "concordance"] > 0.7
    assert other.loc[NETWORK].tolist() == pytest.approx(inside.loc[NETWORK].tolist(), abs=0.04)
    assert other.loc[COX].tolist() == pytest.approx(inside.loc[COX].tolist(), abs=0.04)
    own = found.calibration.query("model == @NETWORK")
    np.testing.assert_allclose(own["predicted"], own["observed"], atol=0.12)
