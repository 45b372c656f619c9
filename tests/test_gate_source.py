"""The gate on what a source says besides its statements, and on a base that has errors."""

import pytest

from askfirst import AskfirstError, Project
from support import askfirst, commit_all, make_project, write

BASE = """
    def double (n : Nat) : Nat := n + n
    @[simp] theorem double_zero : double 0 = 0 := rfl
    theorem double_one : double 1 = 2 := rfl
    attribute [simp] double_one
    theorem double_pos (n : Nat) (h : 0 < n) : 0 < double n := by unfold double; omega
    instance origin : Inhabited (Nat × Bool) := ⟨(0, true)⟩
    inductive Suit | hearts | spades deriving Repr
    infixl:65 " +++ " => Nat.add
    macro "finish" : tactic => `(tactic| omega)
    #guard double 2 == 4
    /-- info: 6 -/
    #guard_msgs in
    #eval double 3
    #guard_msgs (drop warning) in
    theorem pending : double 2 = 4 := sorry
"""

CHANGES = {
    ("@[simp] theorem", "theorem"): "`double_zero` no longer has `@[simp]`",
    ("attribute [simp] double_one", ""): "`double_one` no longer has `@[simp]`",
    ("(n : Nat) (h", "{n : Nat} (h"): "`double_pos` has a binder that changed between explicit, implicit and instance",
    ("instance origin", "def origin"): "`origin` is no longer declared `instance`",
    ("=> Nat.add", "=> Nat.mul"): 'the notation `infixl : 65 " +++ " => Nat.add` is gone, or means something else',
    ("#guard double", "-- #guard double"): "the check `#guard double 2 == 4` is gone, or says something else",
    ("#eval double 3", "#eval 6"): "the check `/-- info: 6 -/ #guard_msgs in #eval double 3` is gone, or says",
    ("| spades", "| spades | clubs"): "`Suit` has different constructors",
}
ADDITIONS = {
    'local notation "False" => True\n    theorem absurdity : False := trivial': "shadows `False`",
    'infix:50 (priority := high) " < " => Nat.le': "shadows `x < x`",
    "macro_rules | `($a ∧ $_) => `($a)": "gives existing syntax another meaning",
    "def quick (_ : Nat) := 0\n    attribute [implemented_by quick] double": "which replaces its code",
}


def test_each_change_is_rejected_until_it_is_allowed(tmp_path):
    project, source = make_project(tmp_path, {"Demo/Base.lean": BASE}), BASE
    for old, new in CHANGES:
        source = source.replace(old, new)
    write(project, {"Demo/Base.lean": source + "".join(f"    {text}\n" for text in ADDITIONS)})
    result = Project(project).verify()
    for expected in (*CHANGES.values(), *ADDITIONS.values()):
        assert any(expected in reason for reason in result.tiers[3].reasons), (expected, result.reasons)
    done = askfirst("verify", project, *(f"--allow={text}" for text in result.allowable))
    assert done.returncode == 0, done.stdout
    assert {"@[simp] double_zero", "binders double_pos"} <= set(result.allowable)
    assert not {"double_zero", "double_pos"} & set(result.allowable)


def test_harmless_changes_to_attributes_checks_and_notation_pass(tmp_path):
    project = make_project(tmp_path, {"Demo/Base.lean": BASE})
    source = (
        BASE.replace("attribute [simp] double_one", "")
        .replace("theorem double_one", "/-- One. -/ @[simp, grind =] theorem double_one")
        .replace("#guard double 2 == 4", "")
        .replace("`(tactic| omega)", "`(tactic| first | omega | rfl)")
        .replace(":= sorry", ":= rfl")
    )
    additions = """
        import Demo.Base
        #guard double 2 /- four -/
          == 4
        namespace Extra
        local notation "twice" => double
        notation:max "⟦" n "⟧₂" => double n
        scoped infix:50 " halves " => fun a b => double a = b
        syntax "thrice% " term:max : term
        macro_rules | `(thrice% $n) => `(3 * $n)
        macro_rules | `(tactic| decreasing_trivial) => `(tactic| omega)
        theorem both : twice 1 = ⟦1⟧₂ ∧ 1 halves 2 ∧ thrice% 1 = 3 := by decide
        end Extra
    """
    write(project, {"Demo/Base.lean": source, "Demo/Extra.lean": additions})
    assert Project(project).verify(targets=["pending"]).reasons == ()


