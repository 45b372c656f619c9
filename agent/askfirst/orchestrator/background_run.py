"""A run that starts on demand, and stays open for outside agents' calls until it is closed."""

import asyncio
import dataclasses
from collections.abc import Callable, Coroutine
from typing import Any

from askfirst.errors import AskfirstError
from askfirst.orchestrator.launch import Launch
from askfirst.orchestrator.run import Orchestrator
from askfirst.settings import Settings
from askfirst.state import StateFolder, new_name
from askfirst.tasks import stop
from askfirst.workspace.workspace import Workspace

_ENDED = "The run has ended; call again to go on with it."


class BackgroundRun:
    """It resumes the newest run if the files are as that found them, and otherwise starts a new one."""

    def __init__(self, launch: Launch, on_end: Callable[[], None]) -> None:
        """`on_end` is called when a run is about to end, after its last call."""
        self._report, self._on_end = launch.say, on_end
        self._launch = dataclasses.replace(launch, say=self._note_progress, companion=self._attend_run, outside=True)
        self._task: asyncio.Task[object] | None = None
        self._ready: asyncio.Future[Orchestrator]
        self._closing = asyncio.Event()
        self._calls: set[asyncio.Task[Any]] = set()
        self.progress = ""
        """The run's last progress message."""

    @property
    def is_ready(self) -> bool:
        """Whether the project is built, and calls are served."""
        return bool(self._task and not self._task.done() and self._ready.done())

    def update_flags(self, flags: dict[str, Any]) -> None:
        """Override settings with `flags`, from the next time that a run starts."""
        self._launch = dataclasses.replace(self._launch, flags=self._launch.flags | flags)

    async def execute[T](self, work: Callable[[Orchestrator], Coroutine[Any, Any, T]]) -> T:
        """Return the result of `work` on the run, which is started if necessary.

        Once `work` has begun, cancelling the caller does not stop it, so no proof is lost halfway to the trace.
        """
        call = asyncio.create_task(work(await self._ensure_running()))
        self._calls.add(call)
        call.add_done_callback(self._calls.discard)
        await asyncio.wait([call])
        if call.cancelled():
            raise AskfirstError(_ENDED)
        return call.result()

    async def close(self) -> None:
        """End the run, once the calls that have begun are done and what they found has been through the gate."""
        if task := self._task:
            self._closing.set()
            if not self._ready.done():
                await stop([task])
            await asyncio.wait([task])

    async def _ensure_running(self) -> Orchestrator:
        while self._task and not self._task.done() and self._closing.is_set():
            await asyncio.wait([self._task])
        if not self._task or self._task.done():
            self._closing.clear()
            self._ready, self._task, self.progress = asyncio.Future(), asyncio.create_task(self._launch_run()), ""
        task, ready = self._task, self._ready
        either: list[asyncio.Future[Any]] = [task, ready]
        await asyncio.wait(either, return_when=asyncio.FIRST_COMPLETED)
        if task.done() and not task.cancelled():
            task.result()
        if task.done() or self._closing.is_set():
            raise AskfirstError(_ENDED)
        return ready.result()

    async def _launch_run(self) -> object:
        launch = self._launch
        settings = Settings.load(launch.folder, **launch.flags)
        home = StateFolder.of(launch.folder, settings)
        newest = home.newest_run()
        resume = False
        if newest and newest.snapshot and newest.only == tuple(launch.only) and not home.is_alive(newest.id):
            async with Workspace.open(launch.folder, settings, new_name(), launch.say) as workspace:
                resume = workspace.repository.same_files(newest.snapshot, workspace.snapshot(newest.extras).commit)
        return await launch.run(newest if newest and resume else False)

    async def _attend_run(self, orchestrator: Orchestrator) -> None:
        self._ready.set_result(orchestrator)
        try:
            await self._closing.wait()
            if self._calls:
                await asyncio.wait(self._calls)
        finally:
            self._closing.set()
            await stop(self._calls)
            self._on_end()

    def _note_progress(self, message: str) -> None:
        self.progress = message
        self._report(message)
