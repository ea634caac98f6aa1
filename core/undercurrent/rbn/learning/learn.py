"""From a specification and its patients to an RBN."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from math import prod

import numpy as np
import pandas as pd

from undercurrent.arrays import Floats
from undercurrent.rbn.checks import check, check_table_size
from undercurrent.rbn.learning.estimation import estimate_tables
from undercurrent.rbn.learning.hazards import FollowUp
from undercurrent.rbn.learning.patients import (
    DIED,
    FEW_AT_RISK,
    TIME,
    Coding,
    groups_of,
    key,
    seen_states,
)
from undercurrent.rbn.learning.spec import Spec
from undercurrent.rbn.learning.structure import learn_arrows
from undercurrent.rbn.model import CPT, RBN, TOP, About, Arrow, Net, Place, Support, Variable
from undercurrent.running import Listener, Progress, unheard, within
from undercurrent.words import spoken

SPAN_MARGIN = 0.25  # of the range that was seen


def learn(spec: Spec, patients: pd.DataFrame, listen: Listener = unheard) -> RBN:
    """`patients` is from `gather`, and `spec` from `settle`."""
    coding = Coding.of(spec, patients)
    evidence, survival = coding.evidence(patients), spec.survival
    follow_up = None
    if survival:
        follow_up = FollowUp.of(
            patients[TIME].to_numpy(), patients[DIED].to_numpy(), survival.years
        )
    arrows = learn_arrows(spec, evidence, follow_up, within(listen, 0, 0.8))
    listen(Progress("Estimating the tables", 0.8))
    start = outline(spec, arrows)
    readable = {
        name: start.variables[name].model_copy(update=_reading(coding, name, patients))
        for name, measure in spec.variables.items()
        if len(measure.columns) == 1
    }
    about = _about(spec, patients, _thin_strata(spec, patients, evidence))
    start = replace(start, about=about, variables=start.variables | readable)
    return check(estimate_tables(start, spec, evidence, follow_up))


def outline(spec: Spec, arrows: Mapping[Place, dict[Arrow, Support]] | None = None) -> RBN:
    """With uniform tables. By default it has the required arrows alone."""
    variables = _variables(spec)

    def uniform(name: str, parents: Sequence[str]) -> CPT:
        shape = [len(variables[member].states) for member in (*parents, name)]
        check_table_size(prod(shape), f"The table of {name}")
        return CPT(tuple(parents), np.full(shape, 1 / shape[-1]))

    nets = {}
    for place in spec.places:
        names = spec.members(place.superior)
        if spec.survival and place == TOP:
            names.append(spec.survival.name)
        net_arrows = spec.required if arrows is None else arrows[place]
        tables = {
            name: uniform(name, [a for a in names if (a, name) in net_arrows]) for name in names
        }
        nets[place] = Net(tables, support={} if arrows is None else arrows[place])
    rbn = RBN(About(name=spec.name, levels=spec.levels), variables, nets)
    joint = {name: uniform(name, rbn.conditions(name)) for name in variables if rbn.is_shared(name)}
    return replace(rbn, joint_tables=joint)


def _variables(spec: Spec) -> dict[str, Variable]:
    variables = {
        name: Variable(
            states=measure.state_names,
            level=measure.level,
            description=measure.description,
            surrogate=f"{measure.surrogate} {circularity(spec, name)}".strip(),
        )
        for name, measure in spec.variables.items()
    }
    if survival := spec.survival:
        variables[survival.name] = Variable(states=survival.states, level=survival.level)
    return variables


def _reading(coding: Coding, name: str, patients: pd.DataFrame) -> dict[str, object]:
    """What lets the network score a table like the one that it was learned from."""
    measure, values = coding.spec.variables[name], patients[key(name, 0)].dropna()
    column = measure.columns[0].partition(" [")[0]
    reading: dict[str, object] = {"column": "" if column == name else column}
    if measure.is_categorical:
        meant = {value: groups_of(value, measure) or [] for value in sorted(values.unique())}
        spellings = {
            value: states[0] if len(states) == 1 else "" for value, states in meant.items()
        }
        reading["spellings"] = {
            value: state for value, state in spellings.items() if value != state
        }
    elif measure.is_banded and (np.diff(coding.cuts[name], append=np.inf) > 0).all():
        margin = SPAN_MARGIN * np.ptp(values)
        digits = -int(np.floor(np.log10(margin or 1)))  # so that no patient's value shows
        span = tuple(
            float(round(end, digits)) for end in (values.min() - margin, values.max() + margin)
        )
        reading |= {"cuts": tuple(coding.cuts[name].round(9).tolist()), "span": span}
    return reading


def circularity(spec: Spec, name: str) -> str:
    """A warning for a variable that is computed from what lies beneath it."""
    computed_from = set(spec.variables[name].sources)
    below, sources = spec.members(name), []
    for inferior in below:
        below += [other for other in spec.members(inferior) if other not in below]
        if computed_from.intersection(spec.variables[inferior].sources):
            sources.append(inferior)
    if not sources:
        return ""
    return f"This is circular: it is computed from {spoken(sources)}, which it also explains."


def _size(spec: Spec, patients: pd.DataFrame) -> str:
    if not spec.survival:
        return f"Learned from {len(patients):,} rows."
    return f"Learned from {len(patients):,} patients, of whom {patients[DIED].sum():,.0f} died."


def _thin_strata(spec: Spec, patients: pd.DataFrame, evidence: dict[str, Floats]) -> str:
    """A caution for each state in which almost nobody is still at risk at the horizon."""
    if not (survival := spec.survival):
        return ""
    followed = (patients[TIME] >= survival.horizon).to_numpy()
    thin = [
        f"{name} = {state}"
        for name in spec.members(None)
        for i, state in enumerate(spec.variables[name].state_names)
        if (seen_states(evidence[name][followed]) == i).sum() < FEW_AT_RISK
    ]
    return bool(thin) * (
        f"Fewer than {FEW_AT_RISK} patients were still at risk at year {survival.horizon:g} with "
        f"{spoken(thin, 'or', 12)}, so survival there leans on other patients."
    )


def _about(spec: Spec, patients: pd.DataFrame, caution: str) -> About:
    survival = spec.survival
    return About(
        name=spec.name,
        description=" ".join(filter(None, [_size(spec, patients), spec.description, caution])),
        credit=spec.credit,
        levels=spec.levels,
        outcome=survival.name if survival else spec.outcome,
        outcome_states=survival.states[survival.outlived :] if survival else (),
        outcome_words=survival.words if survival else "",
    )
