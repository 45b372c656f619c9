"""Running coroutines side by side."""

import asyncio
import contextlib
from collections.abc import Awaitable, Collection, Iterable
from typing import Any

_AGAIN = 0.1


async def together[T](jobs: Iterable[Awaitable[T]]) -> list[T]:
    """All the results, in order. The first error stops the rest and is raised as itself, not in a group."""
    tasks = [asyncio.ensure_future(job) for job in jobs]
    try:
        return await asyncio.gather(*tasks)
    finally:
        await stop(tasks)


async def wait(event: asyncio.Event, seconds: float) -> None:
    """Until the event is set, or the time is up."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            await event.wait()


async def stop(tasks: Collection[asyncio.Task[Any]]) -> None:
    """Cancel tasks, each only once, and wait until they have wound down."""
    timer: asyncio.TimerHandle | None = None

    def cancel(running: list[asyncio.Task[Any]]) -> None:
        """A task also counts as cancelling while a timeout inside it expires, so it is looked at again."""
        nonlocal timer
        for task in running:
            if not task.cancelling():
                task.cancel()
        timer = asyncio.get_running_loop().call_later(_AGAIN, cancel, running)

    cancel(list(tasks))
    try:
        await asyncio.gather(*tasks, return_exceptions=True)
    finally:
        if timer:
            timer.cancel()
