"""Starting, resuming and ending a run."""

import asyncio
import contextlib
import copy
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any

from askfirst.diagnosis.rules import consequences
from askfirst.errors import AskfirstError
from askfirst.lean import sandbox
from askfirst.lean.toolchain import Say
from askfirst.method_book import read_book
from askfirst.orchestrator import provenance
from askfirst.orchestrator.conduct import Hire, conduct, hiring
from askfirst.orchestrator.run import Companion
from askfirst.orchestrator.session import Session
from askfirst.protocol.targets import chosen
from askfirst.report.page import write_report
from askfirst.settings import Settings, merge_settings
from askfirst.state import StateFolder, new_name
from askfirst.trace import events, plan
from askfirst.trace.events import Ending, Event
from askfirst.trace.journal import Journal
from askfirst.trace.state import RunState
from askfirst.workspace.repository import Repository, commit_of
from askfirst.workspace.workspace import Snapshot, Workspace

Watch = Callable[[RunState, Event], None]

_MAX_WIND_DOWN = 600


@dataclass(frozen=True)
class Launch:
    folder: Path
    flags: dict[str, Any]
    """They override the settings, and a resumed run keeps those that it had."""
    only: Sequence[str]
    say: Say
    watch: Watch
    companion: Companion | None = None
    outside: bool = False

    async def run(self, resume: bool | RunState) -> RunState:
        """Run until nothing is left to do. `resume` is the run to go on with, or True for the newest."""
        folder, flags, only = self.folder, self.flags, tuple(self.only)
        home = StateFolder.of(folder, Settings.load(folder, **flags))
        state = (home.newest_run() if resume is True else resume) or RunState(new_name())
        forced = {"model": "none"} if self.outside else {}
        if state.branch:
            if only and only != state.only:
                raise AskfirstError(
                    "A resumed run keeps its targets; drop --only, or drop --resume to start a new run."
                )
            is_signed = provenance.has_signed_flags(home, state)
            stored = provenance.restore_flags(home, f"Run {state.id}", state.flags, flags | forced, is_signed, self.say)
            flags = merge_settings(stored, flags)
        settings = Settings.load(folder, **flags | forced)
        settings.require_approval_for_run(folder)
        if settings.edits != "target":
            raise AskfirstError("Only an experiment lets agents edit freely.")
        if commit_of(Repository(folder).root, "refs/heads/askfirst"):
            raise AskfirstError("Git cannot have the branches askfirst/* beside your branch `askfirst`; rename that.")
        started = events.Started(
            branch=f"askfirst/{state.id}",
            only=state.only or only,
            flags=flags,
            settings=settings.model_dump(mode="json"),
            version=metadata.version("askfirst"),
            lean="",
            mission=settings.read_mission(folder),
            outside=self.outside,
            book=read_book(folder),
        )
        if state.ending == "finished" and not self.companion and not _has_work(state, started):
            state.note = Repository(folder).advance(started.branch, state.head or "")
            return state

        async with contextlib.AsyncExitStack() as stack:
            hire = await self._hiring(stack, settings) if settings.model else None
            workspace = await stack.enter_async_context(Workspace.open(folder, settings, state.id, self.say))
            if reason := sandbox.why_unconfined():
                self.say(f"Lean is not sandboxed: {reason}.")
            provenance.sign_flags(home, state.id, flags)
            trace = stack.enter_context(home.trace())
            for line in trace.list_damage():
                self.say(line)
            provenance.sign_future_approvals(home, trace, state)
            journal = Journal(trace, state.id, consequences)
            journal.memory.answers = provenance.select_repeatable_answers(home, trace)
            journal.watchers.append(self.watch)
            journal.record(started.model_copy(update={"lean": workspace.toolchain.version}))
            ending: Ending = "failed"
            note = None
            try:
                ending, note = await self._within_time_limit(workspace, settings, journal, hire)
            except asyncio.CancelledError:
                ending = "interrupted"
                raise
            finally:
                journal.record(events.Ended(how=ending, note=note))
                if journal.state.snapshot:
                    write_report(home, journal.state.id, journal.history())
        return journal.state

    async def _hiring(self, stack: contextlib.AsyncExitStack, settings: Settings) -> Hire:
        """The prompts, the prices and the key are checked before anything is built."""
        from askfirst.agents.client import Client
        from askfirst.agents.prompts import Prompts

        prompts = Prompts(self.folder / settings.prompts)
        return hiring(await stack.enter_async_context(Client.open(settings)), prompts)

    async def _within_time_limit(
        self, workspace: Workspace, settings: Settings, journal: Journal, hire: Hire | None
    ) -> tuple[Ending, str | None]:
        """Work stops a little early, so that the gate can take what was found."""
        limit, now, state = settings.time_limit, asyncio.get_running_loop().time(), journal.state
        deadline = now + limit - min(limit / 5, _MAX_WIND_DOWN) if limit else None
        snapshot = Snapshot(commit=state.snapshot, extras=state.extras) if state.snapshot else None
        only = () if state.mission else state.only
        try:
            async with (
                asyncio.timeout(limit),
                Session.open(workspace, settings, snapshot, only, self.outside) as session,
            ):
                if state.only or state.mission or self.companion:
                    await session.scan_for(state.only)
                else:
                    await session.scan_first({known.target.file for known in state.targets.values()})
                targets = chosen(session.targets, state.only)
                return await conduct(session, targets, settings, journal, hire, self.companion, deadline)
        except TimeoutError:
            return "time-limit", None


def _has_work(finished: RunState, started: events.Started) -> bool:
    state = copy.deepcopy(finished)
    state.apply(0, started)
    return state.mission != finished.mission or any(plan.next_step(state, known) for known in state.everyone.values())
