"""A proof of a statement whose hypotheses contradict each other waits for approval, whoever finds it."""

import asyncio
import shutil

import pytest

from askfirst import Project
from support import askfirst, askfirst_json, git, make_project, show, statuses, write

SOURCE = """
    theorem contradictory (a b : Nat) (h : a < b) (k : b < a) : a * b = 7 := sorry

    theorem concludes_false (n : Nat) (h : n < 0) : False := sorry

    theorem satisfiable (a b : Nat) (h : a < b) : a ≤ b := sorry

    theorem finished (n : Nat) (h : n < n) : n = 3 := by omega
"""
HIDDEN_CONTRADICTIONS = """
    theorem in_binders (f : Nat → Nat) (h : ∀ n, f (n + 1) < f n) : f 0 = 5 := sorry

    theorem in_arrows (f : Nat → Nat) : (∀ n, f (n + 1) < f n) → ∃ m, f m = 5 := sorry

    theorem negation (f : Nat → Nat) (h : ∀ n, f n = f n) : ¬ ∀ n, f (n + 1) < f n := sorry
"""
DESCENT = """
  have bound : ∀ n, f n + n ≤ f 0 := by
    intro n
    induction n with
    | zero => simp
    | succ n ih => have := h n; omega
  exfalso
  have := bound (f 0 + 1)
  omega"""


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    project = make_project(tmp_path_factory.mktemp("vacuous"), {"Demo/A.lean": SOURCE})
    return project, askfirst_json("run", project)


@pytest.fixture
def project(first_run):
    """The project after its first run. Its state is tied to its path, so it is restored there afterwards."""
    directory = first_run[0]
    backup = shutil.copytree(directory, directory.with_name("vacuous-backup"), symlinks=True)
    yield directory
    shutil.rmtree(directory)
    backup.rename(directory)


def test_a_vacuous_proof_stays_off_the_branch_and_shows_as_vacuous(first_run):
    project, result = first_run
    assert statuses(result) == {"contradictory": "vacuous", "concludes_false": "proved", "satisfiable": "proved"}
    assert (result["targets"][0]["commit"], result["sorries_left"], result["questions"]) == (None, 1, 1)
    assert b"a * b = 7 := sorry" in show(project, result["branch"], "Demo/A.lean")
    opened = Project(project)
    (question,) = opened.questions()
    assert (question.decl, "contradict" in question.question, bool(question.proof)) == ("contradictory", True, True)
    assert "Vacuous: the statement says nothing (1)" in askfirst("status", project).stdout
    assert "### Vacuous" in opened.summary()
    assert '<b class="vacuous">vacuous</b> <code>contradictory' in opened.report().read_text()


def test_apply_writes_no_vacuous_proof_even_if_an_edit_made_it_so(project):
    write(project, {"Demo/A.lean": SOURCE.replace("(h : a < b) : a ≤ b", "(h : a < b) (k : b < a) : a ≤ b")})
    outcomes = {item["decl"]: item["outcome"] for item in askfirst_json("apply", project)}
    assert outcomes == {"contradictory": "vacuous", "concludes_false": "applied", "satisfiable": "vacuous"}
    assert (project / "Demo/A.lean").read_text().count("sorry") == 2


def test_an_approved_vacuous_proof_is_merged_and_still_named_as_vacuous(project):
    opened = Project(project)
    askfirst_json("answer", project, "--id", opened.questions()[0].id, "--approve")
    result = opened.run(resume=True)
    assert (result.targets[0].status, result.questions) == ("proved", 0)
    message = git(project, "log", "-1", "--format=%B", result.branch)
    assert message.startswith("Prove the vacuous contradictory, as approved\n\nIts hypotheses contradict each other")
    assert opened.run(["contradictory"]).targets[0].status == "proved"
    (application,) = opened.apply()
    assert (application.outcome, application.reason) == ("applied", "vacuous, as you approved")
    opened.page()
    page = (project / "STATUS.md").read_text()
    for row in ("`contradictory` | vacuous", "`finished` | vacuous", "`concludes_false` | open", "| vacuous | 2 |"):
        assert row in page


def test_a_corrected_statement_replaces_the_vacuous_one(project):
    opened = Project(project)
    opened.answer(opened.questions()[0].id, statement="(a b : Nat) (h : a < b) (k : b + 1 < a) : a ≠ b")
    opened.run(resume=True)
    assert "b + 1 < a" in opened.questions()[0].goal
    (application,) = opened.apply(["contradictory"], write=False)
    assert (application.closed_holes, application.reason.startswith("it is still vacuous")) == (0, True)
    opened.answer(opened.questions()[0].id, statement="(a b : Nat) (h : a < b) : a ≠ b")
    target = opened.run(resume=True).targets[0]
    assert (target.status, target.findings, target.restated.new.endswith("a ≠ b")) == ("proved", (), True)


def test_a_contradiction_may_depend_on_an_open_lemma_only_if_the_proof_does(tmp_path):
    source = """
        opaque P : Nat → Prop
        opaque Q : Nat → Prop
        @[simp] theorem not_p (n : Nat) : ¬ P n := sorry
        theorem dependent (n : Nat) (h : P n) : Q n := sorry
        theorem independent (n : Nat) (h : P n) : P n ∧ n = n := ⟨h, sorry⟩
    """
    result = Project(make_project(tmp_path, {"Demo/A.lean": source}), search_seconds=2).run(
        ["dependent", "independent"]
    )
    assert statuses(result.model_dump()) == {"dependent": "vacuous", "independent": "proved"}


def test_a_contradiction_that_only_an_outside_agents_proof_shows_is_found(tmp_path):
    opened = Project(make_project(tmp_path, {"Demo/A.lean": HIDDEN_CONTRADICTIONS}), search_seconds=0)
    proofs = {"in_binders": "by", "in_arrows": "by\n  intro h", "negation": "by\n  intro h"}

    async def submit_proofs():
        desk, replies = opened.desk(), {}
        for target, opening in proofs.items():
            await desk.call("state_unknowns", {"target": target, "route": "Infinite descent.", "unknowns": []})
            replies[target], _ = await desk.call("submit_proof", {"target": target, "proof": opening + DESCENT})
        await desk.close()
        return replies

    replies = asyncio.run(submit_proofs())
    expected = {"in_binders": "vacuous", "in_arrows": "vacuous", "negation": "proved"}
    assert statuses(opened.status().model_dump()) == expected
    assert all(f"{target} is {status}" in replies[target] for target, status in expected.items())
