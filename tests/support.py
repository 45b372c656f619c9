"""Making small Lake projects in git, and running the command line on them."""

import json
import os
import re
import shutil
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import psutil

from askfirst import trust
from askfirst.protocol.targets import Hole, Target
from askfirst.settings import read_project_file
from askfirst.trace import events
from askfirst.trace.store import Trace

ROOT = Path(__file__).parent.parent
EXAMPLE = ROOT / "lean_project"
CASES = ROOT / "tests" / "cases"
LAKEFILE = 'name = "demo"\ndefaultTargets = ["Demo"]\n\n[[lean_lib]]\nname = "Demo"\nglobs = ["Demo.+"]\n'
COMMAND = [sys.executable, "-m", "askfirst"]


def shell(folder, *command):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout.strip()


def git(folder, *arguments):
    return shell(folder, "git", "-c", "user.name=test", "-c", "user.email=test@example.invalid", *arguments)


def write(folder, files):
    for name, content in files.items():
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else textwrap.dedent(content).lstrip("\n").encode())


def commit_all(folder):
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "-m", "Premise")


def make_project(folder, files, repository=None, approved=True):
    """A committed project with a library `Demo`. `repository` is a folder above it, if it is not the top.

    Its settings file, if it has one, is `approved` as `askfirst trust` would approve it.
    """
    basics = {"lakefile.toml": LAKEFILE, "lean-toolchain": (EXAMPLE / "lean-toolchain").read_bytes()}
    if "lakefile.lean" in files:
        del basics["lakefile.toml"]
    write(folder, basics | {".gitignore": ".lake\n"} | files)
    git(repository or folder, "init", "-q", "-b", "main")
    commit_all(repository or folder)
    if approved and "askfirst.toml" in files:
        trust.approve_file(folder, read_project_file(folder))
    return folder


def copy_of_example(folder):
    """`lean_project` in a subfolder of a new repository, as it is in this one."""
    project = shutil.copytree(EXAMPLE, folder / "repo" / "lean_project", ignore=shutil.ignore_patterns(".lake"))
    git(project.parent, "init", "-q", "-b", "main")
    commit_all(project)
    return project


def askfirst(*arguments, stdin="", env=None):
    command = [*COMMAND, *map(str, arguments)]
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, env=os.environ | (env or {}))
    assert "Traceback" not in done.stderr, done.stderr
    if log := re.search(r"askfirst: Internal error .* in (\S+\.log)", done.stderr):
        raise AssertionError(Path(log[1]).read_text())
    return done


def askfirst_json(*arguments, status=0):
    done = askfirst(*arguments, "--json")
    assert done.returncode == status, done.stdout + done.stderr
    return json.loads(done.stdout)


def refusal(*arguments, **options):
    """The one sentence with which a command refuses to do its job."""
    done = askfirst(*arguments, **options)
    assert (done.returncode, done.stdout) == (2, "")
    (sentence,) = [line for line in done.stderr.splitlines() if line.startswith("askfirst: ")]
    assert done.stderr.endswith(sentence + "\n")
    return sentence


def statuses(result):
    return {target["decl"]: target["status"] for target in result["targets"]}


def show(folder, revision, file):
    return subprocess.check_output(["git", "show", f"{revision}:./{file}"], cwd=folder)


def build_branch(folder, branch, into):
    """What plain `lake build` prints in a fresh clone of a branch. It must succeed."""
    git(folder, "clone", "-q", "-b", branch, git(folder, "rev-parse", "--show-toplevel"), str(into))
    return shell(into / git(folder, "rev-parse", "--show-prefix"), "lake", "build")


def contents(folder):
    """Every byte and time stamp of a checkout, but for askfirst's own folder and git's objects and branches."""
    found = {}
    for path in folder.rglob("*"):
        parts = path.relative_to(folder).parts
        in_history = parts[0] == ".git" and parts[1:2] in (("objects",), ("refs",), ("logs",))
        if path.is_file() and ".askfirst" not in parts and not in_history:
            found[parts] = (path.read_bytes(), path.stat().st_mtime_ns)
    return found


def processes_of(folder):
    """The live processes that askfirst started for a project."""
    return [
        process
        for process in psutil.process_iter(["environ", "status"])
        if (process.info["environ"] or {}).get("ASKFIRST_OWNER", "").startswith(str(folder))
        and process.info["status"] != psutil.STATUS_ZOMBIE
    ]


def assert_tidy(folder):
    assert len(git(folder, "worktree", "list").splitlines()) == 1
    assert [path.name for path in (folder / ".askfirst" / "worktrees").iterdir()] == [".gitignore"]
    assert processes_of(folder) == []


def wait_for(condition, seconds=180):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "waited in vain"
        time.sleep(0.1)
    return result


def recorded(folder, kind):
    """The events of one kind, from all of a project's runs."""
    with Trace.open(folder / ".askfirst" / "logs" / "trace.sqlite", "..") as trace:
        return list(trace.of_kinds([kind]))


def store_run(project, run_id, flags=None, *later_events, branch=None):
    """Store an unsigned, interrupted run on `Demo/A.lean:hard`, as the released version or an archive leaves one."""
    location = {"file": "Demo/A.lean", "decl": "hard", "line": 1}
    hole = Hole(id="hole", column=0, kind="proof", goal="⊢ Hard", **location)
    started = {"only": (), "flags": flags or {}, "settings": {"search_seconds": 1}, "version": "0.3.0", "lean": "4"}
    history = [
        events.Started(branch=branch or f"askfirst/{run_id}", **started),
        events.Prepared(
            snapshot=git(project, "rev-parse", "HEAD"),
            extras=(),
            targets=[Target(module="Demo.A", holes=[hole], **location)],
            broken={},
        ),
        *later_events,
        events.Ended(how="interrupted"),
    ]
    write(project / ".askfirst" / "logs", {".gitignore": "*\n"})
    with Trace.open(project / ".askfirst" / "logs" / "trace.sqlite", "..") as trace:
        for event in history:
            trace.append(run_id, event)
