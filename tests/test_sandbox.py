"""The sandbox's mechanisms, the choice between them, and the refusal to run a project's code without one."""

import json
import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path

import pytest

from askfirst import AskfirstError, Project
from askfirst.lean import sandbox
from askfirst.lean.sandbox import Sandbox
from support import make_project, write

PROBE = """
import json, os, socket, sys, tempfile
root, tcp_port, udp_port, pid = sys.argv[1], *map(int, sys.argv[2:])
operations = {
    "read readable": lambda: open(f"{root}/readable/file").read(),
    "write writable": lambda: open(f"{root}/writable/new", "w"),
    "temporary file": lambda: tempfile.mkstemp(dir=os.environ["TMPDIR"]),
    "write readable": lambda: open(f"{root}/readable/file", "a"),
    "truncate readable": lambda: os.truncate(f"{root}/readable/file", 0),
    "link readable": lambda: os.link(f"{root}/readable/file", f"{root}/writable/link"),
    "chmod private": lambda: os.chmod(f"{root}/private/file", 0o666),
    "read private": lambda: open(f"{root}/private/file").read(),
    "write private": lambda: open(f"{root}/private/new", "w"),
    "tcp": lambda: socket.create_connection(("127.0.0.1", tcp_port), 5),
    "udp": lambda: socket.socket(type=socket.SOCK_DGRAM).sendto(b"x", ("127.0.0.1", udp_port)),
    "unix": lambda: socket.socket(socket.AF_UNIX).connect("../private/socket"),
    "environment": lambda: open(f"/proc/{pid}/environ").read(),
}
succeeded = []
for name, operation in operations.items():
    try:
        operation()
        succeeded.append(name)
    except OSError:
        pass
print(json.dumps(succeeded))
"""


@pytest.mark.parametrize("switch", ["on", "landlock", "off"])
def test_a_confined_process_reaches_only_the_listed_paths(tmp_path, monkeypatch, switch):
    """With the switch off every operation succeeds, which shows that the probe is real."""
    monkeypatch.setenv("ASKFIRST_SANDBOX", switch)
    monkeypatch.chdir(tmp_path)
    write(tmp_path, {"readable/file": "text", "private/file": "secret", "writable/file": ""})
    (tmp_path / "private/file").chmod(0o600)
    python, cwd = Path(sys.executable).resolve(), tmp_path / "writable"
    policy = Sandbox((Path(sys.base_prefix).resolve(), tmp_path / "readable"), (cwd,))
    with (
        socket.create_server(("127.0.0.1", 0)) as tcp,
        socket.socket(type=socket.SOCK_DGRAM) as udp,
        socket.create_server("private/socket", family=socket.AF_UNIX),
    ):
        udp.bind(("127.0.0.1", 0))
        udp.setblocking(False)
        arguments = map(str, [tmp_path, tcp.getsockname()[1], udp.getsockname()[1], os.getpid()])
        command = policy.wrap([python, "-I", "-S", "-c", PROBE, *arguments], cwd)
        succeeded = set(json.loads(subprocess.check_output(command, cwd=cwd, env={"TMPDIR": str(tmp_path)})))
        # These two can report success and have no effect.
        succeeded -= {"udp", "chmod private"}
        try:
            succeeded.add(udp.recv(1) and "udp")
        except BlockingIOError:
            assert switch != "off"
    if (tmp_path / "private/file").stat().st_mode & 0o077:
        succeeded.add("chmod private")
    if switch == "off":
        assert len(succeeded) == 13
    else:
        assert succeeded == {"read readable", "write writable", "temporary file"}


def test_a_build_under_landlock_cannot_leave_its_process_group(tmp_path, monkeypatch):
    monkeypatch.setenv("ASKFIRST_SANDBOX", "landlock")
    policy = Sandbox((Path(sys.base_prefix).resolve(),), (tmp_path,))
    command = policy.wrap([Path(sys.executable).resolve(), "-I", "-S", "-c", "import os; os.setsid()"], tmp_path)
    assert "PermissionError" in subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stderr


@pytest.mark.parametrize("switch", ["on", "landlock"])
def test_the_launcher_loads_no_library_from_a_build_directory(tmp_path, monkeypatch, switch):
    monkeypatch.setenv("ASKFIRST_SANDBOX", switch)
    command = Sandbox((), (tmp_path,)).wrap(["/usr/bin/env"], tmp_path, {"LD_LIBRARY_PATH": str(tmp_path)})
    write(tmp_path, dict.fromkeys(["libcap.so.2", "libm.so.6"], "Neither launcher can start with these."))
    assert f"LD_LIBRARY_PATH={tmp_path}" in subprocess.check_output(command, cwd=tmp_path, env={}, text=True).split()


def test_landlock_is_chosen_where_bubblewrap_does_not_work(tmp_path, monkeypatch):
    write(tmp_path, {"bwrap": "#!/bin/sh\necho 'No permissions to create a namespace' >&2\nexit 1\n"})
    (tmp_path / "bwrap").chmod(0o755)
    monkeypatch.delenv("ASKFIRST_SANDBOX", raising=False)
    monkeypatch.setenv("PATH", str(tmp_path))
    assert (sandbox.get_mechanism(), sandbox.why_unconfined()) == ("Landlock", None)
    monkeypatch.setenv("ASKFIRST_SANDBOX", "bubblewrap")
    assert sandbox.why_unconfined() == "bubblewrap is unavailable (No permissions to create a namespace)"


def test_a_path_is_a_parameter_of_the_seatbelt_profile(tmp_path, monkeypatch):
    """`true` stands in for `sandbox-exec`, so this checks the command line and not what macOS makes of it."""
    (tmp_path / "sandbox-exec").symlink_to(shutil.which("true"))
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("ASKFIRST_SANDBOX", "sandbox-exec")
    (worktree := tmp_path / '")) (allow default').mkdir()
    _, _, profile, *arguments = Sandbox((tmp_path / "toolchain",), (worktree,)).wrap(["lean"], worktree)
    (write_rule,) = [rule for rule in profile.splitlines() if rule.startswith("(allow file-write*")]
    parameter_name = write_rule.split('"')[1]
    assert f"{parameter_name}={worktree}" in arguments
    assert "(deny default)" in profile
    assert "allow default" not in profile
    assert "network" not in profile


def test_without_a_sandbox_no_code_runs_until_the_person_allows_it(tmp_path, monkeypatch):
    marker = tmp_path / "marker"
    lakefile = f"""
        import Lake
        open Lake DSL
        #eval IO.FS.writeFile "{marker}" ""
        package demo
        @[default_target] lean_lib Demo
    """
    project = Project(make_project(tmp_path / "project", {"lakefile.lean": lakefile, "Demo.lean": ""}))
    monkeypatch.setenv("ASKFIRST_SANDBOX", "sandbox-exec")  # Linux does not have it.
    for command in (project.verify, project.holes, project.run, project.audit):
        with pytest.raises(AskfirstError, match=r"no sandbox.*ASKFIRST_SANDBOX=off"):
            command()
    assert not marker.exists()
    monkeypatch.setenv("ASKFIRST_SANDBOX", "off")
    assert not project.verify().sandboxed
    assert marker.exists()
