"""Whatever is done to a file, reading it ends in a result or in the product's own error."""

import json
import os
import random
import re
from collections import Counter

import pytest

from tests.tables.saving import FILES
from undercurrent.errors import InputError, Question
from undercurrent.examples.networks import example_network
from undercurrent.rbn.files import read_network, write_network
from undercurrent.rbn.formats import FORMATS
from undercurrent.rbn.json_format import from_json, to_json
from undercurrent.rbn.network import Network
from undercurrent.ssm.covariates import design_matrix, plan_covariates
from undercurrent.ssm.intake.mapping import Mapping
from undercurrent.ssm.intake.reading import Source, read_cohort
from undercurrent.tables.reading import read_tables

ROUNDS = int(os.environ.get("DAMAGE_ROUNDS", 25))
TABLES = {
    "long": "site,id,week,EASI,arm,age\n1,a,0,20,x,30\n1,a,2,9,x,30\n2,b,0,7,y,41\n2,b,4,5,y,41",
    "wide": "id,age,EASI_base,EASI_w2,EASI_w4,stop\na,30,20,9,8,3\nb,41,7,,5,\nc,52,9,9,1,",
    "dated": "id,date,score,BASVAL,stop\na,15/03/2021,5,9,\na,29/03/2021,4,9,\nb,01/04/2021,3,8,",
    "labelled": "id,visit,POEM,BASVAL,CHANGE\na,Week 2,5,9,-4\na,Day 28,4,9,-5\nb,Week 2,3,8,-5",
    "adam": "USUBJID,PARAMCD,ADY,AVAL,BASE,ABLFL,DTYPE\na,EASI,1,9,9,Y,\na,EASI,15,4,9,,\nb,EASI,8,4,6,,",
    "redcap": "rid,redcap_event_name,age,easi\n1,baseline_arm_1,30,20\n1,week_4_arm_1,,9\n2,baseline_arm_2,41,15",
}
CELLS = [
    "", "NA", "0", "-3", "999", "1e308", "1e999", "1e-300", "9" * 400, "1,234", "1.5", "<0.5", "<", '"', "a", "A",
    "Week 4", "Visit 2", "Baseline", "2021-13-45", "01/02/03", "31 Feb 2020", "=1+1", "٣", "id", "week", "EASI", "#",
]  # fmt: skip
VALUES = [
    None,
    [],
    {},
    "",
    "A",
    "a0",
    "absent",
    -1,
    0,
    0.5,
    1e308,
    10**400,
    True,
    ["a0"],
    [{}],
    {"A": "a0"},
]


def answer_and_read(data, rng):
    """Read as a user would who takes any answer that is offered, and then every covariate."""
    sheets, said = read_tables(data, "file"), rng.choice([{}, {}, {"stop": "stop"}])
    source = Source(sheets, rng.choice([[], [], sheets]))
    for _ in range(5):
        try:
            reading = read_cohort(source, Mapping(**said))
        except Question as question:
            if question.rows and (not question.choices or rng.random() < 0.5):
                said["skip"] = (*said.get("skip", ()), *question.rows)
                continue
            value, earlier = (
                rng.choice(list(question.choices) or [""]),
                getattr(Mapping(**said), question.setting),
            )
            said[question.setting] = (*earlier, value) if isinstance(earlier, tuple) else value
        else:
            cohort = read_cohort(source, Mapping(**said, covariates=reading.offered)).cohort
            assert cohort.visits.notna().all(axis=None)
            assert not cohort.visits.duplicated(["patient", "time"]).any()
            design_matrix(plan_covariates(cohort.baseline), cohort.baseline)
            return
    raise InputError("Too many questions")


def endings(damage, read):
    counts = Counter()
    for seed in range(ROUNDS):
        data = damage(rng := random.Random(seed))
        try:
            read(data, rng)
            counts["result"] += 1
        except InputError:
            counts["refusal"] += 1
        except Exception as error:
            error.add_note(f"With seed {seed}: {data[:400]!r}")
            raise
    return counts


@pytest.mark.parametrize("layout", TABLES)
def test_damaged_cells(layout):
    def damage(rng):
        rows = [line.split(",") for line in TABLES[layout].splitlines()]
        for _ in range(rng.randint(1, 4)):
            column, cell = rng.randrange(len(rows[0])), rng.choice(CELLS)
            for row in rows[1:] if rng.random() < 0.25 else [rng.choice(rows)]:
                row[column] = cell
        return "\n".join(";".join(row) for row in rows if rng.random() < 0.95).encode()

    assert set(endings(damage, answer_and_read)) == {"result", "refusal"}


@pytest.mark.parametrize("kind", FILES)
def test_damaged_bytes(kind):
    def damage(rng):
        data = bytearray(FILES[kind])
        for _ in range(rng.randint(1, 3)):
            data[rng.randrange(len(data))] = rng.randrange(256)
        return bytes(data[: rng.randrange(len(data))] if rng.random() < 0.2 else data)

    assert endings(damage, answer_and_read)["refusal"]


@pytest.mark.parametrize("kind", FORMATS)
def test_damaged_networks_of_other_tools(kind):
    words = re.split(r"(\W)", write_network(Network(example_network("paper")), kind))

    def damage(rng):
        changed = list(words)
        changed[rng.randrange(len(words))] = rng.choice([*words, "-1", "nan", "1e999"])
        return "".join(changed).encode()

    def read(data, _):
        for chances in Network(read_network(data, "network")).query().marginals.values():
            assert sum(chances.values()) == pytest.approx(1)

    assert endings(damage, read)["refusal"]


def test_damaged_networks():
    text = to_json(example_network("paper"))

    def damage(rng):
        part = file = json.loads(text)
        while True:
            key = rng.choice(list(part) if isinstance(part, dict) else range(len(part)))
            if not isinstance(part[key], dict | list) or rng.random() < 0.2:
                break
            part = part[key]
        value = part.pop(key)
        if isinstance(part, dict) and rng.random() < 0.8:
            part |= rng.choice([{key: rng.choice(VALUES)}, {rng.choice("ABCDT "): value}])
        return json.dumps(file)

    def read(data, _):
        for chances in Network(from_json(data)).query().marginals.values():
            assert sum(chances.values()) == pytest.approx(1)

    assert set(endings(damage, read)) == {"result", "refusal"}
