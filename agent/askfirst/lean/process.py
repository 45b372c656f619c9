"""Child processes that never outlive the task that waits for them."""

import asyncio
import contextlib
import os
import signal
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import psutil

from askfirst import tasks
from askfirst.lean.meter import Meter

OWNER = "ASKFIRST_OWNER"
"""Marks a child with the folder that it works for, so that it can be found after its parent is killed."""

MAX_LINE = 256 * 2**20
_MEMORY_POLL_SECONDS = 0.5


@dataclass(frozen=True)
class Finished:
    status: int
    out: str
    err: str

    @property
    def output(self) -> str:
        return self.out + self.err


async def start(
    argv: Sequence[str | Path], cwd: Path | None, env: Mapping[str, str], stderr: int = asyncio.subprocess.PIPE
) -> asyncio.subprocess.Process:
    """Start a child in a group of its own, out of the reach of the terminal's Ctrl-C."""
    pipe = asyncio.subprocess.PIPE
    return await asyncio.create_subprocess_exec(
        *argv, cwd=cwd, env=env, stdin=pipe, stdout=pipe, stderr=stderr, start_new_session=True, limit=MAX_LINE
    )


async def stop(process: asyncio.subprocess.Process) -> None:
    """Kill a child and all that it started."""
    with contextlib.suppress(ProcessLookupError, PermissionError):
        os.killpg(process.pid, signal.SIGKILL)
    await process.wait()


async def run(
    argv: Sequence[str | Path],
    cwd: Path | None,
    env: Mapping[str, str],
    stdin: str = "",
    on_output: Callable[[str], None] | None = None,
    memory_limit: int | None = None,
) -> Finished:
    """Run `argv` to its end. `on_output` receives its standard output as it arrives, in whole lines.

    The process is killed once it and its descendants hold more than `memory_limit` bytes of private memory.
    """
    process = await start(argv, cwd, env)
    monitors = [asyncio.create_task(_enforce_memory_limit(process, memory_limit))] if memory_limit else []
    try:
        out, err, _ = await tasks.together(
            [_read_stream(process.stdout, on_output), _read_stream(process.stderr), _write_input(process, stdin)]
        )
        await process.wait()
    finally:
        await stop(process)
        await tasks.stop(monitors)
    return Finished(await process.wait(), out or "", err or "")


async def _write_input(process: asyncio.subprocess.Process, text: str) -> None:
    assert process.stdin
    with contextlib.suppress(BrokenPipeError, ConnectionResetError):
        process.stdin.write(text.encode())
        await process.stdin.drain()
    process.stdin.close()


async def _read_stream(stream: asyncio.StreamReader | None, on_output: Callable[[str], None] | None = None) -> str:
    assert stream
    content, reported_size = bytearray(), 0
    while chunk := await stream.read(2**16):
        content += chunk
        if on_output and b"\n" in chunk:
            line_end = content.rindex(b"\n") + 1
            on_output(content[reported_size:line_end].decode(errors="replace"))
            reported_size = line_end
    return content.decode(errors="replace")


async def _enforce_memory_limit(process: asyncio.subprocess.Process, memory_limit: int) -> None:
    with contextlib.suppress(psutil.NoSuchProcess):
        root = psutil.Process(process.pid)
        while Meter([root, *root.children(recursive=True)], memory_limit).memory() <= memory_limit:
            await asyncio.sleep(_MEMORY_POLL_SECONDS)
        await stop(process)


def kill_orphans(owner: Path) -> None:
    """Kill what a dead askfirst process left running in `owner`."""
    orphans = [
        process
        for process in psutil.process_iter(["environ"])
        if (mark := (process.info["environ"] or {}).get(OWNER)) and Path(mark).is_relative_to(owner)
    ]
    for process in orphans:
        with contextlib.suppress(psutil.Error):
            process.kill()
    psutil.wait_procs(orphans, timeout=2)
