"""Every feature through Python, the command line and the page, as its input grows.

The last column is the time over that of the family's first input, which is the usual size.
Arguments keep only some interfaces or shapes, as in `page "5,000 patients"`. SEED fixes the inputs.
"""

import os
import subprocess
import sys
import tempfile
import time
from functools import partial
from pathlib import Path
from statistics import median

from tests.benchmarks import interfaces, shapes

# Each family's inputs, the usual one first.
FAMILIES = {
    "cohort": {
        "42 patients": partial(shapes.trial, 42, 0),
        "420 patients": partial(shapes.trial, 420, 0),
        "5,000 patients": partial(shapes.trial, 5_000, 0),
        "diaries of 60 days": partial(shapes.diaries, 42, 60),
        "diaries of 600 days": partial(shapes.diaries, 42, 600),
        "20 covariates": partial(shapes.trial, 42, 20),
        "200 covariates": partial(shapes.trial, 42, 200),
    },
    "network": {
        "25 variables": partial(shapes.wide, 25),
        "250 variables": partial(shapes.wide, 250),
        "2,500 variables": partial(shapes.wide, 2_500),
        "10 levels": partial(shapes.nested, 10),
        "100 levels": partial(shapes.nested, 100),
    },
    "learning": {
        "1,000 tumours": partial(shapes.tumours, 1_000),
        "10,000 tumours": partial(shapes.tumours, 10_000),
        "100,000 tumours": partial(shapes.tumours, 100_000),
    },
}


def chosen(names):
    return [name for name in names if name in sys.argv[1:]] or list(names)


def main():
    seed = int(os.environ.get("SEED", time.time_ns() % 10**6))
    start = time.perf_counter()
    subprocess.run(
        [sys.executable, "-m", "undercurrent.cli", "--help"], check=True, capture_output=True
    )
    print(f"Seed {seed}. --help takes {time.perf_counter() - start:.2f} s.")
    wanted, usual = chosen([name for own in FAMILIES.values() for name in own]), {}
    for kind in chosen(interfaces.KINDS):
        for family, inputs in FAMILIES.items():
            for name in (name for name in inputs if name in wanted):
                with tempfile.TemporaryDirectory() as folder:
                    os.environ["UNDERCURRENT_HOME"] = f"{folder}/home"
                    files = shapes.SAVERS[family](inputs[name](seed), Path(folder))
                    for what, waits, *more in getattr(interfaces.KINDS[kind], family)(files):
                        seconds = median(waits)
                        times = seconds / usual.setdefault((kind, family, what), seconds)
                        worst = f"worst {max(waits):.2f} s" if len(waits) > 1 else "".join(more)
                        print(
                            f"{kind:7}{name:20}{what:28}{seconds:8.3f} s {worst:14}{times:6.1f}×",
                            flush=True,
                        )


if __name__ == "__main__":
    main()
