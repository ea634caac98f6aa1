"""What each kind of job does. Each imports its own heavy libraries."""

from collections.abc import Callable
from typing import Any

from core.errors import InputError
from core.rbn.json_format import to_json
from core.running import Listener, within
from core.workspace import saved_build
from core.workspace.files import write_text
from core.workspace.saved_analysis import SavedAnalysis
from core.workspace.saved_build import SavedBuild
from core.workspace.saved_fit import SavedFit
from core.workspace.saved_work import SavedWork
from core.workspace.store import Workspace


def _fit(saved: SavedFit, listen: Listener) -> None:
    from core.ssm.fitting import fit_cohort
    from core.ssm.outcomes import cohort_outcomes

    fit = fit_cohort(saved.cohort(), saved.request.settings, listen)
    saved.finish(fit, cohort_outcomes(fit, listen))


def _build(saved: SavedBuild, listen: Listener) -> None:
    from core.rbn.learning.hierarchy import rank_candidates
    from core.rbn.learning.learn import learn
    from core.rbn.learning.validation import validate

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
    from core.ssm.checks import run_checks
    from core.ssm.validation import validate

    refusals: dict[str, str] = {}
    if plan := saved.request.plan:
        scores, refusals = validate(saved.fit.cohort(), saved.fit.request.settings, plan, listen)
        tables = {"scores": scores}
    else:
        tables = run_checks(saved.fit.fit(), listen)
    saved.finish(tables, refusals)


# By the name of the folder that holds them.
TASKS: dict[str, tuple[type[SavedWork], Callable[[Any, Listener], None]]] = {
    "fits": (SavedFit, _fit),
    "builds": (SavedBuild, _build),
    "analyses": (SavedAnalysis, _analyse),
}
