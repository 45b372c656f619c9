"""Runs that are watched, interrupted, killed, resumed, limited and run side by side."""

import asyncio
import contextlib
import json
import signal
import subprocess

import pytest

from askfirst import AskfirstError, Project
from askfirst.orchestrator.launch import Launch
from support import COMMAND, askfirst_json, assert_tidy, git, make_project, processes_of, refusal, statuses, wait_for

SOURCE = """
    import Lean
    theorem early : 1 < 2 := sorry
    opaque Held : Prop
    macro "aesop" : tactic => `(tactic| run_tac repeat Lean.Core.checkInterrupted)
    theorem held : Held := sorry
    theorem late : 2 < 3 := sorry
"""
FINISHED = {"early": "proved", "held": "open", "late": "proved"}


@pytest.fixture
def project(tmp_path):
    """The search of `held` spins for as long as it is allowed to."""
    return make_project(tmp_path, {"Demo/A.lean": SOURCE})


@contextlib.contextmanager
def running(project, *arguments):
    """A run that has merged its first proof and is held in its second search."""

    def is_held():
        with contextlib.suppress(AskfirstError):
            return [target.phase for target in Project(project).status().targets] == ["done", "searching", "queued"]

    command = [*COMMAND, "run", str(project), "--jobs", "1", "--search-seconds", "600", "--json", *arguments]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            wait_for(is_held)
            yield process
        finally:
            process.kill()


@pytest.mark.slow
def test_kill_then_resume(project):
    with running(project) as process:
        before = askfirst_json("status", project)
        assert (before["state"], statuses(before)["early"]) == ("running", "proved")
        assert "still going" in refusal("run", project, "--resume")
        process.kill()
    assert askfirst_json("status", project)["state"] == "killed"
    wait_for(lambda: not processes_of(project))
    after = askfirst_json("run", project, "--resume", "--search-seconds", 2)
    assert (after["run"], after["branch"], statuses(after)) == (before["run"], before["branch"], FINISHED)
    assert git(project, "rev-list", f"main..{after['branch']}").split()[-1] == before["head"]
    assert_tidy(project)
    assert askfirst_json("run", project, "--resume") == after


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_an_interrupted_run_stops_cleanly(project, stop):
    with running(project) as process:
        process.send_signal(stop)
        out, err = process.communicate(timeout=60)
    assert process.returncode == 130
    assert "Traceback" not in err
    assert (json.loads(out)["state"], statuses(json.loads(out))["early"]) == ("interrupted", "proved")
    assert_tidy(project)


@pytest.mark.parametrize("kind", ["searched", "merged"])
@pytest.mark.slow
def test_an_interrupt_that_arrives_together_with_an_event_is_not_lost(project, kind):
    async def run():
        main, pending = asyncio.current_task(), {kind}

        def interrupt(_, event):
            if event.kind in pending:
                pending.clear()
                main.get_loop().call_soon(main.cancel)

        await Launch(project, {"jobs": 1, "search_seconds": 10, "replay": "off"}, (), print, interrupt).run(False)

    with pytest.raises(asyncio.CancelledError):
        asyncio.run(run())
    result = Project(project).status()
    assert (result.state, result.targets[-1].phase) == ("interrupted", "queued")


@pytest.mark.slow
def test_two_runs_do_not_trample_each_other(project):
    with running(project) as process:
        first = askfirst_json("status", project)
        second = askfirst_json("run", project, "--only", "late")
        assert statuses(second) == {"late": "proved"}
        assert askfirst_json("status", project, "--run", first["run"])["state"] == "running"
        process.terminate()
        result = json.loads(process.communicate(timeout=60)[0])
    assert (result["run"], result["state"]) == (first["run"], "interrupted")
    assert git(project, "rev-parse", first["branch"]) == first["head"]
    assert git(project, "rev-parse", second["branch"]) == second["head"]
    assert_tidy(project)


@pytest.mark.slow
def test_the_time_limit_ends_a_run_that_can_then_be_resumed(project):
    result = askfirst_json("run", project, "--jobs", 1, "--search-seconds", 600, "--time-limit", "4s")
    assert (result["state"], statuses(result).get("late", "open")) == ("time-limit", "open")
    assert_tidy(project)
    assert statuses(askfirst_json("run", project, "--resume", "--search-seconds", 2)) == FINISHED


@pytest.mark.slow
def test_a_tactic_that_kills_the_worker_does_not_end_the_search(tmp_path):
    source = """
        import Lean
        macro "ring" : tactic => `(tactic| run_tac IO.Process.exit (α := Unit) 1)
        def double : Nat → Nat | 0 => 0 | n + 1 => double n + 2
        theorem double_eq (n : Nat) : double n = 2 * n := sorry
    """
    assert statuses(askfirst_json("run", make_project(tmp_path, {"Demo/A.lean": source}))) == {"double_eq": "proved"}
