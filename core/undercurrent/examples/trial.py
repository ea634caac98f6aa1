"""A simulated eczema trial, to the design of Hurault et al. (2022). No patient in it is real.

EASI follows the `paper` model. The other three scores are functions of the same latent severity,
each with its own noise. Two biomarkers have a true effect, and no other covariate has.
"""

from functools import cache

import numpy as np
import pandas as pd

from undercurrent.ssm.intake.mapping import Mapping
from undercurrent.ssm.models.common.draws import measure
from undercurrent.ssm.models.paper.simulate import Truth, simulate_paths
from undercurrent.tables.export import to_csv

FILE_NAME = "Simulated eczema trial.csv"

WEEKS = np.array([0, 2, 4, 8, 12, 24])
MISSED_SHARE = 0.05

# Made-up medians, in pg/mL.
BIOMARKERS = {
    "APRIL": 900, "BAFF": 1100, "CCL2": 300, "CCL5": 40000, "CCL13": 250, "CCL17": 2400,
    "CCL18": 90000, "CCL22": 1800, "CCL26": 60, "CCL27": 1500, "CXCL9": 150, "CXCL10": 200,
    "CXCL13": 70, "IL-1RA": 400, "IL-4": 3, "IL-5": 4, "IL-6": 5, "IL-8": 15, "IL-13": 8,
    "IL-18": 350, "IL-22": 30, "IL-31": 20, "periostin": 100000, "sIL-2R": 1200, "TSLP": 6,
    "VEGF": 280,
}  # fmt: skip
EFFECTS = {"CCL17": 1.3, "IL-22": 0.8}  # EASI points a step, for one sd on the log scale
LOG_SD = 0.7
TRUTH = Truth(
    sigma_meas=2.6, sigma_lat=1.3, mu_alpha=0.68, phi_alpha=14, mu_inf=11, sigma_inf=3,
    baseline=(29, 9),
)  # fmt: skip


def simulated_trial(patients: int = 42, seed: int = 2027) -> pd.DataFrame:
    """A simulated eczema trial, with a row a visit: four scores, two arms and 26 biomarkers.

    >>> simulated_trial(patients=3).columns[:3].tolist()
    ['patient', 'week', 'EASI']
    """
    rng = np.random.default_rng(seed)
    inflammation = rng.normal(size=patients)
    markers = {
        name: 0.5 * inflammation + 0.75**0.5 * rng.normal(size=patients) for name in BIOMARKERS
    }
    drift = sum((effect * markers[name] for name, effect in EFFECTS.items()), np.zeros(patients))
    easi = simulate_paths(TRUTH, 72, WEEKS[-1] // 2, drift, rng)[:, WEEKS // 2]

    def recorded(latent: np.ndarray, sigma: float, span: float) -> np.ndarray:
        return measure(rng.random(latent.shape), latent, sigma, span).ravel()

    share = (easi.clip(0, 72) / 72) ** 0.6
    felt = share * rng.lognormal(0, 0.2, (patients, 1))  # symptoms differ at the same severity
    objective = recorded(78 * share, 4.0, 83)
    visits = pd.DataFrame(
        {
            "patient": np.repeat([f"SIM{k + 1:02}" for k in range(patients)], len(WEEKS)),
            "week": np.tile(WEEKS, patients),
            "EASI": recorded(easi, TRUTH.sigma_meas, 72).round(1),
            "SCORAD": (objective + recorded(19 * felt, 2.0, 20)).round(1),
            "oSCORAD": objective.round(1),
            "POEM": recorded(33 * felt, 2.2, 28).round(),
        }
    )
    baseline = pd.DataFrame(
        {
            "treatment": rng.permutation(np.resize(["azathioprine", "methotrexate"], patients)),
            "age": rng.normal(40, 13, patients).clip(18, 80).round(),
            "sex": rng.choice(["female", "male"], patients),
            "FLG mutation": rng.choice(
                np.array(["no", "yes", None]), patients, p=[0.6, 0.27, 0.13]
            ),
        }
        | {
            f"{name} (pg/mL)": (median * np.exp(LOG_SD * markers[name])).round(2)
            for name, median in BIOMARKERS.items()
        }
    )
    table = visits.join(baseline.loc[baseline.index.repeat(len(WEEKS))].reset_index(drop=True))
    table.attrs["name"] = FILE_NAME  # so that what is made of it says that it is simulated
    return table[(table["week"] == 0) | (rng.random(len(table)) > MISSED_SHARE)]


@cache
def trial_file() -> bytes:
    return to_csv(simulated_trial()).encode()


def trial_mapping(score: str = "EASI") -> Mapping:
    covariates = ("treatment", "age", "sex", "FLG mutation", *(f"{b} (pg/mL)" for b in BIOMARKERS))
    return Mapping(score=score, covariates=covariates)


def template_file() -> bytes:
    """The smallest file that shows the layout."""
    columns = ["patient", "week", "EASI", "treatment", "age"]
    return to_csv(simulated_trial(patients=3)[columns]).encode()
