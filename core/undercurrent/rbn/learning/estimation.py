"""Estimate an RBN's tables from patients, by expectation-maximisation.

Each patient is evidence, so an empty cell or a censored survival time costs no row.
"""

from dataclasses import replace

import numpy as np

from undercurrent.arrays import Floats
from undercurrent.rbn.factors import conditional, within_net
from undercurrent.rbn.learning.hazards import FollowUp, survival_table
from undercurrent.rbn.learning.patients import seen_states
from undercurrent.rbn.learning.spec import Spec
from undercurrent.rbn.learning.structure import basis_of
from undercurrent.rbn.model import CPT, RBN, TOP, Place
from undercurrent.rbn.network import Network

POOLED_PATIENTS = 4.0  # the weight, in each row, of what is seen across all rows or nets
MAX_ROUNDS = 200
SETTLED = 1e-4  # the largest change in an entry


def estimate_tables(
    rbn: RBN, spec: Spec, evidence: dict[str, Floats], follow_up: FollowUp | None
) -> RBN:
    """`rbn` gives the arrows, and tables to start from."""
    recorded = {name: seen_states(likelihoods) >= 0 for name, likelihoods in evidence.items()}
    # Counts are wanted once by patient, and for survival by death and by year at risk too.
    weights = np.ones((len(next(iter(evidence.values()))), 1))
    if spec.survival and follow_up:
        evidence = evidence | {spec.survival.name: follow_up.likelihoods()}
        weights = np.hstack([weights, follow_up.deaths, follow_up.exposure])

    def share_recorded(*family: str) -> float:
        """Filled-in cells help an estimate, but must not make it look more certain."""
        return float(np.logical_and.reduce([recorded[name] for name in family]).mean())

    def table(name: str, place: Place, counts: Floats) -> CPT:
        parents = rbn.nets[place].tables[name].parents
        if name not in spec.variables:
            assert follow_up is not None
            deaths, exposure = np.split(np.moveaxis(counts[1:].sum(axis=-1), 0, -1), 2, axis=-1)
            bases = [basis_of(spec, parent) for parent in parents]
            chances, covariance = survival_table(bases, deaths, exposure, follow_up.ends)
            return CPT(parents, _short(chances), hazard_covariance=covariance.round(7))
        in_net, overall = within_net(rbn, name, place, counts[0]), _overall(counts[0])
        if rbn.is_shared(name):
            return CPT(parents, conditional(in_net, overall))
        if place != TOP:
            family = [(*rbn.conditions(name), name).index(member) for member in (*parents, name)]
            pooled = np.einsum(counts[0], range(counts[0].ndim), family)
            overall = conditional(pooled + POOLED_PATIENTS * overall)
        share = share_recorded(name, *parents, *rbn.superiors(name))
        return _shrunk(parents, in_net, overall, share)

    def joint_table(name: str, counts: Floats) -> CPT:
        superiors = rbn.conditions(name)
        return _shrunk(superiors, counts, _overall(counts), share_recorded(name, *superiors))

    for _ in range(MAX_ROUNDS):
        network = Network(rbn)
        counts = network.by_variable(network.engine.expected_counts(evidence, weights)[0])
        nets = {
            place: replace(
                net,
                tables={name: table(name, place, counts[name]) for name in net.tables},
                patients=round(within_net(rbn, first, place, counts[first][0]).sum()),
            )
            for place, net in rbn.nets.items()
            for first in [next(iter(net.tables))]
        }
        joint = {name: joint_table(name, counts[name][0]) for name in rbn.joint_tables}
        change = max(
            abs(cpt.probabilities - rbn.nets[place].tables[name].probabilities).max()
            for place, net in nets.items()
            for name, cpt in net.tables.items()
        )
        rbn = replace(rbn, nets=nets, joint_tables=joint)
        if change < SETTLED:
            break
    return rbn


def _overall(counts: Floats) -> Floats:
    """A state that no patient has is still possible."""
    return conditional(counts.reshape(-1, counts.shape[-1]).sum(axis=0) + 0.5)


def _shrunk(parents: tuple[str, ...], counts: Floats, towards: Floats, recorded: float) -> CPT:
    chances = conditional(counts + POOLED_PATIENTS * towards)
    weights = np.asarray(recorded * counts.sum(axis=-1) + POOLED_PATIENTS)
    return CPT(parents, _short(chances), weights=weights.round(2))


def _short(values: Floats) -> Floats:
    """Single precision is all that an estimate deserves, and halves the file."""
    return values.astype(np.float32).astype(str).astype(float)
