"""What is imported when, what is declared, and what each cache depends on."""

import re
import shutil
import subprocess
import sys
import tomllib
from importlib.metadata import packages_distributions
from pathlib import Path

import grimp
import pytest

import undercurrent as uc
from undercurrent.fingerprint import dependencies

ROOT = Path(__file__).parents[1]
KINDS = [("flexible", "age"), ("paper", "age"), ("paper", None)]


def printed(script, folder=ROOT):
    return subprocess.check_output([sys.executable, "-c", script], cwd=folder, text=True).strip()


@pytest.fixture(scope="module")
def imports():
    return grimp.build_graph(
        "undercurrent", "pages", include_external_packages=True, cache_dir=None
    )


@pytest.mark.parametrize(
    ("script", "heavy"),
    [
        ("import undercurrent", {"pandas", "numpy", "pydantic"}),
        (
            "import undercurrent as uc; uc.load_network('paper').query()",
            {"numba", "plotly", "xarray"},
        ),
        ("from pages.shared import libraries; libraries.load()", {"pymc", "pytensor", "arviz"}),
    ],
)
def test_nothing_heavy_is_imported_before_it_is_needed(script, heavy):
    assert printed(f"{script}\nimport sys; print({heavy} & set(sys.modules))") == "set()"


def test_every_public_name_loads():
    assert all(getattr(uc, name).__doc__ for name in uc.__all__)


def test_everything_that_is_imported_is_declared(imports):
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    wanted = project["dependencies"] + project["optional-dependencies"]["cluster"]
    declared = {re.match(r"[\w-]+", line)[0] for line in wanted}
    outside = {name.partition(".")[0] for name in imports.modules} - sys.stdlib_module_names
    distributions = packages_distributions()
    for module in outside - {"undercurrent", "pages"}:
        assert {name.lower().replace("_", "-") for name in distributions[module]} & declared, module


def test_a_fingerprint_covers_all_that_a_module_imports(imports):
    for module in imports.find_descendants("undercurrent.ssm") | imports.find_descendants(
        "undercurrent.rbn"
    ):
        upstream = imports.find_upstream_modules(module)
        assert {m for m in upstream if m.startswith("undercurrent")} <= dependencies(module)


KEYS = """
from undercurrent.ssm.models.flexible import kernel
from undercurrent.fingerprint import fingerprint
from undercurrent.workspace.saved_fit import model_version
built = fingerprint("undercurrent.ssm.models.flexible.model")
print(kernel.log_likelihood.py_func.__qualname__, built, *map(model_version, ["flexible", "paper"]))
"""


def test_an_edit_changes_the_keys_of_what_depends_on_it_and_no_other(tmp_path):
    package = tmp_path / "undercurrent"
    shutil.copytree(ROOT / "core" / "undercurrent", package, ignore=shutil.ignore_patterns("*.nb?"))
    before = printed(KEYS, tmp_path).split()
    for file, expected in {  # flexible's kernel, its compiled graph, its saved fits, and paper's
        "models/flexible/formulas.py": [True, True, True, False],
        "models/paper/particles.py": [False, False, False, True],
        "forecast/outcomes.py": [False, False, True, True],
        "intake/wide.py": [False, False, False, False],
    }.items():
        with (package / "ssm" / file).open("a") as source:
            source.write("EDITED = True\n")
        after = printed(KEYS, tmp_path).split()
        assert [old != new for old, new in zip(before, after, strict=True)] == expected, file
        before = after


def test_another_process_fits_from_the_kept_machine_code_and_compiles_nothing():
    for model, covariates in KINDS:
        uc.fit(uc.simulated_trial(), score="EASI", model=model, covariates=covariates)
    script = f"""
import undercurrent as uc
from undercurrent.ssm.models.common import compiling

del compiling._jitted
for model, covariates in {KINDS}:
    print(uc.fit(uc.simulated_trial(), score="EASI", model=model, covariates=covariates).converged)
"""
    assert printed(script).split() == ["True"] * 3
