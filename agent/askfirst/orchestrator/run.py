"""The orchestrator. `trace/plan.py` says what each target needs next, and this does it when there is room:

statement check → search → researcher ⇄ person → brief → writer → vacuity check → gate → result branch
"""

import asyncio
import contextlib
import sqlite3
import time
from collections import Counter
from collections.abc import AsyncIterator, Callable, Coroutine, Sequence
from typing import TYPE_CHECKING, Any

from askfirst.errors import AskfirstError, Unavailable
from askfirst.lean.faults import Crashed, Evicted
from askfirst.lean.worker import Source
from askfirst.orchestrator.internal_errors import report_exception
from askfirst.orchestrator.merging import Merger
from askfirst.orchestrator.schedule import Schedule
from askfirst.orchestrator.session import Session
from askfirst.replay.replayer import Replayer
from askfirst.tasks import stop, together, wait
from askfirst.trace import events, plan
from askfirst.trace.events import Ending, Role
from askfirst.trace.target import TargetState
from askfirst.work import searching, steps, vacuity
from askfirst.work.shop import Shop
from askfirst.workspace.repository import GitError

if TYPE_CHECKING:
    from askfirst.agents.loop import Agents

type Companion = Callable[[Orchestrator], Coroutine[Any, Any, None]]
"""Serves someone who attends the run: the person, or outside agents. The run lasts at least as long as it does."""

_POLL = 0.2
"""Seconds between looks for answers that other processes have written."""
_RESTING = 30
"""Looking over all targets takes at most about this part of the time, however many there are: a thirtieth."""
_MAX_MISHAPS = 3
_FREE = {
    "audit": vacuity.check_vacuity,
    "search": searching.search,
    "retry": searching.retry,
    "restate": steps.restate,
    "reapply": steps.reapply,
    "join": steps.join,
    "abandon": steps.abandon,
}


