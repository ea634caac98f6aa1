"""Work saved in each released format has to open whole. Never rewrite these samples."""

from pathlib import Path

import numpy as np
import pytest

from undercurrent.rbn.learning.spec import spec_from_json
from undercurrent.rbn.model import TOP
from undercurrent.rbn.network import Network
from undercurrent.rbn.outcome import Outcome
from undercurrent.rbn.uncertainty import interval
from undercurrent.ssm.forecast import Forecaster
from undercurrent.ssm.intake.mapping import mapping_from_json
from undercurrent.ssm.validation.checks import recoveries
from undercurrent.ssm.validation.metrics import summary, verdict
from undercurrent.workspace.saved_analysis import SavedAnalysis
from undercurrent.workspace.store import Workspace

FORMAT_1 = Path(__file__).with_name("stored") / "1"
SECOND = FORMAT_1.with_name("2")  # fits and networks in format 2, and the first of the rest
THIRD = FORMAT_1.with_name("3")  # a fit in format 3, and an analysis and a mapping in format 2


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


def test_a_flexible_fit_in_format_2_and_its_validation():
    [saved] = Workspace(SECOND).fits()
    fit, stored = saved.fit(), saved.forecasts().query("patient == 'SIM01'")
    assert (fit.settings.priors.noise, fit.settings.unshrunk) == (2, ("age",))
    forecast = Forecaster(fit).for_patient("SIM01")
    np.testing.assert_allclose(forecast.score.mean(axis=1), stored["score_mean"], atol=0.5)
    [recovered] = recoveries(fit, fit.cohort, 1, np.random.default_rng(0))
    assert {"sigma_meas"} < set(recovered["parameter"]) < set(fit.summary["parameter"])
    [validation] = SavedAnalysis.validations(saved)
    assert validation.request.plan.models == ("rw", "uniform")
    scores = validation.table(*validation.result().tables)
    assert summary(scores, fit.cohort.study.scale)["model"].tolist() == ["rw", "uniform"]
    assert "With 6 patients to test on" in verdict(scores, fit.cohort.study.scale)


def test_a_build_its_network_in_format_2_and_a_scenario():
    workspace = Workspace(SECOND)
    [build], [saved], [scenario] = workspace.builds(), workspace.networks(), workspace.scenarios()
    network, outcome = Network(saved.rbn()), Outcome.of(build.network())
    assert build.request.spec == spec_from_json((SECOND / "spec.json").read_bytes())
    assert (len(build.table("patients")), len(build.validation().scores)) == (80, 4)
    assert all(arrow.strength is not None for arrow in saved.rbn().nets[TOP].support.values())
    low, high = interval(network, outcome, scenario.scenario())
    assert low < outcome.chance(scenario.scenario().answer(network).marginals) < high
    assert (scenario.network, scenario.scenario().settings) == (saved.path.stem, {"G1": "yes"})


def test_a_fit_with_death_in_format_3_its_validation_and_its_mapping():
    [saved] = Workspace(THIRD).fits()
    fit, stored = saved.fit(), saved.forecasts().query("patient == 'SIM0001'")
    forecast = Forecaster(fit).for_patient("SIM0001")
    np.testing.assert_allclose(forecast.alive, stored["p_alive"], atol=0.02)
    living = stored["p_alive"] > 0
    np.testing.assert_allclose(
        forecast.score.mean(axis=1)[living], stored["score_mean"][living], atol=0.5
    )
    [validation] = SavedAnalysis.validations(saved)
    assert validation.survival()["model"].tolist() == ["flexible", "landmark Cox"]
    mapping = mapping_from_json((THIRD / "mapping.json").read_bytes())
    assert (mapping.range, mapping.status, mapping.response) == ((0, None), "died", ("<=50",))
