"""Open a recursive Bayesian network, and question it."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass
from html import escape
from pathlib import Path
from typing import TYPE_CHECKING, Any

import networkx as nx
import pandas as pd

from undercurrent.errors import InputError, Question, naming_keywords
from undercurrent.examples.networks import EXAMPLES, example_network
from undercurrent.files import write_text
from undercurrent.rbn.control import READINGS, Reading, intervene
from undercurrent.rbn.files import MAX_BYTES, read_network, write_network
from undercurrent.rbn.flattening import flatten
from undercurrent.rbn.max_entropy import Infeasible
from undercurrent.rbn.model import ABSENT
from undercurrent.rbn.network import Findings, Network, nearest_fit
from undercurrent.rbn.prediction import completed
from undercurrent.tables.files import read_bytes
from undercurrent.tables.typed import cell_text
from undercurrent.words import counted, listing

if TYPE_CHECKING:
    import plotly.graph_objects as go

log = logging.getLogger(__name__)


class Marginals(dict[str, pd.Series]):
    """For each variable, a Series of probabilities by state."""

    def __missing__(self, typed: str) -> pd.Series:
        matches = [
            chances for name, chances in self.items() if name.casefold() == str(typed).casefold()
        ]
        if len(matches) != 1:
            raise KeyError(f"There is no variable {typed}. There are: {listing(self, 30)}.")
        return matches[0]

    def to_frame(self) -> pd.DataFrame:
        """The column `probability`, indexed by variable and state."""
        return pd.concat(self, names=["variable", "state"]).to_frame("probability")

    def __repr__(self) -> str:
        return repr(self.to_frame())

    def _repr_html_(self) -> str:
        return self.to_frame().to_html(max_rows=200)


@dataclass(frozen=True, eq=False, repr=False)
class RecursiveNetwork:
    """A network whose variables may have networks as their values (Casini et al. 2010).

    Every answer is exact. Names and states may be typed in any letter case.

    >>> import undercurrent as uc
    >>> net = uc.load_network("paper")
    >>> net.query(given={"T": "t1"}, do={"D": "d1"})["B"].round(2).to_dict()
    {'b0': 0.4, 'b1': 0.6}
    >>> net.flatten({"A": "a1"}).nodes["A"]["assigned"]
    'a1'
    """

    network: Network

    @property
    def states(self) -> dict[str, tuple[str, ...]]:
        """Each variable's states, with "absent" last where some flattening lacks the variable."""
        return self.network.rbn.states

    def query(
        self,
        given: Findings | None = None,
        do: Mapping[str, str] | None = None,
        reading: Reading = "surgical",
    ) -> Marginals:
        """P(variable | do(...), evidence) for every variable.

        Args:
            given: The evidence. For each variable, a state, or a likelihood for each state.
            do: Interventions: the state that each variable is set to.
            reading: "surgical" is Pearl's do. Under "constitutive", the variable's superiors move.
        """
        if reading not in READINGS:
            raise InputError(f"A reading is one of {listing(READINGS)}, not {reading}.")
        answer = intervene(self.network, _named(do), _named(given), reading)
        return Marginals({name: pd.Series(p, name=name) for name, p in answer.marginals.items()})

    def flatten(self, assignment: Mapping[str, str] | None = None) -> nx.DiGraph:
        """The ordinary network that results from giving each network variable a value.

        One that is not assigned takes its likeliest value, given the others. `graph["assignment"]`
        has them all. Each node has its `level`, and each edge a `kind`: "cause" from a parent, or
        "level" from a direct superior.
        """
        assigned = {name: state for name, state in _named(assignment).items() if state != ABSENT}
        return flatten(self.network.rbn, completed(self.network, assigned))

    def plot(self, assignment: Mapping[str, str] | None = None) -> "go.Figure":  # noqa: UP037  so that its signature can be shown
        """A picture of all the levels or, for an `assignment`, of its flattening."""
        from undercurrent.figures.network import flattening_figure, levels_figure

        if assignment is None:
            return levels_figure(self.network.rbn, None)
        graph = self.flatten(assignment)
        marginals = self.network.query(graph.graph["assignment"]).marginals
        return flattening_figure(self.network.rbn, graph, marginals)

    def save(self, path: str | Path, assignment: Mapping[str, str] | None = None) -> None:
        """Write it, or one flattening, as .json, .bif, .bifxml, .net or .xdsl."""
        path = Path(path).expanduser()
        write_text(path, write_network(self.network, path.suffix or ".json", assignment))

    def __repr__(self) -> str:
        rbn = self.network.rbn
        size = f"{counted(len(rbn.variables), 'variable')} on {counted(len(rbn.levels), 'level')}"
        return f"{rbn.about.name}: {size}. {rbn.about.description} {rbn.about.credit}".strip()

    def _repr_html_(self) -> str:
        rbn = self.network.rbn
        rows = {name: (rbn.level(name), listing(rbn.states[name])) for name in rbn.depths}
        table = pd.DataFrame.from_dict(rows, "index", columns=["level", "states"])
        return f"<p>{escape(repr(self))}</p>{table.to_html(max_rows=60)}"


@naming_keywords()
def load_network(source: str | Path, nearest: bool = False) -> RecursiveNetwork:
    """Open a network file, or an example: "tcga-breast", "tcga-glioma", "nci60" or "paper".

    A file is Undercurrent's JSON, BIF, XMLBIF, Hugin NET or GeNIe XDSL. Where one variable's CPTs
    in two nets contradict each other, `nearest=True` moves them as little as it takes to agree.

    >>> import undercurrent as uc
    >>> uc.load_network("paper").states["B"]
    ('b0', 'b1')
    """
    if (path := Path(source).expanduser()).is_file():
        rbn = read_network(read_bytes(path, MAX_BYTES), path.name)
    elif str(source).lower() in EXAMPLES:
        rbn = example_network(str(source).lower())
    else:
        raise InputError(f"{source} is not a file or an example ({', '.join(EXAMPLES)}).")
    try:
        return RecursiveNetwork(Network(rbn))
    except Infeasible as conflict:
        if not nearest:
            raise Question(str(conflict), "nearest") from conflict
        fitted = nearest_fit(conflict.nearest)
        log.warning(fitted.about.description[len(rbn.about.description) :].strip())
        return RecursiveNetwork(Network(fitted))


def _named(values: Mapping[str, Any] | None) -> dict[str, Any]:
    """A state such as 1 or True is known by its text. A Series serves as a dict."""
    if values is not None and not hasattr(values, "items"):
        raise InputError(f"Give each variable's state in a dict, and not as {values!r}.")
    pairs = () if values is None else values.items()
    return {name: dict(v) if hasattr(v, "items") else cell_text(v) for name, v in pairs}
