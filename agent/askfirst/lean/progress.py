"""Progress messages for a Lake build, made from the job counts in its output."""

import asyncio
import contextlib
import re
import time
from collections.abc import AsyncIterator, Callable

from askfirst.lean.toolchain import Say
from askfirst.tasks import stop

_INTERVAL_SECONDS = 3.0
_IDLE_INTERVAL_SECONDS = 20.0
_JOB_COUNTS = re.compile(r"^[✖⚠ℹ✔] \[(\d{1,9})/(\d{1,9})\]", re.MULTILINE)


@contextlib.asynccontextmanager
async def report_progress(say: Say) -> AsyncIterator[Callable[[str], None]]:
    """Yield a callback for Lake's output, and pass the newest job count in that output to `say`.

    There is at most one message per `_INTERVAL_SECONDS`, so a short build has none. While the count stays the same
    there is one per `_IDLE_INTERVAL_SECONDS`, so that a client can tell a slow job from a hung process.
    """
    started_at, status = time.monotonic(), "the first jobs are running"

    def parse_output(lines: str) -> None:
        nonlocal status
        for finished_count, total_count in _JOB_COUNTS.findall(lines):
            status = f"{finished_count} of {total_count} jobs done"

    async def report_periodically() -> None:
        reported_status, reported_at = "", started_at
        while True:
            await asyncio.sleep(_INTERVAL_SECONDS)
            if status != reported_status or time.monotonic() - reported_at >= _IDLE_INTERVAL_SECONDS:
                reported_status, reported_at = status, time.monotonic()
                say(f"Building: {status} ({reported_at - started_at:.0f} s).")

    reporter = asyncio.create_task(report_periodically())
    try:
        yield parse_output
    finally:
        await stop([reporter])
