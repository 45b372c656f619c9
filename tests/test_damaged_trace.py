"""A trace with damaged rows, or in a read-only directory, is still read, and never overstates a proof or a budget."""

import contextlib
import shutil
import sqlite3
import subprocess

import pytest

from askfirst import Project
from askfirst.diagnosis.rules import consequences
from askfirst.protocol.drafts import Draft
from askfirst.state import StateFolder
from askfirst.status import list_trace_damage
from askfirst.trace import events, plan
from askfirst.trace.journal import Journal
from askfirst.trace.memory import KINDS, Memory
from askfirst.trace.outcome import result_of
from askfirst.trace.questions import questions
from askfirst.trace.state import fold
from askfirst.trace.store import Trace
from support import COMMAND, ROOT, askfirst, make_project
from test_trace import PREPARED, STARTED, TARGETS

MODEL_STARTED = STARTED.model_copy(update={"settings": {"model": "m", "budget": 10, "search_seconds": 0}})
DAMAGE = {
    "invalid UTF-8": "cast(substr(cast(data as blob), 1, 12) || x'ff' || substr(cast(data as blob), 14) as text)",
    "invalid JSON": "substr(data, 2)",
    "unknown kind": """replace(data, '"kind":"', '"kind":"x')""",
}


def load_trace(file):
    """Create `file` with the stored run of format 2, which has conversations, a restatement and merges."""
    file.parent.mkdir(parents=True, exist_ok=True)
    with contextlib.closing(sqlite3.connect(file)) as database:
        database.executescript((ROOT / "tests" / "traces" / "format-2.sql").read_text(encoding="utf-8"))
    return file


def damage_rows(file, expression, condition):
    with contextlib.closing(sqlite3.connect(file, isolation_level=None)) as database:
        assert database.execute(f"update events set data = {expression} where {condition}").rowcount


def make_damaged(kind):
    return events.Damaged(seq=1, run="run", lost_kind=kind, reason="it is not valid JSON in UTF-8")


def test_any_one_row_can_be_lost(tmp_path):
    original = load_trace(tmp_path / "original.sqlite")
    with Trace.open(original, "..") as trace:
        intact = trace.newest()
        rows = list(trace.events(intact.id))
    for index, (seq, _, event) in enumerate(rows):
        file = shutil.copy(original, tmp_path / "damaged.sqlite")
        damage_rows(file, list(DAMAGE.values())[index % len(DAMAGE)], f"seq = {seq}")
        with Trace.open(file, "..") as trace:
            state = Journal(trace, intact.id, consequences).state
            assert trace.list_damage() == state.damage[:1]
            Memory(trace.of_kinds(KINDS))
        assert result_of(state).damage[0].startswith(f"Row {seq} of the trace ({event.kind} event of run {intact.id})")
        assert len(questions(state)) == result_of(state).questions
        assert state.seconds < intact.seconds + 60
        assert all(known.standing for known in state.targets.values() if known.status == "proved")
        state.apply(0, MODEL_STARTED)
        assert state.cost + state.unconfirmed >= intact.cost - 1e-9
        is_exhausted = state.unconfirmed >= 10
        assert is_exhausted or all(state.targets[id].cost >= known.cost - 1e-9 for id, known in intact.targets.items())


def test_a_changed_digit_is_detected(tmp_path):
    file = tmp_path / "trace.sqlite"
    with Trace.open(file, ".") as trace:
        for event in (MODEL_STARTED, PREPARED, events.Calling(target="A:a", reserved=9)):
            trace.append("run", event)
    damage_rows(file, "replace(data, '9.0', '1.0')", "kind = 'calling'")
    with Trace.open(file, ".") as trace:
        state = trace.newest()
    state.apply(0, MODEL_STARTED)
    assert "checksum does not match" in state.damage[0]
    assert (state.unconfirmed, "no more model calls" in state.damage[-1]) == (10, True)


def test_a_conversation_that_lost_a_message_is_not_continued():
    began = events.Began(
        target="A:a", agent="w", role="writer", model="m", effort="", max_tokens=1, turns=1, system="", prompt=""
    )
    history = [MODEL_STARTED, PREPARED, began, events.Calling(target="A:a", reserved=2), make_damaged("replied")]
    known = fold("run", enumerate([*history, MODEL_STARTED])).targets["A:a"]
    assert (known.conversation, known.cost) == (None, 2)


def test_a_proof_whose_merge_is_lost_goes_through_the_gate_again():
    found = events.Found(target="A:a", draft=Draft(fills={TARGETS[0].holes[0].id: "rfl"}))
    audited = events.Audited(target="A:a", findings=(), covers_proof=True)
    state = fold("run", enumerate([STARTED, PREPARED, found, audited, make_damaged("merged")]))
    assert (state.targets["A:a"].status, plan.next_step(state, state.targets["A:a"])) == ("open", "merge")


@pytest.fixture
def home(tmp_path):
    project = make_project(tmp_path, {"Demo/A.lean": "theorem easy : 1 < 2 := sorry\n"})
    home = StateFolder.of(project, Project(project).settings)
    home.create()
    load_trace(home.trace_file)
    return home


def test_commands_name_a_damaged_row_and_go_on(home):
    assert (list_trace_damage(home), askfirst("status", home.project).returncode) == ([], 0)
    damage_rows(home.trace_file, DAMAGE["invalid UTF-8"], "seq = (select min(seq) from events where kind = 'found')")
    (sentence,) = list_trace_damage(home)
    for command in ("status", "questions", "report", "run"):
        done = askfirst(command, home.project)
        assert (done.returncode, sentence in done.stdout + done.stderr) == (0, True), command


@pytest.mark.parametrize("has_writer", [False, True])
def test_a_read_only_state_directory_is_read(home, has_writer):
    mount = ["bwrap", "--dev-bind", "/", "/", "--ro-bind", str(home.root), str(home.root)]
    with contextlib.ExitStack() as stack:
        if has_writer:
            trace = stack.enter_context(home.trace())
            trace.append(trace.newest().id, events.Ended(how="finished", note="Only in the write-ahead log."))
        else:
            with contextlib.closing(sqlite3.connect(home.trace_file)) as database:
                database.execute("pragma journal_mode = wal")
        for command, expected in [
            ("status", "Only in the write-ahead log." if has_writer else "Proved (2)"),
            ("questions", "No question is waiting."),
            ("trace", "the gate accepts"),
            ("dead-ends", "dead end"),
        ]:
            done = subprocess.run([*mount, *COMMAND, command, home.project], capture_output=True, text=True)
            assert (done.returncode, expected in done.stdout) == (0, True), done.stderr
