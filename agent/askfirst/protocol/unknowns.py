"""What is not known about a target, what is, and who says so."""

import hashlib
from typing import Any, Literal

from askfirst.protocol.drafts import Restatement
from askfirst.record import Record

Kind = Literal["name", "signature", "instance", "claim", "route", "mathematics", "statement"]

FOR_LEAN: tuple[Kind, ...] = ("name", "signature", "instance", "claim")
FOR_PERSON: tuple[Kind, ...] = ("mathematics", "statement")


def question_id(*parts: str) -> str:
    """The same question has the same id in every run, whatever its spacing and letter case."""
    return "q" + hashlib.sha256("\n".join(" ".join(part.lower().split()) for part in parts).encode()).hexdigest()[:7]


class Answer(Record):
    by: Literal["lean", "agent", "person"]
    text: str


class Unknown(Record):
    id: str
    kind: Kind
    question: str
    blocking: bool = False
    answer: Answer | None = None
    assumption: str | None = None
    """What an agent would go on under, if it had to."""
    deferred: bool = False
    firm: bool = False
    """The diagnosis raised it, so it has to be answered, and cannot be assumed away."""
    proposal: Restatement | None = None
    counterexample: str | None = None

    @property
    def state(self) -> Literal["open", "answered", "deferred"]:
        return "answered" if self.answer else "deferred" if self.deferred else "open"

    @property
    def blocks(self) -> bool:
        return self.blocking and self.state == "open"


class Fact(Record):
    """Something that Lean confirmed. Asking `query` again checks it."""

    kind: Literal["signature", "instance", "claim"]
    query: str
    evidence: str
    commit: str
    mentions: tuple[str, ...] = ()
    """The definitions that it is about."""
    proof: str | None = None
    usable: bool = False
    """It names a lemma or definition that is worth giving to the search."""
    arity: int = 0
    """Of that lemma's explicit arguments."""

    @property
    def key(self) -> tuple[str, str]:
        return self.kind, self.query


class Shape(Record):
    """A failing proof's tokens, without the steps that its failure kept from running."""

    before: str
    after: str
    bound: tuple[str, ...]


class DeadEnd(Record):
    text: str
    by: Literal["lean", "agent", "person"]
    quiet: bool = False
    """One of Lean's many failures, which briefs leave out until an agent repeats it."""
    shape: Shape | None = None
    sign: str | None = None
    """Of the goal, the step and the kind of error."""
    failure: dict[str, Any] | None = None
    """What Lean said."""
    searched: bool = False
    """Salvage was tried too."""
    commit: str | None = None
    """The snapshot on which it failed."""
    stamp: str | None = None
    stamped_at: str | None = None
    """A digest of what it mentions, and the snapshot on which that was last the same."""

    @property
    def id(self) -> str:
        return "d" + question_id(self.text, self.shape.before if self.shape else "")[1:]


class Advice(Record):
    """What the person said about a target: an answer, or a route that they picked."""

    text: str
    question: str | None = None
