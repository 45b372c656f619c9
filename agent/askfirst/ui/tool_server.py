"""The background process behind `askfirst tool`."""

import asyncio
import contextlib
import json
import time
from pathlib import Path

from filelock import FileLock, Timeout

from askfirst.orchestrator.desk import Desk
from askfirst.tasks import wait
from askfirst.ui import shell
from askfirst.ui.callers import Callers

_IDLE_SECONDS = 900
_PROGRESS_SECONDS = 1


def _send_message(writer: asyncio.StreamWriter, message: dict[str, object]) -> None:
    writer.write(json.dumps(message).encode() + b"\n")


async def _relay_progress(call: asyncio.Task[tuple[str, bool]], desk: Desk, writer: asyncio.StreamWriter) -> None:
    """Wait for `call`, and send `writer` each new progress message of `desk` while the project builds."""
    sent = ""
    while not (await asyncio.wait([call], timeout=_PROGRESS_SECONDS))[0]:
        if not desk.run.is_ready and desk.run.progress != sent and not writer.is_closing():
            _send_message(writer, {"progress": (sent := desk.run.progress)})


async def serve(desk: Desk, project: Path) -> None:
    """Until it is told to stop, or has had no call for a quarter of an hour. One project has one server."""
    path, stopped, callers = shell.address(project), asyncio.Event(), Callers()
    calls, last = 0, time.monotonic()

    async def answer(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        nonlocal calls, last
        calls += 1
        try:
            with contextlib.closing(writer), contextlib.suppress(ConnectionError, json.JSONDecodeError):
                request = json.loads(await reader.readline())
                if request["tool"] == shell.STOP:
                    path.unlink(missing_ok=True)
                    await desk.close()
                    stopped.set()
                    text, is_error = "Stopped.", False
                else:
                    desk.run.update_flags(request["flags"])
                    agent = callers.identify_agent(request["agent"], request["pid"])
                    call = asyncio.create_task(desk.call(request["tool"], request["arguments"], agent))
                    await _relay_progress(call, desk, writer)
                    text, is_error = call.result()
                _send_message(writer, {"text": text, "is_error": is_error})
                await writer.drain()
        finally:
            calls, last = calls - 1, time.monotonic()

    with contextlib.suppress(Timeout), FileLock(path.with_suffix(".lock"), timeout=1):
        try:
            async with await asyncio.start_unix_server(answer, path, limit=shell.MAX_REQUEST):
                while not stopped.is_set() and (calls or time.monotonic() < last + _IDLE_SECONDS):
                    await wait(stopped, 10)
        finally:
            path.unlink(missing_ok=True)
            await desk.close()
