"""The person's side, with no model: questions, answers, changes of statement, the keyboard and missions."""

import json
import shutil
import textwrap

import pytest

from askfirst import AskfirstError, Project
from askfirst.protocol.mission import Mission
from model import MODEL, call, say, stating
from support import askfirst, askfirst_json, build_branch, git, make_project, refusal, show, statuses

SOURCE = """
    opaque f : Nat → Nat
    opaque Big : Nat → Prop
    def twice (n : Nat) := f (f n)
    axiom grows (n : Nat) : n < f n
    def total : List Nat → Nat → Nat
      | [], acc => acc
      | x :: xs, acc => total xs (acc + x)

    theorem named (n : Nat) : n + 2 ≤ twice n := sorry
    theorem sketched (n : Nat) : n + 3 ≤ f (twice n) := by
      sorry
    theorem filed (xs : List Nat) : total xs 0 = xs.sum := sorry
    theorem top (n : Nat) : n + 3 ≤ f (twice n) + 1 := Nat.le_succ_of_le (sketched n)
"""
FILE = """
    import Nowhere
    theorem total_eq (xs : List Nat) (acc : Nat) : total xs acc = acc + xs.sum := by
      sorry

    theorem filed (xs : List Nat) : total xs 0 = xs.sum := by
      rw [total_eq]
"""
FALSE = """
    /-- Not for zero. -/
    theorem shrinks (n : Nat) : n - 1 < n := by sorry
    theorem other (a b : Nat) :
        a - b + b = a + 1 := sorry
"""


@pytest.fixture(scope="module")
def stuck(tmp_path_factory):
    project = make_project(tmp_path_factory.mktemp("stuck") / "a b", {"Demo/A.lean": SOURCE})
    assert set(statuses(askfirst_json("run", project, "--search-seconds", 0)).values()) == {"open"}
    return project


@pytest.fixture
def project(stuck, tmp_path):
    return shutil.copytree(stuck, tmp_path / "a b", symlinks=True)


def ids(project):
    return {question["decl"]: question["id"] for question in askfirst_json("questions", project)}


def test_stuck_goals_are_questions_with_the_most_valuable_first(project):
    first, *rest = askfirst_json("questions", project)
    assert (first["decl"], first["unblocks"], first["goal"]) == ("sketched", ["top"], "n : Nat\n⊢ n + 3 ≤ f (twice n)")
    assert [question["decl"] for question in rest] == ["named", "filed"]
    assert f"askfirst answer '{project}' --id {first['id']}" in askfirst("questions", project).stdout


@pytest.mark.slow
def test_names_a_sketch_and_a_file_each_close_a_target(project, tmp_path):
    asked = ids(project)
    (tmp_path / "idea.lean").write_bytes(("\ufeff" + textwrap.dedent(FILE)).replace("\n", "\r\n").encode())
    sketch = "Like so:\n```lean\nhave := grows (twice n)\nhave : n + 2 ≤ twice n := sorry\nsorry\n```"
    askfirst_json("answer", project, "--id", asked["named"].upper(), "--text", "Unfold it, and use `grows` twice.")
    askfirst_json("answer", project, "--id", asked["sketched"], "--text", sketch)
    askfirst_json("answer", project, "--id", asked["filed"], "--file", tmp_path / "idea.lean")
    assert ids(project) == {}
    result = askfirst_json("run", project, "--resume", "--search-seconds", 8)
    assert statuses(result) == {"named": "conditional", "sketched": "conditional", "filed": "proved"}
    text = show(project, result["branch"], "Demo/A.lean").decode()
    assert "have := grows (twice n)" in text
    assert "theorem total_eq" in text
    assert "sorry" not in build_branch(project, result["branch"], tmp_path / "clone")


@pytest.mark.slow
def test_an_answer_that_fails_comes_back_with_why_and_carries_to_a_new_run(project):
    opened, asked = Project(project, search_seconds=0), ids(project)
    opened.answer(asked["named"], "Try Nat.lt_trance.")
    opened.answer(asked["sketched"], "unfold twice; exact grows n")
    opened.answer(
        asked["filed"], "by\n  suffices ∀ a, total xs a = a + xs.sum by grind\n  induction xs <;> grind [total]"
    )
    assert statuses(opened.run().model_dump())["filed"] == "proved"
    sketched, named = opened.questions()
    assert (named.id, sketched.id) == (asked["named"], asked["sketched"])
    assert any("There is no `Nat.lt_trance` here; the nearest names are `Nat.lt_trans`" in line for line in named.tried)
    assert "Type mismatch" in sketched.tried[-1]


