"""Users' text in a page."""

import re

WORD_JOINER = "\u2060"


def md(text: object) -> str:
    """The text as Markdown that shows just that: no links, images, icons or formulas."""
    # Links, icons and arrows are found after escapes are read, so those are broken invisibly.
    broken = re.sub(
        r"(?i)(:(?=[\w/+-]+:|//|material)|www(?=\.)|@|<(?=[-=])|[->](?=[->=]))",
        rf"\1{WORD_JOINER}",
        " ".join(str(text).split()),
    )
    escaped = re.sub(r"([\\`*_\[\]<>#~$|&]|:(?=\S)|^[-+=])", r"\\\1", broken)
    return re.sub(r"^(\d+)([.)]( |$))", r"\1\\\2", escaped)  # or it would start a list
