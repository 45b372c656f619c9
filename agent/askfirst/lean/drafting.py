"""The text of a file once its targets' drafts are written in: their proofs, lemmas and approved statements."""

import itertools
import textwrap
from collections.abc import Iterable

from askfirst.lean.holes import Sheet
from askfirst.lean.splice import Edit, apply_edits, edits_for, excerpt, offset_of, position_of
from askfirst.lean.wire import Position, Slot
from askfirst.protocol.drafts import Draft, Restatement
from askfirst.protocol.targets import Target


def statement_edit(sheet: Sheet, target: Target, statement: Restatement | None) -> Edit | None:
    """None if there is no restatement, or the declaration does not have the signature that it replaces."""
    if statement is None:
        return None
    text = sheet.source.text.replace("\r\n", "\n")
    ends = (sheet.span_of(target)[0], sheet.slots[target.holes[0].id].start)
    at = text.rfind(statement.old, *(offset_of(text, position) for position in ends))
    return (
        None if at < 0 else Edit(position_of(text, at), position_of(text, at + len(statement.old)), statement.new, None)
    )


def _lemma_edit(sheet: Sheet, target: Target, lemmas: str) -> Edit:
    """Lemmas go above the declaration, and above the comment lines that belong to it."""
    start, rows = sheet.span_of(target)[0], sheet.source.text.split("\n")
    margin = rows[start.line - 1][: start.column]
    if margin.strip():
        return Edit(start, start, f"\n{lemmas}\n\n{' ' * start.column}", None)
    above = (rows[i].strip() for i in range(start.line - 2, -1, -1))
    comments = list(itertools.takewhile(lambda row: row.startswith("--") and "-/" not in row, above))
    top = Position(start.line - len(comments), 0)
    return Edit(top, top, textwrap.indent(lemmas, margin) + "\n\n", None)


def written(sheet: Sheet, drafts: Iterable[tuple[Target, Draft]], text: str | None = None) -> str:
    """The sheet's text with the drafts in it. `text` is the same but for its line endings."""
    text = sheet.source.text if text is None else text
    return apply_edits(text, list_edits(sheet, drafts, text))


def list_edits(sheet: Sheet, drafts: Iterable[tuple[Target, Draft]], text: str) -> list[Edit]:
    """Return the edits that write `drafts` into `text`, which is that of `sheet` but for its line endings."""
    fills: dict[Slot, str] = {}
    others = []
    for target, draft in sorted(drafts, key=lambda pair: pair[0].line):
        fills |= sheet.placed(draft.fills)
        if draft.lemmas:
            others.append(_lemma_edit(sheet, target, draft.lemmas))
        if edit := statement_edit(sheet, target, draft.statement):
            others.append(edit)
    return edits_for(text, fills.items(), others)


def declaration(sheet: Sheet, target: Target, draft: Draft) -> str:
    """The target's command alone, with the draft's proofs and statement but not its lemmas."""
    start, stop = sheet.span_of(target)
    old, new = sheet.source.text, written(sheet, [(target, draft.model_copy(update={"lemmas": ""}))])
    end = position_of(new, len(new) - len(old) + offset_of(old, stop))
    return " " * start.column + excerpt(new, (start, end))
