"""The agents' tools, on one warm run: Lean's answers, salvage, and what they refuse."""

import asyncio

import pytest

from askfirst import Project
from support import make_project, show

LIBRARY = """
    namespace Demo
    def double : Nat → Nat
      | 0 => 0
      | n + 1 => double n + 2

    /-- Twice a number is never odd. -/
    theorem parity (n : Nat) : double n % 2 = 0 := by induction n <;> simp_all [double]
    theorem double_succ (n : Nat) : double (n + 1) = double n + 2 := rfl
    @[deprecated double_succ (since := "2026-01-01")]
    theorem twice_next (n : Nat) : double (n + 1) = double n + 2 := rfl
    opaque Hard : Nat → Prop
    end Demo
"""
SKETCHED = "theorem {} (n : Nat) : double n = 2 * n := by\n  sorry\n"
NEAR_MISSES = {
    "wrong_step": "by\n  induction n with\n  | zero => rfl\n  | succ n ih =>\n    rw [Nat.invented]\n    omega",
    "stops_short": "by\n  induction n with\n  | zero => rfl\n  | succ n ih => rw [double]",
    "one_goal_each": "by\n  induction n",
    "bullets": "by\n  induction n\n  · exact h\n  · skip",
    "idle_step": "by\n  simp only []\n  induction n <;> grind [double]",
    "one_too_many": "by\n  induction n <;> grind [double]\n  omega",
    "bad_have": "by\n  have h : double n = n + n := Nat.invented n\n  omega",
    "bad_calc": "by\n  calc double n = n + n := by rfl\n    _ = 2 * n := Nat.invented",
    "sketch": "by induction n with\n   | zero => sorry\n   | succ n ih => sorry",
    "no_mathlib": "by\n  induction n with\n  | zero => norm_num [double]\n  | succ n ih => rw [double]; linarith",
    "after_each": "by\n  induction n <;> decide",
    "in_a_term": "Nat.le_antisymm (by omega) (by induction n <;> grind [double])",
}
SOURCE = """import Demo.Library
open Demo
theorem wrong (n : Nat) : double n = n := sorry
theorem asked (xs : List Nat) (n : Nat) (h : 2 < n) : Hard (xs.filter (· < double n)).length := sorry
theorem further_down : True := trivial
theorem two : Hard 1 ∧ 3 < 4 := ⟨sorry, sorry⟩
theorem witness : ∃ n, double n = 14 := ⟨sorry, sorry⟩
theorem with_lemma (n : Nat) : n ≤ double n := sorry
theorem dated : double 1 = double 0 + 2 := sorry
theorem tidy (a b : Nat) : a + b = b + a := sorry
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    files = {f"Demo/{name}.lean": "import Demo.Library\nopen Demo\n" + SKETCHED.format(name) for name in NEAR_MISSES}
    files |= {"Demo/Library.lean": LIBRARY, "Demo/A.lean": SOURCE.replace("\n", "\r\n").encode()}
    return make_project(tmp_path_factory.mktemp("tools"), files | {".env": "SECRET=1", "NOTES.md": "Some notes."})


@pytest.fixture(scope="module")
def use(project):
    desk = Project(project).desk()
    with asyncio.Runner() as runner:

        def use(tool, target="asked", refused=False, **arguments):
            text, is_error = runner.run(desk.call(tool, arguments | {"target": target}))
            assert is_error == refused, text
            return text

        yield use
        runner.run(desk.close())


def ask(use, kind, query):
    return use("ask_lean", queries=[{"kind": kind, "query": query}]).split("\n")[1:]


def attempt(use, target, proof, **more):
    use("state_unknowns", target, route="Directly.")
    return use("submit_proof", target, proof=proof, **more)


@pytest.mark.parametrize(
    ("kind", "query", "name"),
    [
        ("name", "List.length_fliter_le", "List.length_filter_le"),
        ("name", "list.length_append", "List.length_append"),
        ("name", "List.filter_length_le", "List.length_filter_le"),
        ("name", "add_comm", "Nat.add_comm"),
        ("name", "twice_next", "Demo.double_succ"),
        ("name", "Is there a lemma for the length of a filtered list?", "List.length_filter_le"),
        ("name", "(List.filter _ _).length ≤ _", "List.length_filter_le"),
        ("words", "multiplication of naturals is commutative", "Nat.mul_comm"),
        ("words", "twice a number is never odd", "Demo.parity"),
        ("pattern", "(xs.filter p).length ≤ xs.length", "List.length_filter_le"),
        ("pattern", "a ≤ b → a * c ≤ b * c", "Nat.mul_le_mul_right"),
        ("pattern", "_ + 2 = double _", "Demo.double_succ"),
        ("pattern", "n ≥ n - ?k", "Nat.sub_le"),
        ("goal", "", "Demo.parity"),
        ("goal", "(xs.reverse).length = xs.length", "List.length_reverse"),
    ],
)
def test_a_search_finds(use, kind, query, name):
    assert name in [line.split()[0] for line in ask(use, kind, query)][:7]


def test_a_search_sees_only_what_the_target_may_cite(use):
    for query in ("further_down", "asked", "Lean.Elab.Command.elabCommand"):
        lines = ask(use, "name", query)
        assert lines[0] == f"There is no `{query}` here."
        assert not any(line.startswith(f"{query} ") for line in lines)


def test_signatures_instances_and_claims(use):
    assert ask(use, "signature", "List.Perm.length_eq")[0].endswith("(p : l₁.Perm l₂) : l₁.length = l₂.length")
    assert "  | n + 1 => double n + 2" in ask(use, "signature", "double")
    assert ask(use, "signature", "parity n") == ["parity n : double n % 2 = 0"]
    assert "is found" in ask(use, "instance", "DecidableEq (List Nat)")[0]
    missing = ask(use, "instance", "Decidable (Hard n ∧ True)")
    assert missing[0] == "There is no instance `Decidable (Hard n ∧ True)`."
    assert any("instDecidableAnd" in line for line in missing[2:])
    assert ask(use, "claim", "1 < n")[0].startswith("`1 < n` holds, by")
    assert ask(use, "claim", "3 < n")[0].endswith("n := 3.")
    assert ask(use, "claim", "Hard 0")[0].startswith(("Undecided", "`Hard 0` follows from the sorry in `wrong`"))
    assert "not a proposition" in ask(use, "claim", "n + 1")[0]


@pytest.mark.parametrize("kind", ["pattern", "signature", "instance", "claim", "goal"])
def test_a_query_is_screened(use, kind):
    assert "may not hold" in ask(use, kind, "(by native_decide : 1 < 2) = rfl")[0]


def test_files_are_read_from_the_worktree_and_the_imports_alone(use, project):
    assert use("read_file", path="Demo/Library.lean", start=2, lines=1).startswith("   2 def double")
    assert "Some notes." in use("read_file", path="NOTES.md")
    assert use("read_file", path=".").split() == ["Demo/", "NOTES.md"]
    assert "Copyright" in use("read_file", path="Init.Data.List.Lemmas")
    for path in (".env", ".git", "../../../../Demo/A.lean", str(project / "NOTES.md"), "Lean.Elab.Command", "a\0b"):
        use("read_file", path=path, refused=True)


@pytest.mark.parametrize("name", NEAR_MISSES)
def test_a_near_miss_is_salvaged(use, name):
    result = attempt(use, name, NEAR_MISSES[name])
    assert "completed by the built-in search" in result
    assert result.endswith(f"{name} is proved.")


def test_what_cannot_be_salvaged_comes_back_with_its_goal_and_near_names(use):
    result = attempt(use, "asked", "by\n  have : 1 < n := Nat.lt_of_succ_ltt h\n  exact missing")
    assert "At `Nat.lt_of_succ_ltt h`: Unknown constant" in result
    assert "the nearest names are `Nat.lt_of_succ_lt`" in result
    assert "with 1 gaps closed" in result
    assert "this : 1 < n\n⊢ Hard" in result


def test_an_error_names_what_the_file_lacks(use):
    assert "`linarith` is not a tactic in this file" in attempt(use, "asked", "by\n  skip\n  linarith", search=False)
    assert "`sketch` is in Demo/sketch.lean" in attempt(use, "asked", "sketch n", search=False)


def test_a_deprecated_name_is_not_written(use):
    attempt(use, "dated", "twice_next 0")
    assert "\ndouble_succ 0\n" in use("open_target", "dated")


def test_a_failing_lemma_is_salvaged_too(use):
    result = attempt(
        use, "with_lemma", "by have := aid n; omega", lemmas=SKETCHED.format("aid").replace("sorry", "rfl")
    )
    assert result.endswith("with_lemma is proved.")
    assert "belongs to a lemma for with_lemma" in attempt(
        use, "tidy", "by omega", lemmas="theorem aid : True := trivial"
    )
    assert "is taken" in attempt(use, "asked", "_", lemmas="theorem further_down : True := trivial")


def test_what_is_no_proof_is_not_kept(use):
    assert "It is false for" in use("open_target", "wrong", search=False)
    for proof, lemmas, reason in [
        ("by have := wrong 1; omega", "", "whose statement is false"),
        ("by exact?", "", "only searches"),
        ("by native_decide", "", "may not hold"),
        ("cheat a b", "axiom cheat (a b : Nat) : a + b = b + a", "other than a theorem"),
    ]:
        result = attempt(use, "tidy", proof, lemmas=lemmas)
        assert reason in result
        assert "It is kept" not in result


def test_holes_are_named_and_a_witness_counts_only_with_its_proof(use, project):
    def holes(target):
        listed = use("submit_proof", target, proof="by decide", refused=True)
        return [word for word in listed.replace(",", "").split() if len(word) == 10]

    use("state_unknowns", "two", route="Directly.")
    assert "two is open" in use("submit_proof", "two", proof="by decide", hole=holes("two")[1])
    use("state_unknowns", "witness", route="Seven.")
    data, proof = holes("witness")
    assert "⊢ double 6 = 14" in use("submit_proof", "witness", proof="6", hole=data)
    branch = Project(project).status().branch
    assert "= 14 := ⟨sorry, sorry⟩\r\n" in show(project, branch, "Demo/A.lean").decode()
    use("submit_proof", "witness", proof="7", hole=data)
    assert use("submit_proof", "witness", proof="rfl", hole=proof).endswith("witness is proved.")
    text = show(project, branch, "Demo/A.lean")
    assert b"= 14 := \xe2\x9f\xa87, rfl" in text
    assert text.count(b"\n") == text.count(b"\r\n")
