"""The inputs of `cases/field` and variations of each, in one run."""

import pytest

from askfirst import Project
from support import CASES, askfirst_json, build_branch, make_project, recorded

FIELD_CASES = {f"Demo/{file.name}": file.read_bytes() for file in (CASES / "field").glob("*.lean")}
SECTIONS = """
    section
    variable {α : Type} [Inhabited α] (p q : Prop) (hp : p) (hpq : p → q) (n : Nat) (hn : 3 < n)
    local notation "bound" => n
    example : Nonempty α := sorry
    example : 2 < bound := by sorry
    example : ∀ k : Nat, k < k + n
      | 0 => sorry
      | _ + 1 => by omega
    example : p ∧ q where
      left := sorry
      right := sorry
    example : 4 < n := sorry
    include hp hpq
    theorem included : q := sorry
    omit hpq in
    theorem omitted : q := sorry
    end
    variable (r : Prop) (hr : r) in
    example : r ∨ False := sorry
"""
NAMES = """
    def IO.total (n : Nat) : Nat := n + n
    def IO.launch : IO Unit := pure ()
    def Lean.Meta.triple (n : Nat) : Nat := 3 * n
    def native (n : Nat) : Nat := n + 1
    structure System where
      unsafeCount : Nat
    def System.load (s : System) : Nat := 2 * s.unsafeCount
    theorem io_even (n : Nat) : IO.total n % 2 = 0 := sorry
    theorem meta_triple (n : Nat) : Lean.Meta.triple n % 3 = 0 := sorry
    theorem native_pos (n : Nat) : 0 < native n := sorry
    theorem System.load_even (s : System) : s.load % 2 = 0 := sorry
"""
DATA = """
    def limit : Nat := sorry
    def doubled : Nat := 2 * limit
    structure Window where
      size : Nat
      positive : 0 < size
    def small : Window := { size := 2, positive := sorry }
    def unknown : Window := { size := sorry, positive := sorry }
    def halve (n : Nat) : Nat := if n = 0 then 0 else halve (n / 2) + 1
    termination_by (sorry : Nat)
    decreasing_by sorry
    theorem limit_pos : 0 < limit := sorry
    theorem small_size : small.size = 2 := sorry
    theorem indexed : [1, 2][0]'sorry = 1 := sorry
    theorem in_hypothesis (n : Nat) (h : n = sorry) : n < n + 1 := sorry
"""
MODES = """
    theorem in_grind_branch (a b : Nat) (h : a < b) : a * a < b * b := by
      grind => (sorry)
    theorem in_conv (a b : Nat) (h : b < a) : a - b + b = a := by
      conv => lhs; rw [Nat.sub_add_cancel]; rfl; tactic => sorry
    theorem conv_discharger (a b : Nat) (h : b < a) : a - b + b = a := by
      conv => lhs; simp (disch := sorry) only [Nat.sub_add_cancel]
    theorem two_conditions (a b c : Nat) (h : b < a) (k : c < b) : (a - b + b) * (b - c + c) = a * b := by
      simp (discharger := sorry) only [Nat.sub_add_cancel]
    macro "later" : conv => `(conv| tactic => sorry)
    theorem conv_macro (a b : Nat) (h : b < a) : a - b + b = a := by
      conv => lhs; rw [Nat.sub_add_cancel]; rfl; later
    class Cancel (G : Type) extends Mul G, One G where
      law : ∀ a b : G, a * b = b ↔ a = 1
    theorem forward_direction {G : Type} [Cancel G] (x y : G) (h : x * y = y) : 1 = x := sorry
"""
WITNESSES = """
    theorem two_witnesses : ∃ a b : Nat, a + b = 13 ∧ a * b = 36 := ⟨sorry, sorry, sorry, sorry⟩
    theorem two_groups : (∃ a : Nat, a * a = 49) ∧ ∃ b : Int, b + 500 = 12 := ⟨⟨sorry, sorry⟩, ⟨sorry, sorry⟩⟩
    theorem chained (n : Nat) : ∃ a b, a = n + 7 ∧ b = a * 2 := by
      refine ⟨sorry, sorry, ?_⟩
      sorry
    theorem from_hypothesis (p : List Nat → Prop) (xs : List Nat) (h : p (3 :: xs)) : ∃ ys, p ys := ⟨sorry, sorry⟩
    theorem nested : ∀ m : Nat, ∃ a, ∀ k : Nat, ∃ b, a = m + 2 ∧ b = k + a :=
      fun m => ⟨sorry, fun k => ⟨sorry, sorry⟩⟩
    theorem false_step (n : Nat) : n ≤ n + 1 := by
      have easy : n ≤ n := sorry
      have : n < n := sorry
      omega
"""
VARIATIONS = {
    "Demo/Sections.lean": SECTIONS,
    "Demo/Names.lean": NAMES,
    "Demo/Data.lean": DATA,
    "Demo/Importer.lean": "import Demo.Data\ntheorem doubled_even : doubled % 2 = 0 := sorry\n",
    "Demo/Modes.lean": MODES,
    "Demo/Witnesses.lean": WITNESSES,
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return make_project(tmp_path_factory.mktemp("field"), FIELD_CASES | VARIATIONS)


@pytest.fixture(scope="module")
def result(project):
    return askfirst_json("run", project, "--search-seconds", 6)


def get_statuses(result, module):
    return [target["status"] for target in result["targets"] if target["file"] == f"Demo/{module}.lean"]


def get_target(result, decl):
    return next(target for target in result["targets"] if target["decl"] == decl)


@pytest.mark.parametrize(
    ("module", "expected"),
    [
        ("ExampleSectionHypothesis", ["proved"]),
        ("ScreenProjectNames", ["proved"]),
        ("AnswerInStatement", ["skipped"]),
        ("GrindModeHole", ["proved"]),
        ("DischargerHole", ["proved"]),
        ("IffLemmaNotPasted", ["proved"]),
        ("WitnessAndProof", ["proved"] * 2),
        ("Sections", [*["proved"] * 4, "refuted", "proved", "refuted", "proved"]),
        ("Names", ["proved"] * 4),
        ("Modes", ["proved"] * 6),
        ("Witnesses", [*["proved"] * 5, "open"]),
    ],
)
def test_each_file_ends_with_the_expected_statuses(result, module, expected):
    assert get_statuses(result, module) == expected


def test_the_result_branch_builds(project, result, tmp_path):
    assert "error" not in build_branch(project, result["branch"], tmp_path / "clone")


@pytest.mark.parametrize(
    ("decl", "first_hole"),
    [
        ("quiz", "`quiz` (Demo/AnswerInStatement.lean:3)"),
        ("limit_pos", "`limit` (Demo/Data.lean:1)"),
        ("doubled_even", "`limit` (Demo.Data:1)"),
        ("unknown", "`unknown` (Demo/Data.lean:7)"),
        ("halve", "`halve` (Demo/Data.lean:9)"),
        ("in_hypothesis", "`in_hypothesis` (Demo/Data.lean:14)"),
    ],
)
def test_a_target_that_depends_on_a_data_hole_is_skipped_without_any_work(project, result, decl, first_hole):
    target = get_target(result, decl)
    assert (target["status"], target["proofs"]) == ("skipped", [])
    assert first_hole in target["reason"]
    worked_on = {event.target for kind in ("searching", "audited", "stated") for event in recorded(project, kind)}
    assert f"{target['file']}:{decl}" not in worked_on


def test_a_proof_hole_in_a_definition_or_statement_blocks_nothing(result):
    assert [get_target(result, decl)["status"] for decl in ("small", "small_size", "indexed")] == ["proved"] * 3


def test_a_false_step_gets_a_counterexample_and_its_theorem_is_not_refuted(result):
    target = get_target(result, "false_step")
    (finding,) = target["findings"]
    assert (finding["check"], finding["verdict"], finding["line"]) == ("false", "suspicious", 11)
    assert f"`n < n` of the sorry at line 11 is false for n := {finding['values']['n']}." in finding["evidence"]
    assert len(target["proofs"]) == 1


@pytest.fixture(scope="module")
def attempt(project):
    with Project(project).trying("io_even") as attempt:
        yield attempt


@pytest.mark.parametrize(
    ("proof", "lemmas"),
    [
        ("by open System in have := load; simp [IO.total]; omega", ""),
        ("by have unsafeCopy := (System.mk 1).unsafeCount; have Core := native 0; simp [IO.total]; omega", ""),
        ("IO.total_even n", "theorem IO.total_even (n : Nat) : total n % 2 = 0 := by simp [total]; omega"),
    ],
)
def test_the_screen_allows_names_that_resolve_to_the_project(attempt, proof, lemmas):
    assert attempt(proof, lemmas=lemmas).ok


@pytest.mark.parametrize(
    ("proof", "lemmas"),
    [
        ("by have := System.FilePath; omega", ""),
        ("by open System in have := FilePath; omega", ""),
        ("by have := IO.launch; omega", ""),
        ("by have : 1 < 2 := (by decide +native); omega", ""),
        ("by open Lean in have := ofReduceBool; omega", ""),
        ("by open Lean renaming reduceBool → f in have := f; omega", ""),
        ("by omega", "theorem IO.helper : True := by have := getStdin; trivial"),
    ],
)
def test_the_screen_refuses_names_that_resolve_to_barred_constants(attempt, proof, lemmas):
    (message,) = attempt(proof, lemmas=lemmas).messages
    assert "a submission may not hold the name" in message


def test_the_language_server_also_skips_a_goal_that_depends_on_a_data_hole(tmp_path):
    source = """
        def limit : Nat := sorry
        theorem limit_pos : 0 < limit := sorry
        theorem own : (sorry : Nat) < 2 := sorry
        theorem witness : ∃ n : Nat, n = 2 := ⟨sorry, sorry⟩
    """
    holes = Project(make_project(tmp_path, {"Demo/A.lean": source}), back_end="server").holes()
    reasons = {hole.decl: hole.left for hole in holes if hole.kind == "proof"}
    assert "depends on the sorry in `limit` (Demo/A.lean:1)" in reasons["limit_pos"]
    assert "depends on the sorry in `own` (Demo/A.lean:3)" in reasons["own"]
    assert reasons["witness"] is None
