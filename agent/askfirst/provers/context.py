"""What the searches for one target share, and the one way in which they run a tactic."""

import contextlib
import dataclasses
import re
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass, field

from askfirst.lean.faults import Crashed, Stopped, WorkerLost
from askfirst.lean.wire import Goal, Queried, Stepped, Support
from askfirst.lean.worker import INDEX_SECONDS, Worker
from askfirst.provers.advisor import Advisor
from askfirst.provers.moves import Move

WARMING = {"exact?": "have : [0].reverse.length = 2 := by exact?", "suggestions": "suggestions"}
_WORTH_AN_INDEX = 10
"""Someone who allows the search fewer seconds than this is not kept waiting for the slowest index."""


def _quietly(tactic: str) -> str:
    """The same, but sparing `grind` the long account of a failure."""
    return re.sub(r"(^|<;> )grind(?= \[|$)", r"\1grind -verbose", tactic)


@dataclass
class Budget:
    """CPU seconds on one worker."""

    worker: Worker
    allowed: float

    def __post_init__(self) -> None:
        self._start = self.worker.spent

    @property
    def spent(self) -> float:
        return self.worker.spent - self._start

    @property
    def left(self) -> float:
        return self.allowed - self.spent

    def refund(self, seconds: float) -> None:
        self._start += seconds

    @contextlib.contextmanager
    def excusing(self) -> Iterator[None]:
        """For set-up, which the first target to need it does not pay for."""
        before = self.worker.spent
        try:
            yield
        finally:
            self.refund(self.worker.spent - before)


@dataclass
class Context:
    worker: Worker
    budget: Budget
    own: Collection[str]
    is_open: Callable[[Support], bool]
    is_barred: Callable[[Support], bool]
    """Whether nothing may rest on it, as on a refuted statement."""
    library: Collection[str] = ()
    hints: Mapping[str, int] = field(default_factory=dict)
    """Lemmas and definitions that someone expects the proof to use, each with its number of arguments."""
    is_forbidden: Callable[[str], object] = lambda _: False
    advisor: Advisor | None = None
    depth: float = 14.0
    """The highest cost of a proof that is looked for."""
    is_retry: bool = False
    """The goal has been searched, so only a new method can start a proof."""
    failed: dict[tuple[str, str], float] = field(default_factory=dict)
    """Goals with the tactics that failed on them, and how many seconds would not have helped. It outlives a crash."""
    suspects: set[tuple[str, str]] = field(default_factory=set)
    """Likewise, those that were running when a worker crashed. Only a second crash rules one out."""
    fatal: set[tuple[str, str]] = field(default_factory=set)
    """Likewise, the tactics and queries that cost a worker. They are not run again, whatever the timeout."""
    on_progress: Callable[[Mapping[str, str]], None] = lambda _: None
    """Called with all the target's checked proofs, by hole id, each time there are more."""

    @contextlib.contextmanager
    def blame_on_loss(self, goal: Goal, request: str) -> Iterator[None]:
        """Add `request`, a tactic or a kind of query, to `fatal` for `goal` if the worker is lost while it runs."""
        key = (goal.text, request)
        try:
            yield
        except WorkerLost as cause:
            if key in self.suspects or not isinstance(cause, Crashed):
                self.fatal.add(key)
                self.failed[key] = float("inf")
            self.suspects.add(key)
            raise

    def ran_out(self, goal: Goal, move: Move) -> bool:
        key = (goal.text, move.text)
        return key not in self.fatal and self.failed.get(key, float("inf")) < float("inf")

    async def attempt(self, goal: Goal, move: Move, seconds: float) -> tuple[Move, Stepped] | None:
        """The move as it would be written, and what it leaves, if it works."""
        key = (goal.text, move.text)
        if seconds <= self.failed.get(key, 0) or key in self.fatal or self.is_forbidden(move.text):
            return None
        cold = move.index is not None and move.index not in self.worker.warmed
        if cold and move.index == "suggestions" and self.budget.allowed < _WORTH_AN_INDEX:
            return None
        try:
            with self.blame_on_loss(goal, move.text):
                if cold and move.index:
                    self.worker.warmed.add(move.index)
                    with self.budget.excusing():
                        await self.worker.step(goal, WARMING[move.index], INDEX_SECONDS)
                tactics = [_quietly(tactic) for tactic in move.plan or [move.text]]
                result = await self.worker.steps(goal, tactics, seconds, screened=bool(move.plan), quiet=not move.plan)
        except Stopped as cause:
            self.failed[key] = seconds
            self._note(move, str(cause))
            return None
        self._note(move, result.error or "it leaves goals that the search does not close")
        if result.error is not None:
            self.failed[key] = float("inf")
            return None
        if (move.onward is None and result.goals) or any(map(self.is_barred, result.rests_on)):
            return None
        if move.plan:
            return dataclasses.replace(move, tactic="\n".join(move.plan[: result.done])), result
        if not move.suggests:
            return move, result
        for suggestion in sorted(result.suggestions, key=len):
            if "✝" not in suggestion and "#" not in suggestion:
                plain = Move(suggestion, move.cost, onward=move.onward, seconds=seconds)
                if worked := await self.attempt(goal, plain, seconds):
                    return worked
        return None

    def _note(self, move: Move, why: str) -> None:
        if move.method and self.advisor:
            first, _, rest = why.strip().partition("\n")
            self.advisor.tried(move.method, first[:200] + (" …" if rest or first[200:] else ""))

    async def ask(self, goal: Goal, kind: str, seconds: float, **fields: object) -> Queried:
        """A question that runs out of time has an empty answer."""
        if (goal.text, kind) not in self.fatal:
            with contextlib.suppress(Stopped), self.blame_on_loss(goal, kind):
                return await self.worker.query(goal, kind, seconds, **fields)
        return Queried()
