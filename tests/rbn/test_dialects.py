"""Each construct of the other tools' formats, against a joint distribution worked out here."""

from itertools import product

import numpy as np
import pyagrum
import pytest

from undercurrent.errors import InputError
from undercurrent.rbn.files import read_network
from undercurrent.rbn.network import Network

NAMES = "ABCDE"


def random_network(rng):
    """By name: its parents, its CPT, and for a special node its kind and parameters."""
    sizes, nodes = dict(zip(NAMES, rng.integers(2, 5, len(NAMES)), strict=True)), {}
    for place, name in enumerate(NAMES):
        parents = rng.permutation(list(NAMES[:place]))[: rng.integers(1, 4)].tolist()
        shape, kind = [sizes[p] for p in parents], rng.choice(["cpt", "deterministic", "noisymax"])
        cpt, causes = rng.dirichlet(np.ones(sizes[name]), shape), None
        if kind == "deterministic":
            cpt = np.eye(sizes[name])[rng.integers(sizes[name], size=shape)]
        elif kind == "noisymax":
            causes = [rng.dirichlet(np.ones(sizes[name]), size) for size in [*shape, 1]]
            cpt = np.zeros_like(cpt)
            for row in np.ndindex(*shape):
                for effects in product(range(sizes[name]), repeat=len(causes)):
                    chances = (c[x, y] for c, x, y in zip(causes, (*row, 0), effects, strict=True))
                    cpt[(*row, min(effects))] += np.prod(list(chances))
        nodes[name] = parents, cpt, kind, causes
    return nodes


def spaced(values):
    return " ".join(map(str, np.ravel(values).tolist()))


def states(cpt):
    return [f"s{i}" for i in range(cpt.shape[-1])]


def xdsl(nodes, rng):
    parts = []
    for name, (parents, cpt, kind, causes) in nodes.items():
        body = f"<probabilities>{spaced(cpt)}</probabilities>"
        if kind == "deterministic":
            results = spaced(np.array(states(cpt))[cpt.argmax(-1)])
            body = f"<resultingstates>{results}</resultingstates>"
        elif kind == "noisymax":
            orders = [rng.permutation(len(cause)) for cause in causes]
            rows = np.vstack([cause[order] for cause, order in zip(causes, orders, strict=True)])
            body = f"<strengths>{' '.join(map(spaced, orders[:-1]))}</strengths>"
            body += f"<parameters>{spaced(rows)}</parameters>"
        listed = "".join(f'<state id="{state}"/>' for state in states(cpt))
        parts.append(
            f'<{kind} id="{name}">{listed}<parents>{spaced(parents)}</parents>{body}</{kind}>'
        )
    labels = "".join(f'<node id="{name}"><name>One label</name></node>' for name in nodes)
    extensions = f"<extensions><genie>{labels}</genie></extensions>" * rng.integers(2)
    return f'<smile version="1.0"><nodes>{"".join(parts)}</nodes>{extensions}</smile>'


def net(nodes, rng):
    parts = []
    for name, (parents, cpt, *_) in nodes.items():
        listed = " ".join(f'"{state}"' for state in states(cpt))
        discrete = rng.choice(["", "discrete "])
        parts.append(f'{discrete}node {name} {{ label = "5% }};"; states = ({listed}); }}')
        counts = str((cpt * rng.integers(1, 90, (*cpt.shape[:-1], 1))).tolist())
        data = counts.translate(str.maketrans("[],", "() "))
        given = f"| {spaced(parents)}" * bool(parents)
        parts.append(
            f"potential ({name} {given}) {{ % a remark\n data = {data}; experience = (9); }}"
        )
    body = "\n".join(rng.permutation(parts))
    return f"class Ward {{ inputs = (); {body} }}" if rng.integers(2) else f"net {{ }}\n{body}"


def bif(nodes, rng):
    mark, comma = rng.choice(["", '"']), rng.choice([" ", ", "])

    def listed(names):
        return comma.join(f"{mark}{name}{mark}" for name in names)

    parts = []
    for name, (parents, cpt, *_) in nodes.items():
        kind = f"type discrete[{cpt.shape[-1]}] {{ {listed(states(cpt))} }};"
        parts.append(f'variable {listed([name])} {{ {kind} property "at = (1; 2)"; }} // a remark')
        rows = [
            f"({listed(f's{i}' for i in row)}) {spaced(cpt[row])};"
            for row in np.ndindex(cpt.shape[:-1])
        ]
        body = " ".join(
            rng.permutation([*rows[1:], f"default {spaced(cpt[(0,) * len(parents)])};"])
        )
        if rng.integers(2):
            body = f"table {spaced(np.moveaxis(cpt, -1, 0))};"
        bar = rng.choice([" ", " | "]) * bool(parents) if mark else " | " * bool(parents)
        parts.append(f"probability ( {listed([name])}{bar}{listed(parents)} ) {{ {body} }}")
    return 'network "A ward" { }\n' + "\n".join(rng.permutation(parts))


