"""Reading Lean by its text, where no parser is at hand. What is guessed here, Lean checks afterwards. Pure."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from askfirst.lean.splice import position_of
from askfirst.lean.wire import Outline, Span, Theorem

NAME = r"(?:«[^»]*»|[^\W\d][\w'!?]*)(?:\.(?:«[^»]*»|[\w'!?]+))*"
SORRY = re.compile(r"(?<![\w.'])(?:sorry|admit)(?![\w'!?])")
_OPENING, _CLOSING = "([{⟨⦃", ")]}⟩⦄"
_LITERAL = re.compile(r"""--[^\n]*|/-|"(?:\\.|[^"\\])*"|(?<![\w'])'(?:\\.|[^'\\])'""", re.DOTALL)
_EDGE = re.compile(r"/-|-/")
_DECLARING = "theorem|lemma|def|abbrev|instance|example|opaque|axiom|structure|class|inductive"
_OTHERS = (
    r"mutual|namespace|section|end|variable|universe|attribute|export|notation3?|infix[lr]?|prefix|postfix|alias"
    r"|macro|macro_rules|syntax|elab|elab_rules|grind_pattern|initialize|deriving instance"
)
_MODIFIER = (
    r"§|@\[(?:[^][]|\[[^][]*\])*\]|(?:private|protected|public|meta|noncomputable|partial|unsafe|nonrec|scoped|local)\b"
    r"|(?:open|set_option|omit|include|variable|attribute|seal|unseal|#guard_msgs)\b[^\n]*?\sin\b"
)
_COMMAND = re.compile(
    rf"^ *(?P<whole>(?:(?:{_MODIFIER})\s*)*+(?P<keyword>{_DECLARING}|{_OTHERS})(?![\w'!?.]))"
    rf"(?: *\(priority[^)]*\))?(?:(?: +|(?:(?<=theorem)|(?<=lemma)|(?<=def))\s+)(?P<name>{NAME}))?"
    r"|^(?P<plain>#[a-z]{2}|(?:open|set_option|omit|include)\b)",
    re.MULTILINE,
)


def blanked(text: str) -> str:
    """With spaces for comments, `0` for the characters of literals, and `§` where a docstring begins."""
    pieces, at = [], 0
    while literal := _LITERAL.search(text, at):
        end, depth = literal.end(), int(literal[0] == "/-")
        while depth and (edge := _EDGE.search(text, end)):
            end, depth = edge.end(), depth + (1 if edge[0] == "/-" else -1)
        whole = text[literal.start() : end]
        blank = re.sub(r"[^\n]", " " if whole[0] in "/-" else "0", whole)
        pieces += [text[at : literal.start()], whole if depth else f"§{blank[1:]}" if whole[:3] == "/--" else blank]
        at = end
    return "".join(pieces) + text[at:]


def outermost(code: str) -> str:
    """With spaces for all that stands in brackets."""
    depth, kept = 0, []
    for char in code:
        depth -= char in _CLOSING
        kept.append(" " if depth > 0 else char)
        depth += char in _OPENING
    return "".join(kept)


def is_closed(text: str) -> bool:
    """Whether it ends all the brackets and comments that it begins, and no others."""
    code = blanked(text)
    return "/-" not in code and '"' not in code and sum(map(code.count, _OPENING)) == sum(map(code.count, _CLOSING))


@dataclass(frozen=True)
class Piece:
    """A command, by its offsets in a text."""

    start: int
    stop: int
    keyword: str
    at: int
    """Where its name stands, or else its keyword."""
    written: str | None
    decl: str | None
    """Its name, with the namespaces around it."""

    @property
    def declares(self) -> bool:
        return self.keyword in _DECLARING.split("|")


def pieces(code: str, above: str = "") -> Iterator[Piece]:
    """The commands of a blanked text, which stands below another. Those in a `mutual` block come one by one."""
    code, shift = f"{above}\n{code}", len(above) + 1
    found, scopes = list(_COMMAND.finditer(code)), list[str]()
    for match, end in zip(found, [*(match.start() for match in found[1:]), len(code)], strict=False):
        start, keyword, name = match.start("whole" if match["whole"] else "plain"), match["keyword"], match["name"]
        parts = name.split(".") if name else [""]
        if keyword in ("namespace", "section", "mutual"):
            scopes += parts if keyword == "namespace" else [""] * len(parts)
        elif keyword == "end":
            del scopes[-len(parts) :]
        name = name if keyword != "example" else None
        decl = ".".join(filter(None, [*scopes, name])).rpartition("_root_.")[2] if name else None
        at = match.start("name" if name else "keyword")
        if start >= shift:
            stop = start + len(code[start:end].rstrip())
            yield Piece(start - shift, stop - shift, keyword or "", at - shift, name, decl)


def commands(code: str, above: str) -> Iterator[tuple[tuple[int, int], Piece]]:
    """Each declaration, with the offsets of its command, which may be a `mutual` block."""
    remaining = pieces(code, above)
    for first in remaining:
        group = [first]
        while first.keyword == "mutual" and group[-1].keyword != "end" and (piece := next(remaining, None)):
            group.append(piece)
        yield from (((first.start, group[-1].stop), piece) for piece in group if piece.declares)


def outline(text: str) -> Outline:
    code = blanked(text)

    def span(start: int, stop: int) -> Span:
        part = code[start:stop]
        return position_of(text, stop - len(part.lstrip())), position_of(text, start + len(part.rstrip()))

    theorems = []
    for piece in pieces(code):
        top = " " * piece.at + outermost(code[piece.at : piece.stop])
        colon, value = re.search(r":(?!=)", top), re.search(r":=|^ *\||\bwhere\b", top, re.MULTILINE)
        if piece.keyword in ("theorem", "lemma") and piece.written and colon and value:
            theorems.append(
                Theorem(
                    name=piece.written,
                    span=span(piece.start, piece.stop),
                    signature=span(piece.at, value.start()),
                    binders_stop=span(piece.at, colon.start())[1],
                    conclusion=span(colon.end(), value.start()),
                    proof=span(value.end(), piece.stop) if value[0] == ":=" else None,
                    value=span(value.start(), piece.stop),
                    has_attributes="@[" in code[piece.start : piece.at],
                )
            )
    blocks = (_steps(code, block.end()) for block in re.finditer(r"(?:(?<![\w.'])by\b|·(?= ))\s*(?=\S)", code))
    sequences = tuple(tuple(span(*step) for step in steps) for steps in blocks)
    return Outline(theorems=tuple(theorems), sequences=sequences, values=())


def _steps(code: str, start: int) -> list[tuple[int, int]]:
    """Of the block that begins here: a step for each line in its column."""
    column, starts, depth = start - code.rfind("\n", 0, start) - 1, [start], 0
    for mark in re.compile(rf"[{re.escape(_OPENING + _CLOSING)}]|\n *(?=\S)|\Z").finditer(code, start):
        is_line = mark[0].startswith("\n")
        depth += 0 if is_line else 1 if mark[0] and mark[0] in _OPENING else -1
        if not mark[0] or depth < 0 or (is_line and not depth and len(mark[0]) <= column):
            break
        if is_line and not depth and len(mark[0]) == column + 1 and code[mark.end()] not in "|<":
            starts.append(mark.end())
    return list(zip(starts, [*starts[1:], mark.start()], strict=True))
