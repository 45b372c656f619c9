"""A worker is killed as it is handed a request. The run ends as it would have, and nobody is blamed."""

import json

import pytest

from askfirst import Project
from askfirst.audit.checks import THOROUGH
from askfirst.lean.channel import Channel
from model import MODEL, call, stating, turns
from support import assert_tidy, make_project, recorded, show, statuses

DOUBLE = """
    def double : Nat → Nat
      | 0 => 0
      | n + 1 => double n + 2
    theorem double_eq (n : Nat) : double n = 2 * n := sorry
"""
PROOF = "by\n  induction n with\n  | zero => rfl\n  | succ n ih => simp [double, ih]; omega"


@pytest.fixture
def fuses(monkeypatch):
    """Add pairs of a kind of request and some of its text. Each in turn kills one worker, and is then removed."""
    waiting, send = [], Channel._send

    def sending(channel, line):
        if waiting and line != "cancel":
            kind, text = waiting[0]
            if kind in json.loads(line.split(" ", 1)[1]) and text in line:
                waiting.pop(0)
                channel._meter.processes[0].kill()
        send(channel, line)

    monkeypatch.setattr(Channel, "_send", sending)
    yield waiting
    assert waiting == []


def test_an_agent_pays_for_no_crash(tmp_path, model, fuses):
    project = make_project(tmp_path, {"Demo/A.lean": DOUBLE})
    unknown = {"kind": "name", "question": "What does `Nat.mul_succ` say?", "blocking": True}
    model.script = turns(
        [[stating(unknown)]],
        double_eq=[[stating(), call("submit_proof", proof=PROOF)]],
    )
    fuses += [
        ("open", ""),
        ("query", "Nat.mul_succ"),
        ("check", "induction n"),
        ("query", "shape"),
        ("query", "replay"),
    ]
    result = Project(project, model=MODEL, search_seconds=0).run().model_dump()
    assert statuses(result) == {"double_eq": "proved"}
    assert [request.role for request in model.requests].count("writer") == 1
    assert "n * m.succ = n * m + n" in model.briefs("writer")[0]
    assert not [request for request in model.requests if "crashed" in request.text]
    assert [len(recorded(project, kind)) for kind in ("tried", "mined")] == [1, 1]
    assert_tidy(project)


def test_the_search_tries_again_the_tactic_that_was_running(tmp_path, fuses):
    project = make_project(tmp_path, {"Demo/A.lean": "theorem easy (a b : Nat) (h : a < b) : a < b + 3 := sorry\n"})
    fuses += [("knows", ""), ("step", "omega")]
    assert show(project, Project(project).run().branch, "Demo/A.lean").endswith(b":= by omega\n")


def test_a_repair_that_was_not_checked_is_not_proposed(tmp_path, fuses):
    project = Project(make_project(tmp_path, {"Demo/A.lean": "theorem wrong (n : Nat) : n < 5 := sorry\n"}))
    fuses += [("refute", ""), *[("refute", f": {THOROUGH},")] * 3]
    assert statuses(project.run().model_dump()) == {"wrong": "refuted"}
    (question,) = project.questions()
    assert "What should the statement say?" in str(question)
