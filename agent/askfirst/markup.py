"""Keeping text from a project or a model inert: in Markdown, commit messages, source files and terminals."""

import re

_CONTROL = re.compile("[\x00-\x08\x0b-\x1f\x7f-\x9f\u061c\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def find_control_characters(text: str) -> set[str]:
    """Return the control, bidirectional and surrogate characters in `text`, other than tab and line feed."""
    return set(_CONTROL.findall(text))


def replace_control_characters(text: str, replacement: str = "\ufffd") -> str:
    """Return `text` with `replacement` for each character that `find_control_characters` reports."""
    return _CONTROL.sub(replacement, text.replace("\r\n", "\n"))


def code(text: str) -> str:
    """Text that stays text, on one line."""
    text = re.sub(r"[ \t\n]+", " ", replace_control_characters(text, " ")).strip()
    fence = "`" * (1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence} {text} {fence}" if "`" in text else f"`{text}`"
