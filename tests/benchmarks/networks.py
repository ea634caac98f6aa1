"""Network queries beside pyAgrum's LazyPropagation, and how long a refusal takes."""

import gzip
import json
import tempfile
import time
from pathlib import Path
from statistics import median

import numpy as np
import pandas as pd
import pyagrum

from tests.rbn.building import grid, many_mechanisms, sampled
from tests.real_data import real_file
from undercurrent.errors import InputError
from undercurrent.examples.networks import example_network
from undercurrent.rbn.files import read_network
from undercurrent.rbn.json_format import to_json
from undercurrent.rbn.network import Network
from undercurrent.rbn.outcome import Outcome
from undercurrent.rbn.scoring import score_patients
from undercurrent.tables.table import Table

FILES = ["alarm.bif", "hepar2.bif", "andes.bif.gz", "pigs.bif.gz", "munin.bif.gz"]
FINDINGS, QUERIES, PATIENTS = 5, 21, 1_000


def seconds(work, *arguments):
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def report(what, ours, theirs):
    print(f"{what:28} {ours * 1e3:7.2f} ms   pyAgrum {theirs * 1e3:8.2f} ms  {theirs / ours:5.1f}×")


def both(name):
    data = real_file(f"networks/{name}").read_bytes()
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "peer.bif")).write_bytes(
            gzip.decompress(data) if ".gz" in name else data
        )
        source = pyagrum.loadBN(str(path))
    inference, names = pyagrum.LazyPropagation(source), list(source.names())

    def peer(findings):
        inference.setEvidence(findings)
        inference.makeInference()
        return [inference.posterior(name) for name in names]

    return Network(read_network(data, name)), peer


def cases(network, count, rng):
    """Possible findings, on other variables each time."""
    patients = sampled(network.rbn, count, rng)
    return [dict(row.sample(FINDINGS, random_state=rng)) for _, row in patients.iterrows()]


def compare(name, rng):
    network, peer = both(name)
    pairs = [(seconds(network.query, f), seconds(peer, f)) for f in cases(network, QUERIES, rng)]
    ours, theirs = (median(own) for own in zip(*pairs, strict=True))
    report(f"{name}, one query", ours, theirs)
    if name in FILES[:2]:
        patients = cases(network, PATIENTS, rng)

        def every_marginal():
            rows = [network.likelihoods(findings) for findings in patients]
            batch = {n: np.ones((PATIENTS, len(s))) for n, s in network.rbn.states.items()}
            for i, row in enumerate(rows):
                for variable, weights in row.items():
                    batch[variable][i] = weights
            network.engine.marginals(batch)

        table = Table("patients", pd.DataFrame(patients))
        theirs = seconds(lambda: [peer(findings) for findings in patients])
        for what, work in (
            ("1,000 at once", every_marginal),
            ("1,000 scored", lambda: score_patients(network, table, Outcome.of(network.rbn))),
        ):
            ours = median(seconds(work) for _ in range(5))
            report(f"{name}, {what}", ours, theirs)


def refusals():
    def changed(change):
        file = json.loads(to_json(example_network("paper")))
        change(file)
        return json.dumps(file)

    loop = [{"given": {"B": b}, "p": {"t0": 0.5, "t1": 0.5}} for b in ("b0", "b1")]
    files = {
        "cyclic": changed(lambda f: f["top"]["tables"].update(T=loop)),
        "ill-founded": changed(lambda f: f["beneath"].update(C={"c0": f["top"]})),
        "unnormalised": changed(lambda f: f["top"]["tables"]["T"][0]["p"].update(t0=0.9)),
        "a grid of 900": to_json(grid(30)),
        "a grid of 4,900": to_json(grid(70)),
    }
    for what, text in files.items():
        start = time.perf_counter()
        try:
            Network(read_network(text.encode(), "network.json"))
        except InputError:
            print(f"Refusing {what:16} {(time.perf_counter() - start) * 1e3:6.0f} ms")


def main():
    rng = np.random.default_rng()
    for name in FILES:
        compare(name, rng)
    rbn = many_mechanisms(30, rng.integers(10**6))
    network = Network(rbn)
    query = median(seconds(network.query, findings) for findings in cases(network, QUERIES, rng))
    compiling = seconds(Network, rbn)
    print(f"2^30 flattenings: a query {query * 1e3:.1f} ms, compiling {compiling * 1e3:.0f} ms")
    refusals()


if __name__ == "__main__":
    main()
