"""Does the network foretell survival as well as something simpler?

Cut points, arrows and tables are all learned inside each fold.
"""

from dataclasses import dataclass
from functools import partial

import numpy as np
import pandas as pd
from scipy import stats
from sklearn.model_selection import RepeatedStratifiedKFold

from undercurrent import time_to_event
from undercurrent.arrays import Floats
from undercurrent.errors import InputError
from undercurrent.rbn.learning.learn import learn
from undercurrent.rbn.learning.patients import DIED, TIME, Coding, seen_states
from undercurrent.rbn.learning.spec import MAX_PEERS, Spec
from undercurrent.rbn.learning.verdicts import (
    COX,
    COX_TOP,
    FLAT,
    HELD_OUT,
    KAPLAN_MEIER,
    NETWORK,
    OUTSIDE,
    Validation,
)
from undercurrent.rbn.model import RBN
from undercurrent.rbn.network import Network
from undercurrent.running import Listener, each, unheard

FOLDS, REPEATS = 5, 3
MIN_DEATHS = 2 * FOLDS
MOST_PATIENTS = 5_000  # concordance compares every pair
COX_PENALTY = 1.0
RISK_GROUPS = 4
CURVE_POINTS = 61


@dataclass(frozen=True)
class _Split:
    train: pd.DataFrame
    test: pd.DataFrame
    is_outside: bool = False


def validate(
    spec: Spec,
    patients: pd.DataFrame,
    rbn: RBN,
    outside: pd.DataFrame | None = None,
    listen: Listener = unheard,
) -> Validation:
    """`rbn` is the network from all the `patients`. An `outside` cohort keeps its own quantiles."""
    followed = _followed(spec, patients, "this cohort")
    if len(followed) > MOST_PATIENTS:
        followed = followed.sample(MOST_PATIENTS, random_state=spec.seed % 2**32)
    folds = RepeatedStratifiedKFold(
        n_splits=FOLDS, n_repeats=REPEATS, random_state=spec.seed % 2**32
    )
    splits = [
        _Split(followed.iloc[train], followed.iloc[test])
        for train, test in folds.split(followed, followed[DIED])
    ]
    if outside is not None:
        outside = _followed(spec, outside, "the outside cohort")
        splits.append(_Split(patients, outside, is_outside=True))
    quick = spec.changed(bootstraps=0)
    found = list(each(partial(_predictions, quick), splits, "Validating", listen))

    inside = found[: FOLDS * REPEATS]
    cohorts = {HELD_OUT: (inside, patients)}
    if outside is not None:
        cohorts[OUTSIDE] = found[-1:], outside
    parts = [
        [
            table.assign(cohort=name)
            for table in (
                _scores(spec, folds),
                _calibration(spec, folds),
                _curves(spec, rbn, whole),
            )
        ]
        for name, (folds, whole) in cohorts.items()
    ]
    return Validation(
        *(pd.concat(tables, ignore_index=True) for tables in zip(*parts, strict=True))
    )


def _followed(spec: Spec, patients: pd.DataFrame, which: str) -> pd.DataFrame:
    if spec.survival is None:
        raise InputError("Validation is about survival, and this specification has none.")
    followed, horizon = patients.dropna(subset=TIME), spec.survival.horizon
    if min(followed[DIED].sum(), (followed[DIED] == 0).sum()) < MIN_DEATHS:
        raise InputError(f"Validation needs {MIN_DEATHS} deaths and as many survivors in {which}.")
    if not followed[TIME].min() < horizon < followed[TIME].max():
        raise InputError(f"The follow-up of {which} does not span {horizon:g} years.")
    return followed


def _surviving(spec: Spec, rbn: RBN, evidence: dict[str, Floats]) -> Floats:
    """P(alive at each of survival's years), [patient, year]."""
    assert spec.survival is not None
    marginals, _ = Network(rbn).engine.marginals(evidence, only=[spec.survival.name])
    return 1 - marginals[spec.survival.name].cumsum(axis=1)[:, :-1]


