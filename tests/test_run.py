import re

import pytest

from askfirst import Project
from support import askfirst, askfirst_json, assert_tidy, build_branch, git, make_project, show, statuses

FILES = {
    "Demo/Base.lean": """
        def double : Nat → Nat
          | 0 => 0
          | n + 1 => double n + 2
        opaque Good : Nat → Prop
        axiom good_zero : Good 0
        theorem double_eq (n : Nat) : double n = 2 * n := sorry
        theorem good_succ (n : Nat) : Good (n + 1) := sorry
        theorem partly (n : Nat) : ¬ Good n := by
          have easy : n ≤ n + 1 := sorry
          sorry
    """,
    "Demo/Top.lean": """
        import Demo.Base
        theorem on_sorry : Good 5 := sorry
        theorem on_axiom : Good 0 := sorry
        theorem on_proved (n : Nat) : double n = 2 * n ∧ n ≤ n := ⟨double_eq n, sorry⟩
        theorem from_library (xs ys : List Nat) (h : xs.Perm ys) : (xs.map (· + 1)).Perm (ys.map (· + 1)) := sorry
        theorem implicit : ∀ {α : Type} {xs : List α}, xs ≠ [] → ∃ x, x ∈ xs := sorry
        theorem witnessed : ∃ n : Nat, n + 1 = 3 := ⟨sorry, sorry⟩
    """,
    "Demo/Broken.lean": 'def oops : Nat := "text"\ntheorem in_broken : 1 < 2 := sorry\n',
    "Demo/AfterBroken.lean": "import Demo.Broken\ntheorem after_broken : 1 < 2 := sorry\n",
    "Demo/Marked.lean": b"\xef\xbb\xbftheorem marked : 1 < 2 := sorry\n",
}


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return make_project(tmp_path_factory.mktemp("run"), FILES)


@pytest.fixture(scope="module")
def result(project):
    return askfirst_json("run", project, "--search-seconds", 3, status=2)


def target(result, decl):
    return next(target for target in result["targets"] if target["decl"] == decl)


def test_each_target_gets_its_status(result):
    assert (
        statuses(result).items()
        >= {
            "double_eq": "proved",
            "good_succ": "open",
            "partly": "open",
            "on_sorry": "conditional",
            "on_axiom": "conditional",
            "on_proved": "proved",
            "from_library": "proved",
            "witnessed": "proved",
            "implicit": "proved",
            "in_broken": "error",
        }.items()
    )
    assert result["cost_usd"] == 0
    assert all(target["failure_modes"] == [] for target in result["targets"])


def test_what_a_conditional_proof_rests_on_is_named(result):
    assert target(result, "on_sorry")["rests_on"] == [{"module": "Demo.Base", "decl": "good_succ", "is_axiom": False}]
    assert target(result, "on_axiom")["rests_on"] == [{"module": "Demo.Base", "decl": "good_zero", "is_axiom": True}]


def test_the_holes_that_close_are_kept_when_others_do_not(project, result):
    assert b"have easy : n \xe2\x89\xa4 n + 1 := by omega\n  sorry" in show(project, result["branch"], "Demo/Base.lean")
    assert target(result, "partly")["stuck"][0].endswith("⊢ ¬Good n")


def test_a_broken_file_stops_only_what_imports_it(result):
    reasons = {broken["file"]: broken["reason"] for broken in result["broken"]}
    assert reasons.keys() == {"Demo/Broken.lean", "Demo/AfterBroken.lean", "Demo/Marked.lean"}
    assert "Demo/Broken.lean:1:18" in reasons["Demo/Broken.lean"]
    assert "imports Demo.Broken" in reasons["Demo/AfterBroken.lean"]
    assert "byte-order mark" in reasons["Demo/Marked.lean"]


def test_scripts_are_written_and_not_search_tactics(result):
    assert target(result, "double_eq")["proofs"] == ["by\n  fun_induction double n <;> omega"]
    assert not re.search(r"\w\?|suggestions", "".join(p for target in result["targets"] for p in target["proofs"]))


