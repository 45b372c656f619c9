import json

import pytest

from support import askfirst, askfirst_json, make_project, refusal

FALSE = """
    inductive Tree (α : Type) | leaf | node (left : Tree α) (value : α) (right : Tree α)
    def Tree.mirror : Tree α → Tree α
      | .leaf => .leaf
      | .node l v r => .node r.mirror v l.mirror
    inductive Even : Nat → Prop | zero : Even 0 | step : Even n → Even (n + 2)
    structure Span where (lo hi : Nat) (ordered : lo ≤ hi)
    def steps (a b : Nat) : Nat := if a < b then steps (a + 1) b + 1 else 0
    def Injective (f : α → β) : Prop := ∀ a b, f a = f b → a = b

    theorem numbers (n : Nat) : n < n * n + n := sorry
    theorem landmark (n : Nat) (h : n ≤ 100) : n < 100 := sorry
    theorem closed : 2 + 2 = 5 := sorry
    theorem integers (a : Int) : a ≤ a * 2 := sorry
    theorem type_variable {α : Type u} (xs ys : List α) : xs ++ ys = ys ++ xs := sorry
    theorem own_type (t : Tree α) : t.mirror = t := sorry
    theorem own_predicate (n : Nat) (h : Even n) : Even (n + 1) := sorry
    theorem with_field (s : Span) : s.lo < s.hi := sorry
    theorem well_founded (a b : Nat) : steps a b ≤ a := sorry
    theorem functions (f g : Nat → Nat) : f ∘ g = g ∘ f := sorry
    theorem quantified (f : α → α) (h : Injective f) (a : α) : f a = a := sorry
    theorem propositions (p q : Prop) (h : p ∨ q) : p := sorry
    theorem no_witness (n : Nat) : ∃ m, m < n := sorry
    theorem with_class [DecidableEq α] (a : α) (xs : List α) : a ∉ xs.erase a := sorry
    theorem indexed (xs : Array Nat) (i : Nat) (h : i < xs.size) : xs[i] = xs.reverse[i]'(by simpa) := sorry
    axiom assumed (b : Bool) : (b && !b) = b
    example (n : Nat) : n ≠ 3 := sorry
"""
OTHERS = """
    theorem empty_type (α : Type) : ∃ _ : α, True := sorry
    theorem unit_type (α : Type) (a : α) : ∃ b, a ≠ b := sorry
    theorem one_way (a b : Nat) : a < b ↔ a ≤ b := sorry

    def Safe (n : Nat) : Prop := 0 ≤ n
    def Odd (n : Nat) : Prop := n % 2 = 2
    theorem contradictory (a b : Nat) (h : a < b) (k : b < a) : a * b = 7 := sorry
    theorem needless (a b : Nat) (h : a < b) : a ≤ a + b := sorry
    theorem always (n : Nat) : Safe (n * n) := sorry
    theorem never (n : Nat) : ¬ Odd (2 * n) := sorry

    theorem division (a b : Nat) : a / b ≤ a := sorry
    theorem subtraction (a b : Nat) : a - b ≤ a := sorry
    theorem indexing (xs : List Nat) (i : Nat) : xs[i]! ≤ xs.sum := sorry

    def unknown : Nat := sorry
    theorem fine_excluded (n : Nat) (h : 0 < n) : n / n = 1 := sorry
    theorem fine_guarded (a b : Nat) : (if b ≤ a then a - b + b else a) = a := sorry
    theorem fine_literal (n : Nat) : n / 2 ≤ n := sorry
    theorem fine_inhabited (α : Type) [Inhabited α] : ∃ _ : α, True := sorry
    theorem fine_absurd (n : Nat) (h : n < 0) : False := sorry
    theorem fine_rare (n : Nat) (h : 1000 < n) : 999 < n := sorry
    theorem fine_undecided : unknown = 1 := sorry
    theorem fine_finished (xs : List α) : xs.reverse.reverse = xs := by simp
"""
ANALYSIS = """
    opaque Real : Type
    def Set (α : Type) := α → Prop
    structure Measure (α : Type) where of : Set α → Nat
    opaque MeasurableSet : Set α → Prop
    opaque Integrable : (α → Int) → Measure α → Prop
    opaque integral : Measure α → (α → Int) → Int
    opaque log : Int → Int
    opaque sInf : Set Nat → Nat
    def shadow (r : α → β → Prop) : Set α := fun a => ∃ b, r a b

    theorem projected (μ : Measure α) (r : α → Real → Prop) : μ.of (shadow r) = μ.of (shadow r) := sorry
    theorem chosen (μ : Measure α) (h : ∀ _ : α, ∃ n : Int, n = n) :
      integral μ (fun a => Classical.choose (h a)) = 0 := sorry
    theorem not_integrable (μ : Measure α) (f : α → Int) : integral μ (fun a => 2 * f a) = 2 * integral μ f := sorry
    theorem logarithm (x : Int) : log (x * x) = 2 * log x := sorry
    theorem infimum (s : Set Nat) : s (sInf s) := sorry

    theorem fine_countable (μ : Measure α) (r : α → Nat → Prop) : 0 ≤ μ.of (shadow r) := sorry
    theorem fine_measurable (μ : Measure α) (r : α → Real → Prop) (h : MeasurableSet (shadow r)) :
      μ.of (shadow r) ≤ 1 ∨ ¬ MeasurableSet (shadow r) := sorry
    theorem fine_integrable (μ : Measure α) (f : α → Int) (h : Integrable f μ) :
      integral μ (fun a => 2 * f a) = 2 * integral μ f := sorry
    theorem fine_positive (x : Int) (h : 1 < x) : 0 < log x := sorry
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    files = {"Demo/False.lean": FALSE, "Demo/Others.lean": OTHERS, "Demo/Analysis.lean": ANALYSIS}
    return make_project(tmp_path_factory.mktemp("audit"), files)


@pytest.fixture(scope="module")
def findings(project):
    return askfirst_json("audit", project, status=1)


def said(findings, file):
    return {(f["decl"], f["check"], f["verdict"]) for f in findings if f["file"] == f"Demo/{file}.lean"}


def evidence(findings, decl):
    return " ".join(finding["evidence"] for finding in findings if finding["decl"] == decl)


def test_false_statements_are_refuted(findings):
    names = [line.split()[1] for line in FALSE.splitlines() if line.strip().startswith(("theorem", "axiom"))]
    assert said(findings, "False") == {(name, "false", "refuted") for name in [*names, None]}


def test_a_refutation_shows_its_values_and_negation(findings):
    (finding,) = [finding for finding in findings if finding["decl"] == "numbers"]
    assert (finding["values"], finding["negation"]) == ({"n": "0"}, "¬∀ (n : Nat), n < n * n + n")
    assert "n := 0" in finding["evidence"]


def test_boundaries_vacuity_and_junk(findings):
    assert said(findings, "Others") == {
        *((name, "boundary", "refuted") for name in ("empty_type", "unit_type")),
        ("one_way", "false", "refuted"),
        *((name, "vacuous", "suspicious") for name in ("contradictory", "needless", "always", "never")),
        *((name, "junk value", "suspicious") for name in ("division", "subtraction", "indexing")),
    }
    assert "α := Empty" in evidence(findings, "empty_type")
    assert "b := 0" in evidence(findings, "division")


def test_the_direction_of_a_false_equivalence_is_named_and_the_other_proved(findings):
    assert "The → direction holds" in evidence(findings, "one_way")
    assert "The ← direction fails for a := " in evidence(findings, "one_way")


def test_measures_and_integrals(findings):
    assert {(decl, check) for decl, check, verdict in said(findings, "Analysis") if verdict == "suspicious"} == {
        ("projected", "measurability"),
        ("chosen", "measurability"),
        ("not_integrable", "junk value"),
        ("logarithm", "junk value"),
        ("infimum", "junk value"),
    }
    assert "over `Real`" in evidence(findings, "projected")


@pytest.mark.slow
def test_choosing_what_to_audit(project):
    assert [f["decl"] for f in askfirst_json("audit", project, "--only", "needless")] == ["needless"]
    assert "did you mean `needless`" in refusal("audit", project, "--only", "needles")


def test_values_from_plausible_are_checked_too(tmp_path):
    report = json.dumps("Found a counter-example!\nn := 12345\nissue: does not hold")
    source = f"""
        macro "plausible" Lean.Parser.Tactic.optConfig : tactic => `(tactic| fail {report})
        theorem rarely (n : Nat) : 2 * n ≠ 24690 := sorry
        theorem never (n : Nat) : n ≠ n + 1 := sorry
    """
    (finding,) = askfirst_json("audit", make_project(tmp_path, {"Demo/A.lean": source}), status=1)
    assert (finding["decl"], finding["values"]) == ("rarely", {"n": "12345"})


def test_nested_quantifiers_do_not_outlast_the_effort(tmp_path):
    source = "theorem nested (n : Nat) : ∃ a b c d e f g : Nat, a + b + c + d + e + f + g = n + 5000 := sorry\n"
    done = askfirst("audit", make_project(tmp_path, {"Demo/A.lean": source}), "--json")
    assert (done.returncode, json.loads(done.stdout)) == (0, [])
    assert "not fully checked" not in done.stderr
