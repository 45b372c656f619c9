"""A search that is interrupted keeps the holes that it closed, and one that Lean cannot interrupt keeps to its time."""

import signal
import subprocess
import time

import pytest

from support import COMMAND, askfirst_json, make_project, recorded, show, wait_for

HOLE_COUNT = 60
# The `sleep` makes each elaboration of the declaration slow on any machine, so the search cannot finish early.
MANY_HOLES = "theorem many (n : Nat) : True := by\n  sleep 250\n" + "".join(
    f"  have : n ≤ n + {number} := sorry\n" for number in range(1, HOLE_COUNT + 1)
)


def get_recorded_fills(project):
    """Return the id of the hole of each proof in a `found` event, with repetitions."""
    if not (project / ".askfirst" / "logs" / "trace.sqlite").exists():
        return []
    return [hole for event in recorded(project, "found") for hole in event.draft.fills]


@pytest.mark.parametrize("stop_signal", [signal.SIGKILL, pytest.param(signal.SIGINT, marks=pytest.mark.slow)])
def test_the_holes_closed_before_a_signal_or_a_time_limit_reach_the_branch(tmp_path, stop_signal):
    project = make_project(tmp_path, {"Demo/A.lean": MANY_HOLES + "  trivial\n"})
    with subprocess.Popen([*COMMAND, "run", project], stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as run:
        wait_for(lambda: len(get_recorded_fills(project)) >= 3)
        run.send_signal(stop_signal)
    closed_before_signal = get_recorded_fills(project)

    result = askfirst_json("run", project, "--resume", "--time-limit", "20s")
    closed = get_recorded_fills(project)
    assert result["state"] == "time-limit"
    assert len(closed_before_signal) < len(closed) == len(set(closed)) < HOLE_COUNT
    assert result["sorries_left"] == HOLE_COUNT - len(closed)
    assert show(project, result["branch"], "Demo/A.lean").count(b"sorry") == result["sorries_left"]


def test_evaluation_that_ignores_cancellation_keeps_to_the_search_time(tmp_path):
    project = make_project(tmp_path, {"Demo/A.lean": "theorem huge : 7 ^ 987654321 % 10 = 7 := sorry"})
    started = time.monotonic()
    (target,) = askfirst_json("run", project, "--search-seconds", 3)["targets"]
    assert target["status"] == "open"
    assert target["search_seconds"] < 3 + 2.5  # One cancelled request has two seconds to stop.
    assert time.monotonic() - started < 30
