"""Whether a proof repeats one that failed, up to layout and the names of its variables. Pure."""

import hashlib
import itertools
import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass

from askfirst.lean.splice import offset_of
from askfirst.lean.wire import Outline
from askfirst.protocol.unknowns import Shape

_TOKEN = re.compile(r"--[^\n]*|/-.*?-/|(?P<token>[\w'!?]+|\S)", re.DOTALL)
_OPEN, _NEXT, _CLOSE = "<seq>", "<next>", "</seq>"
_NO_VARIABLES = ("_", "rfl", "none", "true", "false")


@dataclass(frozen=True)
class Tokens:
    """A text's words and signs. Its tactic sequences are marked as Lean parsed them, so indentation is not needed."""

    words: Sequence[str]
    steps: Sequence[tuple[int, int, int, int, int]]
    """For each step: its offsets in the text, its range among the words, and where its sequence ends there."""

    @classmethod
    def of(cls, text: str, outline: Outline) -> Tokens:
        sequences = [
            [(offset_of(text, a), offset_of(text, b)) for a, b in steps] for steps in outline.sequences if steps
        ]
        marks = []
        for number, steps in enumerate(sequences):
            marks += [(low, 1, number, _NEXT if index else _OPEN) for index, (low, _) in enumerate(steps)]
            marks.append((steps[-1][1], 0, -number, _CLOSE))
        gaps = {at for steps in sequences for (_, a), (b, _) in itertools.pairwise(steps) for at in range(a, b)}
        found = [(m.start(), 2, 0, m["token"]) for m in _TOKEN.finditer(text) if m["token"] and m.start() not in gaps]
        ordered = sorted([*marks, *found])
        index = {mark[:3]: place for place, mark in enumerate(ordered)}
        located = []
        for number, steps in enumerate(sequences):
            starts = [*(index[low, 1, number] for low, _ in steps), index[steps[-1][1], 0, -number]]
            located += [(*step, starts[n] + 1, starts[n + 1], starts[-1]) for n, step in enumerate(steps)]
        return cls([word for *_, word in ordered], located)

    def shape(self, at: int | None, bound: Collection[str]) -> Shape:
        """Of a failure at this offset, or of the whole text."""
        _, _, _, stop, end = self._step(at)
        return Shape(before=" ".join(self.words[:stop]), after=" ".join(self.words[end:]), bound=tuple(bound))

    def sign(self, at: int | None, bound: Collection[str], *more: str) -> str:
        """Equal for failures of the same step, whatever came before it. With no offset, only `more` counts."""
        _, _, start, stop, _ = self._step(at)
        step = ["_" if word in bound else word for word in self.words[start:stop]] if at is not None else []
        return hashlib.sha256(" ".join([*step, *more]).encode()).hexdigest()[:12]

    def has(self, shape: Shape) -> bool:
        before, after, words = shape.before.split(), shape.after.split(), self.words
        rest = len(words) - len(after)
        if rest < len(before):
            return False
        # Between the two there may only be further steps of the failing step's sequence.
        depth = 0
        for place, word in enumerate(words[len(before) : rest]):
            depth += (word == _OPEN) - (word == _CLOSE)
            if depth < 0 or not after or (place == 0 and word != _NEXT):
                return False
        pairs = set(zip([*before, *after], [*words[: len(before)], *words[rest:]], strict=True))
        is_one_to_one = len({old for old, _ in pairs}) == len({new for _, new in pairs}) == len(pairs)
        return is_one_to_one and all(
            old == new or (old in shape.bound and new.rstrip("'").isidentifier() and new not in _NO_VARIABLES)
            for old, new in pairs
        )

    def _step(self, at: int | None) -> tuple[int, int, int, int, int]:
        whole = (-1, 0, 0, len(self.words), len(self.words))
        return max((step for step in self.steps if at is not None and step[0] <= at < step[1]), default=whole)
