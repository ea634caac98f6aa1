"""Credible intervals for a learned network's answers.

Its tables are drawn many times from their posterior, and one pass answers for all the draws. The
arrows are held as they are.
"""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from undercurrent.arrays import Floats
from undercurrent.rbn.control import prepared
from undercurrent.rbn.engine import Engine
from undercurrent.rbn.factors import conditional, given_factor, plain_factor
from undercurrent.rbn.model import CPT
from undercurrent.rbn.network import Network
from undercurrent.rbn.outcome import Outcome
from undercurrent.rbn.scenario import Scenario

DRAWS, FEWEST_DRAWS = 400, 100
MAX_ENTRIES = 20_000_000  # the junction tree's, times the draws
LIMITS = (0.05, 0.95)

type Interval = tuple[float, float]


def outcome_draws(network: Network, scenario: Scenario, outcome: Outcome) -> Floats | None:
    """P(outcome) under each draw, paired between calls. None if the tables state no uncertainty."""
    return _outcome_draws(network, scenario.model_dump_json(exclude={"name"}), outcome)


@lru_cache(maxsize=16)  # a click's starting point is the last click's answer
def _outcome_draws(network: Network, written: str, outcome: Outcome) -> Floats | None:
    if (drawn := _drawn(network)) is None:
        return None
    scenario = Scenario.model_validate_json(written)
    changed, findings = prepared(drawn, scenario.settings, scenario.findings, scenario.reading)
    draws = outcome.chances(changed, changed.likelihoods(findings))
    draws.flags.writeable = False
    return draws


def interval(
    network: Network, outcome: Outcome, scenario: Scenario, since: Scenario | None = None
) -> Interval | None:
    """For P(outcome), or for its change `since` another scenario."""
    if (draws := outcome_draws(network, scenario, outcome)) is None:
        return None
    if since is not None and (earlier := outcome_draws(network, since, outcome)) is not None:
        draws = draws - earlier
    low, high = np.quantile(draws, LIMITS)
    return float(low), float(high)


@lru_cache(maxsize=4)
def _drawn(network: Network) -> Network | None:
    """The network with a leading axis of draws on each factor."""
    rbn, tree = network.rbn, network.engine.tree
    count, rng = min(DRAWS, MAX_ENTRIES // tree.entries), np.random.default_rng(0)
    tables = [table for net in rbn.nets.values() for table in net.tables.values()]
    if count < FEWEST_DRAWS or not any(table.is_estimated for table in tables):
        return None

    def draw(tables: dict[str, CPT]) -> dict[str, CPT]:
        return {name: CPT(t.parents, _draw(t, count, rng)) for name, t in tables.items()}

    nets = {place: replace(net, tables=draw(net.tables)) for place, net in rbn.nets.items()}
    many = replace(rbn, nets=nets, joint_tables=draw(rbn.joint_tables))
    factors = network.factors | {name: given_factor(many, name) for name in rbn.joint_tables}
    factors |= {name: plain_factor(many, name) for name in rbn.variables if not rbn.is_shared(name)}
    return Network(rbn, Engine(list(factors.values()), tree))


def _draw(table: CPT, count: int, rng: np.random.Generator) -> Floats:
    chances = table.probabilities
    shape = (count, *chances.shape)
    if table.hazard_covariance is not None:
        covariance, intervals = table.hazard_covariance, chances.shape[-1] - 1
        mean = np.zeros(len(covariance))
        noise = rng.multivariate_normal(mean, covariance, count, check_valid="ignore")
        by_row = noise[:, :-intervals] @ indicators(chances.shape[:-1]).T
        ratios = np.exp(by_row[..., None] + noise[:, None, -intervals:])
        alive = np.flip(np.flip(chances, -1).cumsum(-1), -1).reshape(-1, intervals + 1)
        return from_cumulative(-np.diff(np.log(alive + 1e-300)) * ratios).reshape(shape)
    if table.weights is not None:
        gammas = rng.standard_gamma(chances * table.weights[..., None], shape)
        return conditional(gammas + 1e-30 * chances, chances)
    return np.broadcast_to(chances, shape)


def indicators(shape: tuple[int, ...]) -> Floats:
    """[a table's row, each parent's each state]: 1 where the row has that state."""
    parts = [np.eye(n)[i.ravel()] for n, i in zip(shape, np.indices(shape), strict=True)]
    return np.hstack(parts) if parts else np.zeros((1, 0))


def from_cumulative(hazards: Floats) -> Floats:
    """The chance of dying in each interval and after the last, from each one's whole hazard."""
    alive = np.exp(-np.cumsum(hazards, axis=-1))
    return -np.diff(alive, prepend=1, append=0, axis=-1)
