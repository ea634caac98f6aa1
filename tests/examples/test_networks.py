import pandas as pd
import pytest
from scipy import stats

from core.examples.networks import example_network, example_spec
from core.rbn.learning.adapting import outside_patients
from core.rbn.learning.learn import learn
from core.rbn.learning.patients import gather, settle
from core.rbn.learning.validation import validate
from core.rbn.learning.verdicts import COX, COX_TOP, HELD_OUT, NETWORK, OUTSIDE
from core.rbn.network import Network
from core.rbn.outcome import Outcome
from core.rbn.scenario import Scenario
from core.rbn.uncertainty import interval
from tests.real_data import real_file, real_tables

SOURCES = {
    "tcga-breast": ("tcga_brca", "joined_one_row_per_patient.csv", "DDRscores.txt"),
    "tcga-glioma": (
        "tcga_glioma",
        "porpoise_rnaseq_zscores.csv",
        "lgggbm_data_clinical_sample.txt",
        "tcga_cdr_survival.tsv",
        "DDRscores.txt",
    ),
    "nci60": ("nci60", "joined_one_row_per_line.csv"),
}
BREAST = Network(example_network("tcga-breast"))
FIVE_YEARS = Outcome.of(BREAST.rbn)


def ready(name):
    patients = gather(spec := example_spec(name), real_tables(*SOURCES[name]))
    return settle(spec, patients), patients


@pytest.mark.parametrize("name", SOURCES)
def test_each_example_is_what_its_specification_learns(name):
    shipped, learned = example_network(name), learn(*ready(name))
    assert (shipped.about, shipped.variables) == (learned.about, learned.variables)
    for place, net in learned.nets.items():
        assert net.arrows == shipped.nets[place].arrows
        for variable, table in net.tables.items():
            stored = shipped.nets[place].tables[variable].probabilities
            assert table.probabilities == pytest.approx(stored, abs=1e-5)


def test_breast_survival_follows_kaplan_meier():
    table = pd.read_csv(real_file("cancer/tcga_brca/joined_one_row_per_patient.csv"))
    times = stats.CensoredData.right_censored(table["OS_MONTHS"] / 12, table["OS_STATUS"] == 0)
    expected = stats.ecdf(times).sf.evaluate(5)
    assert FIVE_YEARS.chance(BREAST.query().marginals) == pytest.approx(expected, abs=0.03)


def test_the_breast_network_shows_known_biology():
    basal, luminal = (BREAST.query({"Subtype": s}).marginals for s in ("basal", "luminal A"))
    assert basal["ESR1"]["low"] > 0.9 > 0.5 > luminal["ESR1"]["low"]
    assert basal["Damage response"]["failure"] > 0.5 > 0.1 > luminal["Damage response"]["failure"]


@pytest.mark.parametrize("finding", [{"Damage response": "failure"}, {"CHEK2": "high"}])
def test_the_response_and_its_genes_reach_survival_with_an_interval(finding):
    fixed = {"Subtype": "luminal B", "Metastasis": "no"}
    before, after = Scenario(findings=fixed), Scenario(findings=fixed | finding)
    was, now = (FIVE_YEARS.chance(each.answer(BREAST).marginals) for each in (before, after))
    low, high = interval(BREAST, FIVE_YEARS, after, before)
    assert abs(now - was) > 1e-4
    assert low < now - was < high


@pytest.mark.parametrize("name", ["tcga-breast", "tcga-glioma"])
def test_concordance_keeps_up_with_cox(name):
    spec, patients = ready(name)
    outside = None
    if name == "tcga-breast":
        outside, _ = outside_patients(spec, real_tables("scanb", "clinical.csv", "expression.tsv"))
    scores = validate(spec, patients, example_network(name), outside).scores
    concordance = scores.set_index(["cohort", "model"])["concordance"]
    assert concordance[HELD_OUT, NETWORK] >= concordance[HELD_OUT][[COX, COX_TOP]].max() - 0.01
    assert outside is None or concordance[OUTSIDE, NETWORK] > 0.7
