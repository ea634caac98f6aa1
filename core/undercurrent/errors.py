"""The errors that users see. Their messages name the cause and are shown as they stand."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager


class InputError(ValueError):
    """A file, setting or question that Undercurrent cannot use."""


class Question(InputError):
    """Input that can be read in more than one way.

    `setting` names the option that settles it, and `choices` maps its values to their meanings.
    Leaving out its `rows` would settle it too.
    """

    def __init__(
        self,
        asked: str,
        setting: str,
        choices: dict[str, str] | None = None,
        rows: Iterable[int] = (),
    ) -> None:
        super().__init__(asked)
        self.asked, self.setting, self.choices = asked, setting, choices or {}
        self.rows = sorted(set(map(int, rows)))


class ConvergenceWarning(UserWarning):
    """The chains of a fit did not agree, so its forecasts may be wrong."""


@contextmanager
def naming_keywords() -> Iterator[None]:
    """Have a `Question` say how it is answered in Python."""
    try:
        yield
    except Question as question:
        options = [f"{question.setting}={value!r}" for value in question.choices][:12]
        options += [f"skip={question.rows[:30]}"] * bool(question.rows)
        how = " or ".join(options) or f"the keyword `{question.setting}`"
        question.args = (f"{question.asked} Settle it with {how}.",)
        raise
