"""A fit as the files that users take away."""

from pathlib import Path

import pandas as pd

from undercurrent.api.forecasts import FitResult
from undercurrent.files import write_text
from undercurrent.ssm.fit import Fit
from undercurrent.ssm.forecast.outcomes import flagged
from undercurrent.tables.export import to_csv
from undercurrent.workspace.saved_fit import write_posterior

KEY_FILE = "fit-key.txt"  # which saved fit a folder of results came from


def summary_csv(fit: Fit) -> str:
    return to_csv(FitResult(fit).summary().reset_index())


def forecast_csv(fit: Fit, forecasts: pd.DataFrame) -> str:
    return to_csv(flagged(fit, forecasts.round(dict.fromkeys(forecasts.columns.drop("time"), 4))))


def write_outputs(folder: Path, key: str, fit: Fit, forecasts: pd.DataFrame) -> None:
    write_text(folder / KEY_FILE, f"{key}\n")
    write_text(folder / "summary.csv", summary_csv(fit))
    write_text(folder / "forecast.csv", forecast_csv(fit, forecasts))
    write_posterior(folder / "posterior.nc", fit)
