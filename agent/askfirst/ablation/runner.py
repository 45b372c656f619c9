"""Running an experiment's jobs, each as a run of its own with no memory, within the one budget."""

import asyncio
from collections.abc import Callable
from dataclasses import dataclass, field
from importlib import metadata
from typing import TYPE_CHECKING, Any

from askfirst.ablation.design import Design, Job
from askfirst.ablation.trials import Trial, trials_of
from askfirst.diagnosis.rules import consequences
from askfirst.orchestrator.conduct import Hire, conduct, hiring
from askfirst.orchestrator.session import Session
from askfirst.protocol.methods import Book
from askfirst.settings import Settings
from askfirst.tasks import together
from askfirst.trace import events
from askfirst.trace.journal import Journal
from askfirst.trace.memory import Memory
from askfirst.trace.state import RunState, fold
from askfirst.trace.store import Trace
from askfirst.work.shop import Shop
from askfirst.workspace.workspace import Workspace

if TYPE_CHECKING:
    from askfirst.agents.client import Client
    from askfirst.agents.prompts import Prompts

Watch = Callable[[int, int, list[Trial]], None]
"""Is given the jobs that are done, all the jobs, and the trials of the last one."""

_TRIES = 2
_ROUNDING = 1e-9


@dataclass
class Runner:
    design: Design
    session: Session
    trace: Trace
    client: Client | None
    prompts: Prompts | None
    watch: Watch
    book: Book
    results: dict[Job, list[Trial]] = field(default_factory=dict)
    spent: dict[str, tuple[float, float]] = field(default_factory=dict)
    """By run: what it has cost, and what it may have cost besides."""
    is_out_of_money: bool = False
    pause: str | None = None

    def __post_init__(self) -> None:
        self._blocks = list(self.design.blocks())
        self._total = sum(map(len, self._blocks))
        self._targets = {target.id: target for target in self.session.targets}
        self._held: dict[Job, float] = {}
        self._retries = {job: self._look_back(job) for block in self._blocks for job in block}

    async def run(self) -> None:
        """A block starts only if the budget holds the worst case of all its jobs."""
        settings, room = self.session.settings, asyncio.Condition()
        queue = [(block, job) for block in self._blocks for job in block if job not in self.results]

        async def take() -> Job | None:
            async with room:
                while queue and not self.pause and queue[0][1] not in self._held:
                    jobs = [job for job in queue[0][0] if job not in self.results]
                    if self._hold(jobs):
                        break
                    if not self._held:
                        self.is_out_of_money = True
                        return None
                    await room.wait()
                return queue.pop(0)[1] if queue and not self.pause else None

        async def work() -> None:
            while job := await take():
                await self._see_through(job)
                async with room:
                    del self._held[job]
                    room.notify_all()
                self.watch(len(self.results), self._total, self.results.get(job, []))

        self.watch(len(self.results), self._total, [])
        has_agents = any(arm.agents_work for arm in self.design.arms.values())
        await together(
            work() for _ in range(settings.agents or settings.jobs or (4 if has_agents else self.session.pool.jobs))
        )

    def _hold(self, jobs: list[Job]) -> bool:
        needs = {job: max(0, self.design.ceiling(job) - sum(self.spent.get(self._run_id(job), ()))) for job in jobs}
        others = sum(need for job, need in self._held.items() if job not in needs)
        left = self.session.settings.budget - sum(map(sum, self.spent.values())) - others
        if sum(needs.values()) > max(0, left) + _ROUNDING:
            return False
        self._held |= needs
        return True

    def _run_id(self, job: Job) -> str:
        return job.run_id(self._retries[job])

    def _look_back(self, job: Job) -> int:
        """Take in what the trace has of a job. Gives the number of the try that is to run, if any is."""
        for retry in range(_TRIES):
            history = self.trace.history(job.run_id(retry))
            if not history or not self._note(job, fold(job.run_id(retry), history), history):
                break
        return retry

    def _note(self, job: Job, run: RunState, history: list[tuple[float, events.Event]]) -> bool:
        """Whether it was lost, and deserves another try."""
        run.apply(0, events.Ended(how=run.ending or "interrupted"))  # Counts a call that a kill cut short.
        self.spent[run.id] = run.cost, run.unconfirmed
        if run.ending != "finished":
            return False
        trials = trials_of(job.arm, job.repeat, run, [event for _, event in history], self.design.refuted)
        if trials[0].lost and run.id != job.run_id(_TRIES - 1):
            return True
        self.results[job] = trials
        return False

    async def _see_through(self, job: Job) -> None:
        while True:
            journal = await self._try(job)
            if not self._note(job, journal.state, history := journal.history()):
                return
            self._retries[job] += 1
            if not self._hold([job]):
                self.results[job] = trials_of(job.arm, job.repeat, journal.state, [e for _, e in history], ())
                return

    async def _try(self, job: Job) -> Journal:
        session, arm, ceiling = self.session, self.design.arms[job.arm], self.design.ceiling(job)
        base = session.settings
        same: dict[str, Any] = {"budget": ceiling, "target_budget": ceiling, "replay": "off", "mission": None}
        same |= {"model": base.model if arm.agents_work else None} | ({} if arm.search else {"search_seconds": 0})
        scaled = base.model_copy(update={"target_time": base.target_time * len(job.targets)})
        settings = Settings.model_validate(arm.apply_to(scaled) | same)
        given = [(id, advice) for id in job.targets if arm.answers for advice in self.design.answers.get(id, ())]
        told = [events.Answered(target=id, id="", question=said.question, text=said.text) for id, said in given]
        journal = Journal(self.trace, self._run_id(job), consequences, Memory(told))
        journal.record(
            events.Started(
                branch="",
                only=(),
                flags={},
                settings=settings.model_dump(mode="json"),
                version=metadata.version("askfirst"),
                lean=session.workspace.toolchain.version,
                book=self.book,
                holds_vacuous_proofs=False,
            )
        )
        journal.record(events.Weighed(dependants={}, stages={}, spoken_of=()))
        hire = self._hiring(settings) if arm.agents_work else None
        ending, note = await conduct(session, [self._targets[id] for id in job.targets], settings, journal, hire)
        self.pause = note if ending == "paused" else self.pause
        journal.record(events.Ended(how=ending, note=note))
        return journal

    def _hiring(self, settings: Settings) -> Hire:
        from askfirst.ablation.free import FreeAgents

        assert self.client and self.prompts
        usual = hiring(self.client.under(settings), self.prompts)

        def freely(shop: Shop, workspace: Workspace) -> FreeAgents:
            return FreeAgents(**vars(usual(shop, workspace)), session=self.session)

        return usual if settings.edits == "target" else freely
