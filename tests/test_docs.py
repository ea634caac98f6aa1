"""What the manual tells users to type has to work."""

import re
from pathlib import Path

import pytest

from tests.real_data import real_file
from undercurrent.rbn.json_format import from_json
from undercurrent.rbn.network import Network

DOCS = Path(__file__).parents[1] / "docs"


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (DOCS / page).read_text("utf-8"), re.DOTALL)


def test_the_python_examples_run(capsys):
    for code in blocks("usage.md", "python"):
        exec(code, {})
    printed = capsys.readouterr().out
    assert printed.startswith("True")
    assert "'b1': 0.56568" in printed


def test_the_questions_example_runs(capsys):
    [code] = blocks("questions.md", "python")
    exec(code, {})
    assert "interventions Setting" in capsys.readouterr().out


def test_the_learning_example_runs(capsys, monkeypatch):
    monkeypatch.chdir(real_file("cancer/tcga_brca"))
    [code], [text] = blocks("learning.md", "python"), blocks("learning.md", "json")
    exec(code.replace('Path("spec.json").read_bytes()', repr(text)), {})
    assert "surviving 5 years" in capsys.readouterr().out


def test_the_network_file_opens():
    [text] = blocks("networks.md", "json")
    assert Network(from_json(text)).query().marginals["PGR"]["absent"] == pytest.approx(0.2)
