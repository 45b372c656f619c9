"""The limits that keep a request from costing more than itself."""

import asyncio
import contextlib
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from typing import Any

import psutil

from askfirst.lean.faults import Stopped, WorkerLost

_TICK = 0.05
_STALL = 1.0
"""A process that uses no CPU for this long is asleep, and its waiting counts as work."""
_GRACE = 2.0
"""How long a cancelled request has to wind down."""


@dataclass
class Meter:
    processes: list[psutil.Process]
    memory_limit: int
    spent: float = 0
    """The CPU seconds of the last request."""

    def memory(self) -> int:
        """Bytes of private memory. Oleans are mapped from disk and shared, so they do not count."""
        with contextlib.suppress(psutil.Error):
            return sum(info.rss - getattr(info, "shared", 0) for p in self.processes for info in [p.memory_info()])
        return 0

    async def watch(
        self, reply: asyncio.Future[Any], seconds: float | None, cancel: Callable[[], Awaitable[None]]
    ) -> None:
        """Wait for a reply that comes within `seconds` of CPU time. `cancel` returns when Lean has given up on it."""
        first = last = self._cpu(0)
        idle = slept = 0.0
        while True:
            await asyncio.wait([reply], timeout=_TICK)
            cpu = self._cpu(last)
            idle = idle + _TICK if cpu == last else 0
            slept += _TICK if idle > _STALL else 0
            self.spent, last = cpu - first + slept, cpu
            if reply.done():
                return
            if self.memory() > self.memory_limit:
                raise WorkerLost(f"Lean used more than {self.memory_limit / 2**30:g} GB of memory")
            if seconds is not None and self.spent > seconds:
                break
        cause = f"timed out after {seconds:g} seconds"
        try:
            async with asyncio.timeout(_GRACE):
                await cancel()
        except TimeoutError, WorkerLost:
            raise WorkerLost(cause) from None
        finally:
            self.spent += self._cpu(last) - last
        raise Stopped(cause)

    def _cpu(self, otherwise: float) -> float:
        with contextlib.suppress(psutil.Error):
            return sum(times.user + times.system for p in self.processes for times in [p.cpu_times()])
        return otherwise
