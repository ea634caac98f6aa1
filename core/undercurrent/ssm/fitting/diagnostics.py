"""A trace's summary, and the worst of its diagnostics."""

import numpy as np
import pandas as pd
import xarray as xr

from undercurrent.ssm.fit import Convergence, named_draws

SUMMARY = ["parameter", "mean", "sd", "ess_bulk", "r_hat", "ess_tail", "lower90", "upper90"]


def diagnose(trace: xr.DataTree, target_accept: float) -> tuple[pd.DataFrame, Convergence]:
    named = named_draws(trace["posterior"].to_dataset())
    names, draws = list(named), np.array(list(named.values()))  # [parameter, chain, draw]
    if draws.size == len(names):  # estimates, not draws
        summary = pd.DataFrame({"parameter": names, "mean": draws.ravel()}).reindex(columns=SUMMARY)
        return summary, Convergence(
            r_hat=1, ess=0, divergences=0, chains=0, draws=0, target_accept=0
        )
    summary, is_nuts = _summary(names, draws), "sample_stats" in trace
    # A chain that never moved has no finite diagnostics, and must not pass for that.
    return summary, Convergence(
        r_hat=np.nan_to_num(summary["r_hat"], nan=99, posinf=99).max(),
        ess=np.nan_to_num(summary[["ess_bulk", "ess_tail"]]).min(),
        divergences=int(trace["sample_stats"]["diverging"].sum()) if is_nuts else 0,
        chains=draws.shape[1],
        draws=draws.shape[2],
        target_accept=target_accept if is_nuts else 0,
    )


def _summary(names: list[str], draws: np.ndarray) -> pd.DataFrame:
    from arviz_stats.base import array_stats  # slow to import, and no page needs it

    axes = {"chain_axis": 1, "draw_axis": 2}
    columns = (
        names,
        draws.mean(axis=(1, 2)),
        draws.std(axis=(1, 2), ddof=1),
        array_stats.ess(draws, **axes),
        array_stats.rhat(draws, **axes),
        array_stats.ess(draws, method="tail", prob=(0.05, 0.95), **axes),
        *np.quantile(draws, [0.05, 0.95], axis=(1, 2)),
    )
    return pd.DataFrame(dict(zip(SUMMARY, columns, strict=True)))