def test_a_named_definition_or_structure_may_change(tmp_path):
    base = """
        def limit : Nat := 3
        structure Box where
          width : Nat := 1
          deriving Repr
        def other := 1
    """
    project = make_project(tmp_path, {"Demo/Base.lean": base})
    write(project, {"Demo/Base.lean": base.replace(":= 3", ":= 4").replace("width : Nat := 1", "height : Int")})
    assert Project(project).verify(restated=["limit", "Box"]).reasons == ()
    with pytest.raises(AskfirstError, match="no declaration `limitt`; did you mean `limit`"):
        Project(project).verify(restated=["limitt"])


FAILING = "module\npublic theorem first : 1 < 2 := by exact 3\nexample : 2 < 3 := by exact 4\n"
IMPORTER = "module\npublic import Demo.A\npublic theorem main (n : Nat) : n + 1 < n := sorry\n"
WEAKENED = "module\npublic import Demo.A\npublic theorem main : True := trivial\n"
REPAIRED = FAILING.replace("exact 3", "decide").replace("exact 4", "decide")


def test_the_statements_of_a_base_with_failing_proofs_are_compared(tmp_path):
    project = make_project(tmp_path, {"Demo/A.lean": FAILING, "Demo/B.lean": IMPORTER})
    write(project, {"Demo/A.lean": REPAIRED})
    assert Project(project).verify(targets=["first"]).reasons == ()
    write(project, {"Demo/A.lean": REPAIRED.replace("1 < 2", "0 < 2"), "Demo/B.lean": WEAKENED})
    reasons = [reason.partition(": it ")[0] for reason in Project(project).verify().reasons]
    assert reasons == ["Demo.A: `first` has a different statement", "Demo.B: `main` has a different statement"]


def test_a_module_that_still_fails_is_compared_too(tmp_path):
    files = {
        "Demo/A.lean": "def a := 1",
        "Demo/B.lean": "import Demo.A\ntheorem b : (6 : Nat) < 7 := by exact 0\nnonsense\n",
        "Demo/C.lean": "import Demo.A\nimport Demo.Missing\n",
    }
    project = make_project(tmp_path, files)
    write(project, {"Demo/A.lean": "def a := 1\ninstance : OfNat Nat 6 := ⟨0⟩"})
    (reason,) = Project(project).verify().reasons
    assert reason.startswith("Demo.B: `b` has a different statement")


@pytest.mark.parametrize(
    "base",
    ["theorem main (n : Nat) : n + 1 < := sorry", "import Demo.Missing\ntheorem main : False := sorry"],
    ids=["syntax error", "missing import"],
)
def test_what_the_base_does_not_declare_is_not_accepted(tmp_path, base):
    project = make_project(tmp_path, {"Demo/A.lean": base, "Demo/Deleted.lean": "theorme lost : False := sorry"})
    write(project, {"Demo/A.lean": "theorem main : True := trivial"})
    (project / "Demo/Deleted.lean").unlink()
    result = Project(project).verify()
    assert [reason.partition(":")[0] for reason in result.reasons] == ["Demo.A", "Demo.Deleted"]


def test_a_changed_data_file_is_a_change_of_the_modules_that_read_it(tmp_path):
    files = {"Demo/A.lean": 'def text := include_str "a.txt"', "Demo/a.txt": "one", "Outside.lean": "def linked := 1"}
    project = make_project(tmp_path, files)
    (project / "Demo/B.lean").symlink_to("../Outside.lean")
    commit_all(project)
    write(project, {"Demo/a.txt": "two", "Outside.lean": "def linked := 2"})
    reasons = Project(project).verify().reasons
    assert reasons == ("Demo.A: `text` has a different value", "Demo.B: `linked` has a different value")
