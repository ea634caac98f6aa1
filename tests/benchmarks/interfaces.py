"""The same jobs in three ways. Each yields a job's name and its times in seconds."""

import subprocess
import sys
import time
from contextlib import contextmanager, suppress

import psutil

from tests.benchmarks import clicks
from tests.browser import driving
from tests.browser.driving import Server, chromium, go_to, new_page, press, upload
from undercurrent.rbn import questions
from undercurrent.rbn.files import read_network
from undercurrent.rbn.learning import validation as survival
from undercurrent.rbn.learning.hierarchy import rank_candidates
from undercurrent.rbn.learning.learn import learn
from undercurrent.rbn.learning.patients import gather, settle
from undercurrent.rbn.learning.spec import spec_from_json
from undercurrent.rbn.network import Network
from undercurrent.rbn.outcome import Outcome
from undercurrent.rbn.scoring import score_patients
from undercurrent.report.sections import Contents, report
from undercurrent.ssm.fit import Settings
from undercurrent.ssm.fitting import fit_cohort
from undercurrent.ssm.forecast.outcomes import cohort_outcomes
from undercurrent.ssm.intake.mapping import mapping_from_json
from undercurrent.ssm.intake.reading import read_cohort
from undercurrent.ssm.validation.folds import cross_validate
from undercurrent.ssm.validation.metrics import Plan
from undercurrent.tables.merging import merge
from undercurrent.tables.reading import read_table
from undercurrent.workspace.store import Workspace
from undercurrent.workspace.worker import rehearse

PATIENCE_MS = 1_800_000
WORKER_START_SECONDS = 12  # a user takes a while to choose her file


def timed(what, work, *arguments):
    """For `yield from`, which gives the work's result."""
    start = time.perf_counter()
    result = work(*arguments)
    yield what, [time.perf_counter() - start]
    return result


def table_at(path):
    return read_table(path.read_bytes(), path.name)


def a_finding(path):
    cells = table_at(path.with_name("patients.csv")).cells
    return {name: cells[name].iloc[0] for name in cells.columns[:3]}


class Python:
    def cohort(self, path):
        rehearse("flexible")
        mapping = mapping_from_json(path.with_name("mapping.json").read_bytes())
        cohort = yield from timed("Read", lambda: read_cohort(table_at(path), mapping).cohort)
        fit = yield from timed("Fit", fit_cohort, cohort)
        assert fit.convergence.converged
        forecasts = yield from timed("Every forecast", cohort_outcomes, fit)
        yield from timed("Validate", cross_validate, cohort, Settings(), Plan())
        (saved := Workspace().request_fit(cohort, Settings())).finish(fit, forecasts)
        yield from timed("Report", report, Contents(saved, cohort.patients[:10]))

    def network(self, path):
        network = yield from timed("Open", lambda: Network(read_network(path.read_bytes(), "")))
        findings, outcome = a_finding(path), Outcome.of(network.rbn)
        yield from timed("Every marginal", network.query, findings)
        for name, ask in questions.ASKED.items():
            yield from timed(f"Ask: {name}", ask, network, findings, outcome)
        patients = table_at(path.with_name("patients.csv"))
        yield from timed("Score 1,000", score_patients, network, patients, outcome)
        yield from timed("Report", report, Contents(network=network))

    def learning(self, path):
        spec = spec_from_json(path.with_name("spec.json").read_bytes())
        patients = yield from timed("Read", lambda: gather(spec, merge([table_at(path)])))
        spec = settle(spec, patients)
        rbn = yield from timed("Learn", learn, spec, patients)
        yield from timed("Check the levels", rank_candidates, spec, patients)
        yield from timed("Validate", survival.validate, spec, patients, rbn)


class Command:
    def run(self, what, *arguments):
        start, peak = time.perf_counter(), 0
        command = [sys.executable, "-m", "undercurrent.cli", *arguments]
        process = psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.01)
        assert process.returncode == 0, command
        return what, [time.perf_counter() - start], f"{peak / 1e9:.1f} GB"

    def cohort(self, path):
        read, out = (path, "--mapping", path.with_name("mapping.json")), path.with_name("out")
        yield self.run("inspect", "inspect", *read)
        yield self.run("fit", "fit", *read, "--out", out)
        yield self.run("validate", "validate", *read, "--out", path.with_name("scores"))
        yield self.run("report", "report", out, "--out", path.with_name("report.html"))

    def network(self, path):
        given = [f"--given={name}={state}" for name, state in a_finding(path).items()]
        yield self.run("query", "query", path, *given)
        for question in ("mechanisms", "interventions"):
            yield self.run(f"query --ask {question}", "query", path, *given, "--ask", question)
        yield self.run("score", "score", path, path.with_name("patients.csv"))
        yield self.run("export", "export", path, "--out", path.with_name("network.bif"))
        yield self.run("report", "report", path, "--out", path.with_name("report.html"))

    def learning(self, path):
        asked = ("learn", path, "--spec", path.with_name("spec.json"), "--out", f"{path}.json")
        yield self.run("learn", *asked)
        yield self.run("learn --report", *asked, "--report", path.with_name("checks"))


class Page:
    @contextmanager
    def opened(self, path):
        with chromium() as browser:
            page, start = new_page(browser, "about:blank"), time.perf_counter()
            with Server(path.with_name("home")) as server:
                page.goto(server.url)
                page.get_by_text("Where is this patient heading?").wait_for()
                first = "First page, from the start", [time.perf_counter() - start]
                page.set_default_timeout(PATIENCE_MS)
                time.sleep(WORKER_START_SECONDS)
                yield page, first

    def until(self, what, page, words, act, *arguments):
        yield from timed(what, lambda: (act(*arguments), page.get_by_text(words).first.wait_for()))
        driving.settle(page)

    def download_report(self, page):
        def download():
            with page.expect_download():
                press(page, "Download the report")

        go_to(page, "Report")
        yield from timed("Download the report", download)

    def cohort(self, path):
        with self.opened(path) as (page, first):
            yield first
            go_to(page, "Data")
            yield from self.until("Upload", page, "EASI scores", upload, page, path)
            press(page, "Mapping")
            mapping = page.locator(".st-key-mapping_upload input[type=file]")
            mapping.set_input_files(path.with_name("mapping.json"))
            driving.settle(page)
            page.keyboard.press("Escape")
            yield from self.until("Fit", page, "The fit worked", press, page, "Fit")
            go_to(page, "Validation")
            yield from self.until("Validate", page, "ranges held", press, page, "Validate")
            yield from clicks.on_a_fit(page)
            yield from clicks.on_a_validation(page)
            yield from self.download_report(page)

    def network(self, path):
        with self.opened(path) as (page, first):
            yield first
            go_to(page, "Questions")
            press(page, "Open or save")
            yield from self.until("Upload", page, "= yes is", upload, page, path)
            page.keyboard.press("Escape")
            yield from clicks.on_a_network(page)
            yield from self.download_report(page)

    def learning(self, path):
        with self.opened(path) as (page, first):
            yield first
            go_to(page, "Build")
            yield from self.until("Upload", page, "patients in simulated", upload, page, path)
            press(page, "Next: the model")
            page.get_by_role("radio", name="Start again").click()
            page.get_by_text("Or open a specification").wait_for()
            spec = path.with_name("spec.json")
            yield from self.until("Open a model", page, "15 variables", upload, page, spec)
            yield from self.until("Learn", page, "is saved", press, page, "Learn the network")
            check = page.get_by_role("radio", name="Does it foretell survival?")
            yield from self.until("The checks, after that", page, "who dies first", check.click)


KINDS = {"python": Python(), "cli": Command(), "page": Page()}
