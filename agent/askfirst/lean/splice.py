"""Writing a proof into a hole, with the text around it, its line endings and its indentation kept."""

import dataclasses
import itertools
import re
import textwrap
from collections.abc import Iterable
from dataclasses import dataclass

from askfirst.lean.wire import Position, Slot, Span

_SEQUENCES = {"tacticSeq1Indented", "tacticSeqBracketed"}
_TAKES_ANY_TERM = {
    *("declValSimple", "matchAlt", "letIdDecl", "letPatDecl", "structInstFieldDef", "calcStep", "calcFirstStep"),
    *("paren", "anonymousCtor", "basicFun", "fromTerm", "exact"),
}
_WORD = re.compile(r"[\w.'!?]+")
_CLOSED_TACTIC = re.compile(r"[\w.'!? ]+\[[^;|]*\]|[\w']+")
_CLOSERS = tuple(")⟩}]")


@dataclass(frozen=True)
class Edit:
    start: Position
    stop: Position
    text: str
    proof: str | None
    """The proof as a term by itself, if the edit holds one."""


@dataclass(frozen=True)
class _Place:
    """The text beside a hole, once the holes before it on its line are filled."""

    before: str
    after: str
    next_indent: int

    @property
    def ends_line(self) -> bool:
        return not self.after or self.after.startswith("--")

    @property
    def is_delimited(self) -> bool:
        return self.ends_line or self.after.startswith(_CLOSERS)


def _indent(line: str) -> int:
    return len(line) - len(line.lstrip(" "))


def _block(text: str) -> list[str]:
    """Lines without their common indentation. Later lines that start left of the first are aligned with it."""
    first, *rest = text.strip("\n").split("\n")
    if all(_indent(line) >= _indent(first) for line in rest if line.strip()):
        return textwrap.dedent("\n".join([first, *rest])).split("\n")
    return [first.lstrip(), *textwrap.dedent("\n".join(rest)).split("\n")]


def _parse(proof: str) -> tuple[bool, list[str]]:
    """Whether a proof is a `by` block, and the lines of its tactics or its term."""
    text = "\n".join(line.rstrip() for line in proof.strip().split("\n"))
    if re.match(r"by[\s(]", text):
        return True, _block(re.sub(r"^ +\n", "", "  " + text[2:]))
    return False, text.split("\n")


def laid_out(proof: str) -> str:
    """A proof in one layout: a term, or `by` above its tactics."""
    is_block, lines = _parse(proof)
    return "\n  ".join(["by", *lines]) if is_block else "\n".join(lines)


def _hang(opening: str, lines: list[str], column: int, closing: str = "") -> str:
    """Lines aligned under the first, which follows `opening` at `column`."""
    if closing and "--" in lines[-1]:
        lines, closing = [*lines, closing], ""
    padding = " " * (column + len(opening))
    return opening + "\n".join([lines[0], *(padding + line if line else "" for line in lines[1:])]) + closing


def alone(proof: str) -> str:
    """A proof as Lean parses it by itself, which is what the positions of its syntax errors refer to."""
    is_block, lines = _parse(proof)
    return _hang("by " if is_block else "", lines, 0)


def _below(lines: list[str], slot: Slot, place: _Place) -> str:
    """Lines that start on a new line, indented past all that is open."""
    column = max(_indent(place.before), slot.layout.margin, place.next_indent) + 2
    return "\n" + _hang(" " * column, lines, 0)


def _as_tactics(lines: list[str], slot: Slot, place: _Place) -> str:
    column, layout = len(place.before), slot.layout
    if layout.needs_tactic_mode:
        return _hang("tactic => ", lines, column) if place.ends_line else _hang("(tactic => ", lines, column, ")")
    in_sequence = layout.parent in _SEQUENCES
    if len(lines) == 1 and not (slot.crowded and "_goals" in lines[0]):
        open_ended = in_sequence and place.is_delimited and (place.ends_line or "--" not in lines[0])
        if open_ended or _CLOSED_TACTIC.fullmatch(lines[0]):
            return lines[0]
    elif in_sequence and place.ends_line:
        if slot.crowded:
            return _hang("· ", lines, column)
        if layout.alone and place.before.endswith((" by ", " => ")):
            return _below(lines, slot, place)
        if layout.first or not place.before.strip():
            return _hang("", lines, column)
    return _hang("(focus " if slot.crowded else "(", lines, column, ")")


