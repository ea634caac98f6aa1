"""Rebuild `tcga-breast` from a table with one row a TCGA breast cancer patient.

    python -m core.examples.build_breast joined_one_row_per_patient.csv

The top net is written down. Beneath it, each net keeps those of the written candidate arrows
that its own patients support.
"""

import sys
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from core.examples.networks import FOLDER
from core.rbn.checks import check
from core.rbn.estimation import estimate_tables
from core.rbn.json_format import to_json
from core.rbn.model import RBN, TOP, About, Floats, Net, Place, Table, Variable
from core.tables.survival import to_died

CLINICAL, RESPONSE, GENES = "Clinical", "DNA damage response", "Gene expression"
SURVIVAL_YEARS = np.array([0, 2, 5, 10])
ARROW_P_VALUE = 0.05

TOP_NET = {
    "Age": [],
    "Subtype": ["Age"],
    "Metastasis": ["Subtype"],
    "Radiotherapy": ["Age", "Metastasis"],
    "Damage response": ["Subtype"],
    "Survival": ["Age", "Subtype", "Metastasis", "Radiotherapy", "Damage response"],
}
CANDIDATES = {
    "Subtype": {
        "GATA3": [],
        "ESR1": ["GATA3"],
        "PGR": ["ESR1", "GATA3"],
        "ERBB2": ["GATA3", "ESR1"],
    },
    "Metastasis": {"EGFR": [], "MYC": ["EGFR"]},
    "Damage response": {
        "Damage type": [],
        "Repair assembly": ["Damage type"],
        "Apoptosis": ["Repair assembly"],
        "ATR": [],
        "CHEK1": ["ATR"],
        "CDC25A": ["CHEK1", "ATR"],
    },
    "Damage type": {"BRCA1": [], "RAD51": ["BRCA1"], "PARP1": ["BRCA1"]},
}
SURROGATES = {
    "Damage response": "An HRD score of 42 or more counts as failure.",
    "Damage type": "The more expressed repair pathway: PARP1 and APEX1, or BRCA1, BRCA2 and "
    "RAD51. This is circular, as three of these genes stand beneath it.",
    "Repair assembly": "Mean expression of MRE11A, RAD50, NBN and RPA1.",
    "Apoptosis": "Mean expression of CASP3 and CASP9.",
}
ABOUT = About(
    name="Breast cancer (TCGA)",
    description="Tables estimated from 515 patients, 15 of them with metastases. The structure "
    "is an assumption, not a finding. A gene is high when it is above the cohort's median. "
    "With so few deaths (83), survival differs little between some subtypes.",
    credit="Data: The Cancer Genome Atlas, open access; HRD scores from Knijnenburg et al. 2018.",
    levels=(CLINICAL, RESPONSE, GENES),
    outcome="Survival",
)


def discretised(table: pd.DataFrame) -> pd.DataFrame:
    def coded(values: pd.Series, names: dict[Any, str]) -> pd.Categorical:
        return pd.Categorical(values.map(names), list(names.values()))

    def score(*genes: str) -> pd.Series:
        return table[list(genes)].apply(stats.zscore).mean(axis=1)

    def halves(*genes: str) -> pd.Series:
        return pd.qcut(score(*genes), 2, ["low", "high"])

    subtypes = {"LumA": "luminal A", "LumB": "luminal B", "Her2": "HER2", "Basal": "basal"}
    double = score("BRCA1", "BRCA2", "RAD51") > score("PARP1", "APEX1")
    ages = ["under 45", "45–54", "55–64", "65–74", "75 or over"]
    columns = {
        "Age": pd.cut(table["AGE"], [0, 45, 55, 65, 75, np.inf], right=False, labels=ages),
        "Subtype": coded(table["SUBTYPE"].str[5:], {**subtypes, "Normal": "normal-like"}),
        "Metastasis": coded(
            table["PATH_M_STAGE"].replace("CM0 (I+)", "M0"), {"M0": "no", "M1": "yes"}
        ),
        "Radiotherapy": coded(table["RADIATION_THERAPY"], {"No": "no", "Yes": "yes"}),
        "Damage response": pd.cut(
            table["HRD_Score"], [-1, 41.5, np.inf], labels=["success", "failure"]
        ),
        "Damage type": coded(double, {False: "single-strand", True: "double-strand"}),
        "Repair assembly": halves("MRE11A", "RAD50", "NBN", "RPA1"),
        "Apoptosis": halves("CASP3", "CASP9"),
    }
    genes = [name for net in CANDIDATES.values() for name in net if name not in columns]
    return pd.DataFrame(columns | {gene: halves(gene) for gene in genes})


def survival_evidence(years: Floats, died: Floats) -> Floats:
    """A death is in its interval. A censored patient dies in what is left of hers, or later."""
    interval = np.searchsorted(SURVIVAL_YEARS, years, side="right") - 1
    left = ((SURVIVAL_YEARS[1:] - years[:, None]) / np.diff(SURVIVAL_YEARS)).clip(0, 1)
    censored = np.column_stack([left, np.ones(len(years))])
    return np.where(died[:, None] == 1, np.eye(len(SURVIVAL_YEARS))[interval], censored)


def build(table: pd.DataFrame) -> RBN:
    data = discretised(table)
    states = {name: tuple(column.cat.categories) for name, column in data.items()}
    states["Survival"] = ("under 2 years", "2–5 years", "5–10 years", "over 10 years")
    variables = {
        name: Variable(
            states=states[name],
            level=RESPONSE if name in SURROGATES else CLINICAL if name in TOP_NET else GENES,
            surrogate=SURROGATES.get(name, ""),
        )
        for name in dict.fromkeys([*TOP_NET, *data])
    }

    def uniform(parents: dict[str, list[str]]) -> Net:
        shapes = {name: [len(states[v]) for v in (*own, name)] for name, own in parents.items()}
        return Net({n: Table(tuple(parents[n]), np.full(s, 1 / s[-1])) for n, s in shapes.items()})

    def supported(rows: pd.DataFrame, parent: str, child: str) -> bool:
        counts = pd.crosstab(rows[parent], rows[child], dropna=False)
        return stats.fisher_exact(counts).pvalue < ARROW_P_VALUE

    nets = {TOP: uniform(TOP_NET)}
    for superior, candidates in CANDIDATES.items():
        for state, rows in data.groupby(superior):
            kept = {n: [p for p in own if supported(rows, p, n)] for n, own in candidates.items()}
            nets[Place(superior, state)] = uniform(kept)

    evidence = {
        name: pd.get_dummies(column).to_numpy(float) + column.isna().to_numpy()[:, None]
        for name, column in data.items()
    }
    years, died = (
        table["OS_MONTHS"].to_numpy() / 12,
        to_died(table["OS_STATUS"].astype(str)).to_numpy(),
    )
    evidence["Survival"] = survival_evidence(years, died)
    return check(estimate_tables(RBN(ABOUT, variables, nets), evidence, "Survival"))


if __name__ == "__main__":
    (FOLDER / "tcga-breast.json").write_text(to_json(build(pd.read_csv(sys.argv[1]))), "utf-8")
