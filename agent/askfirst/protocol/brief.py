"""The brief: all that an agent starts with."""

from askfirst.protocol.unknowns import Advice, DeadEnd, Unknown
from askfirst.record import Record


class Failure(Record):
    """A candidate that Lean or the gate turned down."""

    proof: str
    reason: str
    step: str | None = None
    """The first tactic that fails in a replay, with the goals before it."""


class Brief(Record):
    label: str
    file: str
    line: int
    lean: str
    imports: tuple[str, ...]
    tactics: tuple[str, ...]
    """The library tactics that the file has, beyond core Lean's."""
    source: str
    """The declaration, with the proofs and lemmas that it has so far."""
    goals: dict[str, str]
    """By the ids of its open holes."""
    findings: tuple[str, ...]
    serves: str | None
    """For a helper lemma: the target that it was split from, and that target's route."""
    prose: tuple[str, ...]
    definitions: tuple[str, ...]
    route: str | None
    facts: tuple[str, ...]
    related: tuple[str, ...]
    similar: tuple[str, ...]
    methods: tuple[str, ...]
    """The plans that fit best, filled in for the goal, each with what became of it in the search."""
    has_gap: bool
    unknowns: tuple[Unknown, ...]
    advice: tuple[Advice, ...]
    dead_ends: tuple[DeadEnd, ...]
    notes: str
    failures: tuple[Failure, ...]
    is_parked: bool
    """It waits for the person."""
    searched: bool
    last_outcome: str | None
    """How the last agent's attempt ended."""
