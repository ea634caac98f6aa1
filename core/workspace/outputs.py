"""A fit as the files that users take away."""

from pathlib import Path

import pandas as pd

from core.ssm.fit import Fit
from core.tables.export import to_csv
from core.workspace.files import write_text
from core.workspace.saved_fit import write_posterior

KEY_FILE = "fit-key.txt"  # which saved fit a folder of results came from


def summary_csv(fit: Fit) -> str:
    return to_csv(fit.summary[["parameter", "mean", "sd", "ess_bulk", "r_hat"]])


def forecast_csv(fit: Fit, forecasts: pd.DataFrame) -> str:
    """Every row says whether it can be trusted, as rows get copied without their context."""
    rounded = forecasts.round(dict.fromkeys(forecasts.columns.drop("time"), 4))
    flags = {"converged": fit.convergence.converged, "simulated": fit.cohort.study.simulated}
    return to_csv(rounded.assign(**flags))


def write_outputs(folder: Path, key: str, fit: Fit, forecasts: pd.DataFrame) -> None:
    write_text(folder / KEY_FILE, f"{key}\n")
    write_text(folder / "summary.csv", summary_csv(fit))
    write_text(folder / "forecast.csv", forecast_csv(fit, forecasts))
    write_posterior(folder / "posterior.nc", fit)
