"""Moving edits from a file's text to another rendering of it, such as one whose keywords git has expanded. Pure."""

import dataclasses
import difflib
from collections.abc import Iterable, Sequence

from askfirst.lean.splice import Edit, excerpt
from askfirst.lean.wire import Position


def relocate_edits(edits: Iterable[Edit], source: str, destination: str) -> list[Edit] | None:
    """Return `edits` of the text `source` as edits of `destination`, or None if the texts differ at one of them."""
    old_rows, new_rows = (text.replace("\r\n", "\n").split("\n") for text in (source, destination))
    row_indexes = _match_indexes(old_rows, new_rows)

    def relocate_position(position: Position) -> Position | None:
        if (index := row_indexes.get(position.line - 1)) is None:
            return None
        old, new = old_rows[position.line - 1], new_rows[index]
        if new.startswith(old[: position.column]):
            return Position(index + 1, position.column)
        blocks = difflib.SequenceMatcher(None, old, new, autojunk=False).get_matching_blocks()
        block = max((b for b in blocks if b.a <= position.column <= b.a + b.size), key=lambda b: b.size, default=None)
        return Position(index + 1, position.column + block.b - block.a) if block else None

    relocated = []
    for edit in edits:
        start, stop = relocate_position(edit.start), relocate_position(edit.stop)
        if not (start and stop) or excerpt(source, (edit.start, edit.stop)) != excerpt(destination, (start, stop)):
            return None
        if start.column != edit.start.column and f"\n{' ' * min(start.column, edit.start.column)}" in edit.text:
            return None  # Its lines are aligned with a column that has moved.
        relocated.append(dataclasses.replace(edit, start=start, stop=stop))
    return relocated


def _match_indexes(old_rows: Sequence[str], new_rows: Sequence[str]) -> dict[int, int]:
    """Map each index of `old_rows` to that of the equal row in `new_rows`, or of the row that replaces it."""
    indexes: dict[int, int] = {}
    for _, old_start, old_stop, new_start, new_stop in difflib.SequenceMatcher(None, old_rows, new_rows).get_opcodes():
        if old_stop - old_start == new_stop - new_start:
            indexes.update(zip(range(old_start, old_stop), range(new_start, new_stop), strict=True))
    return indexes
