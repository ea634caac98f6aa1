"""Simulated inputs at the usual size, and at about 10 and 100 times that."""

import numpy as np
import pandas as pd

from tests.rbn.brute_force import random_net
from tests.rbn.building import sampled
from tests.rbn.learning import simulated
from undercurrent.examples.trial import simulated_trial
from undercurrent.rbn.checks import check
from undercurrent.rbn.json_format import to_json
from undercurrent.rbn.learning.spec import spec_to_json
from undercurrent.rbn.model import CPT, RBN, TOP, About, Net, Place, Variable
from undercurrent.ssm.intake.mapping import Mapping, mapping_to_json


def trial(patients, markers, seed):
    """The first two markers have an effect, and the rest are noise."""
    visits = simulated_trial(patients, seed)
    who, rng = visits["patient"].factorize()[0], np.random.default_rng(seed)
    noise = rng.lognormal(size=(patients, max(markers - 2, 0))).round(3)[who]
    real = visits[["CCL17 (pg/mL)", "IL-22 (pg/mL)"]].to_numpy()
    values = pd.DataFrame(np.hstack([real, noise])[:, :markers], visits.index)
    return visits[["patient", "week", "EASI", "treatment"]].join(values.add_prefix("marker_"))


def diaries(patients, days, seed):
    """Each day keeps nine tenths of the last one's departure. One day in ten is missed."""
    rng = np.random.default_rng(seed)
    wander = pd.DataFrame(rng.normal(0, 15, (days, patients))).ewm(alpha=0.1, adjust=False).mean()
    scores = rng.normal(25, 6, patients) + wander + rng.normal(0, 2, wander.shape)
    scores = (
        scores.clip(0, 72).round(1).add_prefix("SIM").rename_axis(index="day", columns="patient")
    )
    visits = scores.unstack().rename("EASI").reset_index()
    return visits[(visits["day"] == 0) | (rng.random(len(visits)) > 0.1)]


def nested(depth, seed):
    """Each net has four variables, and the first of them stands for the next net."""
    rng, nets = np.random.default_rng(seed), {}
    names = [[f"D{level}{letter}" for letter in "abcd"] for level in range(depth)]
    variables = {name: Variable(states=("no", "yes")) for own in names for name in own}
    for level, own in enumerate(names):
        places = [Place(names[level - 1][0], s) for s in ("no", "yes")] if level else [TOP]
        nets |= {place: random_net(rng, own, variables) for place in places}
    return check(RBN(About(name="Simulated nesting"), variables, nets))


def wide(count, seed):
    """Each variable has two causes among the eight before it. Five of them stand for gene nets."""
    rng, names = np.random.default_rng(seed), [f"V{i}" for i in range(count - 15)]
    genes = {name: [f"{name}g{j}" for j in range(3)] for name in names[-5:]}
    every = [*names, *(gene for own in genes.values() for gene in own)]
    variables, tables = {name: Variable(states=("no", "yes")) for name in every}, {}
    for i, name in enumerate(names):
        parents = tuple(rng.permutation(names[max(0, i - 8) : i])[:2].tolist())
        tables[name] = CPT(parents, rng.dirichlet([1, 1], [2] * len(parents)))
    nets = {
        Place(name, state): random_net(rng, own, variables)
        for name, own in genes.items()
        for state in ("no", "yes")
    }
    return check(RBN(About(name="Simulated web"), variables, {TOP: Net(tables)} | nets))


def tumours(patients, seed):
    table = simulated.patients(simulated.truth(seed), patients, seed)
    return table.rename_axis("patient").reset_index()


def save_cohort(visits, folder):
    visits.to_csv(path := folder / "simulated.csv", index=False)
    mapping = Mapping(covariates=tuple(visits.filter(like="marker").columns))
    (folder / "mapping.json").write_text(mapping_to_json(mapping))
    return path


def save_network(rbn, folder):
    """With a thousand patients to score, on ten findings each."""
    (path := folder / "network.json").write_text(to_json(rbn))
    patients = sampled(rbn, 1_000, np.random.default_rng(0))
    patients.iloc[:, :10].to_csv(folder / "patients.csv", index=False)
    return path


def save_tumours(table, folder):
    table.to_csv(path := folder / "simulated.csv", index=False)
    (folder / "spec.json").write_text(spec_to_json(simulated.SPEC.changed(bootstraps=100)))
    return path


SAVERS = {"cohort": save_cohort, "network": save_network, "learning": save_tumours}
