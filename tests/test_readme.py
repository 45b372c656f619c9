import json
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from model import say, stating
from support import ROOT, git, make_project, shell


@pytest.mark.slow
def test_the_first_command_works_with_no_lean_and_an_empty_cache(tmp_path):
    git(tmp_path, "clone", "-q", str(ROOT), "clone")
    command = re.search(r"```sh\n(.*)\n```", (ROOT / "README.md").read_text(encoding="utf-8"))[1]
    tools = tmp_path / "bin"
    tools.mkdir()
    (tools / "python3").symlink_to(Path(sys.executable).resolve())
    (tools / "git").symlink_to(shutil.which("git"))
    env = os.environ | {"PATH": str(tools), "ASKFIRST_CACHE": str(tmp_path / "cache"), "ELAN_HOME": str(tmp_path)}
    done = subprocess.run(command, shell=True, cwd=tmp_path / "clone", env=env, capture_output=True, text=True)
    shutil.rmtree(tmp_path / "cache", ignore_errors=True)
    assert done.returncode == 0, done.stderr
    assert "Installing Lean" in done.stderr
    assert "Proved (" in done.stdout
    assert git(tmp_path / "clone", "status", "--porcelain") == ""


@pytest.mark.slow
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_an_installed_copy_runs_the_readmes_commands_outside_the_checkout(tmp_path, model, source):
    shell(tmp_path, sys.executable, "-m", "venv", "venv")
    pip, wanted = tmp_path / "venv" / "bin" / "pip", f"git+{ROOT.as_uri()}"
    if source == "wheel":
        shell(tmp_path, pip, "wheel", "--quiet", "--no-deps", str(ROOT))
        (wanted,) = tmp_path.glob("*.whl")
    shell(tmp_path, pip, "install", "--quiet", str(wanted))
    lean = "opaque Hard : Prop\ntheorem Main.result : Hard := sorry\ntheorem easy (n : Nat) : n < n + 1 := sorry\n"
    project = make_project(tmp_path / "theirs", {"Demo/A.lean": lean, "askfirst.toml": "search_seconds = 2\n"})
    model.script = lambda request: [say("No idea.")] if request.turn else [stating()]
    env = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    env["PATH"] = f"{pip.parent}{os.pathsep}{env['PATH']}"

    def run(command):
        done = subprocess.run(command, shell=True, cwd=project, env=env, capture_output=True, text=True)
        assert done.returncode == 0, (command, done.stdout, done.stderr)
        return done.stdout

    commands = re.search(
        r"```sh\n(askfirst doctor.*?)\n```", (ROOT / "README.md").read_text(encoding="utf-8"), re.DOTALL
    )
    for command in commands[1].split("\n"):
        if "--id ID" in command:
            command = command.replace("ID", json.loads(run("askfirst questions --json"))[0]["id"])
        run(command)
    assert model.briefs("writer")
    assert (project / "Demo" / "A.lean").read_text(encoding="utf-8").count("sorry") == 1
