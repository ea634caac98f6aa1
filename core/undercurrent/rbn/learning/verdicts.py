"""What learning and validation found, as tables and sentences. This needs no Cox model."""

from typing import NamedTuple

import pandas as pd

from undercurrent.rbn.model import RBN
from undercurrent.words import spoken

NETWORK, FLAT = "This network", "A flat network"
COX, COX_TOP = "Cox, same variables", "Cox, top net only"
HELD_OUT, OUTSIDE = "Held-out patients", "The outside cohort"
KAPLAN_MEIER = "Kaplan-Meier"
LEVEL = 0.01  # a smaller difference in concordance is called level


class Validation(NamedTuple):
    scores: pd.DataFrame
    calibration: pd.DataFrame
    curves: pd.DataFrame


def arrows_table(rbn: RBN) -> pd.DataFrame:
    rows = [
        (str(place), net.patients, *arrow, s.strength, s.undecided, s.required)
        for place, net in rbn.nets.items()
        for arrow, s in net.support.items()
    ]
    columns = ["in", "patients", "cause", "effect", "strength", "direction undecided", "required"]
    return pd.DataFrame(rows, columns=columns).astype({"strength": float})


def validation_verdict(scores: pd.DataFrame, cohort: str) -> str:
    concordance = scores[scores["cohort"] == cohort].set_index("model")["concordance"]
    cox = concordance[[COX, COX_TOP]].max()
    lead = concordance[NETWORK] - cox
    place = "level with" if abs(lead) <= LEVEL else "better than" if lead > 0 else "worse than"
    return (
        f"Of two patients it has not seen, the network tells who dies first "
        f"{concordance[NETWORK]:.0%} of the time. That is {place} the better of two Cox models "
        f"({cox:.0%})."
    )


def hierarchy_verdict(ranking: pd.DataFrame) -> str:
    flagged = ranking.loc[ranking["flagged"].astype(bool), "variable"].tolist()
    if not flagged:
        return "Beneath no variable do the links differ by clearly more than chance would give."
    return f"The links differ most clearly beneath {spoken(flagged, most=6)}."
