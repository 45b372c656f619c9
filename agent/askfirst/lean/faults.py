"""The ways in which a request to Lean can come to nothing."""

import contextlib
import functools
from collections.abc import Awaitable, Callable, Coroutine
from typing import Any

import tenacity


class Interrupted(Exception):
    """A request was stopped, and has no result."""


class Stopped(Interrupted):
    """It ran out of time, or could not be answered. The worker goes on."""


class FeatureUnavailable(Stopped):
    """The request needs an optional feature of the worker that does not compile with this version of Lean."""

    def __init__(self, message: str = "This feature of the worker is unavailable with this version of Lean.") -> None:
        super().__init__(message)


class WorkerLost(Interrupted):
    """The process is gone, and with it the goals that it held."""


class Crashed(WorkerLost):
    """It went by itself, or something else killed it. So the request may not be to blame."""

    def __init__(self, message: str = "Lean crashed") -> None:
        super().__init__(message)


despite_crashes = tenacity.retry(
    retry=tenacity.retry_if_exception_type(Crashed), stop=tenacity.stop_after_attempt(3), reraise=True
)
"""For work that needs nothing of the process that it was first given to. It is blamed only if it keeps crashing."""


class Evicted(Exception):
    """The machine that a worker ran on is gone. That says nothing of the request, so its task is run again."""


def persistently[**P, T](task: Callable[P, Awaitable[T]]) -> Callable[P, Coroutine[Any, Any, T]]:
    """Run a task again whenever it is evicted."""

    @functools.wraps(task)
    async def again(*arguments: P.args, **keywords: P.kwargs) -> T:
        while True:
            with contextlib.suppress(Evicted):
                return await task(*arguments, **keywords)

    return again
