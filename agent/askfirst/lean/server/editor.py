"""One language server, with one document in it, under the same limits as a worker."""

import asyncio
import contextlib
import re
import secrets
from collections.abc import Awaitable
from dataclasses import dataclass
from typing import Any

import psutil
from leanclient.aio import AsyncLeanLSPClient, LeanClientError

from askfirst.lean.faults import Crashed, WorkerLost
from askfirst.lean.lake import Lake
from askfirst.lean.meter import Meter
from askfirst.lean.splice import offset_of, position_of
from askfirst.lean.wire import Position
from askfirst.record import encodable

_MARK = "ASKFIRST_SERVER"
_FOR_EVER = 1e7
_NO_LINE_END = re.compile("[\r\v\f\x1c-\x1e\x85\u2028\u2029]")
"""The client takes these for the end of a line, and Lean does not."""
_SEVERITIES = {1: "error", 2: "warning"}


@dataclass(frozen=True)
class Said:
    """A diagnostic, at an offset in the document."""

    at: int
    severity: str
    text: str
    code: str | None


class Editor:
    def __init__(self, lake: Lake, memory_limit: int) -> None:
        self._mark = secrets.token_hex(8)
        command = lake.server_command({_MARK: self._mark})
        self._client = AsyncLeanLSPClient(str(lake.folder), 1, _FOR_EVER, check_version=False, server_command=command)
        self._root: psutil.Process | None = None
        self._file = self._text = ""
        self.meter = Meter([], memory_limit)

    async def start(self) -> None:
        await self._call(self._client.start())
        for child in psutil.Process().children():
            with contextlib.suppress(psutil.Error):
                self._root = child if child.environ().get(_MARK) == self._mark else self._root

    @property
    def alive(self) -> bool:
        return bool(self._client.alive)

    async def close(self) -> None:
        """The process that elaborates a file is in a group of its own, out of the client's reach."""
        for process in self._processes():
            with contextlib.suppress(psutil.Error):
                process.kill()
        await self._client.close()

    async def show(self, file: str, above: str, rest: str, seconds: float | None) -> list[Said]:
        """What Lean says of `rest`. The text `above` it is elaborated once, and is not counted."""
        if file != self._file or not self._text.startswith(above):
            await self._timed(file, above, "", None)
            self.meter.processes = self._processes()
        said = await self._timed(file, above, rest, seconds)
        return [one for one in said if one.at >= len(above)]

    async def goals(self, start: int, stop: int) -> tuple[bool, list[str], bool]:
        """Of the sorry between these offsets: whether it is a tactic, what it closes, and if other goals are open."""
        here, there = self._place(start), self._place(stop)
        term = await self._call(self._client.term_goal(self._file, *here))
        first, last = (term["range"]["start"], term["range"]["end"]) if term else ({}, {})
        if term and first["line"] == last["line"] and last["character"] - first["character"] == stop - start:
            return False, [term["goal"]], False
        before, after = [(await self._call(self._client.goal(self._file, *place))).goals for place in (here, there)]
        return True, before[: len(before) - len(after)], bool(after)

    async def name_at(self, offset: int) -> str | None:
        hover = await self._call(self._client.hover(self._file, *self._place(offset)))
        match = re.match(r"```lean\n@?(\S+?)(?:\.\{|\s)", hover["contents"]["value"] if hover else "")
        return match[1] if match else None

    def _place(self, offset: int) -> tuple[int, int]:
        line, column = position_of(self._text, offset)
        return line - 1, column

    def _processes(self) -> list[psutil.Process]:
        with contextlib.suppress(psutil.Error):
            return [self._root, *self._root.children(recursive=True)] if self._root else []
        return []

    async def _timed(self, file: str, above: str, rest: str, seconds: float | None) -> list[Said]:
        reply, spent = asyncio.ensure_future(self._elaborate(file, above + rest)), self.meter.spent

        async def cancel() -> None:
            """Lean gives up on a text when it is sent another."""
            reply.cancel()
            await self._elaborate(file, above)

        try:
            await self.meter.watch(reply, seconds, cancel)
            return reply.result()
        except WorkerLost, asyncio.CancelledError:
            reply.cancel()
            await self.close()
            raise
        finally:
            self.meter.spent = spent + self.meter.spent * (seconds is not None)

    async def _elaborate(self, file: str, text: str) -> list[Said]:
        self._file, self._text = file, text
        await self._call(self._client.open(file, encodable(_NO_LINE_END.sub(" ", text))))
        report = await self._call(self._client.diagnostics(file))
        return sorted(map(self._said, report.items), key=lambda one: one.at)

    def _said(self, item: dict[str, Any]) -> Said:
        start = item["range"]["start"]
        at = offset_of(self._text, Position(start["line"] + 1, start["character"]))
        return Said(at, _SEVERITIES.get(item.get("severity", 1), "information"), item["message"], item.get("code"))

    async def _call[T](self, request: Awaitable[T]) -> T:
        try:
            return await request
        except LeanClientError as cause:
            await self.close()
            raise Crashed(f"Lean's language server stopped: {str(cause).partition(chr(10))[0]}") from None
