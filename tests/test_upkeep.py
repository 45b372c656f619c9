"""A project over several runs: many files, a second run, notes on the proofs, and cleaning up."""

import textwrap
from pathlib import Path

import pytest

from askfirst import Project
from support import askfirst_json, git, make_project, recorded, statuses, write


@pytest.mark.slow
def test_a_run_starts_before_all_is_read_and_the_next_redoes_only_what_changed(tmp_path):
    files = {f"Demo/F{n:02}.lean": f"theorem t{n} (k : Nat) : k < k + {n + 1} := sorry\n" for n in range(19)}
    files["Demo/Base.lean"] = "opaque Hard : Nat → Prop\n"
    files["Demo/Top.lean"] = "import Demo.Base\ntheorem above : Hard 0 := sorry\n"
    files["Demo/Wide.lean"] = "opaque Far : Prop\ntheorem apart : Far := sorry\n"
    project = Project(make_project(tmp_path, files), search_seconds=0.5, replay="off")
    first = project.run()
    kinds = [event.kind for _, _, event in project.trace()]
    assert kinds.index("searched") < max(index for index, kind in enumerate(kinds) if kind == "prepared")
    assert (first.sorries, first.sorries_left) == (21, 2)

    write(tmp_path, {"Demo/Base.lean": "def Hard (n : Nat) : Prop := n = 0\n"})
    second = project.run()
    assert [target.decl for target in second.targets if target.search_seconds > 0 or target.decl == "above"] == [
        "above"
    ]
    assert statuses(second.model_dump()) == statuses(first.model_dump()) | {"above": "proved"}
    assert "an earlier run searched it" in next(t.reason for t in second.targets if t.decl == "apart")


@pytest.mark.slow
def test_the_gate_builds_a_proof_again_only_if_something_under_it_has_changed(tmp_path, monkeypatch):
    monkeypatch.setenv("ASKFIRST_SANDBOX", "off")
    log = tmp_path / "built"

    def logging(name):
        """A command that notes each time that Lake builds a proof, which workers do not."""
        return f"""
        run_cmd do
          let isBuild := !(← IO.appPath).toString.endsWith "Worker"
          if isBuild && !(← Lean.collectAxioms `{name}).contains ``sorryAx then
            (← IO.FS.Handle.mk "{log}" .append).putStr "{name} "
        """

    files = {"Demo/Base.lean": "import Lean\ndef k := 1\n"}
    for name, imported in (("under", "Demo.Base"), ("apart", "Lean")):
        source = f"import {imported}\ntheorem {name} : 1 < 2 := sorry\n{textwrap.dedent(logging(name))}"
        files[f"Demo/{name.title()}.lean"] = source
    project = Project(make_project(tmp_path / "p", files), replay="off")
    assert project.run().sorries_left == 0
    assert sorted(log.read_text().split()) == ["apart", "under"]
    log.unlink()
    write(project.folder, {"Demo/Base.lean": "import Lean\ndef k := 2\n"})
    assert project.run().sorries_left == 0
    assert log.read_text().split() == ["under"]


@pytest.mark.slow
def test_the_report_notes_what_the_proofs_show_and_cleaning_keeps_what_is_not_applied(tmp_path):
    source = """
        def Small (n : Nat) := n < 10
        def Big (n : Nat) := 2 < n
        theorem one (a : Nat) (s : Small a) (b : Big a) : Small a := sorry
        theorem two (c : Nat) (s : Small c) (b : Big c) : Big c ∧ Small c := sorry
        theorem three (a : Nat) (b : Big a) (s : Small a) : Small a ∧ Big a := sorry
        theorem plain (n : Nat) : n ≤ n + 3 := sorry
    """
    make_project(tmp_path, {"Demo/A.lean": source})
    project = Project(tmp_path, replay="off")
    applied, unapplied = project.run(["plain"]), project.run()
    report = Path(unapplied.report).read_text(encoding="utf-8")
    assert "<code>Big x</code> and <code>Small x</code> are assumed together by one, two, three." in report
    assert "The proof of one does not use <code>b</code>." in report
    assert "could go upstream: plain." in report

    project.apply(run=applied.run)
    newest = Project(tmp_path, search_seconds=0, replay="off").run(["one"])
    assert askfirst_json("clean", tmp_path) == [
        {"run": unapplied.run, "removed": False, "reason": "its work on one is not applied"},
        {"run": applied.run, "removed": True, "reason": None},
    ]
    branches = git(tmp_path, "branch", "--format=%(refname:short)").split()
    assert set(branches) == {"main", unapplied.branch, newest.branch}
    assert not Path(applied.report).exists()
    assert len(recorded(tmp_path, "started")) == 2
    assert project.status(unapplied.run).targets == unapplied.targets
