"""Work saved in each released format has to open whole. Never rewrite these samples."""

from pathlib import Path

import numpy as np
import pytest

from core.rbn.network import Network
from core.ssm.forecast import Forecaster
from core.ssm.intake.mapping import mapping_from_json
from core.workspace.store import Workspace

FORMAT_1 = Path(__file__).with_name("stored") / "1"


def test_a_fit_in_format_1():
    [saved] = Workspace(FORMAT_1).fits()
    fit, forecasts = saved.fit(), saved.forecasts()
    assert (fit.cohort.study.scale.name, len(fit.cohort.patients), len(forecasts)) == (
        "EASI",
        6,
        114,
    )
    assert fit.summary["parameter"].iloc[-1] == "beta[age]"
    assert fit.summary["mean"].iloc[0] == pytest.approx(fit.trace["posterior"]["sigma_meas"].mean())
    stored = forecasts.loc[forecasts["patient"] == "SIM01", "score_mean"]
    np.testing.assert_allclose(
        Forecaster(fit).for_patient("SIM01").score.mean(axis=1), stored, atol=0.5
    )


def test_a_network_in_format_1():
    [saved] = Workspace(FORMAT_1).networks()
    assert Network(saved.rbn()).query().marginals["B"]["b1"] == pytest.approx(0.68)


def test_a_mapping_in_format_1():
    mapping = mapping_from_json((FORMAT_1 / "mapping.json").read_bytes())
    assert (mapping.score, mapping.covariates, mapping.step) == ("EASI", ("age",), 2)
