"""A proof as a tree of tactics, and the script that a person would write for it. Pure."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from askfirst.lean.wire import Goal, Stepped
from askfirst.provers.moves import Move


@dataclass(frozen=True)
class Step:
    move: Move
    rest: tuple[tuple[Goal, Step], ...] = ()
    """The goals that the move leaves, with their proofs. After a conjecture: the goal with it, and then its own."""
    result: Stepped = field(default_factory=Stepped, compare=False)

    def steps(self) -> Iterator[Step]:
        yield self
        for _, step in self.rest:
            yield from step.steps()


def script(goal: Goal, step: Step, tidy: bool = True) -> str:
    """A `by` block. Unless `tidy`, every goal in it is just as the search saw it, with all its hypotheses named."""
    writer = _Writer(tidy)
    lines = writer.lines(step)
    return "\n  ".join(["by", *writer.renamed(goal, [*(x for lemma in writer.lemmas.values() for x in lemma), *lines])])


def _indented(lines: list[str]) -> list[str]:
    return [f"  {line}" for line in lines]


@dataclass
class _Writer:
    tidy: bool
    lemmas: dict[str, list[str]] = field(default_factory=dict)
    """The conjectures, which a tidy proof states first."""

    def _binders(self, goal: Goal, lines: list[str]) -> str:
        """What `rename_i` and `case` need: they name the last hypotheses, so leading blanks can go."""
        words = set(re.findall(r"[\w'!?]+", " ".join(lines)))
        return re.sub(
            r"^(_( |$))+", "", " ".join(name if name in words or not self.tidy else "_" for name in goal.names)
        )

    def renamed(self, goal: Goal, lines: list[str]) -> list[str]:
        binders = self._binders(goal, lines)
        return [f"rename_i {binders}", *lines] if binders else lines

    def lines(self, step: Step) -> list[str]:
        tactic = step.move.text.split("\n")
        rest = [(goal, self.lines(proof)) for goal, proof in step.rest]
        if step.move.conjecture:
            conjecture = step.move.conjecture[0]
            clearing = [] if self.tidy or not conjecture.idle else [f"clear {' '.join(conjecture.idle)}"]
            lemma = [f"have {conjecture.name} : {conjecture.statement} := by", *_indented(clearing + rest[1][1])]
            if not self.tidy:
                return lemma + rest[0][1]
            self.lemmas.setdefault(conjecture.name, lemma)
            return rest[0][1]
        if len(rest) == 1:
            goal, lines = rest[0]
            if tactic in (["intro"], ["intros"]) and goal.names:
                return [f"intro {' '.join(goal.names)}", *lines]
            return [*tactic, *self.renamed(goal, lines)]
        named = [(goal, lines, self._binders(goal, lines)) for goal, lines in rest]
        by_case = self.tidy and len({goal.tag for goal, _ in rest} - {""}) == len(rest) and any(b for *_, b in named)
        for goal, lines, binders in named:
            if by_case or binders:
                opening = " ".join(filter(None, [f"case {goal.tag}" if by_case else "next", binders, "=>"]))
                tactic += [f"{opening} {lines[0]}"] if len(lines) == 1 else [opening, *_indented(lines)]
            else:
                tactic += [f"· {lines[0]}", *_indented(lines[1:])]
        return tactic
