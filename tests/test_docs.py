"""What the manual tells users to type has to work."""

import doctest
import re
from importlib import import_module
from pathlib import Path

import pytest

from tests.real_data import real_file
from undercurrent.rbn.json_format import from_json
from undercurrent.rbn.network import Network

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(ROOT.glob("docs/*.md"))]
DOCUMENTED = [
    ".".join(path.relative_to(ROOT / "core").with_suffix("").parts).removesuffix(".__init__")
    for path in sorted(ROOT.glob("core/**/*.py"))
    if ">>> " in path.read_text("utf-8")
]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", page.read_text("utf-8"), re.DOTALL)


def run_examples(page, folder, upgraded=lambda code: code):
    """In order, as in a notebook, and beside the files that they name."""
    names, study = {}, "joined_one_row_per_patient.csv"
    for spec in blocks(page, "json"):
        (folder / "spec.json").write_text(spec, "utf-8")
    for code in blocks(page, "python"):
        if study in code:
            (folder / study).write_bytes(real_file(f"cancer/tcga_brca/{study}").read_bytes())
        exec(upgraded(code), names)


@pytest.mark.parametrize("page", [p for p in PAGES if blocks(p, "python")], ids=lambda p: p.name)
def test_every_python_block_runs_and_prints_something(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    run_examples(page, tmp_path)
    assert capsys.readouterr().out


def test_the_last_releases_examples_run_after_the_upgrade_step(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    page = ROOT / "tests" / "released_examples.md"
    run_examples(page, tmp_path, lambda code: code.replace("from core.", "from undercurrent."))
    printed = capsys.readouterr().out
    assert printed.startswith("True")
    for words in ("'b1': 0.56568", "interventions Setting", "surviving 5 years"):
        assert words in printed


@pytest.mark.parametrize("module", DOCUMENTED)
def test_the_docstrings_examples_hold(module):
    failed, tried = doctest.testmod(import_module(module))
    assert (failed, tried > 0) == (0, True)


def test_the_network_file_opens():
    [text] = blocks(ROOT / "docs" / "networks.md", "json")
    assert Network(from_json(text)).query().marginals["PGR"]["absent"] == pytest.approx(0.2)
