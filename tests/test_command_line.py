"""The command line's handling of pipes, signals, internal errors and runs other than the newest."""

import io
import os
import re
import signal
import subprocess
import sys
from pathlib import Path

import pytest
import typer

from askfirst import AskfirstError, Project
from askfirst.text_files import read_lines
from askfirst.trace import events
from askfirst.ui.cli import app
from askfirst.ui.commands.shared import parse_prices
from support import COMMAND, askfirst, make_project, recorded, refusal, store_run, write

STUCK = events.Searched(target="Demo/A.lean:hard", fills={}, stuck=("⊢ Hard",), allowed=1, spent=1)


@pytest.fixture
def project(tmp_path):
    folder = make_project(tmp_path / "project", {"Demo/A.lean": "opaque Hard : Prop\ntheorem hard : Hard := sorry\n"})
    store_run(folder, "old", None, STUCK)
    store_run(folder, "new", None, STUCK)
    return folder


def run_with_hook(tmp_path, hook, *arguments):
    """Run the entry point after the Python statements `hook`."""
    script = f"import os, sys\n{hook}\nfrom askfirst.__main__ import main\nmain()"
    command, environment = [sys.executable, "-c", script, *map(str, arguments)], os.environ | {"TMPDIR": str(tmp_path)}
    return subprocess.run(command, capture_output=True, text=True, env=environment)


def test_an_answer_is_read_from_standard_input(project):
    (question,) = Project(project).questions()
    assert askfirst("answer", project, "--id", question.id, "--file", "-", stdin="\ufeffUse\r\n`𝓕`").returncode == 0
    assert [event.text for event in recorded(project, "answered")] == ["Use\n`𝓕`"]


@pytest.mark.parametrize("file", ["-", "/dev/stdin"])
def test_an_endless_pipe_is_refused(project, file):
    with subprocess.Popen(["yes"], stdout=subprocess.PIPE) as endless:
        command = [*COMMAND, "answer", project, "--id", "x", "--file", file]
        done = subprocess.run(command, stdin=endless.stdout, capture_output=True, text=True, timeout=60)
    assert done.returncode == 2
    assert done.stderr.endswith("is larger than the limit of 400,000 bytes.\n")


def test_an_overlong_line_is_cut_and_the_next_one_is_read():
    stream = io.BytesIO(b"abc\n" + b"x" * 23 + b"\nabcd\nend")
    assert list(read_lines(stream, 4)) == [b"abc\n", b"xxxxx", b"abcd\n", b"end"]


@pytest.mark.parametrize("module", ["signal", "typer", "pydantic_core", "askfirst.trace.events"])
def test_an_interrupt_during_imports_exits_quietly(project, tmp_path, module):
    interrupt = f"os.kill(os.getpid(), {signal.SIGINT})"
    hook = f"sys.addaudithook(lambda event, values: event == 'import' and values[0] == {module!r} and {interrupt})"
    # A test runner that was started in the background passes on an ignored SIGINT.
    hook += f"\nimport _signal\n_signal.signal({signal.SIGINT}, _signal.default_int_handler)"
    done = run_with_hook(tmp_path, hook, "questions", project)
    assert (done.returncode, done.stderr.strip()) == (130, "")


def test_an_internal_error_is_one_sentence_and_a_log_file(project, tmp_path):
    done = run_with_hook(tmp_path, "from askfirst import Project\nProject.questions = None", "questions", project)
    assert done.returncode == 2
    log = re.fullmatch(r"askfirst: Internal error \(TypeError: .* in (\S+)\.\n", done.stderr)[1]
    assert "in questions" in Path(log).read_text()


def test_python_files_in_the_current_directory_do_not_run(project):
    modules = ("typing", "signal", "random", "typer", "json")
    write(project, {f"{module}.py": "open('ran', 'w')" for module in modules})
    assert subprocess.run([*COMMAND, "questions"], cwd=project, capture_output=True).returncode == 0
    assert not (project / "ran").exists()


def test_prices_are_parsed():
    assert parse_prices(["a=3,15", " openai:b/c = $0.5, $.25 "]) == {
        "a": {"input": 3, "output": 15},
        "openai:b/c": {"input": 0.5, "output": 0.25},
    }
    for option in ("a", "=1,2", "a=1", "a=-1,2", "a=nan,1", "a=0,5,1,5"):
        with pytest.raises(AskfirstError, match="should be NAME=INPUT,OUTPUT"):
            parse_prices([option])


def test_advice_names_the_run(project):
    assert f"askfirst answer {project} --run old --id" in askfirst("questions", project, "--run", "old").stdout
    (question,) = Project(project).questions("old")
    for command in (
        ["answer", "--id", question.id, "--text", "simp"],
        ["steer", "--decl", "hard", "--next"],
        ["status"],
    ):
        assert f"askfirst run {project} --resume --run old" in askfirst(*command, project, "--run", "old").stdout
    assert "There is no run older" in refusal("run", project, "--resume", "--run", "older")


def test_every_command_that_runs_lean_accepts_another_version():
    commands = typer.main.get_command(app).commands
    without_option = {
        name
        for name, command in commands.items()
        if not command.hidden and not any("--allow-other-lean" in parameter.opts for parameter in command.params)
    }
    assert without_option == {"status", "questions", "answer", "steer", "dead-ends", "report", "trace", "trust"}
