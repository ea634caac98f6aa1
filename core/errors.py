"""The errors that users see. Their messages name the cause and are shown as they stand."""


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
