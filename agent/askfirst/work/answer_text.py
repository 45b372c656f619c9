"""Extracts the Lean code from an answer, as editors, browsers and chat programs deliver it. Pure."""

import re
import textwrap
import unicodedata
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from askfirst.lean.text import blanked

_TAB_WIDTH = 2
_REPLACEMENT_BY_CATEGORY = {"Zs": " ", "Cf": ""}
"""Unicode's space separators, and its format characters, which have no width."""
_OPENING_FENCE = re.compile(
    r"(?:(?P<quote>(?: *>)+) *|[^`]*?)(?P<fence>`{3,}|~{3,}) *(?P<language>[\w+-]*)(?: [^`]*|[{:,][^`]*)?"
)
_LEAN_LANGUAGES = ("", "lean", "lean4")


@dataclass(frozen=True)
class Snippet:
    """A part of an answer that may be Lean."""

    text: str
    origin: Literal["lean-block", "other-block", "whole-answer", "inline"]


def normalize_pasted_text(text: str) -> str:
    """Return `text` with plain spaces, line feeds and apostrophes, and no zero-width characters.

    String and character literals stay as they are.
    """

    def normalize_character(character: str) -> str:
        if character == "\N{RIGHT SINGLE QUOTATION MARK}":
            return "'"
        return _REPLACEMENT_BY_CATEGORY.get(unicodedata.category(character), character)

    def normalize_line(line: str) -> str:
        result = ""
        for character, masked in zip(line, blanked(line), strict=True):
            if masked == "0":
                result += character
            elif character == "\t":
                result += " " * (_TAB_WIDTH - len(result) % _TAB_WIDTH)
            else:
                result += normalize_character(character)
        return result

    return "\n".join(map(normalize_line, text.splitlines()))


def extract_snippets(text: str) -> list[Snippet]:
    """Return the code blocks of the normalized `text` or, if it has none, all of it and its spans in backticks."""
    snippets = list(_extract_code_blocks(text)) or [
        Snippet(text, "whole-answer"),
        *(Snippet(span, "inline") for span in re.findall(r"`([^`]+)`", text)),
    ]
    return [Snippet(textwrap.dedent(one.text).strip("\n").rstrip(), one.origin) for one in snippets if one.text.strip()]


def _extract_code_blocks(text: str) -> Iterator[Snippet]:
    """Yield the fenced blocks of `text`, except those in a Lean comment.

    Unlike in CommonMark, a fence may have any indentation, open after prose, and close after code.
    """
    lines = iter(text.split("\n"))
    for line in lines:
        if line.lstrip().startswith("/-") and "-/" not in line:
            next((comment_line for comment_line in lines if "-/" in comment_line), None)
        elif opening := _OPENING_FENCE.fullmatch(line):
            body = []
            for quoted_line in lines:
                code = quoted_line.removeprefix(opening["quote"] or "").rstrip()
                is_last = code.endswith(opening["fence"])
                body.append(code.rstrip(opening["fence"][0]) if is_last else code)
                if is_last:
                    break
            is_lean = opening["language"].lower() in _LEAN_LANGUAGES
            yield Snippet("\n".join(body), "lean-block" if is_lean else "other-block")
        else:
            for code in re.findall(r"```(?:lean4? )?([^`]+)```", line):
                yield Snippet(code, "lean-block")
