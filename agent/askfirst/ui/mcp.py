"""The agents' tools over the Model Context Protocol, on standard input and output."""

import asyncio
import contextlib
import json
import os
import threading
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass, field
from importlib import metadata
from typing import Any

import mcp_types as types
from mcp.server import Server, ServerRequestContext
from mcp.server.stdio import stdio_server

from askfirst.orchestrator.claims import OutsideAgent
from askfirst.orchestrator.desk import Desk

_MAX_INSTRUCTIONS = 2048
"""Claude Code reads no more of them. The sections beyond come with the first list of targets."""
_RESPONSE_SECONDS = 45
"""Clients on the TypeScript SDK give a call 60 s, whatever progress it reports."""
_PROGRESS_SECONDS = 2
_READ_ONLY_TOOLS = ("list_targets", "ask_lean", "read_file")


@dataclass
class Connection:
    """The state of one client."""

    unsent_instructions: str
    agent: OutsideAgent = field(default_factory=OutsideAgent)
    overdue_calls: dict[str, asyncio.Future[tuple[str, bool]]] = field(default_factory=dict)
    """The calls that were answered before they had a result, by tool and arguments. Repeating one resumes the wait."""

    def cancel_overdue_calls(self) -> None:
        """Stop waiting for their results. A call that has begun work on its target still finishes."""
        while self.overdue_calls:
            self.overdue_calls.popitem()[1].cancel()


def server(
    desk: Desk, desk_loop: asyncio.AbstractEventLoop | None = None, timeout: float = _RESPONSE_SECONDS
) -> Server[Connection]:
    """Return a server that answers each call within `timeout` seconds. `desk` runs on `desk_loop`, or on its own."""
    whole = desk.instructions
    first = whole[:_MAX_INSTRUCTIONS].rpartition("\n## ")[0] if whole[_MAX_INSTRUCTIONS:] else whole

    def get_desk_loop() -> asyncio.AbstractEventLoop:
        return desk_loop or asyncio.get_running_loop()

    @contextlib.asynccontextmanager
    async def open_connection(_: Server[Connection]) -> AsyncIterator[Connection]:
        connection = Connection(whole[len(first) :])
        try:
            yield connection
        finally:
            connection.cancel_overdue_calls()
            get_desk_loop().call_soon_threadsafe(desk.remove_agent, connection.agent)

    async def list_tools(context: ServerRequestContext[Connection], params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=list(map(_annotate_tool, desk.tools)))

    async def call_tool(
        context: ServerRequestContext[Connection], params: types.CallToolRequestParams
    ) -> types.CallToolResult:
        connection, arguments = context.lifespan_context, params.arguments or {}
        key = json.dumps([params.name, arguments], sort_keys=True)
        if not (call := connection.overdue_calls.pop(key, None)):
            connection.cancel_overdue_calls()
            work = desk.call(params.name, arguments, connection.agent)
            call = asyncio.wrap_future(asyncio.run_coroutine_threadsafe(work, get_desk_loop()))
        await _wait_with_progress(call, context, desk, timeout)
        if not call.done():
            connection.overdue_calls[key] = call
            advice = f"`{params.name}` has no result yet. Call it again with the same arguments to keep waiting."
            return _create_result(f"{desk.describe_progress()} {advice}", False)
        text, is_error = call.result()
        if params.name == "list_targets" and not is_error:
            text, connection.unsent_instructions = f"{text}\n{connection.unsent_instructions}".rstrip(), ""
        return _create_result(text, is_error)

    return Server(
        "askfirst",
        version=metadata.version("askfirst"),
        instructions=first,
        lifespan=open_connection,
        on_list_tools=list_tools,
        on_call_tool=call_tool,
    )


def _annotate_tool(definition: dict[str, Any]) -> types.Tool:
    """Return the tool of `definition`, with hints: no tool changes the user's files or reaches beyond the machine."""
    is_read_only = definition["name"] in _READ_ONLY_TOOLS
    hints = types.ToolAnnotations(
        read_only_hint=is_read_only, destructive_hint=False, idempotent_hint=is_read_only, open_world_hint=False
    )
    return types.Tool(**definition, annotations=hints)


def _create_result(text: str, is_error: bool) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(type="text", text=text)], is_error=is_error)


async def _wait_with_progress(
    call: asyncio.Future[Any], context: ServerRequestContext[Connection], desk: Desk, timeout: float
) -> None:
    """Wait for `call` for at most `timeout` seconds, and send the client of `context` the progress of `desk`."""
    start_time = time.monotonic()
    try:
        while not call.done() and (remaining := start_time + timeout - time.monotonic()) > 0:
            await asyncio.wait([call], timeout=min(remaining, _PROGRESS_SECONDS))
            if not call.done():
                await context.session.report_progress(time.monotonic() - start_time, None, desk.describe_progress())
    except asyncio.CancelledError:
        call.cancel()
        raise


async def serve(desk: Desk) -> None:
    """Serve `desk` from a thread of its own, so that its blocking steps, such as copying a build, delay no response."""
    desk_loop = asyncio.new_event_loop()
    threading.Thread(target=desk_loop.run_forever, daemon=True).start()
    app = server(desk, desk_loop)

    async def close_desk() -> None:
        await asyncio.wrap_future(asyncio.run_coroutine_threadsafe(desk.close(), desk_loop))

    async with stdio_server() as (reading, writing):
        try:
            await app.run(reading, writing, app.create_initialization_options())
        except asyncio.CancelledError:
            await close_desk()
            os._exit(130)  # The SDK reads its input in a thread, which nothing but the end of that input stops.
        finally:
            await close_desk()