def test_an_edited_file_fills_each_hole_of_a_skeleton_as_it_was_written(tmp_path):
    skeleton = (
        "theorem t : (∃ k, k * k = 49) ∧ 1 < 2 ∧ 2 < 3 := by\n  have h : 1 < 2 := {}\n  constructor\n  · {}\n  · {}\n"
    )
    edited = skeleton.format("by decide", "refine ⟨7, ?_⟩\n    · rfl", "exact ⟨h, by omega⟩")
    opened = Project(make_project(tmp_path, {"Demo/A.lean": skeleton.format(*["sorry"] * 3)}), search_seconds=0)
    opened.run()
    opened.answer(opened.questions()[0].id, f"/-- Now with a docstring. -/\n{edited}")
    assert show(tmp_path, opened.run(resume=True).branch, "Demo/A.lean").decode() == edited


def test_bad_answers_are_refused(project, tmp_path):
    id = ids(project)["named"]
    (tmp_path / "wide.txt").write_text("simp", encoding="utf-16")
    assert "no question `q0`" in refusal("answer", project, "--id", "q0", "--text", "simp")
    assert "empty" in refusal("answer", project, "--id", id, "--text", " ")
    assert "nothing to approve" in refusal("answer", project, "--id", id, "--approve")
    assert "not UTF-8" in refusal("answer", project, "--id", id, "--file", tmp_path / "wide.txt")
    assert "No such file" in refusal("answer", project, "--id", id, "--file", tmp_path / "absent")
    assert "limit" in refusal("answer", project, "--id", id, "--text", "x" * 100_001)
    assert "did you mean `named`" in refusal("steer", project, "--decl", "nammed", "--skip")
    assert len(ids(project)) == 3


def test_at_the_keyboard_the_person_answers_forbids_and_skips(project):
    typed = [
        "/forbid sketched `omega`",
        "have := grows n; have := grows (f n); have := grows (twice n); unfold twice at *; omega",
        "/nonsense",
        "/next filed",
        "/show " + ids(project)["named"],
        "have := grows n\\",
        "have := grows (f n)\\",
        "unfold twice; omega",
        "/skip filed",
    ]
    done = askfirst("run", project, "--resume", "--interactive", "--json", stdin="\r\n".join(typed))
    result = json.loads(done.stdout)
    assert statuses(result) == {"named": "conditional", "sketched": "open", "filed": "skipped"}
    assert "filed is next." in done.stderr
    assert "There is no /nonsense" in done.stderr
    assert result["targets"][2]["reason"] == "you skipped it"


def test_a_statement_changes_only_on_approval(tmp_path):
    project = make_project(tmp_path / "p", {"Demo/A.lean": textwrap.dedent(FALSE).replace("\n", "\r\n").encode()})
    opened = Project(project, search_seconds=3)
    first = opened.run()
    shrinks, other = opened.questions()
    assert shrinks.counterexample == "It is false for n := 0."
    assert shrinks.diff == "- shrinks (n : Nat) : n - 1 < n\n+ shrinks (n : Nat) (hn : 0 < n) : n - 1 < n"

    opened.answer(shrinks.id, "Yes, I might approve of that.")
    opened.answer(other.id, statement="renamed (a b : Nat) : a = a")
    assert opened.run(resume=True).head == first.snapshot
    assert [question.id for question in opened.questions()] == [shrinks.id, other.id]
    assert "must keep the name `other`" in opened.questions()[1].tried[-1]

    askfirst_json("answer", project, "--id", shrinks.id, "--approve")
    opened.answer(other.id, statement="theorem other (a b : Nat) (h : b ≤ a) :\n    a - b + b = a := by sorry")
    result = opened.run(resume=True)
    assert statuses(result.model_dump()) == {"shrinks": "proved", "other": "proved"}
    subjects = git(project, "log", "--format=%s", f"main..{result.branch}").split("\n")
    assert subjects.index("Prove shrinks") < subjects.index("Restate shrinks, as approved")
    assert "Restated, as you approved" in opened.report().read_text(encoding="utf-8")
    applied = opened.apply()
    assert [application.outcome for application in applied] == ["applied"] * 2
    assert applied[0].restated == "shrinks (n : Nat) (hn : 0 < n) : n - 1 < n"
    text = (project / "Demo/A.lean").read_bytes()
    assert b"/-- Not for zero. -/\r\ntheorem shrinks (n : Nat) (hn : 0 < n) : n - 1 < n := by omega\r\n" in text
    assert text == show(project, result.branch, "Demo/A.lean")


def test_an_approved_change_that_breaks_a_proof_is_turned_down(tmp_path):
    source = FALSE + "    theorem user : 0 - 1 < 0 := shrinks 0\n"
    opened = Project(make_project(tmp_path, {"Demo/A.lean": source}), search_seconds=0)
    opened.run("shrinks")
    opened.answer(opened.questions()[0].id, "Approve")
    result = opened.run(resume=True)
    assert (result.targets[0].status, result.head) == ("refuted", result.snapshot)
    assert "turned down: Demo.A: it does not compile" in result.targets[0].reason
    assert len(opened.questions()) == 1


