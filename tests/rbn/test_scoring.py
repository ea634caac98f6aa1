import pytest

from tests.rbn.building import ordinary
from undercurrent.errors import InputError, Question
from undercurrent.examples.networks import example_network
from undercurrent.rbn.matching import chosen_from
from undercurrent.rbn.network import Network
from undercurrent.rbn.outcome import Outcome
from undercurrent.rbn.scoring import score_patients
from undercurrent.tables.reading import read_table

PAPER, B1 = Network(example_network("paper")), Outcome("B", ("b1",))


def scored(text, network=PAPER, outcome=B1):
    return score_patients(network, read_table(text.encode(), "patients.csv"), outcome)


@pytest.mark.parametrize(
    "text",
    [
        "id,T,D,B\n1,,d1,b0\n2,t1,,b0\n3,,,b1\n",
        "My patients\n\nid;t;d;b\n1;NA;D1;B0\n\n2; T1 ;n/a;b0\n3;?;;b1\n",
    ],
)
def test_each_row_is_its_own_query_and_the_outcome_is_no_evidence(text):
    scores = scored(text)
    assert scores.table["P(B = b1)"].tolist() == pytest.approx([0.565680, 0.6, 0.68], abs=1e-6)
    assert scores.table["id"].tolist() == ["1", "2", "3"]
    assert [name.upper() for name in scores.unused] == ["ID", "B"]


def test_an_impossible_row_names_its_conflict_and_spares_the_rest():
    coin, copy = ([], [0.5, 0.5]), [[1, 0], [0, 1]]
    network = Network(ordinary({"A": coin, "B": (["A"], copy), "C": (["B"], copy)}))
    scores = scored("A,B\nTRUE,No\nY,yes\n", network, Outcome("C", ("yes",)))
    assert scores.table["P(C = yes)"].fillna(-1).tolist() == [-1, 1]
    assert "A = yes and B = no cannot" in scores.table["why there is no chance"].iloc[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,D\n1,d1\n2,0.37\n", "D is 0.37 in row 3. Use d0, d1"),
        ("id,weight\n1,70\n2,80\n", "no column named for a variable"),
        ("id,D,d_\n1,d1,d0\n2,d1,d0\n", "Both D and d_"),
    ],
)
def test_a_table_that_does_not_fit_is_refused(text, message):
    with pytest.raises(InputError, match=message):
        scored(text)


def test_signs_tell_variables_apart():
    coin = ([], [0.5, 0.5])
    network = Network(ordinary({"CD4+": coin, "CD4-": coin, "Y": (["CD4+"], [[1, 0], [0, 1]])}))
    scores = scored("id,cd4+\n1,yes\n", network, Outcome("Y", ("yes",)))
    assert scores.matches.to_numpy().tolist() == [["CD4+", "cd4+", "yes", "yes", 1]]


def test_codes_and_genes_are_not_cut_at_a_surrogates_thresholds_unless_asked():
    network = Network(example_network("tcga-breast"))
    table = read_table(b"id,Damage response,BRCA1\n1,1,-3\n2,0,1\n", "patients.csv")

    def states(columns=(), values=()):
        chosen = chosen_from(network.rbn, columns, values)
        matches = score_patients(network, table, Outcome.of(network.rbn), chosen).matches
        return matches.groupby("variable")["state"].agg(set).to_dict()

    with pytest.raises(Question, match="looks like a code"):
        states()
    working, failing = network.rbn.states["Damage response"]
    meanings = [f"Damage response:1={failing}", f"damage response:0={working}"]
    assert states(values=meanings) == {"Damage response": {working, failing}}
    assert list(states(["Damage response=", "Methylation=BRCA1"])) == ["Methylation"]
