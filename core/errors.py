"""The errors that users see. Their messages name the cause and are shown as they stand."""

from collections.abc import Iterable


class InputError(ValueError):
    """A file, setting or question that Undercurrent cannot use."""


class Question(InputError):
    """Input that can be read in more than one way.

    `setting` names the option that settles it, and `choices` maps its values to their meanings.
    """

    def __init__(self, message: str, setting: str, choices: dict[str, str] | None = None) -> None:
        super().__init__(message)
        self.setting = setting
        self.choices = choices or {}


def listing(items: Iterable[object], most: int = 8) -> str:
    """Join items for a message, counting those past the first `most`."""
    words = [str(item) for item in items]
    rest = f" and {len(words) - most:,} more" if len(words) > most else ""
    return ", ".join(words[:most]) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"
