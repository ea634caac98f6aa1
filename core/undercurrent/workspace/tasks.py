"""What each kind of job does."""

import warnings
from collections.abc import Callable
from typing import Any

from undercurrent.api import forecasts
from undercurrent.errors import ConvergenceWarning, InputError
from undercurrent.files import write_text
from undercurrent.rbn.json_format import to_json
from undercurrent.running import Listener, within
from undercurrent.ssm.forecast.outcomes import cohort_outcomes
from undercurrent.ssm.validation.checks import run_checks
from undercurrent.workspace import saved_build
from undercurrent.workspace.saved_analysis import SavedAnalysis
from undercurrent.workspace.saved_build import SavedBuild
from undercurrent.workspace.saved_fit import SavedFit
from undercurrent.workspace.saved_work import SavedWork
from undercurrent.workspace.store import Workspace


def _fit(saved: SavedFit, listen: Listener) -> None:
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):  # it is stored
        fit = forecasts.fit(saved.cohort(), progress=listen, **dict(saved.request.settings)).fit
    saved.finish(fit, cohort_outcomes(fit, listen))


def _build(saved: SavedBuild, listen: Listener) -> None:
    from undercurrent.rbn.learning.hierarchy import rank_candidates
    from undercurrent.rbn.learning.learn import learn
    from undercurrent.rbn.learning.validation import validate

    spec, patients = saved.request.spec, saved.table("patients")
    rbn = learn(spec, patients, within(listen, 0, 0.15))
    write_text(saved.network_file, to_json(rbn))
    Workspace(saved.folder.parents[1]).save_network(rbn)
    saved.write_tables({"hierarchy": rank_candidates(spec, patients, within(listen, 0.15, 0.3))})
    try:
        found = validate(spec, patients, rbn, saved.outside(), within(listen, 0.3, 1))
    except InputError as error:
        saved.write_result(saved_build.Result(not_validated=str(error)))
    else:
        saved.write_tables(found._asdict())
        saved.write_result(saved_build.Result())


def _analyse(saved: SavedAnalysis, listen: Listener) -> None:
    if plan := saved.request.plan:
        keywords: Any = dict(saved.fit.request.settings) | dict(plan) | {"model": plan.models[0]}
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            scores = forecasts.validate(
                saved.fit.cohort(), detailed=True, progress=listen, **keywords
            )
        saved.finish_validation(scores)
    else:
        saved.finish(run_checks(saved.fit.fit(), listen), {})


# By the name of the folder that holds them.
TASKS: dict[str, tuple[type[SavedWork], Callable[[Any, Listener], None]]] = {
    "fits": (SavedFit, _fit),
    "builds": (SavedBuild, _build),
    "analyses": (SavedAnalysis, _analyse),
}