def _as_term(is_block: bool, lines: list[str], slot: Slot, place: _Place) -> str:
    column, opening = len(place.before), "by " if is_block else ""
    free = slot.layout.parent in _TAKES_ANY_TERM
    if len(lines) == 1:
        closed = _CLOSED_TACTIC.fullmatch(lines[0]) if is_block else _WORD.fullmatch(lines[0])
        fits = place.ends_line or (place.is_delimited and "--" not in lines[0]) or (closed and place.after[0] == ",")
        if (free and fits) or (closed and not is_block):
            return opening + lines[0]
    elif free and place.ends_line and is_block:
        return "by" + _below(lines, slot, place)
    return _hang("(" + opening, lines, column, ")")


def edits_for(source: str, fills: Iterable[tuple[Slot, str]], others: Iterable[Edit] = ()) -> list[Edit]:
    """The edits, in source order, that put each proof (a term, or `by ...`) into its hole, among the `others`."""
    rows = source.split("\n")
    edits: list[Edit] = []
    before = ""
    proofs = dict(fills)
    keywords = [slot.keyword for slot in proofs if slot.keyword]
    renamed = [Edit(word, Position(word.line, word.column + len("axiom")), "theorem", None) for word in keywords]
    places: list[Edit | Slot] = [*others, *renamed, *proofs]
    for slot in sorted(places, key=lambda place: place.start):
        start, row = slot.start, rows[slot.start.line - 1]
        if edits and edits[-1].stop.line == start.line:
            before = (before + edits[-1].text).rpartition("\n")[2] + row[edits[-1].stop.column : start.column]
        else:
            before = row[: start.column]
        if isinstance(slot, Edit):
            edits.append(slot)
            continue
        following = next((rows[i] for i in range(slot.stop.line, len(rows)) if rows[i].strip()), "")
        place = _Place(before, rows[slot.stop.line - 1][slot.stop.column :].strip(), _indent(following))
        is_block, lines = _parse(proofs[slot])
        if slot.keyword:
            text = " := " + _as_term(is_block, lines, slot, dataclasses.replace(place, before=f"{before} := "))
        elif slot.is_tactic:
            text = _as_tactics(lines if is_block else _hang("exact ", lines, 0).split("\n"), slot, place)
        else:
            text = _as_term(is_block, lines, slot, place)
        if text.startswith("\n"):
            start, before = Position(start.line, start.column - 1), before[:-1]
        if slot.layout.pinned:
            text += "\n" + " " * slot.stop.column
        edits.append(Edit(start, slot.stop, text, alone(proofs[slot])))
    return edits


def offset_of(text: str, position: Position) -> int:
    return sum(len(row) + 1 for row in text.split("\n", position.line)[: position.line - 1]) + position.column


def position_of(text: str, offset: int) -> Position:
    return Position(text.count("\n", 0, offset) + 1, offset - text.rfind("\n", 0, offset) - 1)


def _line_offsets(rows: Iterable[str]) -> list[int]:
    return [0, *itertools.accumulate(len(row) + 1 for row in rows)]


def excerpts(text: str, spans: Iterable[Span]) -> list[str]:
    lines = _line_offsets(text.split("\n"))
    return [text[lines[a.line - 1] + a.column : lines[b.line - 1] + b.column].replace("\r\n", "\n") for a, b in spans]


def excerpt(text: str, span: Span) -> str:
    return excerpts(text, [span])[0]


def apply_edits(source: str, edits: Iterable[Edit]) -> str:
    """Make the edits. New lines end as the line of their hole does."""
    rows = source.split("\n")
    offsets = _line_offsets(rows)
    pieces, copied = [], 0
    for edit in edits:
        model = rows[min(edit.start.line, len(rows) - 1) - 1]
        newline = "\r\n" if model.endswith("\r") else "\n"
        pieces += [source[copied : offsets[edit.start.line - 1] + edit.start.column], edit.text.replace("\n", newline)]
        copied = offsets[edit.stop.line - 1] + edit.stop.column
    return "".join(pieces) + source[copied:]