def test_an_agents_proposal_waits_for_the_person(tmp_path, model):
    project = make_project(tmp_path, {"Demo/A.lean": "opaque Big : Nat → Prop\ntheorem big : Big 0 := sorry\n"})
    unknown = {"kind": "statement", "question": "Assume it?", "blocking": True, "proposal": "(h : Big 0) : Big 0"}
    proposing = [stating(unknown), stating(unknown | {"counterexample": "Big may be empty."})]
    proving = [stating(), call("submit_proof", proof="h")]
    model.script = lambda r: [say("Over.")] if r.turn else proving if r.role == "writer" else proposing
    opened = Project(project, model=MODEL, search_seconds=0)
    assert opened.run().targets[0].status == "waiting"
    (question,) = opened.questions()
    assert (question.diff, question.counterexample[-17:]) == (
        "- big : Big 0\n+ big (h : Big 0) : Big 0",
        "Big may be empty.",
    )
    opened.answer(question.id, approve=True)
    assert opened.run(resume=True).targets[0].status == "proved"
    assert "h : Big 0\n⊢ Big 0" in model.briefs("writer")[0]


MISSION = """\
# Growth

Goal: `top`

Everything follows the blue book.

## Milestones

1. `filed`: generalise the accumulator.
2. `sketched`: apply growth three times.

## Definitions

`total` adds from the left. It would be trivial if it ignored its list.

### About `named`

This one is a warm-up.
"""


@pytest.mark.slow
def test_a_mission_routes_its_prose_and_shows_progress(project, tmp_path, model):
    (tmp_path / "m.md").write_bytes(("\ufeff" + MISSION.replace("Goal", "**GOAL**")).replace("\n", "\r\n").encode())
    proof = "by have := grows n; have := grows (f n); have := grows (twice n); unfold twice at *; omega"
    model.script = lambda r: [say("Over.")] if r.turn else [stating(), call("try_proofs", proofs=[proof])]
    arguments = ["--model", MODEL, "--search-seconds", 0, "--jobs", 1, "--mission", tmp_path / "m.md"]
    result = askfirst_json("run", project, *arguments)
    filed, sketched, named = model.briefs("researcher")[:3]
    phrases = ["blue book", "accumulator", "from the left", "three times", "warm-up"]
    assert [[phrase for phrase in phrases if phrase in brief] for brief in (filed, sketched, named)] == [
        ["blue book", "accumulator", "from the left"],
        ["blue book", "three times"],
        ["blue book", "warm-up"],
    ]
    assert [(m["decl"], m["status"], m["sorries"], m["sorries_left"]) for m in result["milestones"]] == [
        ("filed", "open", 1, 1),
        ("sketched", "conditional", 2, 1),
        ("top", "conditional", 2, 1),
    ]
    assert "top (the goal)  1 of 2 declarations closed" in askfirst("status", project).stdout

    (tmp_path / "m.md").write_text(MISSION.replace("`filed`", "`filled`"))
    assert "did you mean `filed`" in refusal("run", project, "--mission", tmp_path / "m.md")


@pytest.mark.slow
def test_with_a_model_audit_reads_statements_against_their_prose(project, tmp_path, model):
    (tmp_path / "m.md").write_text(MISSION)
    model.script = lambda r: [call("report", displaced="`total` is \x1b[31mhollow." if r.target == "filed" else "")]
    assert askfirst_json("audit", project, "--mission", tmp_path / "m.md") == model.requests == []
    (finding,) = askfirst_json("audit", project, "--mission", tmp_path / "m.md", "--model", MODEL)
    assert (finding["decl"], finding["check"], finding["verdict"]) == ("filed", "displaced", "suspicious")
    briefs = {request.target: request.brief for request in model.requests}
    assert briefs.keys() == {"top", "filed", "sketched", "named"}
    assert "trivial if it ignored its list" in briefs["filed"]
    assert "total xs (acc + x)" in briefs["filed"]


@pytest.mark.parametrize(
    "text",
    [
        "## The goal\n\nProve `A.top`, as `B.c` suggests.\n\n## Milestones\n### `A.one`\n- uses `B.c`\n### `A.two`\n",
        "# Goal: `A.top`\n\nMilestones\n---\n* `A.one`, see `B.c`\n  * `B.d`\n* `A.two`\n\n```\nGoal: `x`\n```\n",
    ],
)
def test_a_mission_may_be_laid_out_in_several_ways(text):
    assert Mission.parse(text).stages == ("A.one", "A.two", "A.top")


def test_a_mission_needs_one_goal():
    for text, words in [("Some prose.", "names no goal"), ("Goal: `a`\n\nGoal: `b`", "two goals")]:
        with pytest.raises(AskfirstError, match=words):
            Mission.parse(text)
