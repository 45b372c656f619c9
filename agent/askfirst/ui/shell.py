"""The agents' tools as shell commands. A background process keeps Lean warm between them, behind a private socket."""

import hashlib
import json
import os
import re
import socket
import stat
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from askfirst.errors import AskfirstError
from askfirst.paths import find_repository_root

MAX_REQUEST = 1_000_000
STOP = "stop"
_LISTS = ("proofs", "names", "dead_ends", "unknowns", "queries")
_START_SECONDS = 30


def address(project: Path) -> Path:
    """Return the path of the socket for `project`: in the temporary directory, since it has to be short."""
    folder = Path(tempfile.gettempdir()) / f"askfirst-{os.getuid()}"
    if folder.resolve().is_relative_to(find_repository_root(project)):
        raise AskfirstError(
            f"{folder} is inside the project's repository, which could supply it; set TMPDIR to another."
        )
    folder.mkdir(mode=0o700, exist_ok=True)
    about = folder.lstat()
    if about.st_uid != os.getuid() or stat.S_IMODE(about.st_mode) != 0o700 or not stat.S_ISDIR(about.st_mode):
        raise AskfirstError(f"{folder} is not a folder of yours alone; remove it, or set TMPDIR.")
    return folder / hashlib.sha256(bytes(project)).hexdigest()[:16]


def arguments(words: Sequence[str]) -> dict[str, Any]:
    """From a JSON object, `-` for one on standard input, or `key=value` words, where a value `-` is standard input."""

    def piped(value: str) -> str:
        return (
            sys.stdin.buffer.read(MAX_REQUEST + 1).decode("utf-8-sig", "replace").replace("\r\n", "\n")
            if value == "-"
            else value
        )

    def parsed(text: str) -> Any:
        try:
            return json.loads(text, strict=False)
        except (ValueError, RecursionError) as error:
            raise AskfirstError(f"The arguments are not valid JSON, or are longer than 1 MB: {error}.") from None

    given: dict[str, Any] = {}
    for word in words:
        key, equals, value = word.partition("=")
        if not (equals and key.isidentifier()):
            if not word.lstrip().startswith(("{", "-")) or not isinstance(whole := parsed(piped(word)), dict):
                raise AskfirstError(f"`{word[:40]}` is neither key=value nor a JSON object.")
            given |= whole
        elif key in _LISTS:
            value = piped(value)
            items = parsed(value) if value.lstrip().startswith(("[{", '["', "[]", "{", "[\n", "[ ")) else value
            given[key] = [*given.get(key, ()), *(items if isinstance(items, list) else [items])]
        else:
            given[key] = piped(value)
    return given


def call(
    project: Path,
    tool: str,
    given: dict[str, Any],
    agent: str | None,
    flags: dict[str, Any],
    say: Callable[[str], None],
) -> tuple[str, bool]:
    """Return the result of `tool` on the arguments `given`, and whether it is an error.

    `agent` is the caller's name, if it has one. `flags` override settings from the next time that a run starts.
    `say` is given the build's progress messages.
    """
    if agent and not re.fullmatch(r"[\w.-]{1,64}", agent):
        raise AskfirstError(f"--agent should have 1 to 64 letters, digits, `_`, `.` or `-`, but it is {agent!r}.")
    fields = {"tool": tool, "arguments": given, "agent": agent, "pid": os.getpid(), "flags": flags}
    request = json.dumps(fields).encode() + b"\n"
    if len(request) > MAX_REQUEST:
        raise AskfirstError("The arguments are longer than the limit of 1 MB.")
    if not (connection := _connect(project, flags, start=tool != STOP)):
        return "No tool server is running.", False
    with connection, connection.makefile("rb") as replies:
        connection.sendall(request)
        for reply in map(json.loads, replies):
            if "progress" not in reply:
                return reply["text"], reply["is_error"]
            say(reply["progress"])
    raise AskfirstError("The tool server stopped before it answered; call again to go on.")


def _connect(project: Path, flags: dict[str, Any], start: bool) -> socket.socket | None:
    path, server, deadline = address(project), None, time.monotonic() + _START_SECONDS
    log = path.with_suffix(".log")
    while time.monotonic() < deadline:
        connection = socket.socket(socket.AF_UNIX)
        if connection.connect_ex(str(path)) == 0:
            return connection
        connection.close()
        if not start:
            return None
        if server and server.poll():
            raise AskfirstError(log.read_text(encoding="utf-8").strip().rpartition("\n")[2].removeprefix("askfirst: "))
        if not server or server.poll() == 0:
            with log.open("wb") as errors:
                # With -P, no file in the working directory, which is usually the project's, can shadow a module.
                command = [sys.executable, "-P", "-m", "askfirst", "tool-server", str(project), json.dumps(flags)]
                server = subprocess.Popen(
                    command, stdin=subprocess.DEVNULL, stdout=errors, stderr=errors, start_new_session=True
                )
        time.sleep(0.05)
    raise AskfirstError(f"The tool server did not start; {log} may say why.")
