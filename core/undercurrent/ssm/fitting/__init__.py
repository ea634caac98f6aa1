"""From a cohort to a fit."""

from undercurrent.ssm.fitting.attempts import fit_cohort

__all__ = ["fit_cohort"]
