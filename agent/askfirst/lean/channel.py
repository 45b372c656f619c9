"""One worker process, and the lines that pass to and from it."""

import asyncio
import contextlib
import json
import secrets
from typing import Any, Protocol

import psutil

from askfirst.lean import process
from askfirst.lean.faults import Crashed, Stopped, WorkerLost
from askfirst.lean.meter import Meter


class Link(Protocol):
    """To one worker process, here or elsewhere."""

    @property
    def spent(self) -> float:
        """The CPU seconds of the last request."""

    @property
    def alive(self) -> bool: ...

    def memory(self) -> int: ...

    async def close(self) -> None: ...

    async def ask(self, request: dict[str, Any], seconds: float | None) -> dict[str, Any]: ...


class Channel:
    def __init__(self, child: asyncio.subprocess.Process, memory_limit: int) -> None:
        self._child = child
        self._meter = Meter([], memory_limit)

    async def connect(self) -> None:
        """Wait for the worker's greeting, and find its process, which a sandbox puts under others."""
        await self._reply(b"ready")
        try:
            outermost = psutil.Process(self._child.pid)
            self._meter.processes = outermost.children(recursive=True)[-1:] or [outermost]
        except psutil.NoSuchProcess:
            raise Crashed from None

    @property
    def spent(self) -> float:
        return self._meter.spent

    @property
    def alive(self) -> bool:
        return self._child.returncode is None

    def memory(self) -> int:
        return self._meter.memory()

    async def close(self) -> None:
        await process.stop(self._child)

    async def ask(self, request: dict[str, Any], seconds: float | None) -> dict[str, Any]:
        """The reply, if it comes within `seconds` of CPU time. A late reply is never returned."""
        self._meter.spent = 0
        if not self.alive:
            raise Crashed
        token = secrets.token_hex(8)
        self._send(f"{token} {json.dumps(request, ensure_ascii=False)}")
        reply = asyncio.ensure_future(self._reply(token.encode()))

        async def cancel() -> None:
            self._send("cancel")
            await reply

        try:
            await self._meter.watch(reply, seconds, cancel)
            result: dict[str, Any] = json.loads(reply.result())
        except WorkerLost, asyncio.CancelledError:
            reply.cancel()
            await self.close()
            raise
        if "fault" in result:
            raise Stopped(result["fault"])
        return result

    def _send(self, line: str) -> None:
        assert self._child.stdin
        self._child.stdin.write(line.encode(errors="replace") + b"\n")

    async def _reply(self, token: bytes) -> bytes:
        """Lean code can print, so only a line with the request's token is its reply."""
        assert self._child.stdout
        with contextlib.suppress(ValueError):  # a line past the stream's limit
            while line := await self._child.stdout.readline():
                if line.startswith(token) and line.endswith(b"\n"):
                    return line[len(token) :]
        raise Crashed
