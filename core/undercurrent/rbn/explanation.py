"""Why an outcome: backwards to the findings and causes, and downwards to a mechanism."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from undercurrent.arrays import Floats
from undercurrent.rbn.flattening import gained
from undercurrent.rbn.model import ABSENT, Arrow, Net, Place
from undercurrent.rbn.network import Findings, Network, describe
from undercurrent.rbn.outcome import Outcome
from undercurrent.rbn.prediction import likeliest_flattenings
from undercurrent.rbn.trails import strongest_trail

NOTICEABLE = 0.02  # a smaller difference in a chance does not set a mechanism apart


@dataclass(frozen=True)
class Story:
    states: dict[str, str]  # of every variable
    chance: float  # P(states | findings)


def most_probable_explanation(network: Network, findings: Findings) -> Story:
    likelihoods = network.possible(findings)
    chosen, log_weight = network.engine.most_probable(likelihoods)
    states = {name: states[chosen[name]] for name, states in network.rbn.states.items()}
    return Story(states, float(np.exp(log_weight - network.engine.log_evidence(likelihoods)[0])))


def impacts(network: Network, findings: Findings, outcome: Outcome) -> pd.DataFrame:
    """How far each finding moves P(outcome): `added` to all the others, and `alone`."""
    findings = outcome.apart_from(network.rbn, findings)
    likelihoods, count = network.possible(findings), len(findings)
    # The batch: every finding, none, each one left out, and each one alone.
    used = np.vstack([np.ones(count), np.zeros(count), 1 - np.eye(count), np.eye(count)])
    batch = {
        name: np.where(column[:, None], values, 1.0)
        for (name, values), column in zip(likelihoods.items(), used.T, strict=True)
    }
    chances = outcome.chances(network, batch) if findings else np.zeros(2)
    columns = {
        "variable": list(findings),
        "finding": [describe(*pair) for pair in findings.items()],
        "added": chances[0] - chances[2 : 2 + count],
        "alone": chances[2 + count :] - chances[1],
    }
    return pd.DataFrame(columns).sort_values(
        ["added", "alone"], key=lambda change: -change.abs().round(9), ignore_index=True
    )


@dataclass(frozen=True)
class Backwards:
    story: Story  # given the findings and the outcome
    unusual: dict[str, str]  # where it differs from the likeliest story of all, findings aside
    impacts: pd.DataFrame
    trail: list[Arrow]  # to the outcome, from the finding that moved it most


def explain_backwards(network: Network, findings: Findings, outcome: Outcome) -> Backwards:
    findings = outcome.apart_from(network.rbn, findings)
    story = most_probable_explanation(network, findings | outcome.finding)
    usual = most_probable_explanation(network, {}).states
    unusual = {
        name: state
        for name, state in story.states.items()
        if state not in (usual[name], ABSENT) and name not in (*findings, outcome.variable)
    }
    moved = impacts(network, findings, outcome)
    starts = moved["variable"][:1].tolist() or list(unusual)[:3]
    trails = (strongest_trail(network, findings, name, outcome.variable) for name in starts)
    return Backwards(story, unusual, moved, list(dict.fromkeys(a for t in trails for a in t)))


@dataclass(frozen=True)
class Mechanism:
    place: Place
    net: Net
    chance: float  # P(place | findings, outcome)
    effect: float  # how far knowing it moves P(outcome), given the other findings
    marks: pd.DataFrame  # variable, state, its chance `here` and `elsewhere`; most telling first
    distinctive_links: list[Arrow]  # that some other value's net lacks
    lacking_links: list[Arrow]  # that every other value's net has
    trail: list[Arrow]  # from the network variable to the outcome

    @property
    def is_known(self) -> bool:
        return self.chance > 1 - 1e-12


@dataclass(frozen=True)
class Downwards:
    chance: float  # of the likeliest flattening, given the findings and the outcome
    proven: bool
    mechanisms: list[Mechanism]  # its own: the unknown first, by their bearing on the outcome


def explain_downwards(network: Network, findings: Findings, outcome: Outcome) -> Downwards:
    rbn, findings = network.rbn, outcome.apart_from(network.rbn, findings)
    best = likeliest_flattenings(network, findings | outcome.finding, most=1)
    marginals = network.query(findings | outcome.finding).marginals
    places = [p for p in map(Place._make, best.assignments[0].items()) if p in rbn.nets]
    chosen = {p: np.array(rbn.states[p.superior]) == p.state for p in places}
    pairs = {place: (selected, np.ones_like(selected)) for place, selected in chosen.items()}
    batch = _in_turn(network, findings, pairs)
    chances = outcome.chances(network, batch) if places else np.empty(0)
    effects = chances[::2] - chances[1::2]
    mechanisms = [
        Mechanism(
            place,
            rbn.nets[place],
            marginals[place.superior][place.state],
            effect,
            marks,
            *_links(network, place),
            strongest_trail(network, findings, place.superior, outcome.variable),
        )
        for place, effect, marks in zip(places, effects, _marks(network, chosen), strict=True)
    ]
    mechanisms.sort(key=lambda mechanism: (mechanism.is_known, -abs(mechanism.effect)))
    return Downwards(best.chances[0], best.proven, mechanisms)


def _in_turn(
    network: Network, findings: Findings, pairs: dict[Place, tuple[np.ndarray, np.ndarray]]
) -> dict[str, Floats]:
    """A batch with two rows a place, in which its pair stands for any finding on its superior."""
    batch = network.likelihoods(findings)
    for i, (place, pair) in enumerate(pairs.items()):
        rows = np.ones((2 * len(pairs), len(pair[0]))) * batch.get(place.superior, 1)
        rows[2 * i : 2 * i + 2] = pair
        batch[place.superior] = rows
    return batch


def _marks(network: Network, chosen: dict[Place, np.ndarray]) -> Iterator[pd.DataFrame]:
    """For each inferior, the state that is most often seen under this value and not the others."""
    rbn = network.rbn
    pairs = {
        place: (selected, ~selected & (np.array(rbn.states[place.superior]) != ABSENT))
        for place, selected in chosen.items()
    }
    inferiors = [name for place in chosen for name in rbn.nets[place].tables]
    marginals, logs = network.engine.marginals(_in_turn(network, {}, pairs), inferiors)
    for turn, place in enumerate(chosen):
        rows, pair = [], slice(2 * turn, 2 * turn + 2)
        for name in rbn.nets[place].tables if np.isfinite(logs[pair]).all() else ():
            here, elsewhere = marginals[name][pair]
            i = (here - elsewhere).argmax()
            if here[i] - elsewhere[i] >= NOTICEABLE:
                rows.append((name, rbn.states[name][i], here[i], elsewhere[i]))
        rows.sort(key=lambda row: row[3] - row[2])
        yield pd.DataFrame(rows, columns=["variable", "state", "here", "elsewhere"])


def _links(network: Network, place: Place) -> tuple[list[Arrow], list[Arrow]]:
    rbn, selected_net = network.rbn, network.rbn.nets[place]
    places = [Place(place.superior, state) for state in rbn.variables[place.superior].states]
    others = [rbn.nets.get(other, Net({})) for other in places if other != place] or [selected_net]

    def some_lack(arrow: Arrow, net: Net) -> bool:
        return any(other.lacks(arrow, net) for other in others)

    shared = [a for a in gained(others[0], selected_net) if not some_lack(a, others[0])]
    return [a for a in selected_net.arrows if some_lack(a, selected_net)], shared
