"""What a report says."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import date
from importlib.metadata import version

import pandas as pd

from undercurrent.errors import InputError
from undercurrent.figures.answers import scenario_figure
from undercurrent.figures.cohort import course
from undercurrent.figures.comparisons import MOST_EFFECTS, effects_chart, rivals_chart
from undercurrent.figures.fan import fan_chart
from undercurrent.rbn import questions, sentences
from undercurrent.rbn.neighbourhood import MOST_DRAWN, around
from undercurrent.rbn.network import Network
from undercurrent.rbn.outcome import Outcome
from undercurrent.rbn.prediction import movements
from undercurrent.rbn.scenario import Scenario
from undercurrent.report.document import Document
from undercurrent.ssm.cohort import FEW_PATIENTS, FEW_WARNING
from undercurrent.ssm.fit import Fit
from undercurrent.ssm.forecast import Forecaster
from undercurrent.ssm.forecast.outcomes import (
    ALIVE,
    chance_column,
    meaningful_change,
    modelled_course,
    observed_course,
    usual_time,
)
from undercurrent.ssm.forecast.readings import PRIORS, forecast_reading, misfit, plain_parameters
from undercurrent.ssm.models.interface import StateSpaceModel
from undercurrent.ssm.trials.dropout import ASSUMPTION, drop_out
from undercurrent.ssm.trials.effects import effects
from undercurrent.ssm.validation import metrics
from undercurrent.ssm.validation.survival import survival_verdict
from undercurrent.words import counted, listing, rounded
from undercurrent.workspace.saved_analysis import SavedAnalysis
from undercurrent.workspace.saved_fit import SavedFit

MOST_PATIENTS = 100
LIMITS = {"lower90": "90% interval: from", "upper90": "to"}


@dataclass(frozen=True)
class Contents:
    fit: SavedFit | None = None
    patients: Sequence[str] = ()
    identifiers: bool = False  # or else patients go by their numbers in the cohort
    network: Network | None = None
    scenarios: Sequence[Scenario] = ()


def report(contents: Contents) -> str:
    saved, network = contents.fit, contents.network
    if len(contents.patients) > MOST_PATIENTS:
        raise InputError(f"A report holds up to {MOST_PATIENTS} patients' forecasts.")
    if contents.patients and not saved:
        raise InputError("A patient's forecast needs a fit, and this report has none.")
    titles = [saved.request.study.title] if saved else []
    titles += [network.rbn.about.name] if network else []
    if not titles:
        raise InputError("A report needs a fit or a network.")
    document = Document(" · ".join(titles))
    document.paragraph(
        f"Written on {date.today():%d %B %Y} by Undercurrent {version('undercurrent')}, which is a "
        "research tool and not a medical device.",
        "note",
    )
    if saved:
        fit, forecasts = saved.fit(), saved.forecasts()
        _cohort(document, fit, forecasts)
        _patients(document, fit, forecasts, contents)
        _model(document, fit, misfit(fit, forecasts, SavedAnalysis.posterior_predictive(saved)))
        _validation(document, saved, fit)
        _methods(document, saved, fit)
    if network:
        _network(document, network, contents.scenarios)
    return document.html()


def _cohort(document: Document, fit: Fit, forecasts: pd.DataFrame) -> None:
    cohort, scale = fit.cohort, fit.cohort.study.scale
    document.heading("The cohort")
    if not fit.convergence.converged:
        document.paragraph(fit.convergence.warning, "lead")
    if len(cohort.baseline) < FEW_PATIENTS:
        document.paragraph(FEW_WARNING, "lead")
    size = f"{counted(len(cohort.baseline), 'patient')} and {counted(len(cohort.visits), 'score')}"
    document.paragraph(f"{size} of {scale.name}. {drop_out(cohort).verdict(cohort)}")
    observed = observed_course(cohort)
    modelled = modelled_course(cohort, forecasts)
    document.figure(
        course(cohort, observed, modelled, "score", f"Mean {scale.with_unit}"),
        "Dots are the patients who were seen, with 95% intervals. Lines are the model.",
    )


def _patients(document: Document, fit: Fit, forecasts: pd.DataFrame, contents: Contents) -> None:
    cohort = fit.cohort
    if strangers := [patient for patient in contents.patients if patient not in cohort.histories]:
        raise InputError(f"This fit has no patient {listing(strangers)}.")
    if contents.patients:
        document.heading("Patients")
    time, rows = usual_time(cohort), []
    for patient in contents.patients:
        name = patient if contents.identifiers else cohort.numbers[patient]
        forecast, history = forecasts[forecasts["patient"] == patient], cohort.histories[patient]
        at = forecast[forecast["time"] == time].iloc[0]
        document.paragraph(forecast_reading(cohort.study, f"patient {name}", at, True), "lead")
        document.figure(
            fan_chart(cohort, forecast, history, history.last_contact, time),
            "Dots are recorded scores, and blue the severity beneath them, with 50% and 90% bands."
            + " A visit's score will fall between the orange lines 9 times in 10."
            * (not history.died),
        )
        rows.append(at.to_dict() | {"patient": name})
    if rows:
        responses = sorted(cohort.study.scale.responses, key=lambda response: response.share)
        chances = {chance_column(response.name): response.name for response in responses}
        chances |= {ALIVE: "Alive"} if ALIVE in forecasts else {}
        headings = {"patient": "Patient", "score_median": f"Score at {cohort.study.when(time)}"}
        headings |= {f"score_{column}": words for column, words in LIMITS.items()} | chances
        table = pd.DataFrame(rows)
        living = table["score_median"].notna()
        table.loc[living, list(chances)] = table[list(chances)].clip(0.001, 0.999)  # none is sure
        document.table(table, cohort.study.file_name("patients.csv"), headings, chances)


def _model(document: Document, fit: Fit, fault: str) -> None:
    if not isinstance(fit.model, StateSpaceModel):
        return
    forecaster, study, change = Forecaster(fit), fit.cohort.study, meaningful_change(fit)
    document.heading("What the model learned")
    headings = {"quantity": "", "median": "Estimate", **LIMITS, "unit": "", "meaning": ""}
    document.table(plain_parameters(forecaster), study.file_name("parameters.csv"), headings)
    table = effects(forecaster, fit.cohort.last_time, change)
    if fault:
        document.paragraph(fault + " So its effects are left out." * bool(len(table)), "lead")
    elif len(table):
        document.heading(f"Covariates, at {study.when(fit.cohort.last_time)}", 3)
        document.figure(
            effects_chart(table, study, change),
            "These are associations, unless the covariate was randomised.",
        )
        headings = {"column": "Covariate", "contrast": "", "effect": "Points", **LIMITS}
        document.table(table, study.file_name("effects.csv"), headings, most=MOST_EFFECTS)


def _validation(document: Document, saved: SavedFit, fit: Fit) -> None:
    document.heading("Validation")
    faults = {
        validation: validation.fault()
        for validation in SavedAnalysis.validations(saved)
        if validation.is_finished
    }
    for fault in filter(None, faults.values()):
        document.paragraph(fault, "note")
    done = [validation for validation, fault in faults.items() if not fault]
    if not done:
        document.paragraph("These forecasts have not been tested on held-out patients.")
        return
    chosen, study = max(done, key=lambda validation: validation.model_count), fit.cohort.study
    scores, plan = chosen.table("scores"), chosen.request.plan or metrics.Plan()
    table = metrics.summary(metrics.next_visits(scores), study.scale)
    document.paragraph(metrics.verdict(scores, study.scale), "lead")
    if helped := metrics.covariates_help(scores):
        document.paragraph(helped[1])
    if len(survival := chosen.survival()) and not metrics.unconverged(scores):
        document.paragraph(survival_verdict(survival, study))
    how = "again at each cut-off" if plan.refit else "once a fold"
    held_out = counted(scores["patient"].nunique(), "patient")
    caption = (
        f"{held_out} were held out in {scores['fold'].nunique()} of {plan.folds} folds, and the "
        f"models fitted {how}. Lines are two standard errors. The typical error (CRPS) is how "
        "far a forecast is from what happened, in score points, allowing for its spread."
    )
    if len(table) > 1:
        document.figure(rivals_chart(table, scores["model"].iloc[0], study.simulated), caption)
    headings = {"method": "Method", "crps": "Typical error (CRPS)"}
    headings |= {"crps_difference": "Difference", "crps_error": "Its standard error"}
    held = {"coverage50": "50% ranges held", "coverage90": "90% ranges held"}
    table["method"] = table["model"].map(metrics.in_words)
    document.table(table, study.file_name("validation.csv"), headings | held, held)


def _methods(document: Document, saved: SavedFit, fit: Fit) -> None:
    study, settings, runs = fit.cohort.study, fit.settings, fit.convergence
    parts = [
        f"{study.scale.name} ({study.scale.range_words}) was modelled with "
        f"{fit.model.method or f'the model {settings.model}'}, in steps of "
        f"{study.lasting(study.step)}."
    ]
    if study.follows_survival and fit.model.models_death:
        parts.append(
            "Death was modelled jointly, with a hazard that follows the latent severity and its "
            "slope. Any other end of follow-up was censoring. Forecasts are given that the patient "
            "lives, and effects count those who died as if they had lived."
        )
    if priors := fit.prior_values:
        chosen = "; ".join(
            f"{PRIORS[name].lower()} {rounded(value)}" for name, value in priors.items()
        )
        parts += [f"Priors, in score points, were: {chosen}.", ASSUMPTION]
    if fit.covariates:
        but = f", except {listing(settings.unshrunk)}" if settings.unshrunk else ""
        parts.append(
            f"{counted(len(fit.covariates), 'covariate')} had a regularised horseshoe prior{but}."
        )
    if runs.chains:
        parts.append(
            f"{runs.chains} chains of {runs.draws:,} draws, from seed {settings.seed}, had a worst "
            f"R-hat of {runs.r_hat:.3f} (1 is full agreement between them), a smallest effective "
            f"sample size of {runs.ess:,.0f} and "
            f"{counted(runs.divergences, 'divergence')}."
        )
    tools = fit.trace.attrs.get("made_with", "versions that were not recorded")
    parts.append(f"It was fitted on {saved.request.created:%d %B %Y}, with {tools}.")
    document.heading("Methods")
    document.paragraph(" ".join(parts))
    if fit.covariates:
        accounts = pd.DataFrame(
            [{"covariates": c.column, "use": c.account} for c in fit.covariates]
        )
        table = accounts.groupby("use", as_index=False, sort=False)["covariates"].agg(", ".join)
        headings = {"use": "What was done", "covariates": "To"}
        document.table(table, study.file_name("covariates.csv"), headings)


def _network(document: Document, network: Network, scenarios: Sequence[Scenario]) -> None:
    rbn, outcome, before = network.rbn, Outcome.of(network.rbn), network.query().marginals
    drawn = rbn if len(rbn.variables) <= MOST_DRAWN else around(rbn, [outcome.variable])
    document.heading(rbn.about.name)
    document.paragraph(
        f"{rbn.about.description} {rbn.about.credit} Answers are exact for this recursive Bayesian "
        "network (Casini et al. 2010, doi 10.5220/0002744902330238)."
    )
    for name, variable in rbn.variables.items():
        if variable.surrogate:
            document.paragraph(f"† {name}: {variable.surrogate}", "note")
    for scenario in scenarios or [Scenario(name="With nothing known")]:
        marginals = scenario.answer(network).marginals
        document.heading(f"{scenario.name}: {scenario}", 3)
        since = Scenario() if scenarios else scenario
        document.paragraph(questions.chance(network, scenario, outcome, since)[0], "lead")
        moved = " An orange line shows how far one has moved from where it stood." * bool(scenarios)
        caution = f" {sentences.CAUSAL_ASSUMPTION}" if scenario.settings else ""
        document.figure(
            scenario_figure(drawn, scenario, marginals, before, outcome.variable),
            f"Bars are chances.{moved}{caution}",
        )
        table = movements(rbn, before, marginals)
        headings = {"state": outcome.variable, "before": "Knowing nothing", "chance": "Here"}
        of_outcome = table[table["variable"] == outcome.variable]
        document.table(of_outcome, "outcome.csv", headings, ("before", "chance"))