def _predictions(spec: Spec, split: _Split) -> pd.DataFrame:
    """Each model's chance that each test patient outlives the horizon, beside what happened."""
    assert spec.survival is not None
    taught = Coding.of(spec, split.train)
    coding = Coding.of(spec, split.test) if split.is_outside else taught
    evidence, at = coding.evidence(split.test), spec.survival.outlived - 1
    specs = {NETWORK: spec} | ({FLAT: spec.flat()} if len(spec.variables) <= MAX_PEERS else {})
    chances = {m: _surviving(s, learn(s, split.train), evidence)[:, at] for m, s in specs.items()}

    train = split.train.dropna(subset=TIME)
    for model, names in ((COX, list(spec.variables)), (COX_TOP, spec.members(None))):
        known, new = _covariates(taught, train, names), _covariates(coding, split.test, names)
        centre, spread = known.mean(), known.std().replace(0, 1)
        known, new = (((each - centre) / spread).fillna(0).to_numpy() for each in (known, new))
        beta = time_to_event.cox(known, *_outcomes(train), COX_PENALTY)
        risks, horizon = np.exp(known @ beta), spec.survival.horizon
        baseline = time_to_event.baseline_survival(risks, *_outcomes(train), horizon)
        chances[model] = baseline ** np.exp(new @ beta)
    return split.test[[TIME, DIED]].assign(**chances)


def _covariates(coding: Coding, table: pd.DataFrame, names: list[str]) -> pd.DataFrame:
    """Cox gets numbers as they are, not in bands, and the mean for an empty cell."""
    evidence, columns = coding.evidence(table), []
    for name in names:
        measure, likelihoods = coding.spec.variables[name], evidence[name]
        if measure.cuts and not measure.is_combined:
            columns.append(coding.score(name, table)[:, None])
        elif measure.is_banded:
            columns.append(coding.z_scores(name, table).mean(axis=1).to_numpy()[:, None])
        else:
            shares = likelihoods / likelihoods.sum(axis=1, keepdims=True)
            columns.append(
                np.where(np.ptp(likelihoods, axis=1, keepdims=True) > 0, shares, np.nan)[:, 1:]
            )
    return pd.DataFrame(np.hstack(columns))


def _outcomes(table: pd.DataFrame) -> tuple[Floats, time_to_event.Flags]:
    return table[TIME].to_numpy(), table[DIED].to_numpy() == 1


def _scores(spec: Spec, folds: list[pd.DataFrame]) -> pd.DataFrame:
    """Concordance is averaged over folds. The Brier score weighs patients for censoring."""
    assert spec.survival is not None
    pooled, horizon, rows = pd.concat(folds), spec.survival.horizon, []
    for model in pooled.columns.drop([TIME, DIED]):
        by_fold = [time_to_event.concordance(f[model].to_numpy(), *_outcomes(f)) for f in folds]
        brier = time_to_event.brier(pooled[model].to_numpy(), *_outcomes(pooled), horizon)
        rows.append((model, np.mean(by_fold), brier, pooled.index.nunique()))
    return pd.DataFrame(rows, columns=["model", "concordance", "brier", "patients"])


def _kaplan_meier(table: pd.DataFrame) -> stats.EmpiricalDistributionFunction:
    return stats.ecdf(stats.CensoredData.right_censored(table[TIME], table[DIED] == 0)).sf


def _calibration(spec: Spec, folds: list[pd.DataFrame]) -> pd.DataFrame:
    assert spec.survival is not None
    each_patient, rows = pd.concat(folds).groupby(level=0).mean(), []
    for model in each_patient.columns.drop([TIME, DIED]):
        ranks = each_patient[model].rank(method="first")
        for _, group in each_patient.groupby(pd.qcut(ranks, RISK_GROUPS, labels=False)):
            observed = float(_kaplan_meier(group).evaluate(spec.survival.horizon))
            rows.append((model, group[model].mean(), observed, len(group)))
    return pd.DataFrame(rows, columns=["model", "predicted", "observed", "patients"])


def _curves(spec: Spec, rbn: RBN, patients: pd.DataFrame) -> pd.DataFrame:
    """For everyone, and by each variable of the top net: Kaplan-Meier, and the mean prediction."""
    assert spec.survival is not None
    patients, years = patients.dropna(subset=TIME), np.array(spec.survival.years, float)
    evidence = Coding.of(spec, patients).evidence(patients)
    predicted = _surviving(spec, rbn, evidence)
    groups = {("", "everyone"): np.ones(len(patients), bool)}
    for name in spec.members(None):
        seen = seen_states(evidence[name])
        groups |= {(name, state): seen == i for i, state in enumerate(rbn.states[name])}
    parts = []
    for (name, state), inside in groups.items():
        if inside.any():
            stratum = patients[inside]
            times = np.linspace(0, min(years[-1], stratum[TIME].max()), CURVE_POINTS)
            for source, x, y in (
                (KAPLAN_MEIER, times, _kaplan_meier(stratum).evaluate(times)),
                (NETWORK, years, predicted[inside].mean(axis=0)),
            ):
                about = {
                    "variable": name,
                    "state": state,
                    "patients": len(stratum),
                    "source": source,
                }
                parts.append(pd.DataFrame(about | {"years": x, "surviving": y}))
    return pd.concat(parts)
