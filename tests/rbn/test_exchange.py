import gzip
import re
from itertools import product

import numpy as np
import pyagrum
import pytest

from tests.rbn import brute_force as brute
from tests.real_data import real_file
from undercurrent.errors import InputError
from undercurrent.examples.networks import example_network
from undercurrent.rbn.files import read_network, write_network
from undercurrent.rbn.flattening import flatten
from undercurrent.rbn.formats import FORMATS
from undercurrent.rbn.json_format import from_json, to_json
from undercurrent.rbn.model import CPT, RBN, TOP, About, Net, Variable
from undercurrent.rbn.network import Network
from undercurrent.rbn.ordinary import flattening_as_ordinary, whole_as_ordinary

STANDARD = ["alarm.bif", "alarm.xdsl", "asia.bif", "asia.net", "dog.bifxml", "hepar2.bif"]
STANDARD += ["sachs.bif", "andes.bif.gz", "pigs.bif.gz", "munin.bif.gz"]
PAPER_BIF = """network paper {}
variable A { type discrete [ 2 ] { <5, 5-12/x }; }  // a comment (with brackets)
variable table { type discrete [ 2 ] { 1.5, 12+ }; }
probability ( A ) { table 0.25, 0.75; }
probability ( table | A ) { (5-12/x) 0.333, 0.666; (<5) 0.9, 0.1; }
"""


def standard(name):
    return Network(read_network(real_file(f"networks/{name}").read_bytes(), name))


def peers_marginals(path, findings=None):
    inference = pyagrum.LazyPropagation(source := pyagrum.loadBN(str(path)))
    inference.setEvidence(findings or {})
    return {name: inference.posterior(name).toarray() for name in source.names()}


def pgmpys_marginals(path):
    """pyAgrum takes the parents of an XDSL table in the opposite order to GeNIe."""
    from pgmpy.inference import VariableElimination
    from pgmpy.readwrite import XDSLReader

    inference = VariableElimination(source := XDSLReader(str(path)).get_model())
    return {name: inference.query([name], show_progress=False).values for name in source.nodes}


@pytest.mark.parametrize("name", STANDARD)
def test_marginals_match_pyagrum(name, tmp_path):
    network, data = standard(name), real_file(f"networks/{name}").read_bytes()
    path = tmp_path / name.removesuffix(".gz")
    path.write_bytes(gzip.decompress(data) if name.endswith(".gz") else data)
    rng, findings = np.random.default_rng(0), {}
    for variable in rng.choice(list(network.rbn.variables), 3, replace=False).tolist():
        chances = network.query(findings).marginals[variable]
        findings[variable] = str(rng.choice(list(chances), p=list(chances.values())))
    marginals = network.query(findings).marginals
    theirs = peers_marginals(path, findings)
    assert theirs.keys() == marginals.keys()
    for variable, expected in theirs.items():  # pyAgrum reads BIF in single precision
        np.testing.assert_allclose(list(marginals[variable].values()), expected, atol=2e-6)


def test_two_formats_of_one_network_agree():
    bif, net = standard("asia.bif").query().marginals, standard("asia.net").query().marginals
    assert bif["dysp"]["yes"] == pytest.approx(0.4359706, abs=1e-12) == net["D"]["yes"]


def test_child_opens_with_its_own_names():
    network = standard("child.bif")
    assert network.rbn.states["ChestXray"][-1] == "Asy/Patch"
    text = real_file("networks/child.bif").read_text()
    row = re.search(r"\(Abnormal, Low\) (.*);", text[text.index("probability ( ChestXray") :])[1]
    answer = network.query({"LungParench": "Abnormal", "LungFlow": "Low"}).marginals["ChestXray"]
    assert list(answer.values()) == pytest.approx([float(p) for p in row.split(",")], abs=1e-12)


