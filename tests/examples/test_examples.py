import numpy as np
import pandas as pd
from scipy import stats

from core.examples.build_breast import build
from core.examples.networks import example_network
from core.examples.trial import BIOMARKERS, SCORES, simulated_trial, template_file
from core.rbn.network import Network
from core.ssm.intake.reading import read_cohort
from core.ssm.scales import known_scale
from core.tables.reading import read_table
from tests.real_data import real_file

BREAST = "cancer/tcga_brca/joined_one_row_per_patient.csv"


def test_the_trial_has_the_papers_design():
    trial = simulated_trial()
    assert trial.equals(simulated_trial())
    assert (trial["patient"].nunique(), len(BIOMARKERS)) == (42, 26)
    assert sorted(trial["week"].unique()) == [0, 2, 4, 8, 12, 24]
    assert 0 < trial["FLG mutation"].isna().mean() < 0.3
    for score in SCORES:
        assert trial[score].between(0, known_scale(score).high).all()


def test_the_template_reads_with_no_questions_and_as_simulated():
    cohort = read_cohort(read_table(template_file(), "simulated-template.csv")).cohort
    assert (len(cohort.patients), cohort.study.simulated) == (3, True)


def test_the_breast_network_is_what_its_script_builds():
    shipped = Network(example_network("tcga-breast")).query().marginals
    for name, chances in Network(build(pd.read_csv(real_file(BREAST)))).query().marginals.items():
        np.testing.assert_allclose(list(shipped[name].values()), list(chances.values()), atol=1e-5)


def test_the_breast_networks_survival_follows_kaplan_meier():
    table = pd.read_csv(real_file(BREAST))
    times = stats.CensoredData.right_censored(table["OS_MONTHS"] / 12, table["OS_STATUS"] == 0)
    dying = list(Network(example_network("tcga-breast")).query().marginals["Survival"].values())
    expected = stats.ecdf(times).sf.evaluate([2, 5])
    np.testing.assert_allclose(1 - np.cumsum(dying)[:2], expected, atol=0.03)
