"""Whether those who left the study had scored differently from those who stayed."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from undercurrent.ssm.cohort import Cohort
from undercurrent.ssm.validation.metrics import CLEAR, mean_and_error
from undercurrent.words import counted

FEWEST_LEAVERS = 5
ASSUMPTION = (
    "The model allows leaving to depend on the scores that were recorded, and forecasts those who "
    "left as if they had gone on. It cannot allow for leaving because of a change that no visit "
    "saw."
)


@dataclass(frozen=True)
class DropOut:
    by_visit: pd.DataFrame  # time, left (after this visit), score, patients
    leavers: int
    gap: float  # how much higher a leaver's last score is than others' at that time
    error: float

    def verdict(self, cohort: Cohort) -> str:
        lead = f"{self.leavers:,} of {counted(len(cohort.baseline), 'patient')} left early"
        lead += " or died" * cohort.study.follows_survival
        if self.leavers < FEWEST_LEAVERS:
            return f"{lead}: too few to tell whether scores had a part in it."
        if abs(self.gap) <= CLEAR * self.error:
            return f"{lead}. Their last scores were much like those of the patients who stayed."
        higher_is_better = cohort.study.scale.higher_is_better
        doing = "doing better" if (self.gap > 0) == higher_is_better else "doing worse"
        if higher_is_better is None:
            doing = "scoring higher" if self.gap > 0 else "scoring lower"
        return (
            f"{lead}, and they were {doing} than those who stayed, by {abs(self.gap):.1f} "
            f"points (standard error {self.error:.1f}). So the average of those still seen "
            "can mislead."
        )


def drop_out(cohort: Cohort) -> DropOut:
    """A patient left early if she was last seen before the last scheduled visit."""
    study, visits = cohort.study, cohort.visits
    times = study.nearest(visits["time"])
    visits = visits.assign(time=times, left=~visits["patient"].duplicated(keep="last"))
    visits = visits[times < cohort.schedule.max(initial=study.start)]
    by_visit = visits.groupby(["time", "left"], as_index=False).agg(
        score=("score", "mean"), patients=("score", "size")
    )
    # The slope of score on leaving, within each time.
    centred = visits[["score", "left"]].astype(float)
    centred -= centred.groupby(visits["time"]).transform("mean")
    if not (weight := (centred["left"] ** 2).mean()) > 0:
        return DropOut(by_visit, int(visits["left"].sum()), 0.0, np.inf)
    gap = (centred["left"] * centred["score"]).mean() / weight
    _, error = mean_and_error(
        centred["left"] * (centred["score"] - gap * centred["left"]), visits["patient"]
    )
    return DropOut(by_visit, int(visits["left"].sum()), gap, error / weight)
