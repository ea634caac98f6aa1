"""From a fit to each patient's posterior predictive distribution, and what it means."""

from undercurrent.ssm.forecast.forecaster import Forecaster

__all__ = ["Forecaster"]
