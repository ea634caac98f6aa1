"""The least that a model can be: every score is normal about the patient's mean so far."""

import numpy as np
import xarray as xr
from scipy import special

from undercurrent.ssm.models.common.draws import Forecast
from undercurrent.ssm.models.interface import CHAINS, Model


class Toy(Model):
    name, title, meaning = "toy", "Toy", "a toy"

    @classmethod
    def sample(cls, problem, run):
        visits, rng = problem.cohort.visits, np.random.default_rng(run.seed)
        errors = visits["score"] - visits.groupby("patient")["score"].transform("mean")
        for draws in run.checkpoints:
            sigma = np.sqrt((errors**2).sum() / rng.chisquare(len(errors), (CHAINS, draws)))
            posterior = xr.Dataset({"sigma": (("chain", "draw"), sigma)})
            yield xr.DataTree.from_dict({"posterior": posterior})

    def forecast(self, history, fitted, subject, times):
        mean, sigma = np.full((len(times), 1), history.scores.mean()), self.p["sigma"]
        draws = np.random.default_rng(self.seed).normal(mean, sigma)
        draws = draws.clip(self.study.scale.low, self.study.scale.high)
        return Forecast(
            times, draws, draws, lambda y: special.ndtr((y[:, None] - mean) / sigma).mean(axis=1)
        )
