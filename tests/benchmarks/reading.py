"""A file of a million rows: `undercurrent inspect` beside pandas, which only parses it."""

import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd

PATIENTS, VISITS = 100_000, 10


def simulated_export():
    rng, rows = np.random.default_rng(0), PATIENTS * VISITS
    patient = np.repeat(np.arange(PATIENTS), VISITS)
    days = rng.integers(0, 900, PATIENTS)[patient] + np.tile(14 * np.arange(VISITS), PATIENTS)
    return pd.DataFrame(
        {
            "patient": np.char.add("SIM", patient.astype(str)),
            "date": (pd.Timestamp("2020-01-01") + pd.to_timedelta(days, "D")).strftime("%d.%m.%Y"),
            "EASI": rng.uniform(0, 72, rows).round(1),
            "arm": rng.choice(["placebo", "active"], PATIENTS)[patient],
            "age": rng.integers(18, 80, PATIENTS)[patient],
            "TARC": rng.lognormal(7, 1, PATIENTS).round(2)[patient],
            "weight": rng.normal(75, 9, rows).round(1),
            "comment": rng.choice(["", "seen by the study nurse", "late"], rows),
        }
    )


def cost(*arguments):
    """Seconds and peak gigabytes of a whole process."""
    start = time.perf_counter()
    process = subprocess.Popen([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    assert status == 0
    return time.perf_counter() - start, usage.ru_maxrss / 1e6


def save(folder):
    table = simulated_export()
    table.to_csv(f"{folder}/simulated.csv", sep=";", decimal=",", index=False)
    table.to_parquet(f"{folder}/simulated.parquet")


def main():
    with tempfile.TemporaryDirectory() as folder:
        # In another process, as a child's peak memory starts from its parent's.
        cost("-c", f"from tests.benchmarks.reading import save; save({folder!r})")
        for name, peer in (
            ("csv", "read_csv({!r}, sep=';', decimal=',')"),
            ("parquet", "read_parquet({!r})"),
        ):
            path = str(Path(folder) / f"simulated.{name}")
            seconds, memory = cost(
                "-m", "undercurrent.cli", "inspect", path, "--covariates", "age,TARC"
            )
            plain, _ = cost("-c", f"import pandas; pandas.{peer.format(path)}")
            print(
                f"{name:8} {seconds:.1f} s   {memory:.2f} GB   {seconds / plain:.1f} times pandas"
            )


if __name__ == "__main__":
    main()
