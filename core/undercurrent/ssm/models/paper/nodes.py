"""The times at which a patient has a latent severity: every grid step, and visits between them."""

from dataclasses import dataclass
from itertools import batched
from typing import Any

import numpy as np
from numpy.typing import NDArray

from undercurrent.arrays import Floats
from undercurrent.ssm.models.common.vector_math import LANES, lanes

# `gap` is in steps since the node before. `score` is 0 unless `seen` is 1.
NODE = np.dtype([(name, np.float64) for name in ("gap", "seen", "score", "walled")])

# The n-th node of each patient in a group. The first `width` lanes are real and the rest inert.
# `depth` is the group's number of rows. `regular` is 1 where every gap is one step, and
# `measured` where any lane is seen.
NODE_ROW = np.dtype(
    lanes("gap", "seen", "score", "walled")
    + [(name, np.float64) for name in ("width", "depth", "regular", "measured")]
)


def patient_nodes(steps: Floats, scores: Floats, wanted: Floats) -> tuple[Floats, NDArray[Any]]:
    """The times (in steps) and NODEs of one patient, covering her visits and the `wanted` times."""
    named = np.concatenate([steps, wanted])
    times = np.union1d(named, np.arange(np.floor(named.max()) + 1))
    visits = np.searchsorted(times, steps)
    nodes = np.zeros(len(times), NODE)
    nodes["gap"] = np.diff(times, prepend=-1.0)
    nodes["seen"][visits] = 1.0
    nodes["score"][visits] = scores
    nodes["walled"] = times == np.floor(times)
    return times, nodes


@dataclass(frozen=True)
class CohortNodes:
    """Everyone's nodes. Patients with like numbers of them share a group, to waste few lanes."""

    rows: Floats  # NODE_ROWs, as plain numbers
    order: NDArray[np.intp]  # the patient in each lane
    count: int


def cohort_nodes(series: list[tuple[Floats, Floats]], last_step: int) -> CohortNodes:
    """`series` holds each patient's (steps, scores)."""
    nodes = [patient_nodes(*visits, np.array([float(last_step)]))[1] for visits in series]
    order = np.argsort([-len(path) for path in nodes], kind="stable")
    groups = [
        _group([nodes[k] for k in patients]) for patients in batched(order, LANES, strict=False)
    ]
    return CohortNodes(np.concatenate(groups).view(np.float64), order, sum(map(len, nodes)))


def _group(nodes: list[NDArray[Any]]) -> NDArray[Any]:
    rows = np.zeros(len(nodes[0]), NODE_ROW)
    rows["gap"] = 1.0
    rows["depth"] = len(rows)
    for lane, series in enumerate(nodes):
        rows["width"][: len(series)] += 1
        for name in NODE.names or ():
            rows[name][: len(series), lane] = series[name]
    rows["regular"] = (rows["gap"] == 1.0).all(axis=1)
    rows["measured"] = rows["seen"].any(axis=1)
    return rows
