"""A pool of warm workers, bounded by cores and memory."""

import asyncio
import contextlib
import os
from collections.abc import AsyncIterator, Callable

import psutil

from askfirst.lean.worker import Source, Worker

_TYPICAL_WORKER = 2**30
_WARM_PER_JOB = 8


def affordable_jobs(wanted: int | None) -> int:
    """How many workers may be busy at once: one for each core, unless asked otherwise, as far as memory allows."""
    cores = os.process_cpu_count() or 1
    return max(1, min(wanted or cores, psutil.virtual_memory().available // _TYPICAL_WORKER))


class WorkerPool:
    def __init__(self, new_worker: Callable[[], Worker], jobs: int, memory_limit: int) -> None:
        self.new_worker = new_worker
        self.jobs = jobs
        self._memory_limit = memory_limit
        self._turns = asyncio.Semaphore(jobs)
        self._idle: list[tuple[str, Worker]] = []
        """Workers with their import headers, the longest idle first."""

    @contextlib.asynccontextmanager
    async def lease(self, source: Source, in_passing: bool = False) -> AsyncIterator[Worker]:
        """A worker for `source`: one that has it open, or else one that has its imports, or else a new one.

        One that is wanted `in_passing` takes no other's place, since the files that were read first are needed first.
        """
        header = source.module.header
        async with self._turns:
            suitable = [entry for entry in self._idle if entry[0] == header]
            if suitable:
                self._idle.remove(entry := max(suitable, key=lambda entry: entry[1].holds(source)))
            worker = entry[1] if suitable else self.new_worker()
            try:
                yield worker
            finally:
                self._idle.append((header, worker))
                # A worker that has grown would meet its limit in the middle of someone's proof.
                if worker.memory() > self._memory_limit * 3 // 4:
                    await self._idle.pop()[1].close()
                while len(self._idle) > self.jobs * _WARM_PER_JOB or (len(self._idle) > 1 and self._memory_is_short()):
                    await self._idle.pop(-1 if in_passing else 0)[1].close()

    @contextlib.asynccontextmanager
    async def spare(self) -> AsyncIterator[Worker]:
        """A worker that opens no file, and is not kept."""
        worker = self.new_worker()
        try:
            yield worker
        finally:
            await worker.close()

    def _memory_is_short(self) -> bool:
        return psutil.virtual_memory().available < self.jobs * _TYPICAL_WORKER

    async def close(self) -> None:
        while self._idle:
            await self._idle.pop()[1].close()
