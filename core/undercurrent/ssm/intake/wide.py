"""Tables with a row a patient and a column a visit, such as EASI_w0, EASI_w4 and EASI_w12."""

import re
from collections import defaultdict
from dataclasses import dataclass

from undercurrent.errors import Question
from undercurrent.ssm.intake.columns import mostly_numeric
from undercurrent.ssm.intake.labels import BASELINE_WORDS, UNIT_WORDS, word
from undercurrent.ssm.scales import known_scale
from undercurrent.tables.table import Table, plain
from undercurrent.tables.values import looks_numeric
from undercurrent.words import listing

UNNAMED = "score"  # of columns such as 'Week 4', which do not say what was measured

_UNITS = "|".join(UNIT_WORDS.values())
_NUMBER = r"\d+(?:[.,]\d+)?"
_TIME_PARTS = (
    rf"{word(_UNITS)}[ _.]*-?{_NUMBER}",
    rf"{word(BASELINE_WORDS)}",
    rf"{_NUMBER}[ _-]*{word(_UNITS)}",
    rf"(?:week|wk|day|month|visit)[ _.]*{_NUMBER}",
    rf"{_NUMBER}$",
)
_FILLERS = re.compile(rf"(?i){word('end|at|of|after|t|time')}")


@dataclass(frozen=True)
class Family:
    """The columns that hold one measure, each with the label of its time."""

    name: str
    labels: dict[str, str]


def split(column: str) -> tuple[str, str] | None:
    """PASI_END_WEEK_1 is ('PASI', 'WEEK_1')."""
    for part in _TIME_PARTS:
        if match := re.search(f"(?i){part}", column):
            stem, label = column[: match.start()] + " " + column[match.end() :], match[0]
            if (
                label[0].isdigit() and re.search("[wdmv] $", stem) and known_scale(stem[:-2])
            ):  # EASIw4
                stem, label = stem[:-2], stem[-2] + label
            return " ".join(re.split(r"[\s_.()\[\]:-]+", _FILLERS.sub(" ", stem))).strip(), label
    return None


def families(table: Table, taken: tuple[str, ...]) -> list[Family]:
    """Every run of two or more numeric columns that differ only in their time."""
    columns = [column for column in table.columns if column not in taken]
    parts = {column: found for column in columns if (found := split(column))}
    groups: dict[str, dict[str, str]] = defaultdict(dict)
    for column, (stem, label) in parts.items():
        groups[plain(stem)][column] = label
    found_families = []
    for key, labels in groups.items():
        if sum(not _is_bare(label) for label in labels.values()) > 1:  # EASI75 is no visit
            labels = {
                c: label for c, label in labels.items() if not _is_bare(label) or label == "0"
            }
        if not any(
            re.fullmatch(rf"(?i)\D*0+\D*|{BASELINE_WORDS}", text) for text in labels.values()
        ):
            # Baseline may go by the measure's bare name, by its start, or by 'Baseline' alone.
            bare = [
                c
                for c in columns
                if key and plain(c) in (key, f"start{key}", f"{key}start") and c not in labels
            ]
            bare = bare or [c for c in columns if re.fullmatch(BASELINE_WORDS, c.lower())]
            labels = dict.fromkeys(bare[:1], "baseline") | labels
        if len(labels) > 1 and mostly_numeric(table.numbers(list(labels))[:2000].stack()):
            stem = next(parts[column][0] for column in reversed(labels) if column in parts)
            found_families.append(Family(stem or UNNAMED, labels))
    return found_families or [
        Family(stem, labels)
        for stem, labels in _starts_and_ends(columns).items()
        if mostly_numeric(table.numbers(list(labels))[:2000].stack())
    ]


def _starts_and_ends(columns: list[str]) -> dict[str, dict[str, str]]:
    """start_EASI and end_EASI, or EASI_pre and EASI_post, as two visits."""
    found: tuple[dict[str, tuple[str, str]], ...] = ({}, {})
    for column in columns:
        for side, words in zip(
            found, ("start|begin|pre|before|baseline", "end|post|after|final"), strict=True
        ):
            if (stem := re.sub(f"(?i){word(words)}", "", column)) != column:
                side[plain(stem)] = column, stem.strip(" _.-")
    starts, ends = found
    return {
        stem or UNNAMED: {column: "visit 0", ends[key][0]: "visit 1"}
        for key, (column, stem) in starts.items()
        if key in ends
    }


def _is_bare(label: str) -> bool:
    return bool(re.fullmatch(_NUMBER, label))


def _looks_timed(family: Family) -> bool:
    """IL4, IL13 and IL22 are numbered, but are no visits."""
    return any(
        not _is_bare(label) or float(label.replace(",", ".")) <= 1
        for label in family.labels.values()
    )


def dates_beside(table: Table, family: Family) -> list[str] | None:
    """The columns that date each of the family's visits, as date_1 does EASI_1."""
    dated = {
        plain(parts[1]): column
        for column in table.columns
        if "date" in column.lower()
        and (parts := split(column))
        and not looks_numeric(table.sample[column]).any()
    }
    for stem, pair in _starts_and_ends(table.columns).items():
        if plain(stem) == "date" and list(pair.values()) == list(family.labels.values()):
            return list(pair)
    columns = [dated.get(plain(label), "") for label in family.labels.values()]
    numbered = all(
        re.fullmatch(r"(?i)(v|visit)?\W*_?\d+", label) for label in family.labels.values()
    )
    return columns if numbered and all(columns) else None


def choose_family(found: list[Family], score: str | None) -> Family:
    if score is not None:
        likely = [f for f in found if plain(f.name) == plain(score) or score in f.labels]
        if not likely and known_scale(score):
            likely = [Family(score, f.labels) for f in found if f.name == UNNAMED]
    else:
        likely = [family for family in found if known_scale(family.name)] or found
        if len(likely) == 1 and not _looks_timed(likely[0]):
            name, columns = likely[0].name, listing(likely[0].labels)
            raise Question(f"Are the numbers in {columns} times?", "score", {name: "Yes"})
    if len(likely) == 1:
        return likely[0]
    names = [family.name for family in likely or found]
    problem = "Several measures have" if likely else f"{score} is not a measure that has"
    raise Question(f"{problem} a column a visit: {listing(names)}.", "score", {n: n for n in names})
