"""Sample a cohort's posterior until it has converged, or the budget is spent.

The chains run on while they are checked at fixed lengths, and the fit is the first length that
passes. So a seed gives the same fit however fast the machine is.
"""

import time
from collections.abc import Iterator
from importlib.metadata import version

from undercurrent.errors import InputError
from undercurrent.running import Listener, Progress, unheard
from undercurrent.ssm.cohort import Cohort
from undercurrent.ssm.covariates import design_matrix, unshrunk_terms
from undercurrent.ssm.fit import Fit, Settings
from undercurrent.ssm.fitting.diagnostics import diagnose
from undercurrent.ssm.models import MODELS
from undercurrent.ssm.models.interface import Problem, Run

LIBRARIES = ("undercurrent", "pymc", "nutpie", "numpy")


def fit_cohort(cohort: Cohort, settings: Settings | None = None, report: Listener = unheard) -> Fit:
    """Fit the model. `report` hears of progress, and may raise to stop the fit."""
    for fit in attempts(cohort, settings or Settings(), report):
        fit.trace.attrs["made_with"] = ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
    return fit


def attempts(
    cohort: Cohort, settings: Settings, report: Listener = unheard, prior_only: bool = False
) -> Iterator[Fit]:
    """Ever more careful fits, up to the first that converges."""
    covariates = settings.covariates_for(cohort)
    report(Progress("Preparing the model", 0.0))
    design = design_matrix(covariates, cohort.baseline)
    unshrunk = unshrunk_terms(covariates, settings.unshrunk)
    problem = Problem(cohort, settings.priors, design, unshrunk, prior_only)
    terms = [term for covariate in covariates for term in covariate.terms]
    deadline, fit = time.monotonic() + 60 * settings.max_minutes, None
    model, seed = MODELS[settings.model], settings.seed
    for target_accept in model.target_accepts:
        run = Run(seed, list(_checkpoints(settings)), target_accept, deadline, report)
        for trace in model.sample(problem, run):
            posterior = trace["posterior"].to_dataset()
            trace["posterior"] = (
                posterior.assign_coords(covariate=terms)
                if terms
                else posterior.drop_dims("covariate", errors="ignore")
            )
            summary, convergence = diagnose(trace, target_accept)
            yield (fit := Fit(cohort, settings, covariates, trace, summary, convergence))
            if convergence.converged:
                return
            if convergence.is_stuck:
                seed += 1  # for other starting points
                break
            if convergence.divergences and (
                target_accept < model.target_accepts[-1] or len(convergence.problems) == 1
            ):
                break  # more of the same draws cannot undo a divergence
        else:
            break
    if fit is None:
        raise InputError(
            f"The fit was still warming up after its {settings.max_minutes:g} minutes. "
            "Choose a longer time step, or allow more time."
        )


def _checkpoints(settings: Settings) -> Iterator[int]:
    draws = settings.draws
    while draws < settings.max_draws:
        yield draws
        draws += draws // 2
    yield max(settings.max_draws, settings.draws)
