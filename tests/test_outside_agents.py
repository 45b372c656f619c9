"""Several outside agents on one project, and MCP calls that outlast a client's timeout."""

import asyncio
import os
import pty
import shlex
import subprocess
import sys
import sysconfig
from pathlib import Path

import mcp
import pytest

from askfirst import Project
from askfirst.ui.mcp import server
from support import askfirst, make_project, recorded, refusal, write

SOURCE = "opaque f : Nat → Nat\n" + "".join(f"theorem t{n} : f {n} ≤ f {n} + 1 := sorry\n" for n in range(3))
FILES = {"Demo/A.lean": SOURCE, "Demo/Slow.lean": "#eval IO.sleep 2000", "askfirst.toml": "search_seconds = 0"}
EXECUTABLE = Path(sysconfig.get_path("scripts")) / "askfirst"


async def call_until_answered(client, tool, **arguments):
    while "has no result yet" in (text := (await client.call_tool(tool, arguments)).content[0].text):
        pass
    return text


def test_mcp_connections_and_desks_are_answered_in_time_and_keep_to_their_own_targets(tmp_path):
    project = make_project(tmp_path, FILES)
    desk, other_desk, messages = Project(project).desk(), Project(project).desk(), []

    async def note_progress(progress, total, message):
        messages.append(message)

    async def exercise_tools():
        app = server(desk, timeout=0.5)
        async with mcp.Client(app) as first, mcp.Client(app) as second:
            hints = {tool.name: tool.annotations for tool in (await first.list_tools()).tools}
            assert not any(hint.destructive_hint or hint.open_world_hint for hint in hints.values())
            assert (hints["read_file"].read_only_hint, hints["submit_proof"].read_only_hint) == (True, False)
            while not any("Building" in message for message in messages):
                result = await first.call_tool("list_targets", {"refresh": True}, progress_callback=note_progress)
                assert "still building the project" in result.content[0].text
                assert "Call it again" in result.content[0].text
            assert "What works in Lean" in await call_until_answered(first, "list_targets", refresh=True)

            briefs = await asyncio.gather(*(call_until_answered(client, "open_target") for client in (first, second)))
            labels = [brief.split()[1] for brief in briefs]
            assert sorted(labels) == ["t0", "t1"]
            await call_until_answered(first, "state_unknowns", route="Arithmetic.")
            proved = await call_until_answered(first, "submit_proof", proof="by omega")
            assert proved.endswith(f"{labels[0]} is proved.")
            await call_until_answered(first, "state_unknowns", target=labels[1], route="Arithmetic.")
            assert "Call `state_unknowns` first" in await call_until_answered(second, "submit_proof", proof="by omega")

            assert (await other_desk.call("open_target", {}))[0].startswith("# t2")
            assert "t2  (Demo/A.lean:4; open; another agent has it)" in await call_until_answered(first, "list_targets")
            assert "Other agents have all the remaining targets" in await call_until_answered(first, "open_target")
            await other_desk.close()
            assert (await call_until_answered(first, "open_target")).startswith("# t2")

    async def exercise_and_close():
        try:
            await exercise_tools()
        finally:
            await asyncio.gather(desk.close(), other_desk.close())

    asyncio.run(exercise_and_close())
    assert len(recorded(project, "started")) == 2


class ShellAgent:
    """A long-lived process that runs each command in a new shell and session, as coding agents do."""

    PROGRAM = """
import subprocess, sys
for line in sys.stdin:
    done = subprocess.run(line + "true", shell=True, start_new_session=True, capture_output=True, text=True)
    print(" ".join((done.stdout + done.stderr).split()), flush=True)
"""

    def __init__(self, project):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "encoding": "utf-8"}
        self.process = subprocess.Popen([sys.executable, "-P", "-c", self.PROGRAM], cwd=project, **pipes)

    def call(self, *arguments):
        print(shlex.join([str(EXECUTABLE), "tool", *arguments]), file=self.process.stdin, flush=True)
        return self.process.stdout.readline()


def read_terminal_errors(project, *arguments):
    """Return what `askfirst tool` with `arguments` writes to its standard error, if that is a terminal."""
    controller, terminal = pty.openpty()
    with os.fdopen(controller, "rb", buffering=0) as screen, os.fdopen(terminal, "wb") as errors:
        subprocess.run([EXECUTABLE, "tool", *arguments], cwd=project, stderr=errors, check=True)
        os.set_blocking(controller, False)
        return (screen.read() or b"").decode()


def test_shell_callers_are_told_apart_and_no_project_file_is_imported(tmp_path):
    marker = tmp_path / "imported"
    shadows = {f"{name}.py": f"open({str(marker)!r}, 'w')" for name in ("random", "types", "askfirst")}
    project = make_project(tmp_path / "project", FILES | shadows | {"lean-toolchain": "leanprover/lean4:v4.0.0-none"})
    first, second = ShellAgent(project), ShellAgent(project)
    with first.process, second.process:
        try:
            assert "Building" in read_terminal_errors(project, "list_targets", "--allow-other-lean")
            assert first.call("open_target").startswith("# t0")
            assert second.call("open_target").startswith("# t1")
            assert "Nothing blocks a proof" in first.call("state_unknowns", "route=Arithmetic.")
            for caller, options in [(second, []), (first, ["--agent", "sub-agent"])]:
                assert "`state_unknowns` first" in caller.call("submit_proof", "target=t0", "proof=by omega", *options)
            assert first.call("submit_proof", "proof=by omega").endswith("t0 is proved.\n")
        finally:
            askfirst("tool", "stop", "--project", project)
    assert not marker.exists()


@pytest.mark.parametrize("directory", [".", "tmp"])
def test_the_socket_directory_is_never_one_that_the_project_supplies(tmp_path, directory):
    project = make_project(tmp_path, FILES)
    write(project / directory, {f"askfirst-{os.getuid()}/placeholder": ""})
    (project / directory / f"askfirst-{os.getuid()}").chmod(0o700)
    sentence = refusal("tool", "list_targets", "--project", project, env={"TMPDIR": str(project / directory)})
    assert "inside the project's repository" in sentence
