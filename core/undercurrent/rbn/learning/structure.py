"""The arrows of every net, and how often each comes back when the patients are resampled."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from undercurrent.arrays import Floats
from undercurrent.rbn.learning import hazards
from undercurrent.rbn.learning.directions import undecided
from undercurrent.rbn.learning.patients import seen_states
from undercurrent.rbn.learning.search import search
from undercurrent.rbn.learning.spec import Spec
from undercurrent.rbn.model import TOP, Arrow, Place, Support
from undercurrent.running import Listener, each

type Arrows = dict[Arrow, bool]  # whether the data would keep each, if it were not required


@dataclass(frozen=True)
class _NetSearch:
    spec: Spec
    names: list[str]
    patients: np.ndarray  # the numbers of those known to be in this net
    codes: np.ndarray  # [variable, each distinct row]
    rows: np.ndarray  # each patient's

    @cached_property
    def _rules(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        spec, names = self.spec, self.names
        sizes = np.array([len(spec.variables[name].state_names) for name in names])
        allowed = np.array([[spec.allows(a, b) for b in names] for a in names])
        return sizes, allowed, np.array([[(a, b) in spec.required for b in names] for a in names])

    def arrows(self, weights: Floats) -> Arrows:
        counts = np.bincount(self.rows, weights[self.patients], self.codes.shape[1])
        used, (sizes, allowed, required) = np.flatnonzero(counts), self._rules
        codes, counts = self.codes[:, used], counts[used].astype(np.int64)
        graph, supported = search(codes, sizes, counts, allowed, required, self.spec.max_parents)
        return {(self.names[a], self.names[b]): supported[a, b] for a, b in np.argwhere(graph)}


@dataclass(frozen=True)
class _Structure:
    spec: Spec
    nets: dict[Place, _NetSearch]
    designs: dict[str, Floats]  # of survival's possible causes
    follow_up: hazards.FollowUp | None

    def arrows(self, weights: Floats) -> dict[Place, Arrows]:
        found = {place: net.arrows(weights) for place, net in self.nets.items()}
        if (survival := self.spec.survival) and self.follow_up:
            causes = hazards.choose_causes(
                self.designs,
                {name: len(self.spec.variables[name].state_names) for name in self.designs},
                {cause for cause, effect in self.spec.required if effect == survival.name},
                self.follow_up.deaths * weights[:, None],
                self.follow_up.exposure * weights[:, None],
            )
            found[TOP] |= {(cause, survival.name): support for cause, support in causes.items()}
        return found

    def resampled(self, seed: tuple[int, int, int]) -> dict[Place, Arrows]:
        *entropy, count = seed
        drawn = np.random.default_rng(entropy).integers(count, size=count)
        return self.arrows(np.bincount(drawn, minlength=count).astype(float))


def learn_arrows(
    spec: Spec, evidence: dict[str, Floats], follow_up: hazards.FollowUp | None, listen: Listener
) -> dict[Place, dict[Arrow, Support]]:
    """The arrows come from all the patients, whatever the seed. Only their strengths use it."""
    codes = {name: seen_states(likelihoods) for name, likelihoods in evidence.items()}
    count = len(next(iter(codes.values())))
    nets = {}
    for place in spec.places:
        patients = np.arange(count)
        if place != TOP:
            state = spec.variables[place.superior].state_names.index(place.state)
            patients = np.flatnonzero(codes[place.superior] == state)
        names = spec.members(place.superior)
        net_codes = np.array([codes[name][patients] for name in names])
        distinct, rows = np.unique(net_codes, axis=1, return_inverse=True)
        nets[place] = _NetSearch(spec, names, patients, distinct, rows)
    designs = {
        name: _design(spec, name, evidence[name])
        for name in spec.members(None)
        if spec.survival and spec.allows(name, spec.survival.name)
    }
    structure = _Structure(spec, nets, designs, follow_up)
    found = structure.arrows(np.ones(count))

    seeds = [(spec.seed, i, count) for i in range(spec.bootstraps)]
    resamples = list(each(structure.resampled, seeds, "Resampling the patients", listen))

    def support(place: Place, arrow: Arrow, unsure: bool) -> Support:
        kept = [
            resample[place].get(arrow) or resample[place].get(arrow[::-1], False)
            for resample in resamples
        ]
        strength = round(float(np.mean(kept)), 4) if kept else None
        return Support(strength=strength, undecided=unsure, required=arrow in spec.required)

    def may_turn(cause: str, effect: str) -> bool:
        known = effect in spec.variables and (cause, effect) not in spec.required
        return known and spec.allows(effect, cause)

    return {
        place: {arrow: support(place, arrow, arrow in unsure) for arrow in arrows}
        for place, arrows in found.items()
        for unsure in [undecided(arrows, may_turn)]
    }


def basis_of(spec: Spec, name: str) -> Floats:
    measure = spec.variables[name]
    return hazards.basis(len(measure.state_names), measure.ordered or measure.is_banded)


def _design(spec: Spec, name: str, likelihoods: Floats) -> Floats:
    """In choosing survival's causes, an empty cell stands at the cohort's average."""
    shares = likelihoods / likelihoods.sum(axis=1, keepdims=True)
    informative = np.ptp(likelihoods, axis=1) > 0
    weights = likelihoods * (shares[informative].sum(axis=0) + 0.5)
    return weights / weights.sum(axis=1, keepdims=True) @ basis_of(spec, name)
