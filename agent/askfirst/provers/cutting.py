"""Turning the failing steps of a proof into holes. Pure."""

from collections.abc import Sequence

from askfirst.lean.splice import offset_of, position_of
from askfirst.lean.wire import Note, Outline

Range = tuple[int, int]
_Cut = tuple[int, int, str]


class Cutter:
    def __init__(self, text: str, outline: Outline, regions: Sequence[Range]) -> None:
        """Only what lies within one of the `regions` may change."""

        def usable(ranges: list[Range]) -> bool:
            return bool(ranges) and any(low <= ranges[0][0] and ranges[-1][1] <= high for low, high in regions)

        self._text = text
        sequences = [[(offset_of(text, a), offset_of(text, b)) for a, b in steps] for steps in outline.sequences]
        self._sequences = list(filter(usable, sequences))
        values = [(offset_of(text, a), offset_of(text, b)) for a, b in outline.values]
        self._values = [value for value in values if usable([value])]

    def without_step(self, error: Note) -> str | None:
        """The text without the one step that fails, which is often idle, such as a `simp` that makes no progress."""
        for steps, index in self._around(offset_of(self._text, error.position))[:1]:
            if len(steps) > 1 and error.kind != "Tactic.unsolvedGoals":
                low, high = (steps[index - 1][1], steps[index][1]) if index else (steps[0][0], steps[1][0])
                return self._text[:low] + self._text[high:]
        return None

    def with_holes(self, errors: Sequence[Note]) -> str | None:
        """None if an error lies where nothing can be cut. Lean may find more errors in the result."""
        cuts = [self._cut(error) for error in errors]
        if None in cuts[:1]:
            return None
        pieces, copied = list[str](), 0
        for low, high, new in sorted({cut for cut in cuts if cut}, key=lambda cut: (cut[0], -cut[1])):
            if low > copied or not pieces:
                pieces += [self._text[copied:low], new]
                copied = high
        return "".join(pieces) + self._text[copied:]

    def _around(self, at: int) -> list[tuple[list[Range], int]]:
        """The steps that hold this place, the innermost first."""
        found = [(steps, i) for steps in self._sequences for i, (low, high) in enumerate(steps) if low <= at < high]
        return sorted(found, key=lambda step: -step[0][step[1]][0])

    def _cut(self, error: Note) -> _Cut | None:
        at, text = offset_of(self._text, error.position), self._text
        around = self._around(at)
        if error.kind == "Tactic.unsolvedGoals":
            # Lean reports these at the `by`, bullet or case that opens the sequence.
            limit = around[0][0][around[0][1]][1] if around else len(text)
            if opened := [steps for steps in self._sequences if at < steps[0][0] < limit]:
                steps = min(opened)
                return steps[-1][1], steps[-1][1], "\n" + " " * position_of(text, steps[0][0]).column + "sorry"
        cuts = [(low, high, "sorry") for low, high in self._values if low <= at < high]
        for steps, index in around:
            low, high = steps[index][0], steps[-1][1]
            is_idle = text[low:high] == "sorry" and index > 0
            cuts.append((steps[index - 1][1], high, "") if is_idle else (low, high, "sorry"))
        return max((cut for cut in cuts if text[cut[0] : cut[1]] != cut[2]), default=None)
