"""A quantile regression forest (Meinshausen 2006) on a patient's history, as a rival."""

import numpy as np
import pandas as pd
from sklearn.ensemble import RandomForestRegressor


def _next_visits(cohort):
    """A row for each visit that has a later one: what was known then, and what came next."""
    visits = cohort.visits
    hers = visits.groupby("patient", sort=False)
    known = pd.DataFrame(
        {
            "last": visits["score"],
            "before": hers["score"].shift().fillna(visits["score"]),
            "first": hers["score"].transform("first"),
            "mean": hers["score"].cumsum() / (hers.cumcount() + 1),
            "time": visits["time"],
            "gap": hers["time"].shift(-1) - visits["time"],
            "arm": visits["patient"].map(cohort.arms).factorize(sort=True)[0],
            "next": hers["score"].shift(-1),
        }
    )
    return known.set_axis(pd.MultiIndex.from_frame(visits[["patient", "time"]])).dropna()


def forest_crps(cohort, forecasts):
    """The mean CRPS on those next-visit forecasts, in the same folds."""
    rows, errors = _next_visits(cohort), []
    for _, fold in forecasts.groupby("fold"):
        taught = rows.drop(fold["patient"].unique(), level="patient").sort_values("next")
        asked = rows.loc[list(zip(fold["patient"], fold["cutoff"], strict=True))]
        (x, y), (new_x, seen) = ((t.drop(columns="next"), t["next"]) for t in (taught, asked))
        forest = RandomForestRegressor(300, min_samples_leaf=10, max_features=0.5, random_state=0)
        leaves, y = forest.fit(x, y).apply(x), y.to_numpy()
        for hers, score in zip(forest.apply(new_x), seen, strict=True):
            together = leaves == hers
            weights = together @ (1 / together.sum(axis=0)) / len(hers)
            below = weights.cumsum() - weights / 2
            errors.append(2 * np.sum(weights * ((score < y) - below) * (y - score)))
    return np.mean(errors)
