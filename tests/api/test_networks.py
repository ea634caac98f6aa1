import pandas as pd
import pytest

import undercurrent as uc
from tests.rbn.building import beneath_two_coins
from tests.rbn.learning import simulated
from undercurrent.rbn.json_format import to_json


def test_a_network_variable_that_is_not_assigned_takes_its_likeliest_value():
    net = uc.load_network("tcga-breast")
    assignment = net.flatten({"subtype": "BASAL"}).graph["assignment"]
    (first, value), (second, likeliest), *_ = assignment.items()
    assert (first, value) == ("Subtype", "basal")
    assert (
        likeliest
        == net.query({"Subtype": "basal"})[second].drop("absent", errors="ignore").idxmax()
    )
    assert "Subtype: basal" in net.plot({"Subtype": "basal"}).to_json()
    with pytest.raises(uc.InputError, match="Only network variables"):
        net.flatten({"Age": "50s"})


def test_a_saved_network_gives_the_same_answers(tmp_path):
    net = uc.load_network("paper")
    net.save(tmp_path / "paper.json")
    one, two = (
        each.query({"D": "d1"}).to_frame()
        for each in (net, uc.load_network(tmp_path / "paper.json"))
    )
    assert one.equals(two)
    assert one.loc[("B", "b1"), "probability"] == pytest.approx(0.565680, abs=1e-6)


def test_conflicting_tables_name_the_keyword(tmp_path):
    (path := tmp_path / "conflict.json").write_text(
        to_json(beneath_two_coins((0.2, 0.6), (0.5, 0.7)))
    )
    with pytest.raises(uc.InputError, match="`nearest`"):
        uc.load_network(path)
    assert uc.load_network(path, nearest=True).query()


def test_dataframes_learn_what_their_files_do(tmp_path):
    table = simulated.patients(simulated.truth(0), 300, 0).rename(lambda n: f"P{n}")
    table = table.rename(columns={"years": "OS_YEARS", "died": "OS_STATUS"})
    clinical = table.assign(AGE=table.pop("Age").map({"no": 45, "yes": 75})).rename_axis("patient")
    genes = (table[["G1", "G2"]] == "yes").astype(int).set_axis(["ESR1", "PGR"], axis=1).T
    clinical.to_csv(tmp_path / "clinical.csv")
    genes.to_csv(tmp_path / "genes.csv")
    from_files = uc.learn_network(sorted(tmp_path.glob("*.csv")))
    from_frames = uc.learn_network([clinical, genes], from_files.spec)
    one, two = (net.query({"Age": "70s"}).to_frame() for net in (from_files, from_frames))
    pd.testing.assert_frame_equal(one, two)
    assert {"ESR1", "PGR"} <= set(from_frames.states)
