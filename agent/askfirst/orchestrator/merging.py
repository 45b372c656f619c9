"""A run's side of the gate: batches of drafts go to the merge queue, and its verdicts into the trace."""

import asyncio
import contextlib
import time
from collections import defaultdict
from collections.abc import Collection, Iterator, Sequence

from askfirst.errors import AskfirstError
from askfirst.gate.errors import CheckerError
from askfirst.gate.gate import Verdict
from askfirst.gate.summary import Summary
from askfirst.lean.programs import GATE
from askfirst.orchestrator.internal_errors import report_exception
from askfirst.orchestrator.session import Session
from askfirst.settings import suggest
from askfirst.trace import events
from askfirst.trace.journal import Journal
from askfirst.trace.target import TargetState
from askfirst.workspace.merge import RETRY_DELAYS, Admitted, MergeQueue, Proof

_PATIENCE = 4
"""The gate rests this many times as long as its last batch took, so that batches grow and it stays cheap."""
_LULL = 1.0, 3.0
"""It also waits for a second in which no proof arrives, but not for longer than three."""


class Merger:
    _queue: MergeQueue

    def __init__(self, session: Session, journal: Journal) -> None:
        self._session = session
        self._journal = journal
        self._run = journal.state
        self._gate = session.gate
        self._rested_at = 0.0
        self._waiting, self._first_at, self._last_at = 0, 0.0, 0.0
        self.task: asyncio.Task[None] | None = None
        self.note: str | None = None

    @classmethod
    @contextlib.contextmanager
    def open(cls, session: Session, journal: Journal) -> Iterator[Merger]:
        merger = cls(session, journal)
        merger._advance_branch()
        with session.merge_queue(merger._gate, journal.state.head or "", merger._admitted, merger._rejected) as queue:
            for known in journal.state.targets.values():
                if known.standing:
                    queue.restore(Proof(known.target, known.merged), known.standing)
            merger._queue = queue
            yield merger
            if journal.state.branch:
                queue.remember()

    def delay(self, waiting: int) -> float:
        """The seconds until it should take this many waiting proofs."""
        now = time.monotonic()
        if waiting > self._waiting:
            self._first_at, self._last_at = self._first_at if self._waiting else now, now
        self._waiting = waiting
        return max(self._rested_at, min(self._last_at + _LULL[0], self._first_at + _LULL[1])) - now

    async def admit(self, batch: Sequence[TargetState]) -> None:
        """Take the drafts of `batch` through the gate. One that gets no verdict is kept, and its target has failed."""
        if batch:
            await GATE.ensure(self._session.workspace.toolchain, self._session.workspace.say)
            started = time.monotonic()
            errors = await self._queue.admit([_make_proof(known) for known in batch])
            causes = {error: report_exception(self._session, error) for error in set(errors.values())}
            for id, error in errors.items():
                cause = f"the gate reached no verdict on its proof, which is kept: {causes[error]}"
                self._journal.record(events.Failed(target=id, cause=cause, step="merge"))
            self._rested_at, self._waiting = time.monotonic() + _PATIENCE * (time.monotonic() - started), 0

    async def weigh(self) -> None:
        """Record which theorems rest on each unfinished target, and what the mission's stages rest on."""
        run, graph = self._run, self._session.baseline.graph
        unfinished = {place: known for place, known in run.by_place.items() if not known.is_complete}
        modules = graph if run.mission else graph.downstream({module for module, _ in unfinished})
        try:
            summaries = await self._read_summaries({module.name for module in modules})
        except CheckerError as error:
            self._session.workspace.say(f"Targets are not ranked, and milestones are not updated: {error}")
            return
        written = [
            (module, e)
            for module in sorted(summaries)
            for e in summaries[module].entries
            if e.lines and not e.is_example
        ]
        dependants = defaultdict(list)
        for module, entry in sorted(written, key=lambda pair: (pair[0], pair[1].lines)):
            for support in entry.rests_on if entry.kind == "theorem" else ():
                place = (support.module, support.decl)
                if place in unfinished and place != (module, entry.decl):
                    dependants[unfinished[place].id].append(entry.decl)
        by_name = {entry.decl: entry for _, entry in written}
        stages = {}
        for decl in run.mission.stages if run.mission else ():
            if decl not in by_name and run.mission and run.mission.is_blueprint:
                continue
            if decl not in by_name:
                end = suggest(decl, list(by_name)) or "."
                raise AskfirstError(f"The mission names `{decl}`, which no module that compiles declares{end}")
            stages[decl] = tuple(sorted(by_name[decl].rests_on, key=lambda support: (support.module, support.decl)))
        spoken_of = run.mission.spoken_of(by_name) if run.mission else ()
        self._journal.record(
            events.Weighed(
                spoken_of=spoken_of, dependants={id: tuple(names) for id, names in dependants.items()}, stages=stages
            )
        )

    async def _read_summaries(self, names: Collection[str]) -> dict[str, Summary]:
        """Return the snapshot's summaries of the modules `names`, trying again if the checker fails."""
        for delay in RETRY_DELAYS:
            with contextlib.suppress(CheckerError):
                return await self._gate.before(names)
            await asyncio.sleep(delay)
        return await self._gate.before(names)

    def _admitted(self, admitted: Admitted) -> None:
        # The trace goes first: a kill between the two leaves a branch that the resumed run moves forward.
        self._journal.record(
            events.Merged(
                head=admitted.head, commits=admitted.commits, standings=admitted.standings, drafts=admitted.drafts
            )
        )
        self._advance_branch()

    def _rejected(self, proof: Proof, verdict: Verdict) -> None:
        self._journal.record(
            events.Rejected(target=proof.target.id, reasons=tuple(verdict.reasons), fault=verdict.fault)
        )

    def _advance_branch(self) -> None:
        if self._run.branch:  # A run that is only being repeated has none.
            self.note = self._session.workspace.repository.advance(self._run.branch, self._run.head or "")


def _make_proof(known: TargetState) -> Proof:
    """Return what `known` has found, for the merge queue."""
    contradiction = known.contradiction if known.is_vacuity_approved else None
    return Proof(known.target, known.found, contradiction.evidence if contradiction else None)
