"""A warm Lean worker: files held open, with candidates checked and tactics tried in them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from askfirst.lean.channel import Link
from askfirst.lean.faults import Crashed, FeatureUnavailable, Interrupted, despite_crashes
from askfirst.lean.host import Host
from askfirst.lean.lake import Lake
from askfirst.lean.modules import Module
from askfirst.lean.splice import Edit, edits_for
from askfirst.lean.wire import (
    Checked,
    Goal,
    Hunt,
    Opened,
    Outline,
    Queried,
    Question,
    Shape,
    Slot,
    Statement,
    Stepped,
    Theorem,
    Use,
)

MAX_PROOF_CHARACTERS = 100_000
INDEX_SECONDS = 300
_QUESTION_SECONDS = 10
_INDEXED = ("pattern", "related", "instances", "premises")


@dataclass(frozen=True)
class Source:
    module: Module
    text: str
    compiled: bool
    """Lake has built exactly this text."""
    within: tuple[Source, int] | None = None
    """For a draft: the source, and the index of its command, before which this text is read."""
    name: str = ""

    @property
    def key(self) -> str:
        """A draft takes the place of an earlier one of the same name."""
        return self.name or self.module.file

    @classmethod
    def read(cls, lake: Lake, module: Module, compiled: bool) -> Source:
        return cls(module, (lake.folder / module.file).read_bytes().decode(errors="surrogateescape"), compiled)


class Worker:
    """Serves the files that share one import header. A process that dies is replaced at the next request."""

    def __init__(self, host: Host, own: Sequence[str]) -> None:
        self._host = host
        self._own = own
        self._channel: Link | None = None
        self._opened: dict[str, tuple[Source, Opened]] = {}
        self._probed: tuple[object, Checked] | None = None
        self._has_goals = False
        self.warmed: set[str] = set()
        """The tactics that have built their indexes in this process."""
        self.spent = 0.0
        """CPU seconds spent on candidates and tactics."""

    def holds(self, source: Source) -> bool:
        return source.key in self._opened

    def memory(self) -> int:
        return self._channel.memory() if self._channel else 0

    async def close(self) -> None:
        if self._channel:
            await self._channel.close()

    @despite_crashes
    async def survey(self, modules: Sequence[Module]) -> list[bool]:
        """Whether each compiled module holds a sorry or an axiom."""
        channel = await self._connect()
        reply = await channel.ask({"survey": {"oleans": await self._host.oleans(modules)}}, None)
        return list(reply["sorried"])

    @despite_crashes
    async def open(self, source: Source, seconds: float | None = None) -> Opened:
        """Nothing screens a draft here, so `check` must have run its text first."""
        await self._connect()
        if source.key in self._opened and self._opened[source.key][0] == source:
            return self._opened[source.key][1]
        self._opened.pop(source.key, None)
        self._probed = None
        module, request = source.module, {"path": source.key, "text": source.text}
        if source.within:
            outer, command = source.within
            await self.open(outer)
            reply = await self._ask({"draft": request | {"within": outer.key, "command": command}}, seconds)
        else:
            setting = {
                "setup": await self._host.setup(module),
                "olean": (await self._host.oleans([module]))[0] if source.compiled else None,
                "own": [] if self._opened else self._own,
            }
            reply = await (await self._connect()).ask({"open": request | setting}, None)
        self._opened[source.key] = source, Opened.model_validate(reply)
        return self._opened[source.key][1]

    async def check(
        self,
        source: Source,
        fills: Mapping[Slot, str],
        seconds: float,
        *,
        helpers: str = "",
        statement: Edit | None = None,
        screened: bool = True,
        probe: bool = False,
        assuming: bool = False,
    ) -> Checked:
        """Elaborate one declaration with these proofs in its holes, after any helper lemmas.

        With `probe`, each `sorry` in the proofs gives a goal for `step`, and earlier goals are dropped.
        With `assuming`, the helper lemmas may have sorries.
        """
        first = min(fills, key=lambda slot: slot.start)

        def refusal(kind: str, text: str) -> Checked:
            return Checked.refusing(kind, first.start, text)

        if max(map(len, [helpers, *fills.values(), statement.text if statement else ""])) > MAX_PROOF_CHARACTERS:
            return refusal("limit", f"the proof is longer than the limit of {MAX_PROOF_CHARACTERS:,} characters")
        commands = (await self.open(source)).commands
        index = next(i for i, command in enumerate(commands) if first in command.holes)
        edits = [
            {"start": edit.start._asdict(), "stop": edit.stop._asdict(), "text": edit.text, "proof": edit.proof}
            for edit in edits_for(source.text, fills.items(), [statement] if statement else [])
        ]
        request = {
            "path": source.key,
            "command": index,
            "edits": edits,
            "helpers": helpers,
            "screened": screened,
            "restated": statement is not None,
            "probe": probe,
        }
        if probe:
            if self._probed and self._probed[0] == request:
                return self._probed[1]
            self._probed = None
        try:
            checked = Checked.model_validate(await self._ask_in(source, {"check": request}, seconds))
        except Interrupted as cause:
            if not self.holds(source):  # The file could not be opened again, which is no fault of the proof.
                raise
            return refusal("timeout", str(cause))
        if probe:
            self._probed, self._has_goals = (request, checked), True
        if checked.ok and checked.assumes and not assuming:
            return refusal("sorry", "the proof uses `sorry`, in the lemmas")
        if checked.ok and checked.remaining > sum(len(s.goals) for s in commands[index].holes if s not in fills):
            return refusal("sorry", "the proof leaves its goal to a later `sorry`")
        return checked

    async def outline(self, source: Source, command: int, text: str) -> Outline:
        """Parse `text` with the notation that one of the source's commands has."""
        request = {"path": source.key, "command": command, "text": text}
        return Outline.model_validate(await self._ask_in(source, {"outline": request}, _QUESTION_SECONDS))

    async def theorems(self, source: Source) -> tuple[Theorem, ...]:
        """Those that are finished, and whose proofs could be taken out without a trace."""
        return Outline.model_validate(await self._ask_in(source, {"theorems": {"path": source.key}}, None)).theorems

    @despite_crashes
    async def uses(self, modules: Sequence[Module]) -> list[Use]:
        """Which of these compiled modules' constants use which."""
        channel = await self._connect()
        reply = await channel.ask({"uses": {"oleans": await self._host.oleans(modules)}}, None)
        return [Use(*row) for row in reply["uses"]]

    async def declares(self, source: Source, names: Sequence[str]) -> list[str]:
        """Those of the names that the source or one of its imports declares."""
        return list((await self._ask_in(source, {"declares": {"path": source.key, "names": names}}, None))["known"])

    async def shapes(self, source: Source, of: Source) -> tuple[Shape, ...]:
        """Return the finished proofs of `of`, which `source` is or imports, or none without the feature `shapes`."""
        await self.open(source)
        request = {"path": source.key, "text": of.text, "olean": (await self._host.oleans([of.module]))[0]}
        try:
            return Queried.model_validate(await self._ask_in(source, {"shapes": request}, None)).shapes
        except FeatureUnavailable:
            return ()

    async def query(self, goal: Goal, kind: str, seconds: float, **fields: object) -> Queried:
        """Ask about the environment at `goal`. `kind` is one that a Lean source passes to `registerQuery`.

        If the feature for `kind` is unavailable, the result has only an `error`.
        """
        if kind in _INDEXED and "index" not in self.warmed:
            await self._set_up(goal, "related", count=0)
            self.warmed.add("index")
        if kind == "catalogue":
            return await self._set_up(goal, kind, **fields)
        return await self._query(goal, kind, seconds, fields)

    async def step(self, goal: Goal, tactic: str, seconds: float) -> Stepped:
        """Run one tactic. Raises Interrupted if it is stopped."""
        return await self.steps(goal, [tactic], seconds, screened=False, quiet=False)

    async def steps(self, goal: Goal, tactics: Sequence[str], seconds: float, screened: bool, quiet: bool) -> Stepped:
        """Run tactics in turn, for as long as they work. With `quiet`, an error has no text."""
        request = {"tactics": tactics, "screened": screened, "quiet": quiet}
        return Stepped.model_validate(await self._ask_at(goal, "step", request, seconds))

    async def knows(self, goal: Goal, tactics: Sequence[str]) -> set[str]:
        """Those of the tactics that the goal's file has the syntax for."""
        return set((await self._ask_at(goal, "knows", {"tactics": tactics}, None))["known"])

    async def questions(self, source: Source, statement: Statement, thorough: bool) -> list[Question]:
        """Return what to ask about `statement`, or nothing if the feature is unavailable. Drops earlier goals."""
        index = (await self.open(source)).statements.index(statement)
        request, self._probed = {"path": source.key, "statement": index, "thorough": thorough}, None
        try:
            reply = await self._ask_in(source, {"questions": request}, _QUESTION_SECONDS)
        except FeatureUnavailable:
            return []
        self._has_goals = True
        return [Question.model_validate(question) for question in reply["questions"]]

    async def refute(self, goal: Goal, effort: int, given: list[tuple[str, str]], seconds: float) -> Hunt:
        """Look for a counterexample to a goal, for `effort` heartbeats, with some values `given`.

        Without the feature `refutation`, no trial is evaluated.
        """
        try:
            return Hunt.model_validate(await self._ask_at(goal, "refute", {"effort": effort, "given": given}, seconds))
        except FeatureUnavailable:
            return Hunt(counterexample=None, evaluated=0)

    async def _query(self, goal: Goal, kind: str, seconds: float, fields: Mapping[str, object]) -> Queried:
        try:
            return Queried.model_validate(await self._ask_at(goal, "query", {"query": {kind: fields}}, seconds))
        except FeatureUnavailable as error:
            return Queried(error=str(error))

    async def _set_up(self, goal: Goal, kind: str, **fields: object) -> Queried:
        """Reading the whole library takes long, once, and is not counted as work on the goal."""
        spent = self.spent
        try:
            return await self._query(goal, kind, INDEX_SECONDS, fields)
        finally:
            self.spent = spent

    @despite_crashes
    async def _ask_in(self, source: Source, request: dict[str, Any], seconds: float | None) -> dict[str, Any]:
        await self.open(source)
        return await self._ask(request, seconds)

    async def _ask_at(self, goal: Goal, kind: str, fields: dict[str, Any], seconds: float | None) -> dict[str, Any]:
        if not self._has_goals:  # They went with a process that another request has replaced.
            raise Crashed
        return await self._ask({kind: {"goal": goal.id} | fields}, seconds)

    async def _ask(self, request: dict[str, Any], seconds: float | None) -> dict[str, Any]:
        """Only `open` starts a process. What a request refers to went with the last one, if that is gone."""
        channel = self._channel
        assert channel
        try:
            reply = await channel.ask(request, seconds)
        finally:
            self.spent += channel.spent
        if reply.get("unavailable"):
            raise FeatureUnavailable
        return reply

    async def _connect(self) -> Link:
        if not (self._channel and self._channel.alive):
            self._opened.clear()
            self.warmed.clear()
            self._probed, self._has_goals = None, False
            self._channel = await self._host.connect()
        return self._channel
