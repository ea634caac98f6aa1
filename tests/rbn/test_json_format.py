import json

import numpy as np
import pytest

from tests.rbn.brute_force import random_rbn
from undercurrent.errors import InputError
from undercurrent.examples.networks import example_network
from undercurrent.rbn.json_format import from_json, to_json
from undercurrent.rbn.network import Network


def paper():
    return json.loads(to_json(example_network("paper")))


@pytest.mark.parametrize("seed", range(5))
def test_a_saved_network_opens_unchanged(seed):
    rbn = random_rbn(seed)
    again = from_json(to_json(rbn))
    assert (again.about, again.variables, list(again.nets)) == (
        rbn.about,
        rbn.variables,
        list(rbn.nets),
    )
    for place, net in rbn.nets.items():
        for name, table in net.tables.items():
            assert again.nets[place].tables[name].parents == table.parents
            np.testing.assert_array_equal(
                again.nets[place].tables[name].probabilities, table.probabilities
            )


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_rows_are_read_by_name_in_any_order(encoding):
    file = paper()
    file["top"]["tables"]["B"].reverse()
    file["top"]["tables"]["B"][0]["p"] = {"b1": 0.4, "b0": 0.6}
    rbn = from_json(json.dumps(file).encode(encoding))
    assert Network(rbn).query().marginals["B"]["b1"] == pytest.approx(0.68)


def coin_given(parent, name):
    return [
        {"given": {parent: f"{parent.lower()}{i}"}, "p": {f"{name}0": 0.5, f"{name}1": 0.5}}
        for i in (0, 1)
    ]


FAULTS = {
    "top tables B 0 p b0": (0.3, "table of B in the top net sums to 1.1, not 1, where A = a0"),
    "top tables T 0 p": ({"t0": -1, "t1": 2}, "T in the top net has a negative probability"),
    "top tables T 0 p t0": ("half", "top > tables > T > 1 > p > t0"),
    "top tables B": (coin_given("A", "b")[:1], "no row for A = a1"),
    "top tables B 1 given A": ("a0", "two rows"),
    "top tables B 0 given A": ("a9", "unknown state. Use a0, a1"),
    "top tables T": (coin_given("B", "t"), "the top net form a cycle: "),
    "top tables A": (coin_given("C", "a"), "A has parents from outside: C"),
    "beneath A a1 tables C": (coin_given("D", "c"), "the net of A = a1 form a cycle: "),
    "beneath C": (
        {"c0": {"tables": {"A": [{"p": {"a0": 1, "a1": 0}}]}}},
        "A is its own inferior: A > C > A",
    ),
    "beneath A a7": ({"tables": {}}, "the net of A = a7, but no such"),
    "variables Z": ({"states": ["z"]}, "in no net: Z"),
    "variables C states": (["c0", "absent"], "reserved"),
    "version": (3, "Update Undercurrent"),
}


@pytest.mark.parametrize("path", FAULTS)
def test_a_fault_is_named_with_its_place(path):
    (value, message), file = FAULTS[path], paper()
    *parents, last = (int(key) if key.isdigit() else key for key in path.split())
    part = file
    for key in parents:
        part = part[key]
    part[last] = value
    with pytest.raises(InputError, match=message):
        from_json(json.dumps(file))


def test_arrows_may_reverse_between_nets():
    file = paper()
    file["beneath"]["A"]["a0"]["tables"]["C"] = coin_given("D", "c")
    assert Network(from_json(json.dumps(file))).query().marginals["C"]["c1"] == pytest.approx(0.53)


@pytest.mark.parametrize("text", ["", "[]", "[" * 100_000, '{"a": 1, "a": 2}', "{"], ids=range(5))
def test_what_is_no_network_is_refused(text):
    with pytest.raises(InputError):
        from_json(text)
