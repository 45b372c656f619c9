"""A toolchain that askfirst has not been tested with qualifies itself on first use."""

import asyncio
import re

import pytest

from askfirst import AskfirstError, Project, doctor
from askfirst.gate import evidence, rules
from askfirst.lean.lake import Lake
from askfirst.lean.programs import GATE, SOURCES, Program
from askfirst.lean.worker import Worker
from askfirst.qualification import gate_cases, runner
from support import ROOT, askfirst_json, make_project


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A project whose toolchain counts as untested, and has no stored outcome."""
    monkeypatch.setattr(runner, "TESTED_VERSION", "4.0.0")
    monkeypatch.setattr(runner, "_locate_outcome", lambda _: tmp_path / "outcomes" / "lean")
    return make_project(tmp_path / "project", {"Demo/A.lean": "theorem goal : 1 < 2 := sorry"})


def select_cases(monkeypatch, *names):
    cases = gate_cases.read_gate_cases()
    monkeypatch.setattr(gate_cases, "read_gate_cases", lambda: {name: cases[name] for name in names})


def get_checkups(project):
    return {checkup.subject: checkup for checkup in asyncio.run(doctor.examine(project))}


def test_this_toolchain_passes_every_case(project):
    checkups = {checkup["subject"]: checkup["detail"] for checkup in askfirst_json("doctor", project, "--qualify")}
    passed, total = re.fullmatch(r"Lean [\d.]+ passes (\d+) of (\d+) cases", checkups["qualification"]).groups()
    assert int(passed) == int(total) > len(gate_cases.read_gate_cases())
    assert "bug report" not in checkups


def test_an_unsound_gate_is_refused_and_the_outcome_is_cached(project, monkeypatch):
    select_cases(monkeypatch, "kernel_skipped", "number_changed", "unlabelled_sorry")
    run_checker = evidence.run_checker
    with monkeypatch.context() as patch:
        patch.setattr(evidence, "run_checker", lambda *arguments: run_checker(*arguments[:-1], False))
        patch.setattr(rules, "_change", lambda *_: None)
        with pytest.raises(AskfirstError, match=r"accepts a bogus proof \(kernel_skipped, number_changed\)"):
            Project(project).verify()
    messages = []
    with pytest.raises(AskfirstError, match="accepts a bogus proof"):
        Project(project, say=messages.append).run()
    assert messages == []
    checkups = get_checkups(project)
    assert not checkups["qualification"].ok
    assert "- unsound kernel_skipped: the gate accepted it" in checkups["bug report"].detail


@pytest.mark.slow
def test_a_checker_that_overlooks_axioms_is_refused(project, monkeypatch):
    select_cases(monkeypatch, "existing_axiom")
    source = (SOURCES / "AskFirst" / "Gate.lean").read_text()
    unsound = source.replace("let causes ← self.walk.causes name", "let causes : Array Cause := #[]")
    monkeypatch.setattr(evidence, "GATE", Program(GATE.main, borrowed=((GATE.main, unsound),)))
    with pytest.raises(AskfirstError, match=r"accepts a bogus proof \(existing_axiom\)"):
        Project(project).verify()


def test_a_crash_is_not_cached_and_a_worker_that_breaks_its_contract_is_replaced(project, monkeypatch):
    select_cases(monkeypatch, "failing_base_repaired")

    async def fail_to_start(*_):
        raise PermissionError(13, "Permission denied")

    with monkeypatch.context() as patch, pytest.raises(AskfirstError, match="could not be qualified"):
        patch.setattr(Lake, "run", fail_to_start)
        Project(project).verify()
    assert get_checkups(project)["qualification"].detail.startswith("not run yet")

    check = Worker.check
    with monkeypatch.context() as patch:
        patch.setattr(Worker, "check", lambda *arguments, **options: check(*arguments, **options, screened=False))
        assert Project(project).verify().ok
    messages = []
    assert [hole.decl for hole in Project(project, say=messages.append).holes()] == ["goal"]
    assert any(message.startswith("Lean's language server stands in") for message in messages)
    assert "- worker screens_options" in get_checkups(project)["bug report"].detail


def test_the_workflow_qualifies_every_supported_version():
    workflow = (ROOT / ".github" / "workflows" / "lean-versions.yml").read_text()
    assert {int(minor) for minor in re.findall(r"- 4\.(\d+)\.", workflow)} == set(range(24, 39))
    assert "askfirst doctor --qualify" in workflow
