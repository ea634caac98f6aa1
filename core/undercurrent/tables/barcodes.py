"""Tell when two files name the same patient."""

import re
from collections.abc import Callable, Iterable, Mapping

_TCGA = re.compile(r"(?i)(TCGA)[-._](\w{2})[-._](\w{4})(?:[-._](\d\d)(?!\d).*|[-._ ].*)?")
_NOT_TUMOUR = re.compile(r"(?i)[(/](n|nt|nat)\b|normal|adjacent|blood|control|germline")
FIRST_NORMAL_CODE = 10  # TCGA's sample codes from here on are not tumours


def is_tcga(label: str) -> bool:
    return _TCGA.fullmatch(label) is not None


def patient_of(label: str) -> str:
    """A TCGA sample's barcode extends its patient's."""
    found = _TCGA.fullmatch(label)
    return "-".join(found.groups()[:3]).upper() if found else label


def sample_code(label: str) -> int:
    """1 is a primary tumour, and is assumed where there is no code."""
    found = _TCGA.fullmatch(label)
    return int(found[4]) if found and found[4] else 1


def _bare(label: str) -> str:
    """No letter case or punctuation, but 1-11 is still not 11-1."""
    whole = re.sub(r"^(\d+)\.0+$", r"\1", label.casefold())
    unpadded = re.sub(r"(?<!\d)0+(?=\d)", "", re.sub(r"[\W_]+", "_", whole))
    return re.sub(r"(?<!\d)_|_(?!\d)", "", unpadded)


def _trimmed(label: str) -> set[str]:
    """Also without a prefix such as 'BR:' or R's 'X', or a suffix such as '(TB)' or '/ATCC'."""
    forms = {label, re.sub(r"^X(?=\d)", "", label)}
    if not _NOT_TUMOUR.search(label):
        forms.add(re.sub(r"(\([^()]*\)|/[A-Za-z]+)$", "", label))
    return {_bare(each) for form in forms for each in (form, form.rpartition(":")[2])}


def match(labels: Iterable[str], known: Mapping[str, str]) -> dict[str, str]:
    """The patient of each label that has just one. `known` gives the patient of other labels.

    Looser spellings are tried only for labels and patients that are still without a partner.
    """
    left = {label: patient_of(label) for label in labels}
    theirs = {patient_of(label): patient for label, patient in known.items()}
    found = {label: theirs[form] for label, form in left.items() if form in theirs}

    def exactly(label: str) -> set[str]:
        return {_bare(label)}

    for ours, others in ((exactly, exactly), (_trimmed, exactly), (exactly, _trimmed)):
        taken = set(found.values())
        free = {label: patient for label, patient in theirs.items() if patient not in taken}
        waiting = {label: form for label, form in left.items() if label not in found}
        patients, claims = _by_form(free, others), _by_form({o: o for o in waiting.values()}, ours)
        for label, loose in waiting.items():
            forms = [form for form in ours(loose) if len(claims[form]) == 1]
            if len(choices := set().union(*(patients.get(form, ()) for form in forms))) == 1:
                found[label] = choices.pop()
    return found


def _by_form(labels: Mapping[str, str], forms: Callable[[str], set[str]]) -> dict[str, set[str]]:
    index: dict[str, set[str]] = {}
    for label, meaning in labels.items():
        for form in forms(label):
            index.setdefault(form, set()).add(meaning)
    return index
