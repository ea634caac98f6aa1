import pandas as pd
import pytest
from scipy import stats

from tests.real_data import real_file, real_tables
from undercurrent.errors import InputError
from undercurrent.examples.networks import example_network, example_spec, template
from undercurrent.rbn.learning.adapting import adapt, outside_patients
from undercurrent.rbn.learning.learn import learn
from undercurrent.rbn.learning.patients import gather, settle
from undercurrent.rbn.learning.validation import validate
from undercurrent.rbn.learning.verdicts import COX, COX_TOP, HELD_OUT, NETWORK, OUTSIDE
from undercurrent.rbn.network import Network
from undercurrent.rbn.outcome import Outcome
from undercurrent.rbn.scenario import Scenario
from undercurrent.rbn.scoring import score_patients
from undercurrent.rbn.uncertainty import interval
from undercurrent.tables.reading import read_table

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


def test_a_network_scores_the_table_that_it_came_from():
    data = real_file("cancer/tcga_brca/joined_one_row_per_patient.csv").read_bytes()
    scores = score_patients(BREAST, read_table(data, "breast.csv"), FIVE_YEARS)
    assert {"AGE", "SUBTYPE", "HRD_Score", "ESR1"} <= set(scores.used)
    chances = scores.table[f"P({FIVE_YEARS})"]
    assert chances.mean() == pytest.approx(FIVE_YEARS.chance(BREAST.query().marginals), abs=0.01)
    with pytest.raises(InputError, match=r"Age is 999 in row 3.*or a number from"):
        score_patients(BREAST, read_table(b"id,Age\n1,55\n2,999\n", "x.csv"), FIVE_YEARS)


def test_the_template_reads_a_gdc_export_whose_age_is_also_in_days():
    tables = real_tables("layouts", "brca_two_rows_per_case_clinical.tsv")
    spec = adapt(template(), tables)[0].changed(repeats="first")
    patients = gather(spec, tables)
    assert 50 < patients["Age #1"].median() < 70
    assert patients["years"].notna().mean() > 0.95 > 0.5 > patients["died"].mean() > 0
    in_days = spec.variables["Age"].model_copy(update={"columns": ("age_at_diagnosis",)})
    spec = spec.changed(variables=spec.variables | {"Age": in_days})
    with pytest.raises(InputError, match="Age is 80 or over for every patient"):
        settle(spec, gather(spec, tables))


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
@pytest.mark.long
def test_concordance_keeps_up_with_cox(name, monkeypatch):
    monkeypatch.setattr(
        "undercurrent.rbn.learning.validation.MAX_PEERS", 0
    )  # no flat network: it is slow
    spec, patients = ready(name)
    outside = None
    if name == "tcga-breast":
        outside, _ = outside_patients(spec, real_tables("scanb", "clinical.csv", "expression.tsv"))
    scores = validate(spec, patients, example_network(name), outside).scores
    concordance = scores.set_index(["cohort", "model"])["concordance"]
    assert concordance[HELD_OUT, NETWORK] >= concordance[HELD_OUT][[COX, COX_TOP]].max() - 0.01
    assert outside is None or concordance[OUTSIDE, NETWORK] > 0.7