class Orchestrator:
    def __init__(self, session: Session, shop: Shop, merger: Merger, agents: Agents | None) -> None:
        self.session = session
        self.shop = shop
        self._run = shop.run
        self._merger = merger
        self._agents = agents
        self._tasks: set[asyncio.Task[None]] = set()
        self._ended: list[asyncio.Task[None]] = []
        """Filled by callback, since a task is done a moment before its target is released."""
        self._steps: dict[str, asyncio.Task[None]] = {}
        """The step that each target is in, by its id."""
        self._held: set[str] = set()
        """The targets that are at the gate, or in an outside agent's hands."""
        self._unsearched = {k.id for k in shop.run.targets.values() if plan.next_step(shop.run, k) == "search"}
        """Those that wait for their turn in the first pass."""
        self._is_past_search = False
        self._talking = 0
        self._changed = asyncio.Event()
        self._settled = asyncio.Condition()
        self._is_idle = False
        self._mishaps: Counter[str] = Counter()
        self._alarm: asyncio.TimerHandle | None = None
        self.pause: str | None = None

    async def run(self, deadline: float | None, companion: Companion | None) -> Ending:
        self.shop.journal.watchers.append(lambda *_: self._changed.set())
        self._start(self._search_all())
        replaying = asyncio.create_task(self._replay_proofs())
        attending = [self._start(companion(self))] if companion else []
        try:
            async with asyncio.timeout_at(deadline):
                while await self._advance(attending):
                    pass
                self.shop.submitted.put_nowait(None)
                await replaying
        except TimeoutError:
            await stop(self._tasks - {self._merger.task})
            await together(filter(None, [self._merger.task]))
            await together(map(self._check_new_proof, self._run.targets.values()))
            await self._merger.admit([k for k in self._run.targets.values() if plan.next_step(self._run, k) == "merge"])
            return "time-limit"
        finally:
            await stop([*self._tasks, replaying])
        return "paused" if self.pause else "finished"

    async def _replay_proofs(self) -> None:
        """Replay the submitted proofs until there are no more. An internal error costs only one replay."""
        replayer = Replayer(self.shop, self.session.baseline.lake)
        while True:
            try:
                return await replayer.follow()
            except AskfirstError, OSError:
                raise
            except Exception as error:
                self.shop.say(f"A replay was abandoned: {report_exception(self.session, error)}")
                if self.shop.submitted.empty() and not self._tasks:  # It may have taken the end marker.
                    return None

    async def _check_new_proof(self, known: TargetState) -> None:
        """Run the vacuity check of `known` now, if that is its next step and nothing else is working on it."""
        is_free = known.id not in self._steps and known.id not in self._held
        if is_free and plan.next_step(self._run, known) == "audit":
            await asyncio.wait([self._take(known, "audit", vacuity.check_vacuity(self.shop, known))])

    async def _advance(self, attending: Sequence[asyncio.Task[None]]) -> bool:
        """Start what can start, and wait for something to happen. False once nothing more will."""
        self.shop.journal.catch_up()
        self._changed.clear()
        while self._ended:
            self._tasks.remove(task := self._ended.pop())
            if not task.cancelled():
                task.result()
        started = time.process_time()
        self._dispatch()
        rest = _RESTING * (time.process_time() - started)
        self._is_idle = not self._tasks.difference(attending)
        async with self._settled:
            self._settled.notify_all()
        if not self._tasks and not self._assume():
            return False
        await asyncio.sleep(rest)
        while not self._changed.is_set():
            await wait(self._changed, _POLL)
            self.shop.journal.catch_up()
        return True

    def _dispatch(self) -> None:
        run, to_merge, to_talk = self._run, list[TargetState](), list[tuple[TargetState, Role]]()
        for known in run.everyone.values():
            if task := self._steps.get(known.id):
                if known.root.skipped and not task.cancelling() and not known.conversation:
                    task.cancel()
            elif known.id not in self._held and (known.id not in self._unsearched or known.picked or known.person_said):
                match step := plan.next_step(run, known):
                    case "merge":
                        to_merge.append(known)
                    case "researcher" | "writer":
                        to_talk.append((known, step))
                    case "retry" if not self._is_past_search:
                        pass
                    case str():
                        self._unsearched.discard(known.id)
                        self._take(known, step, _FREE[step](self.shop, known))
        self._talk(to_talk)
        if to_merge and (not self._merger.task or self._merger.task.done()):
            self._offer(to_merge)

    def _offer(self, batch: list[TargetState]) -> None:
        if self._alarm:
            self._alarm.cancel()
        is_busy = not self._run.outside and (self._steps or self._unsearched or self.session.unread)
        if is_busy and (delay := self._merger.delay(len(batch))) > 0:
            self._alarm = asyncio.get_running_loop().call_later(delay, self._changed.set)
        else:
            self._held.update(known.id for known in batch)
            self._merger.task = self._start(self._merge(batch))

    def _talk(self, waiting: list[tuple[TargetState, Role]]) -> None:
        """Money goes to cheap attempts before dear ones, and to what matters most. So the free pass comes first."""
        agents, settings = self._agents, self.shop.settings
        seats = settings.agents or settings.jobs or 4
        ready = [pair for pair in waiting if self._is_past_search or pair[0].root.picked]
        if not agents or not ready or self.pause or self._talking >= seats:
            return
        worth = plan.worth(self._run)
        for known, role in sorted(ready, key=lambda pair: (worth(pair[0])[0], pair[0].attempts, worth(pair[0]))):
            if self._talking >= seats or not agents.can_afford(self._talking + 1):
                break
            self._talking += 1
            self._take(known, role, agents.converse(known, role)).add_done_callback(self._fall_silent)

    def _fall_silent(self, _: object) -> None:
        self._talking -= 1

    def _assume(self) -> bool:
        """With nothing else to do and nobody to ask, agents go on under their assumptions about the route."""
        run = self._run
        parked = [k for k in run.everyone.values() if k.is_wanted and k.status == "waiting" and k.inquiry.can_assume()]
        parked = [k for k in parked if self._agents and not (self.pause or k.halted or plan.has_given_up(run, k))]
        for known in parked:
            self.shop.record(events.Assumed(target=known.id))
        return bool(parked)

    async def _search_all(self) -> None:
        """The first pass, in dependency order. A job that has finished its file reads another."""
        run, session = self._run, self.session
        schedule = Schedule(lambda target: (module.file for module in session.baseline.graph.upstream([target.module])))
        reading: set[asyncio.Task[None]] = set()
        schedule.add(known.target for known in run.targets.values() if known.id in self._unsearched)

        async def read(source: Source) -> None:
            try:
                targets = await session.read([source])
            except AskfirstError, OSError:
                raise
            except Exception as error:
                targets, session.broken[source.module.file] = [], report_exception(session, error)
            if targets or source.module.file in session.broken:
                session.enlist(targets, self.shop.journal)
            self._unsearched.update(target.id for target in targets)
            schedule.add(targets)

        async def work(job: int) -> None:
            while (target := schedule.take(job, alone=bool(session.unread))) or session.unread or reading:
                if target and target.id in self._unsearched:
                    self._unsearched.remove(target.id)
                    if plan.next_step(run, known := run.targets[target.id]) == "search":
                        await asyncio.wait([self._take(known, "search", searching.search(self.shop, known))])
                        await self._check_new_proof(known)  # This job's worker still has the file open.
                elif not target and session.unread:
                    reading.add(task := self._start(read(session.unread.popleft())))
                    task.add_done_callback(reading.discard)
                    await asyncio.wait([task])
                elif not target:
                    await asyncio.wait(reading)

        await together(map(work, range(session.pool.jobs)))
        if not run.weighed and any(not known.is_complete for known in run.targets.values()):
            await self._merger.weigh()
        self._is_past_search = True

    async def _merge(self, batch: list[TargetState]) -> None:
        try:
            await self._merger.admit(batch)
        finally:
            self._held.difference_update(known.id for known in batch)

    def _take(self, known: TargetState, name: plan.Step, step: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        """Start `step`, which is the step `name` of `known`. If it fails, that costs the target and never the run."""

        def record_failure(error: Exception) -> None:
            self.shop.record(events.Failed(target=known.id, cause=report_exception(self.session, error), step=name))

        async def guarded() -> None:
            try:
                await step
            except Evicted:
                pass  # The target still needs this step, so it is started again.
            except Crashed as cause:
                if await self._is_lasting(known):
                    record_failure(cause)
            except (GitError, OSError) as cause:
                if await self._is_lasting(known):  # Such as a full disk, which would cost every target in turn.
                    raise AskfirstError(f"The run cannot go on, and can be resumed: {cause}") from None
            except Unavailable as cause:
                self.pause = str(cause)
            except sqlite3.Error:
                raise  # The trace cannot be written, so no failure can be recorded either.
            except Exception as error:
                record_failure(error)

        def release(_: object) -> None:
            step.close()
            known.rest()
            del self._steps[known.id]

        self._steps[known.id] = task = self._start(guarded())
        task.add_done_callback(release)
        return task

    async def _is_lasting(self, known: TargetState) -> bool:
        """For a mishap that says nothing of the target. Unless they keep coming, its step starts again."""
        self._mishaps[known.id] += 1
        if not (is_lasting := self._mishaps[known.id] > _MAX_MISHAPS):
            await asyncio.sleep(0.1 * 4 ** self._mishaps[known.id])
        return is_lasting

    def _start(self, job: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
        task = asyncio.create_task(job)
        self._tasks.add(task)
        task.add_done_callback(self._ended.append)
        task.add_done_callback(lambda _: self._changed.set())
        return task

    @property
    def is_idle(self) -> bool:
        return self._is_idle and not self._changed.is_set()

    async def until(self, condition: Callable[[], object]) -> None:
        """For a companion: wait until the run's state has come to this."""
        async with self._settled:
            await self._settled.wait_for(condition)

    def is_at_rest(self, known: TargetState) -> bool:
        busy = known.id in self._steps or known.id in self._held
        return not busy and plan.next_step(self._run, known) not in ("merge", *_FREE)

    @contextlib.asynccontextmanager
    async def holding(self, known: TargetState) -> AsyncIterator[None]:
        """For a companion: have a target to itself."""
        self.shop.journal.catch_up()
        await self.until(lambda: self.is_at_rest(known))
        self._held.add(known.id)
        try:
            yield
        finally:
            self._held.remove(known.id)
            self._changed.set()
