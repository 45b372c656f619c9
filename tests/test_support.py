"""What theorems rest on, the status page, and what a run does with false statements and axioms."""

import pytest

from support import askfirst, askfirst_json, build_branch, make_project, refusal, show, statuses, write

FILES = {
    "Demo/A.lean": """
        axiom oracle : 1 < 2
        theorem base : 2 < 3 := sorry
        theorem lonely : 3 < 4 := sorry
        private theorem step : 2 < 4 := Nat.lt_succ_of_lt base
        theorem middle : 2 < 5 := Nat.lt_succ_of_lt step
        theorem «a|`b» : True := trivial
    """,
    "Demo/B.lean": "import Demo.A\ntheorem top : 1 < 5 := Nat.lt_trans oracle middle\n",
}


@pytest.fixture
def project(tmp_path):
    return make_project(tmp_path / "project", FILES)


def test_the_path_to_each_open_thing(project):
    (top,) = askfirst_json("support", project, "--decl", "top")["declarations"]
    assert top["status"] == "conditional"
    assert [(route["path"], route["is_axiom"]) for route in top["rests_on"]] == [
        (["top", "middle", "step", "base"], False),
        (["top", "oracle"], True),
    ]
    assert "did you mean `top`" in refusal("support", project, "--decl", "topp")


def test_open_things_are_ranked_by_what_they_unblock(project):
    blockers = askfirst_json("support", project)["blockers"]
    assert [(b["decl"], b["holds_up"], b["unblocks"]) for b in blockers] == [
        ("base", 3, 2),
        ("oracle", 1, 0),
        ("lonely", 0, 0),
    ]


def test_what_the_kernel_refuses_is_not_called_proved(project):
    write(
        project,
        {
            "Demo/A.lean": FILES["Demo/A.lean"]
            + "set_option debug.skipKernelTC true in theorem bogus : 1 = 0 := by decide +kernel"
        },
    )
    overview = askfirst_json("support", project)
    assert (overview["declarations"], sorted(overview["broken"])) == ([], ["Demo/A.lean", "Demo/B.lean"])


def test_the_page_is_checked_against_the_proofs(project):
    assert askfirst("page", project, "--check").returncode == 1
    assert askfirst("page", project).returncode == 0
    page = (project / "STATUS.md").read_text(encoding="utf-8")
    assert "| `top` | conditional | `base`, `oracle` |" in page
    assert "| `` «a\\|`b» `` | proved |" in page
    write(
        project,
        {"STATUS.md": page.replace("\n", "\r\n").encode(), "Demo/B.lean": "-- A remark.\n" + FILES["Demo/B.lean"]},
    )
    assert askfirst("page", project, "--check").returncode == 0
    write(project, {"Demo/A.lean": FILES["Demo/A.lean"].replace("sorry", "by decide"), "NOTES.md": "Mine."})
    assert askfirst("page", project, "--check").returncode == 1
    assert "not written by" in refusal("page", project, "--output", "NOTES.md")


@pytest.mark.slow
def test_a_named_axiom_becomes_a_theorem_or_is_refuted(tmp_path):
    source = """
        def double : Nat → Nat | 0 => 0 | n + 1 => double n + 2
        /-- To be proved. -/
        axiom double_eq (n : Nat) :
            double n = 2 * n -- soon
        axiom wrong : ∀ n : Nat, 0 < n
        axiom unnamed : 1 < 2
        theorem user : double 4 = 2 * 4 ∧ 1 = 1 := ⟨double_eq 4, sorry⟩
    """
    project = make_project(tmp_path / "project", {"Demo/A.lean": source})
    assert statuses(askfirst_json("run", project)) == {"user": "conditional"}
    result = askfirst_json("run", project, "--only", "double_eq", "--only", "wrong", "--only", "user")
    assert statuses(result) == {"double_eq": "proved", "wrong": "refuted", "user": "proved"}
    text = show(project, result["branch"], "Demo/A.lean").decode()
    assert "/-- To be proved. -/\ntheorem double_eq (n : Nat) :\n    double n = 2 * n := by " in text
    assert "axiom wrong" in text
    build_branch(project, result["branch"], tmp_path / "clone")
    assert askfirst("apply", project).returncode == 0
    assert (project / "Demo/A.lean").read_text(encoding="utf-8") == text
    assert askfirst_json("verify", project, "--target", "double_eq", "--target", "user")["ok"]


def test_a_run_spends_nothing_on_a_false_target_and_builds_nothing_on_it(tmp_path):
    source = """
        opaque Good : Prop
        @[simp] theorem wrong (n : Nat) : 0 < n := sorry
        theorem tempted (n : Nat) : 0 < n ∨ Good := sorry
        theorem built_on_it : 0 < 0 ∨ Good ∧ 1 = 1 := have : 1 = 1 := sorry; .inl (wrong 0)
        theorem hollow (n : Nat) (h : n < 0) : Good := sorry
    """
    result = askfirst_json("run", make_project(tmp_path, {"Demo/A.lean": source}), "--search-seconds", 2, "--jobs", 1)
    assert statuses(result) == {"wrong": "refuted", "tempted": "open", "built_on_it": "open", "hollow": "vacuous"}
    wrong, tempted, built, hollow = result["targets"]
    assert (wrong["search_seconds"], wrong["findings"][0]["values"]) == (0, {"n": "0"})
    assert tempted["proofs"] == []
    assert "`wrong`, which is refuted" in built["reason"]
    assert hollow["findings"][0]["check"] == "vacuous"
