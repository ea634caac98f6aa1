"""A fit's parameters in the words and units of the clinic."""

import numpy as np
import pandas as pd

from core.ssm.fit import POPULATION, Fit


def plain_parameters(fit: Fit) -> pd.DataFrame:
    """A row a quantity: what it is, its median and 90% interval, its unit and its meaning."""
    posterior, study = fit.trace["posterior"], fit.cohort.study
    draws = {name: posterior[name].to_numpy().ravel() for name in POPULATION}
    step = study.lasting(study.step)
    level = draws["mu_inf"].clip(study.scale.low, study.scale.high)
    rows = [
        ("Measurement noise", draws["sigma_meas"], "points",
         "How far a recorded score typically is from the underlying severity."),
        ("Real fluctuation", draws["sigma_lat"], "points",
         f"How far the underlying severity typically wanders in {step}."),
        ("Time to get halfway", study.step * np.log(0.5) / np.log(draws["mu_alpha"]),
         study.units, "How soon a typical patient is halfway to the long-run level."),
        ("Long-run level", level, "points",
         "Where a typical patient tends, leaving aside the ends of the scale"
         + (", with average covariates and default categories." if fit.covariates else ".")),
        ("Spread of long-run levels", draws["sigma_inf"], "points",
         "How much patients differ in where they settle."),
        ("Smallest detectable change", 1.96 * np.sqrt(2) * draws["sigma_meas"], "points",
         "Two scores of an unchanged patient differ by less, 19 times in 20 (1.96 × √2 × noise)."),
    ]  # fmt: skip
    return pd.DataFrame(
        [
            (name, *np.quantile(x, [0.5, 0.05, 0.95]), unit, meaning)
            for name, x, unit, meaning in rows
        ],
        columns=["quantity", "median", "lower90", "upper90", "unit", "meaning"],
    )
