"""Estimate an RBN's tables from patients, by expectation-maximisation.

Each patient is evidence, so an empty cell or a censored survival time costs no row.
"""

from dataclasses import replace

import numpy as np
from scipy import special

from core.rbn.engine import Likelihoods
from core.rbn.factors import within_net
from core.rbn.model import RBN, Floats, Net, Place, Table
from core.rbn.network import Network

POOLED_PATIENTS = 4.0  # the weight of the pooled distribution in each row
HAZARD_PENALTY = 1.0
MAX_ROUNDS = 500


def estimate_tables(rbn: RBN, patients: Likelihoods, survival: str) -> RBN:
    """`rbn` gives the structure and a start. The states of `survival` are intervals of time."""
    before = -np.inf
    for _ in range(MAX_ROUNDS):
        found, log_evidence = Network(rbn).engine.expected_counts(patients)
        counts = dict(zip(rbn.variables, found, strict=True))
        nets = {place: _estimated_net(rbn, place, counts, survival) for place in rbn.nets}
        rbn = replace(rbn, nets=nets)
        if abs(log_evidence.sum() - before) < 1e-6:
            break
        before = log_evidence.sum()
    return rbn


def _estimated_net(rbn: RBN, place: Place, counts: dict[str, Floats], survival: str) -> Net:
    tables, patients = {}, 0.0
    for name, table in rbn.nets[place].tables.items():
        own = within_net(rbn, name, place, counts[name])
        patients = own.sum()
        if name == survival:
            probabilities = _survival_table(own)
        else:
            pooled = counts[name].reshape(-1, counts[name].shape[-1]).sum(axis=0)[: own.shape[-1]]
            shrunk = own + POOLED_PATIENTS * pooled / pooled.sum()
            probabilities = shrunk / shrunk.sum(axis=-1, keepdims=True)
        tables[name] = Table(table.parents, probabilities)
    return Net(tables, round(patients))


def _survival_table(counts: Floats) -> Floats:
    """A penalised regression of each interval's hazard on the parents, with no interactions."""
    at_risk = np.flip(np.flip(counts, -1).cumsum(-1), -1)[..., :-1]
    deaths, shape = counts[..., :-1].ravel(), at_risk.shape
    design = np.hstack(
        [np.eye(n)[i.ravel()] for n, i in zip(shape, np.indices(shape), strict=True)]
    )
    penalty = np.full(design.shape[1], HAZARD_PENALTY)
    penalty[-shape[-1] :] = 0.01
    weights = np.zeros(design.shape[1])
    for _ in range(50):
        hazard = special.expit(design @ weights)
        slope = design.T @ (deaths - at_risk.ravel() * hazard) - penalty * weights
        curvature = (design.T * (at_risk.ravel() * hazard * (1 - hazard))) @ design
        weights += (step := np.linalg.solve(curvature + np.diag(penalty), slope))
        if abs(step).max() < 1e-9:
            break
    hazard = np.concatenate([hazard.reshape(shape), np.ones((*shape[:-1], 1))], axis=-1)
    alive = np.cumprod(1 - hazard, axis=-1)
    return hazard * np.concatenate([np.ones((*shape[:-1], 1)), alive[..., :-1]], axis=-1)
