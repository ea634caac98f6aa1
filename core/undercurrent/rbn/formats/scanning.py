"""Read a text format from start to end, so that nothing in it can be skipped unseen."""

import re
from typing import NoReturn

from undercurrent.errors import InputError

QUOTED = r'"(?:[^"\\]|\\.)*+"'
_SPACE = re.compile(r"\s*")


class Scanner:
    def __init__(self, text: str, comment: str) -> None:
        def blanked(found: re.Match[str]) -> str:
            return found[0] if found[0][0] == '"' else " " + "\n" * found[0].count("\n")

        text = text.replace("\r\n", "\n").replace("\r", "\n")
        self.text, self.at = re.sub(f"(?s){QUOTED}|{comment}", blanked, text), 0
        self.take("")

    def take(self, pattern: str) -> re.Match[str] | None:
        if found := re.compile(pattern, re.DOTALL).match(self.text, self.at):
            self.at = _SPACE.match(self.text, found.end()).end()  # type: ignore[union-attr]
        return found

    def expect(self, pattern: str, what: str) -> re.Match[str]:
        return self.take(pattern) or self.fail(what)

    def fail(self, what: str) -> NoReturn:
        rest = self.text[self.at : self.at + 40].partition("\n")[0]
        line, found = self.text.count("\n", 0, self.at) + 1, f"'{rest}'" if rest else "the end"
        raise InputError(f"At line {line} there is {found}, in place of {what}.")