def test_status_and_the_api_agree_with_the_run(project, result):
    assert askfirst_json("status", project, "--run", result["run"]) == result
    assert Project(project).status(result["run"]).model_dump(mode="json") == result
    assert_tidy(project)


def test_the_summary_says_what_happened_and_what_to_type(project, result):
    text = askfirst("status", project, "--run", result["run"]).stdout
    assert "\x1b" not in text
    for part in ("Proved (5)", "⊢ Good (n + 1)", "rests on the sorry in `good_succ`", f"askfirst apply {project}"):
        assert part in text


def test_earlier_proofs_are_used_again_without_a_search(project, result):
    again = askfirst_json("run", project, "--search-seconds", 0, "--only", "double_eq", "--only", "Demo/Top.lean")
    assert again["branch"] != result["branch"]
    assert "partly" not in statuses(again)
    assert statuses(again).items() <= statuses(result).items()


@pytest.mark.slow
def test_a_conditional_proof_becomes_proved_when_its_support_closes(tmp_path):
    files = {
        "Demo/A.lean": "theorem base (n : Nat) : n < n + 2 := sorry",
        "Demo/B.lean": "import Demo.A\ntheorem top : 1 < 3 ∧ 1 = 1 := ⟨base 1, sorry⟩",
    }
    project = make_project(tmp_path / "project", files)
    assert statuses(askfirst_json("run", project, "--only", "top")) == {"top": "conditional"}
    assert statuses(askfirst_json("run", project, "--search-seconds", 0)) == {"base": "open", "top": "conditional"}
    result = askfirst_json("run", project, "--resume", "--search-seconds", 5)
    assert statuses(result) == {"base": "proved", "top": "proved"}
    assert "sorry" not in build_branch(project, result["branch"], tmp_path / "clone")
    assert git(project, "log", "--format=%s", f"main..{result['branch']}").splitlines() == ["Prove base", "Prove top"]


def test_a_proof_that_breaks_a_later_module_is_left_out(tmp_path):
    files = {
        "Demo/A.lean": "".join(f"theorem t{n} : {n} < 9 := sorry\n" for n in range(5)),
        "Demo/B.lean": """
            import Demo.A
            /-- info: 't2' depends on axioms: [sorryAx] -/
            #guard_msgs in #print axioms t2
        """,
    }
    project = make_project(tmp_path / "project", files)
    result = askfirst_json("run", project)
    assert statuses(result) == {f"t{n}": "open" if n == 2 else "proved" for n in range(5)}
    assert "Demo.B: it does not compile" in target(result, "t2")["reason"]
    assert build_branch(project, result["branch"], tmp_path / "clone").count("declaration uses `sorry`") == 1


@pytest.mark.slow
def test_a_resumed_run_merges_beside_conditional_proofs_in_other_files(tmp_path):
    files = {
        "Demo/A.lean": "axiom given : 1 < 2\ntheorem top : 1 < 2 ∧ 1 = 1 := ⟨given, sorry⟩",
        "Demo/B.lean": "theorem other : 2 < 3 := sorry",
    }
    project = make_project(tmp_path, files)
    askfirst_json("run", project, "--only", "top")
    assert statuses(askfirst_json("run", project, "--search-seconds", 0)) == {"top": "conditional", "other": "open"}
    result = askfirst_json("run", project, "--resume", "--search-seconds", 5)
    assert statuses(result) == {"top": "conditional", "other": "proved"}


@pytest.mark.slow
def test_a_librarys_tactics_are_used_only_where_they_are_imported(tmp_path):
    files = {
        "Demo/Tactic.lean": """
            opaque Secret : Prop
            axiom hidden : True → True → 1 = 1 ∧ Secret
            macro "aesop" : tactic => `(tactic| exact (hidden trivial trivial).2)
        """,
        "Demo/With.lean": "import Demo.Tactic\ntheorem with_it : Secret := sorry",
    }
    result = askfirst_json("run", make_project(tmp_path, files), "--search-seconds", 5)
    assert target(result, "with_it")["proofs"] == ["by\n  aesop"]
