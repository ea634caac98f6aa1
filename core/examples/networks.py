"""The networks that come with Undercurrent. They hold tables only, and no patient's row."""

from pathlib import Path

from core.rbn.json_format import from_json
from core.rbn.model import RBN

FOLDER = Path(__file__).parent
EXAMPLES = ("tcga-breast", "paper")


def example_network(name: str) -> RBN:
    return from_json((FOLDER / f"{name}.json").read_bytes())