@pytest.mark.parametrize(
    "save",
    [
        str.encode,
        lambda t: t.encode("utf-16"),
        lambda t: t.replace("\n", "\r\n").encode("utf-8-sig"),
    ],
)
def test_odd_names_and_rounded_rows(save):
    marginals = Network(read_network(save(PAPER_BIF), "x.txt")).query().marginals
    assert marginals["table"]["1.5"] == pytest.approx(0.25 * 0.9 + 0.75 / 3, abs=1e-12)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("0.9, 0.1", "0.9, 0.3", "table of table in the top net sums to 1.2, not 1, where A = <5"),
        ("(<5) 0.9, 0.1;", "", "sums to 0, not 1, where A = <5"),
        ("0.25, 0.75;", "0.25, 0.75", "as BIF. At line 4"),
        ("( A ) { table 0.25, 0.75; }", "( A | table ) { (1.5) 1, 0; (12+) 1, 0; }", "(?i)cycle"),
        ("type discrete", "", "not a network in one of these"),
    ],
)
def test_a_faulty_file_is_refused_with_its_place(old, new, message):
    with pytest.raises(InputError, match=message) as caught:
        read_network(PAPER_BIF.replace(old, new).encode(), "x.bif")
    assert not re.search(r"/tmp|name\d", str(caught.value))


@pytest.mark.parametrize(
    ("parent", "message"), [("B", "cycle: .*B → A"), ("Z", "unknown parents: Z")]
)
def test_an_xdsl_parent_that_never_comes_is_refused(parent, message):
    text = write_network(Network(example_network("paper")), "xdsl")
    with pytest.raises(InputError, match=message):
        read_network(text.replace("<parents>T<", f"<parents>{parent}<").encode(), "x.xdsl")


@pytest.mark.parametrize("seed", range(12))
def test_ordinary_forms_keep_the_probabilities(seed):
    network = Network(rbn := brute.sharing_rbn(seed))
    findings = brute.random_findings(np.random.default_rng(seed), possible := brute.worlds(rbn))
    whole = Network(whole_as_ordinary(network)).query(findings).marginals
    brute.assert_marginals({n: whole[n] for n in rbn.variables}, brute.given(possible, findings)[0])
    names = ["A", "D", "B", "C"]
    for values in list(product(*(rbn.variables[name].states for name in names)))[::5]:
        graph = flatten(rbn, assignment := dict(zip(names, values, strict=True)))
        flat = flattening_as_ordinary(network, assignment)
        assert set(graph.edges) <= set(flat.graph.edges)
        expected, _ = brute.given(possible, graph.graph["assignment"])
        brute.assert_marginals(Network(flat).query().marginals, expected)


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("rbn", [example_network("tcga-breast"), *map(brute.sharing_rbn, (0, 1))])
def test_exported_files_give_the_same_marginals_in_a_peer(rbn, kind, tmp_path):
    network, path = Network(rbn), tmp_path / f"network.{kind}"
    chosen = {name: rbn.variables[name].states[0] for name in rbn.network_variables}
    for assignment in (None, chosen):
        path.write_text(write_network(network, kind, assignment))
        theirs = pgmpys_marginals(path) if kind == "xdsl" else peers_marginals(path)
        ours, again = (
            network.query(assignment).marginals,
            Network(read_network(path.read_bytes(), path.name)).query().marginals,
        )
        for name in flatten(rbn, assignment) if assignment else rbn.variables:
            expected = theirs[re.sub(r"\W+", "_", name)]
            assert list(ours[name].values())[: len(expected)] == pytest.approx(expected, abs=3e-6)
        assert {name: pytest.approx(list(p.values()), abs=3e-6) for name, p in again.items()} == {
            name: list(p) for name, p in theirs.items()
        }


@pytest.mark.parametrize("kind", FORMATS)
def test_any_names_make_a_file_that_opens(kind):
    states = ("<5", "5", "5+", 'a"b', "a b", "table", "é", "字", "文")
    variables = {name: Variable(states=states) for name in ("node", "<x>", "1", "a b", "a-b")}
    chances = np.arange(1, 10) / 45
    net = Net(dict.fromkeys(variables, CPT((), chances)))
    network = Network(from_json(to_json(RBN(About(name='"<'), variables, {TOP: net}))))
    again = Network(read_network(write_network(network, kind).encode(), "x")).query().marginals
    assert [list(own.values()) for own in again.values()] == [pytest.approx(chances, abs=1e-6)] * 5
