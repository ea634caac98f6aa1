"""Simulated patients from a known three-level RBN, as a user's table."""

import numpy as np
import pandas as pd

from tests.rbn.building import sampled
from undercurrent.rbn.checks import check
from undercurrent.rbn.learning.patients import gather, settle
from undercurrent.rbn.learning.spec import Measure, Spec, Survival
from undercurrent.rbn.model import CPT, RBN, TOP, About, Net, Place, Variable
from undercurrent.tables.export import to_csv
from undercurrent.tables.merging import merge
from undercurrent.tables.reading import read_table

LEVELS = {
    "Clinical": ["Age", "Subtype", "Therapy", "Sex"],
    "Response": ["Response", "Assembly", "Apoptosis"],
    "Genes": ["G1", "G2", "G3", "G4", "H1", "H2", "H3"],
}
BENEATH = {"Subtype": [*LEVELS["Response"], "G1", "G2", "G3", "G4"], "Response": ["H1", "H2", "H3"]}
ARROWS = {
    TOP: "Age>Subtype Age>Therapy Subtype>Therapy",
    Place("Subtype", "no"): "G1>G2 G2>G3 G1>G4 Assembly>Apoptosis G3>Assembly",
    Place("Subtype", "yes"): "G1>G3 G2>G3 G3>G4 Assembly>Response G2>Apoptosis",
    Place("Response", "no"): "H1>H2 H2>H3",
    Place("Response", "yes"): "H1>H2 H1>H3",
}
LOG_HAZARD_RATIOS = {"Age": 0.7, "Subtype": 0.5, "Therapy": -0.6}
RATE = 0.12  # deaths a year


def truth(seed, same_beneath=False):
    """With `same_beneath`, a superior only makes states more common, as any cause would."""
    rng, nets, slopes = np.random.default_rng(seed), {}, {}
    for place, written in ARROWS.items():
        if same_beneath and place.state == "yes":
            written = ARROWS[Place(place.superior, "no")]
        arrows, tables = [arrow.split(">") for arrow in written.split()], {}
        for name in BENEATH.get(place.superior, LEVELS["Clinical"]):
            parents = tuple(a for a, b in arrows if b == name)
            logits = np.full([2] * len(parents), rng.uniform(-0.6, 0.6))
            for parent, states in zip(parents, np.indices(logits.shape), strict=True):
                slope = slopes.setdefault((parent, name), rng.choice([-1, 1]) * rng.uniform(1, 2))
                logits += slope * (states - 0.5)
            yes = 1 / (1 + np.exp(-logits))
            tables[name] = CPT(parents, np.stack([1 - yes, yes], axis=-1))
        nets[place] = Net(tables)
    variables = {name: Variable(states=("no", "yes")) for own in LEVELS.values() for name in own}
    return check(RBN(About(name="Simulated"), variables, nets))


def hazard(table):
    return RATE * np.exp(sum(b * (table[name] == "yes") for name, b in LOG_HAZARD_RATIOS.items()))


def patients(rbn, count, seed, empty=0.2, censored=0.4):
    rng = np.random.default_rng(seed)
    table = sampled(rbn, count, rng)
    death, waits = rng.exponential(1 / hazard(table)), rng.exponential(size=count)
    leaving = waits * np.quantile(death / waits, 1 - censored)
    table = table.mask(rng.random(table.shape) < empty)
    return table.assign(years=np.minimum(death, leaving).clip(max=100), died=(death < leaving) * 1)


SPEC = Spec(
    name="Simulated",
    levels=tuple(LEVELS),
    variables={
        name: Measure(
            columns=(name,), level=level, beneath=tuple(s for s in BENEATH if name in BENEATH[s])
        )
        for level, names in LEVELS.items()
        for name in names
    },
    survival=Survival(level="Clinical", time="years", unit="year", status="died"),
    bootstraps=0,
)


def ready(table: pd.DataFrame, spec=SPEC):
    gathered = gather(spec, merge([read_table(to_csv(table).encode(), "simulated.csv")]))
    return settle(spec, gathered), gathered