def xmlbif(nodes, rng):
    parts = []
    for name, (parents, cpt, *_) in nodes.items():
        outcomes = "".join(f"<OUTCOME>{state}</OUTCOME>" for state in states(cpt))
        given = "".join(f"<GIVEN>{parent}</GIVEN>" for parent in parents)
        parts.append(f"<VARIABLE><NAME>{name}</NAME>{outcomes}</VARIABLE>")
        parts.append(
            f"<DEFINITION><FOR>{name}</FOR>{given}<TABLE>{spaced(cpt)}</TABLE></DEFINITION>"
        )
    return f"<BIF><NETWORK>{''.join(rng.permutation(parts))}</NETWORK></BIF>"


def opened(text):
    return Network(read_network(text.encode(), "file"))


@pytest.mark.parametrize("write", [xdsl, net, bif, xmlbif])
@pytest.mark.parametrize("seed", range(12))
def test_a_random_network_reads_back_with_the_same_joint_distribution(write, seed):
    nodes = random_network(rng := np.random.default_rng(seed))
    axes = ",".join("".join([*parents, name]) for name, (parents, *_) in nodes.items())
    expected = np.einsum(f"{axes}->{NAMES}", *(cpt for _, cpt, *_ in nodes.values()))
    text = write(nodes, rng).replace("\n", rng.choice(["\n", "\r\n", "\r"]))
    np.testing.assert_allclose(opened(text).joint(list(NAMES)), expected, atol=1e-12)


def test_pyagrums_xdsl_is_read_in_its_order(tmp_path):
    source = pyagrum.fastBN("A[2]->C[2]<-B[3]")
    pyagrum.saveBN(source, str(tmp_path / "peer.xdsl"))
    ours = opened((tmp_path / "peer.xdsl").read_text())
    a, b = (ours.rbn.states[name] for name in "AB")
    found = ours.query({"A": a[0], "B": b[1]}).marginals["C"]
    assert list(found.values()) == pytest.approx(source.cpt("C")[{"A": 0, "B": 1}], abs=1e-5)


def smile(node, after=""):
    coin = '<cpt id="A"><state id="y"/><state id="n"/><probabilities>.5 .5</probabilities></cpt>'
    return f"<smile><nodes>{coin}{node}</nodes>{after}</smile>"


COIN = 'node A { states = ("y" "n"); } potential (A) { data = (1 1); }\n'


def test_a_label_is_the_name_where_it_is_unique():
    node = '<node id="A"><name>Has flu</name></node>'
    label = f"<extensions><genie><submodel>{node}</submodel></genie></extensions>"
    assert list(opened(smile("", label)).rbn.variables) == ["Has flu"]


@pytest.mark.parametrize(
    ("attributes", "expected"),
    [
        ('subtype = boolean; states = ("" "");', ("false", "true")),
        ('subtype = number; states = ("" ""); state_values = (1 5);', ("1", "5")),
        ("subtype = interval; state_values = (0 5 infinity);", ("0 to 5", "5 to infinity")),
    ],
)
def test_hugins_subtypes_name_the_states_and_no_data_is_uniform(attributes, expected):
    marginals = opened(f"node A {{ {attributes} }} potential (A) {{ }}").query().marginals
    assert marginals == {"A": dict.fromkeys(expected, 0.5)}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        *(
            (smile(f'<{kind} id="Odd"/>'), f"Odd is a node of the kind '{kind}'")
            for kind in ("decision", "utility", "mau", "equation", "noisyadder", "demorgan")
        ),
        (smile('<cpt id="Odd" dynamic="plate"/>'), "Odd is a node of the kind 'temporal'"),
        (smile('<cpt id="A"><state id="y"/></cpt>'), "two nodes named A"),
        (
            smile('<cpt id="B"><state id="y"/><probabilities>one</probabilities></cpt>'),
            "B has 'one'",
        ),
        (smile("<cpt>"), "XML is damaged"),
        *(
            (f"{COIN}{kind} Odd {{ }}", f"Odd is a node of the kind '{kind}'")
            for kind in ("decision", "utility", "continuous node", "function", "instance")
        ),
        (f"class One {{ {COIN} }} class Two {{ }}", "several classes"),
        (
            COIN.replace("data = (1 1)", "model_data = (Binomial(1, 0.3))"),
            "A is given by expressions",
        ),
        (COIN.replace("(1 1)", "(1 1 1)"), "A has 3 numbers where it needs 2"),
        (f'{COIN}node B {{ states = ("y"); }}', "states and a table: B"),
        (f"{COIN}stray", "line 2 there is 'stray'"),
        ("variable Odd { type continuous; }", "Odd is a node of the kind 'continuous'"),
        (
            '<BIF><NETWORK><VARIABLE TYPE="decision"><NAME>Odd</NAME></VARIABLE></NETWORK></BIF>',
            "Odd",
        ),
    ],
)
def test_what_cannot_be_read_is_refused_by_name(text, message):
    with pytest.raises(InputError, match=message):
        opened(text)
