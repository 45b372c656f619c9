"""Each kind of goal that the search is for, in one run."""

import pytest

from support import askfirst_json, build_branch, make_project, statuses

SOURCE = """
    def bump (k : Nat) : List Nat → List Nat
      | [] => [k]
      | x :: xs => if x < k then x :: bump k xs else k :: x :: xs
    def arrange : List Nat → List Nat
      | [] => []
      | x :: xs => bump x (arrange xs)
    theorem by_a_lemma (xs : List Nat) : (arrange xs).sum = xs.sum := sorry

    def onto : List Nat → Nat → Nat
      | [], total => total
      | x :: xs, total => onto xs (total + 2 * x)
    def twice : List Nat → Nat
      | [] => 0
      | x :: xs => 2 * x + twice xs
    theorem by_another_start (xs : List Nat) : onto xs 0 = twice xs := sorry

    mutual
      def tick : Nat → Nat | 0 => 0 | n + 1 => tock n + 1
      def tock : Nat → Nat | 0 => 0 | n + 1 => tick n
    end
    theorem by_its_sibling (n : Nat) : tick n ≤ n := sorry

    structure Span where (low high : Nat → Prop)
    structure Span.Within (a b : Span) : Prop where
      low : ∀ {n}, a.low n → b.low n
      high : ∀ {n}, a.high n → b.high n
    instance : LE Span := ⟨Span.Within⟩
    theorem by_an_order (a b c : Span) (ab : a ≤ b) (bc : b ≤ c) : a ≤ c := sorry

    theorem by_a_witness (x : Nat) (xs : List Nat) : ∃ ys : List Nat, ys.tail = xs ∧ ys.head? = some x := sorry
    theorem by_extensionality (f : Nat → Nat) : (fun n => f (n + n)) = fun n => f (2 * n) := sorry
"""
PREMISES = """
    opaque Box : Type
    opaque size : Box → Nat
    opaque Fits : Box → Box → Prop
    opaque Sealed : Box → Prop
    axiom size_le {a b : Box} : Fits a b → size a ≤ size b
    axiom sealed_size {a : Box} : Sealed a → 3 ≤ size a
    theorem by_premises (a b c : Box) (h : Sealed a) (ab : Fits a b) (bc : Fits b c) : 2 < size c := sorry
"""


@pytest.fixture(scope="module")
def run(tmp_path_factory):
    project = make_project(tmp_path_factory.mktemp("search"), {"Demo/A.lean": SOURCE, "Demo/B.lean": PREMISES})
    return project, askfirst_json("run", project, "--search-seconds", 40)


def proof_of(run, decl):
    return next(target["proofs"][0] for target in run[1]["targets"] if target["decl"] == decl)


def test_all_close_and_compile_as_they_stand(run, tmp_path):
    project, result = run
    assert statuses(result) == dict.fromkeys(statuses(result), "proved") | {"by_premises": "conditional"}
    assert "warning" not in build_branch(project, result["branch"], tmp_path / "clone")


def test_a_conjectured_lemma_is_stated_first(run):
    first = proof_of(run, "by_a_lemma").split("\n")[1]
    assert first.startswith("  have h_sum_bump : ∀ ")
    assert "arrange" not in first


def test_a_proof_cites_only_the_premises_that_it_needs(run):
    proof = proof_of(run, "by_premises")
    assert ("size_le" in proof, "sealed_size" in proof, proof.count("Nat.") <= 1) == (True, True, True)


def test_no_search_tactic_or_placeholder_is_left_in_a_proof(run):
    for target in run[1]["targets"]:
        assert not any(word in target["proofs"][0] for word in (":= ?_", "exact?", "suggestions", "verbose", "✝"))


def test_a_sorry_that_a_tactic_hides_in_a_lemma_is_no_success(tmp_path):
    files = {"Demo/A.lean": "opaque Hard : Prop\ntheorem hard : Hard := sorry\n"}
    files["askfirst-methods.toml"] = '[method.admitting]\nplan = "grind => sorry"\n'
    project = make_project(tmp_path, files)
    assert askfirst_json("run", project, "--search-seconds", 1)["targets"][0]["reason"] is None
    assert askfirst_json("methods", project, "--gaps")[0]["refused"][0]["why"] == "the tactic gave up"
