"""The networks that come with Undercurrent. They hold tables only, and no patient's row."""

from pathlib import Path

from undercurrent.rbn.json_format import from_json
from undercurrent.rbn.learning.spec import Spec, spec_from_json
from undercurrent.rbn.model import RBN

FOLDER = Path(__file__).parent
LEARNED = ("tcga-breast", "tcga-glioma", "nci60")
EXAMPLES = (*LEARNED, "paper")


def example_network(name: str) -> RBN:
    return from_json((FOLDER / f"{name}.json").read_bytes())


def example_spec(name: str) -> Spec:
    return spec_from_json((FOLDER / f"{name}.spec.json").read_bytes())


def template(name: str = LEARNED[0]) -> Spec:
    """An example's model, with nothing that is said of its own data. The first is the paper's."""
    return example_spec(name).changed(name=Spec().name, description="", credit="")
