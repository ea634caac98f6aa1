"""Patients' scores and their time at risk of death, as the filter's nodes in order."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from undercurrent.arrays import Floats
from undercurrent.ssm.models.flexible.frame import Frame, warped

type Nodes = NDArray[Any]

# A node with neither a score nor an exposure is a time to forecast. `source` is its place in the
# array that it was made from.
NODE = np.dtype(
    [("patient", int), ("source", int), ("died", bool)]
    + [(name, float) for name in ("time", "score", "exposure")]
)
OPEN = 1e7  # a bound so many sds of the score away is no bound
SHORTEST_LIFE = 1e-4  # after a first visit, as a share of the study


def at_times(patients: Any, times: Floats, scores: Floats | float = np.nan) -> Nodes:
    nodes = np.zeros(len(times), NODE)
    nodes["patient"], nodes["time"], nodes["score"] = patients, times, scores
    nodes["source"] = np.arange(len(times))
    return nodes


def at_risk(frame: Frame, since: Any, until: Any, died: Any) -> Nodes:
    """A node in the middle of each stretch that a patient lived in. Arguments are by patient."""
    since, until, died = (np.atleast_1d(x) for x in (since, until, died))
    until = np.maximum(until, since + SHORTEST_LIFE * died)
    cuts = frame.cuts(until.max()).clip(since[:, None], until[:, None])
    patients, stretches = np.nonzero(np.diff(cuts) > 1e-9)
    begin, end = cuts[patients, stretches], cuts[patients, stretches + 1]
    nodes = at_times(patients, (begin + end) / 2)
    nodes["exposure"] = end - begin
    nodes["died"] = died[patients] & (np.diff(patients, append=-1) != 0)
    return nodes


def in_order(*parts: Nodes) -> Nodes:
    """By patient and then time. At one time, they stay in the order given."""
    nodes = np.concatenate(parts)
    return nodes[np.lexsort([nodes["time"], nodes["patient"]])]


def gaps(nodes: Nodes) -> Floats:
    """[2, node, clock] The time since her node before, and since her score before; on the plain
    clock and the warped one."""
    places, is_first = np.arange(len(nodes)), np.diff(nodes["patient"], prepend=-1) != 0
    clocks = np.column_stack([nodes["time"], warped(nodes["time"])])
    before = np.where(is_first[:, None], 0, np.roll(clocks, 1, axis=0))
    restarts = is_first | ~np.isnan(np.roll(nodes["score"], 1))
    return clocks - np.array([before, before[np.maximum.accumulate(places * restarts)]])
