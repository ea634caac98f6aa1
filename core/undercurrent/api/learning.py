"""Learn a recursive Bayesian network from tables of patients."""

import logging
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd

from undercurrent.api.networks import RecursiveNetwork
from undercurrent.api.visits import texts
from undercurrent.errors import InputError, Question, naming_keywords
from undercurrent.examples.networks import LEARNED, example_spec, template
from undercurrent.rbn.learning import verdicts
from undercurrent.rbn.learning.adapting import adapt, outside_patients
from undercurrent.rbn.learning.learn import learn
from undercurrent.rbn.learning.patients import gather, settle
from undercurrent.rbn.learning.spec import Spec, check_spec, spec_from_json
from undercurrent.rbn.network import Network
from undercurrent.running import Listener, unheard
from undercurrent.tables.files import read_bytes
from undercurrent.tables.merging import Merged, merge
from undercurrent.tables.reading import TableLike, tables_of
from undercurrent.words import listing

log = logging.getLogger(__name__)

type Tables = TableLike | Sequence[TableLike]


@dataclass(frozen=True, eq=False, repr=False)
class LearnedNetwork(RecursiveNetwork):
    """A network from `uc.learn_network`, with the `spec` and the `patients` that it came from."""

    spec: Spec
    patients: pd.DataFrame
    unmatched: pd.DataFrame  # identifiers that some table lacks

    def checks(
        self,
        outside: Tables | None = None,
        encoding: str | None = None,
        progress: Listener = unheard,
    ) -> Iterator[tuple[str, pd.DataFrame]]:
        """Each table that `undercurrent learn --report` writes, with its name. Pass it to `dict`.

        Survival is cross-validated against Cox regression, and tested on an `outside` cohort.
        """
        from undercurrent.rbn.learning.hierarchy import rank_candidates
        from undercurrent.rbn.learning.validation import validate

        spec, rbn, others = self.spec, self.network.rbn, None
        if outside is not None:
            try:
                others, lacking = outside_patients(spec, _merged(outside, spec, encoding))
            except Question as question:
                raise InputError(f"{question} Say so in the specification.") from question
            log.warning(f"The outside cohort lacks: {listing(lacking, 60) or 'nothing'}.")
        yield "unmatched", self.unmatched
        yield "arrows", verdicts.arrows_table(rbn)
        yield "hierarchy", (ranking := rank_candidates(spec, self.patients, progress))
        log.info(verdicts.hierarchy_verdict(ranking))
        if spec.survival:
            found = validate(spec, self.patients, rbn, others, progress)
            yield from found._asdict().items()
            for cohort in found.scores["cohort"].unique():
                log.info(f"{cohort}: {verdicts.validation_verdict(found.scores, cohort)}")


@naming_keywords()
def learn_network(
    tables: Tables,
    spec: Spec | dict[str, Any] | str | Path | None = None,
    *,
    seed: int | None = None,
    repeats: str | None = None,
    death: str | int | None = None,
    missing: str | Sequence[str] | dict[str, Any] = (),
    encoding: str | None = None,
    progress: Listener = unheard,
) -> LearnedNetwork:
    """Learn the arrows and the CPTs of each net. The levels come from the specification.

    Args:
        tables: DataFrames or paths, about the same patients. Genes may be in rows or in columns.
        spec: A specification, as a dict, a path or an example's name. By default it is the paper's
            model, cut down to what the tables hold.
        seed: For the bootstrap that measures each arrow's support.
        repeats: Whether to keep the "first" or the "mean" of one patient's two values.
        death: The value of the status column that means death. Several have | between.
        missing: For a variable, a value that means unknown, as in `{"Age": 999}`.

    >>> import pandas as pd, undercurrent as uc
    >>> table = pd.DataFrame({"A": ["no", "yes"] * 40, "B": ["low", "high"] * 40})
    >>> net = uc.learn_network(table, {"variables": {n: {"columns": [n]} for n in "AB"}})
    >>> net.query(given={"A": "yes"})["B"].idxmax()
    'high'
    """
    chosen = _spec(spec)
    merged = _merged(tables, chosen, encoding)
    unmatched = merged.unmatched()
    log.log(logging.WARNING if len(unmatched) else logging.INFO, merged.summary())
    log.info(f"Joined on: {listing(f'{s.identifier} of {s.title}' for s in merged.sheets)}.")
    if spec is None:
        chosen, notes = adapt(chosen, merged)
        log.warning(" ".join([f"Variables: {listing(chosen.variables, 60)}.", *notes]))
    changes = {"repeats": repeats, "seed": seed}
    chosen = chosen.changed(**{key: value for key, value in changes.items() if value is not None})
    if death is not None:
        chosen = chosen.answered("death", str(death))
    for code in texts(missing):
        chosen = chosen.answered("missing", code)
    patients = gather(check_spec(chosen), merged)
    asked, chosen = chosen.survival, settle(chosen, patients)
    if chosen.survival and chosen.survival != asked:
        log.warning(f"Survival is stated only up to year {chosen.survival.years[-1]:g}.")
    return LearnedNetwork(Network(learn(chosen, patients, progress)), chosen, patients, unmatched)


def _merged(tables: Tables, spec: Spec, encoding: str | None) -> Merged:
    sheets = []
    for place, table in enumerate(tables if isinstance(tables, list | tuple) else [tables], 1):
        name = None if isinstance(table, str | Path) else f"table {place}"
        try:
            sheets += tables_of(table, encoding, name)
        except InputError:
            log.warning(f"Reading {name or table}:")
            raise
    return merge(sheets, spec.identifiers)


def _spec(spec: Spec | dict[str, Any] | str | Path | None) -> Spec:
    if not isinstance(spec, str | Path):
        return template() if spec is None else check_spec(Spec.checked(spec, "The specification"))
    if str(spec).lower() in LEARNED and not Path(spec).is_file():
        return example_spec(str(spec).lower())
    return spec_from_json(read_bytes(Path(spec).expanduser()))
