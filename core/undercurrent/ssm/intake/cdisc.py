"""CDISC ADaM basic data structures and SDTM findings: which records count, and on which day."""

import re
from dataclasses import replace

import pandas as pd

from undercurrent.errors import Question
from undercurrent.ssm.intake.labels import label_times
from undercurrent.tables.table import Note, Table
from undercurrent.tables.values import to_numbers
from undercurrent.words import listing

ANALYSIS_FLAG = r"anl\d\dfl"
# Values of DTYPE that come from measurements. Any other is imputed, or a copy.
_AVERAGES, _AS_MEASURED = "(?i)average|avg|g?mean|geomean|median", "(?i).*lo[qd]|sum|total"


def result_column(has: dict[str, str]) -> str | None:
    """`has` gives each column by its plain name."""
    findings = [f"{n[:2]}stresn" for n in has if re.fullmatch("..testcd", n)]
    return next((has[n] for n in ("aval", *findings) if n in has and "usubjid" in has), None)


def time_column(table: Table, has: dict[str, str], result: str) -> str | None:
    domain, cells = result[:2].lower(), table.cells.dropna(subset=result)
    names = ("ady", "avisit", "adt", f"{domain}dy", f"{domain}dtc", "visit")
    return next((has[n] for n in names if n in has and cells[has[n]].count()), None)


def analysed_records(table: Table, has: dict[str, str], result: str, flag: str | None) -> Table:
    """`flag` is the analysis flag that the user chose, if any."""
    cells, notes, domain = table.cells, list(table.notes), result[:2].lower()

    def column(*names: str) -> pd.Series:
        found = next((has[name] for name in names if name in has), None)
        return table.cells[found] if found else pd.Series(None, cells.index, str)

    def is_set(*names: str) -> pd.Series:
        return column(*names).str.upper() == "Y"

    def leave_out(rows: pd.Series, what: str) -> None:
        nonlocal cells
        notes.extend(Note.about(f"Left out {what}", gone := cells.index[rows[cells.index]]))
        cells = cells.drop(gone)

    if len(kinds := column("basetype").dropna().unique()) > 1:
        choices = {f"{has['basetype']}={kind}": kind for kind in kinds}
        raise Question(f"The file has several baselines: {listing(kinds)}.", "where", choices)
    subject, kind = column("usubjid"), column("dtype")
    baseline = is_set("ablfl", f"{domain}blfl", f"{domain}lobxfl")
    if not baseline.any():
        baseline = column("avisit", "visit").str.lower() == "baseline"
    derived, as_measured = (
        kind.str.fullmatch(words, na=False) for words in (_AVERAGES, _AS_MEASURED)
    )
    imputed = kind.notna() & ~derived & ~as_measured & ~is_set("ablfl")
    leave_out(imputed, f"values that were imputed or copied ({listing(kind[imputed].unique())})")

    days, visit = to_numbers(column("ady", f"{domain}dy")), [subject, column("avisit").fillna("")]
    flags = {has[n]: is_set(n)[cells.index] for n in has if re.fullmatch(ANALYSIS_FLAG, n)}
    flags = {name: rows for name, rows in flags.items() if rows.any() and flag in (None, name)}
    if len({rows.to_numpy().tobytes() for rows in flags.values()}) > 1:
        choices = {f"{name}=Y": table.labels.get(name, name) for name in flags}
        raise Question(f"{listing(flags)} choose different records.", "where", choices)
    for name, flagged in list(flags.items())[:1]:
        # A scheduled visit that only shares an analysis window with another is a visit still.
        scheduled = column("visit").map(label_times(column("visit").dropna().unique())).notna()
        alone = ~pd.concat([subject, column("visit")], axis=1).loc[cells.index].duplicated(
            keep=False
        )
        apart = scheduled & alone & days.notna() & (flag is None)
        first = (days <= 1) & ~baseline.any()  # flags are often for later visits alone
        leave_out(~(flagged | baseline | apart | first), f"records that {name} does not flag")
    derived &= derived.index.isin(cells.index)
    sources = derived.groupby(visit).transform("any") & ~derived & column("avisit").notna()
    leave_out(sources.astype(bool), "the records that a derived one stands for")

    if day := has.get("ady") or has.get(f"{domain}dy"):
        baseline &= baseline.index.isin(cells.index) & table.cells[result].notna()
        late = (days.where(baseline).groupby(subject).transform("max") - 1).clip(0).fillna(0)
        notes += Note.about(
            "Counted days from a baseline that came after day 1", days.index[late > 0]
        )
        days -= late
        before = baseline.groupby(subject).transform("any") & ~baseline & (days <= 1)
        leave_out(before.astype(bool), "records up to day 1 that are not the baseline")
        notes += Note.about(
            "Counted the baseline record as day 1", days.index[baseline & (days != 1)]
        )
        days = days.fillna(days.groupby(visit).transform("mean").where(derived)).mask(baseline, 1)
        written = days.map("{:g}".format, na_action="ignore").astype(str)
        cells = cells.assign(**{day: written.fillna(cells[day])})
    return replace(table, cells=cells, notes=notes)
