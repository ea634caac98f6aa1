"""Which column of a table is evidence on each variable, and which state each value means."""

import re
from bisect import bisect_right
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from undercurrent.errors import InputError, Question
from undercurrent.rbn.model import RBN, Variable
from undercurrent.tables.table import Table, name_rows, plain
from undercurrent.tables.values import MISSING, spelling, to_numbers
from undercurrent.words import listing

UNOBSERVED = -1

_GENE = re.compile(r"[A-Z][A-Z0-9-]+")


@dataclass(frozen=True)
class Chosen:
    """What the user has said, by variable. An empty column or state means no evidence."""

    columns: Mapping[str, str] = field(default_factory=dict)
    states: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # by the cell's value


def match_columns(rbn: RBN, table: Table, chosen: Chosen) -> dict[str, str]:
    """Each variable's column, whatever its letter case and punctuation."""
    by_form: dict[str, list[str]] = {}
    for column in table.columns:
        by_form.setdefault(_form(column), []).append(column)
    forms, found = Counter(map(_form, rbn.variables)), dict[str, str]()
    for name, variable in rbn.variables.items():
        # A name that fits several variables is only the one's whose exact name it is.
        like = [c for c in by_form.get(_form(name), []) if c == name or forms[_form(c)] == 1]
        if not like and variable.column and not _stands_on_a_gene(variable):
            like = by_form.get(_form(variable.column), [])
        if name in chosen.columns:
            like = [table.column(column) for column in [chosen.columns[name]] if column]
        if len(like) > 1:
            raise Question(
                f"Both {like[0]} and {like[1]} are columns for {name}.",
                "column",
                {f"{name}={column}": f"Use {column}" for column in like},
            )
        if like:
            found[name] = like[0]
    return found


def _stands_on_a_gene(variable: Variable) -> bool:
    """A gene's column is usually its expression, which is not what such a surrogate was cut on."""
    return bool(variable.surrogate and variable.cuts and _GENE.fullmatch(variable.column))


def _form(name: str) -> str:
    """CD4+ is not CD4-."""
    return plain(name) + re.sub(r"[^+-]|-(?=\w)", "", name.replace("−", "-"))


def match_values(rbn: RBN, name: str, cells: pd.Series, chosen: Chosen) -> np.ndarray:
    """Each row's state number, or UNOBSERVED."""
    states, variable, numbers = rbn.states[name], rbn.variables[name], []
    loose = [spelling(state) for state in states]
    meanings = {spelling(value): state for value, state in variable.spellings.items()}
    meanings |= {form: s for form, s in zip(loose, states, strict=True) if loose.count(form) == 1}
    said = {
        spelling(value): state and rbn.state_named(name, state)
        for value, state in chosen.states.get(name, {}).items()
    }
    rows, distinct = pd.factorize(cells)
    text, (low, high) = pd.Series(distinct, name=cells.name), variable.span or (-np.inf, np.inf)
    amounts = to_numbers(text) if variable.cuts else pd.Series(np.nan, text.index)
    are_codes = amounts.dropna().isin([0, 1]).all() and name not in chosen.columns
    for value, amount in zip(distinct, amounts, strict=True):
        state = said.get(
            spelling(value), value if value in states else meanings.get(spelling(value))
        )
        if state:
            numbers.append(states.index(state))
        elif state is None and low <= amount <= high and not are_codes:
            numbers.append(bisect_right(variable.cuts, amount))
        elif state == "" or value.casefold() in MISSING:
            numbers.append(UNOBSERVED)
        else:
            span = f", or a number from {low:g} to {high:g}" if variable.span else ""
            advice = f"Use {listing(states, 30)}{span}."
            if are_codes and amount in (0, 1):
                advice = f"That looks like a code. If it is an amount, name the column for {name}."
            choices = {f"{name}:{value}={s}": f"It means {s or 'not known'}" for s in (*states, "")}
            where = name_rows(cells.index[cells == value])
            raise Question(f"{cells.name} is {value} in {where}. {advice}", "value", choices)
    return np.array([*numbers, UNOBSERVED])[rows]


def account(rbn: RBN, name: str, cells: pd.Series, codes: np.ndarray) -> list[Any]:
    """A row for each state that occurs: the variable, its column, their values, state and count."""
    names, rows = [*rbn.states[name], "not known"], []
    for code, values in cells.groupby(codes):
        if len(seen := values.dropna().drop_duplicates()):
            if len(seen) > 4 and (amounts := to_numbers(seen)).notna().all():
                seen = [f"{amounts.min():.4g} to {amounts.max():.4g}"]
            rows.append((name, cells.name, listing(seen, 4), names[code], values.count()))
    return rows


def chosen_from(rbn: RBN, columns: list[str], values: list[str]) -> Chosen:
    """From texts of the forms VARIABLE=column and VARIABLE:value=state."""
    states: dict[str, dict[str, str]] = {}
    for typed in values:
        if not (parts := re.fullmatch(r"(.+?):(.+?)(?<![<>])=(.*)", typed)):
            raise InputError(f"Write {typed} as VARIABLE:value=state.")
        states.setdefault(rbn.variable_named(parts[1]), {})[parts[2]] = parts[3]
    if wrong := [typed for typed in columns if "=" not in typed]:
        raise InputError(f"Write {wrong[0]} as VARIABLE=column.")
    pairs = (typed.split("=", 1) for typed in columns)
    return Chosen({rbn.variable_named(name): column.strip() for name, column in pairs}, states)
