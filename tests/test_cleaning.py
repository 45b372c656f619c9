"""`clean` removes a run only if the checkout contains all of its work."""

import contextlib
import sqlite3

import pytest

from askfirst import Project
from askfirst.orchestrator.applied_work import Declaration, is_applied
from askfirst.protocol.drafts import Draft, Restatement
from askfirst.protocol.targets import Hole, Target
from askfirst.trace.target import TargetState
from support import git, make_project, write

LEMMA = "theorem aid : 1 < 2 := by decide"


def make_target(draft, goals=("⊢ p",), decl="t", **fields):
    holes = [
        Hole(id=str(index), file="A.lean", line=1, column=index, decl=decl, kind="proof", goal=goal)
        for index, goal in enumerate(goals)
    ]
    target = Target(file="A.lean", module="A", decl=decl, line=1, holes=tuple(holes))
    return TargetState(target.id, target, found=draft, **fields)


def make_declaration(text, name="t", file="A.lean", open_goals=(), dependencies=()):
    return Declaration(file, name, text, frozenset(open_goals), frozenset(dependencies))


@pytest.mark.parametrize(
    ("declarations", "expected"),
    [
        ([make_declaration("theorem t : p := by\r\n  -- Easy.\r\n  simp  [a]")], True),
        ([make_declaration("theorem t : p := by simp [a]", file="B.lean")], True),
        ([make_declaration("theorem t : p := by grind -- simp [a]")], False),
        ([make_declaration("theorem t : p := by simp [a, b]")], False),
        ([make_declaration("theorem t : q := by simp [a]; sorry", open_goals=["⊢ q"])], False),
        ([make_declaration("theorem t : p := by simp [a]", dependencies=["a"])], False),
        ([make_declaration("theorem other : p := by simp [a]", name="other")], False),
        ([make_declaration("axiom t : p"), make_declaration("theorem t : p := by simp [a]", file="B.lean")], False),
    ],
)
def test_a_proof_is_applied_only_in_its_own_declaration(declarations, expected):
    assert is_applied(make_target(Draft(fills={"0": "by\n  simp [a]"})), None, declarations) is expected


def test_a_partial_proof_is_applied_only_in_its_own_hole():
    target = make_target(Draft(fills={"0": "by omega"}), goals=["⊢ p", "⊢ q"])
    assert is_applied(target, None, [make_declaration("⟨by omega, sorry⟩", open_goals=["⊢ q"])])
    assert not is_applied(target, None, [make_declaration("⟨sorry, by omega⟩", open_goals=["⊢ p"])])


def test_lemmas_statements_and_decompositions_are_work_too():
    proved = make_declaration("theorem t : p := aid")
    with_lemma = make_target(Draft(fills={"0": "aid"}, lemmas=LEMMA))
    assert is_applied(with_lemma, None, [proved, make_declaration(LEMMA, name="N.aid", file="B.lean")])
    assert not is_applied(with_lemma, None, [proved, make_declaration("theorem aid : 1 < 2 := sorry", name="aid")])
    restated = make_target(Draft(statement=Restatement(old="t : p", new="t (h : q) : p")))
    assert is_applied(restated, None, [make_declaration("theorem t (h : q) : p := sorry", open_goals=["h : q ⊢ p"])])
    for target in (restated, make_target(Draft(), approved="t : q"), make_target(Draft(), split=Draft(lemmas=LEMMA))):
        assert not is_applied(target, None, [proved])


def test_an_example_is_identified_by_its_statement():
    target, source = make_target(Draft(fills={"0": "by omega"}), decl=None), "example : p := sorry"
    assert is_applied(target, source, [make_declaration("example : p := by omega", name=None)])
    assert not is_applied(target, source, [make_declaration("example : q := by omega", name=None)])
    assert not is_applied(target, None, [make_declaration("example : p := by omega", name=None)])


def test_a_run_is_kept_until_its_proofs_are_in_their_declarations(tmp_path):
    theorem = "theorem t (a b : Nat) (h : a < b) : a + 1 ≤ b + 2 := {}\n"
    example = "example (a : Nat) : a < a + 3 := sorry\n"
    make_project(tmp_path, {"Demo/A.lean": theorem.format("sorry") + example})
    project = Project(tmp_path, replay="off")
    first = project.run()
    project.apply()
    applied = (tmp_path / "Demo/A.lean").read_text(encoding="utf-8")
    applied_theorem, separator, applied_example = applied.partition("example")
    applied_example = separator + applied_example

    renamed_hypothesis = theorem.format("sorry").replace("(h ", "(less ")
    write(tmp_path, {"Demo/A.lean": renamed_hypothesis + applied.replace("theorem t", "theorem other")})
    second = Project(tmp_path, search_seconds=0, replay="off").run()
    assert [(one.removed, one.reason) for one in project.clean()] == [(False, "its work on t is not applied")]
    assert git(tmp_path, "rev-parse", first.branch) == first.head

    write(tmp_path, {"Demo/A.lean": applied_example, "Demo/Moved.lean": applied_theorem})
    assert [(one.removed, one.reason) for one in project.clean()] == [(True, None)]
    assert not git(tmp_path, "branch", "--list", first.branch)

    Project(tmp_path, search_seconds=0, replay="off").run()
    assert [one.reason for one in project.clean(remove=False)] == [None]
    with contextlib.closing(sqlite3.connect(tmp_path / ".askfirst/logs/trace.sqlite", autocommit=True)) as database:
        database.execute("update events set data = '{' where run = ? and kind = 'searched'", [second.run])
    assert [one.reason for one in project.clean()] == ["its trace is damaged, so it may have unapplied proofs"]
