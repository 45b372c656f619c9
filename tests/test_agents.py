"""The real SDK against a scripted model, with real Lean and git."""

import json
import subprocess
import threading

import pytest

from askfirst import Project
from model import MODEL, Reply, call, say, stating, turns
from support import (
    COMMAND,
    askfirst,
    askfirst_json,
    assert_tidy,
    build_branch,
    git,
    make_project,
    recorded,
    show,
    statuses,
    wait_for,
)

DOUBLE = """
    def double : Nat → Nat
      | 0 => 0
      | n + 1 => double n + 2

    -- A comment that belongs to it.
    /-- Doubling is multiplying by two. -/
    theorem double_eq (n : Nat) : double n = 2 * n := by
      sorry
"""
PROOF = "by\n  induction n with\n  | zero => rfl\n  | succ n ih => simp [double, ih]; omega"


def submit(proof=PROOF, **more):
    return call("submit_proof", proof=proof, **more)


def run(project, **settings):
    return Project(project, **{"model": MODEL, "search_seconds": 0} | settings).run().model_dump()


def test_a_first_attempt_succeeds_and_costs_what_was_billed(tmp_path, model):
    project = make_project(tmp_path, {"Demo/A.lean": DOUBLE, "askfirst.toml": 'research_model = "claude-sonnet-5-6"'})
    unknown = {"kind": "name", "question": "What is `Nat.mul_suc` called?", "blocking": True}
    research = stating(unknown, route="Induct on n, with Nat.no_such_lemma.", names=["Nat.mul_succ"], dead_ends=["rfl"])
    model.script = turns([[say("Idle chatter."), research]], double_eq=[[stating(), submit()]])
    result = askfirst_json("run", project, "--model", MODEL, "--search-seconds", 0)

    assert statuses(result) == {"double_eq": "proved"}
    assert [request.role for request in model.requests] == ["researcher", "researcher", "writer"]
    assert result["cost_usd"] == round(model.billed, 6) == result["targets"][0]["cost_usd"]
    assert "Nat.mul_succ (n m : Nat) : n * m.succ = n * m + n" in model.requests[1].results[0]["content"]
    (brief,) = model.briefs("writer")
    for part in (
        "⊢ double n = 2 * n",
        "Doubling is multiplying",
        "| n + 1 => double n + 2",
        "Nat.mul_succ (n m",
        "- rfl",
    ):
        assert part in brief
    assert "Induct on n, with (a name that does not exist)." in brief
    assert "chatter" not in model.requests[2].text
    body = model.requests[0].body
    assert (body["thinking"], body["cache_control"]) == ({"type": "adaptive"}, {"type": "ephemeral"})
    assert not [file for file in tmp_path.rglob("*") if file.is_file() and model.key.encode() in file.read_bytes()]
    assert_tidy(project)


def test_nothing_is_sent_without_a_model_or_for_what_is_free(tmp_path, model):
    project = make_project(tmp_path, {"Demo/A.lean": DOUBLE + "    theorem wrong (n : Nat) : n < 5 := sorry\n"})
    assert statuses(run(project, model=None)) == {"double_eq": "open", "wrong": "refuted"}
    assert statuses(run(project, search_seconds=10)) == {"double_eq": "proved", "wrong": "refuted"}
    assert model.requests == []


def test_an_early_proof_is_refused_and_recorded(tmp_path, model):
    project = make_project(tmp_path, {"Demo/A.lean": DOUBLE})
    hard = {"kind": "claim", "question": "Is it even?", "query": "double n % 2 = 0", "blocking": True}
    settled = hard | {"query": "", "blocking": False, "assumption": "It is."}
    model.script = turns(
        [[submit()], [stating(), submit()]],
        double_eq=[[submit()], [stating(hard), stating(), submit()], [stating(settled), submit()]],
    )
    assert statuses(run(project)) == {"double_eq": "proved"}
    reasons = [(event.agent, event.reason[:27]) for event in recorded(project, "refused")]
    assert reasons == [
        ("researcher 1", "Call `state_unknowns` first"),
        ("researcher 1", "A researcher does not submi"),
        ("writer 2", "Call `state_unknowns` first"),
        ("writer 2", "A blocking unknown is open:"),
    ]
    assert len(recorded(project, "tried")) == 1
    assert model.requests[1].results[0]["is_error"]


def test_a_split_is_checked_for_falsity_proved_in_parallel_and_merged_whole(tmp_path, model):
    project = make_project(tmp_path / "p", {"Demo/A.lean": DOUBLE})
    upper = "theorem upper (n : Nat) : double n ≤ 2 * n := by\n  sorry\n\n"
    false, lower = (f"theorem lower (n : Nat) : 2 * n {sign} double n := sorry" for sign in "<≤")
    inner = "theorem inner (n : Nat) : double (n + 1) = double n + 2 := rfl"
    by_induction = "by\n  induction n with\n  | zero => decide\n  | succ n ih => rw [{}]; omega"
    script = turns(
        double_eq=[
            [stating(), submit("Nat.le_antisymm (upper n) (Nat.le_of_lt (lower n))", lemmas=upper + false)],
            [submit("Nat.le_antisymm (upper n) (lower n)", lemmas=upper + lower)],
        ],
        upper=[[stating(), submit(by_induction.format("inner"), lemmas=inner)]],
        lower=[[stating(), submit(by_induction.format("double"))]],
    )
    together = threading.Barrier(2, timeout=60)

    def in_parallel(request):
        if request.target != "double_eq" and request.role == "writer":
            together.wait()
        return script(request)

    model.script = in_parallel
    result = run(project)
    assert statuses(result) == {"double_eq": "proved"}
    assert "lower is refuted, so nothing is kept. It is false for n :=" in recorded(project, "used")[2].result
    assert git(project, "log", "--format=%s", f"main..{result['branch']}") == "Prove double_eq"
    text = show(project, result["branch"], "Demo/A.lean").decode()
    marks = ["def double", "theorem inner", "theorem upper", "theorem lower", "-- A comment", "theorem double_eq"]
    assert sorted(marks, key=text.index) == marks
    assert "sorry" not in build_branch(project, result["branch"], tmp_path / "clone")

    paid = len(model.requests)
    assert statuses(run(project)) == {"double_eq": "proved"}
    assert len(model.requests) == paid
    assert askfirst("apply", project).returncode == 0
    assert (project / "Demo/A.lean").read_text() == text


def test_a_failed_helper_gives_the_split_up_and_notes_reach_the_next_writer(tmp_path, model):
    project = make_project(tmp_path, {"Demo/A.lean": DOUBLE})

    def script(request):
        if request.role == "researcher" or request.turn:
            return [say("Stuck on the step.")] if request.turn else [stating()]
        if request.target == "flipped":
            return [stating(), submit("by omega")]
        if "A split failed on flipped" in request.brief:
            return [stating(), submit()]
        return [stating(), submit("(flipped n).symm", lemmas="theorem flipped (n : Nat) : 2 * n = double n := sorry")]

    model.script = script
    result = run(project, patience=2)
    assert statuses(result) == {"double_eq": "proved"}
    assert "flipped" not in show(project, result["branch"], "Demo/A.lean").decode()
    first, second = [brief for brief in model.briefs("writer") if brief.startswith("# flipped")][:2]
    assert "Stuck on the step." not in first
    assert "Stuck on the step." in second
    assert "omega could not prove" in second
    efforts = [r.body["output_config"]["effort"] for r in model.requests if r.target == "flipped"]
    assert (efforts[0], efforts[-1]) == ("medium", "high")


def test_without_remedies_a_proof_that_the_gate_rejects_goes_back_to_a_writer(tmp_path, model):
    user = "import Demo.A\ntheorem aid : True := trivial\n"
    project = make_project(tmp_path, {"Demo/A.lean": DOUBLE, "Demo/B.lean": user})
    clashing = submit(lemmas="theorem aid : True := trivial")
    model.script = lambda request: (
        [say("Over.")] if request.turn else [stating(), submit() if "the gate rejected" in request.brief else clashing]
    )
    assert statuses(run(project, remedies=False)) == {"double_eq": "proved"}
    assert "`aid` has already been declared" in recorded(project, "rejected")[0].reasons[0]


@pytest.mark.slow
def test_a_question_parks_one_target_and_is_answered_during_the_run(tmp_path, model):
    project = make_project(tmp_path, {"Demo/A.lean": DOUBLE + "    theorem other : double 1 = 2 := sorry\n"})
    asking = stating({"kind": "mathematics", "question": "Which induction?", "blocking": True})
    answered = threading.Event()

    def script(request):
        if request.role == "researcher":
            return [say("Over.")] if request.turn else [asking if request.target == "double_eq" else stating()]
        if request.target == "other":
            answered.wait(120)
            return [stating(), submit("rfl")]
        answered.set()
        return [stating(), submit()]

    model.script = script
    command = [*COMMAND, "run", str(project), "--model", MODEL, "--search-seconds", "0", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        wait_for(lambda: model.briefs("writer"))
        (question,) = wait_for(lambda: askfirst_json("questions", project))
        assert (question["decl"], question["question"]) == ("double_eq", "Which induction?")
        assert statuses(askfirst_json("status", project))["double_eq"] == "waiting"
        assert askfirst_json("answer", project, "--id", question["id"], "--text", "The usual one.")["running"]
        result = json.loads(process.communicate(timeout=120)[0])
    assert statuses(result) == {"double_eq": "proved", "other": "proved"}
    assert 'To "Which induction?": The usual one.' in model.briefs("writer")[-1]


def test_a_question_is_answered_next_morning_and_is_not_asked_again(tmp_path, model):
    project = make_project(tmp_path, {"Demo/A.lean": DOUBLE})
    unknown = {"kind": "statement", "question": "Is a hypothesis missing?", "blocking": True}
    dodge = unknown | {"blocking": False, "answer": "No.", "assumption": "It is not."}
    model.script = turns([[stating(unknown), stating(dodge)]], double_eq=[[stating(), submit()]])
    assert statuses(run(project)) == {"double_eq": "waiting"}
    assert model.briefs("writer") == []
    opened = Project(project)
    assert not opened.answer(opened.questions()[0].id, "No, it is right.").running
    assert opened.questions() == []

    model.script = turns([[stating(unknown)]], double_eq=[[stating(), submit()]])
    assert statuses(run(project)) == {"double_eq": "proved"}
    assert "Answered by person:\nNo, it is right." in recorded(project, "used")[2].result


def test_with_nothing_else_to_do_an_agent_goes_on_under_its_assumption(tmp_path, model):
    project = make_project(tmp_path, {"Demo/A.lean": DOUBLE})
    unknown = {"kind": "route", "question": "Induct on what?", "blocking": True, "assumption": "On n."}
    model.script = turns([[stating(unknown)]], double_eq=[[stating(), submit()]])
    assert statuses(run(project)) == {"double_eq": "proved"}
    assert "Go on under the assumption: On n." in model.briefs("writer")[0]


@pytest.mark.slow
def test_facts_carry_to_other_targets_and_are_checked_again_in_later_runs(tmp_path, model):
    source = DOUBLE + "    theorem other (n : Nat) : double n % 2 = 0 := sorry\n"
    project = make_project(tmp_path, {"Demo/A.lean": source})
    claim = stating({"kind": "claim", "question": "Small?", "query": "∀ k, double k ≤ 3"})
    model.script = lambda request: [say("No.")] if request.turn else [claim if not model.requests[1:] else stating()]
    run(project, agents=1, patience=1)
    assert all("`∀ k, double k ≤ 3` is FALSE for" in brief for brief in model.briefs("writer"))
    assert len(model.briefs("writer")) == 2

    (project / "Demo/A.lean").write_text("def double (n : Nat) := n % 2\ntheorem other : double 4 = 0 := sorry\n")
    run(project, patience=1)
    assert "FALSE" not in model.briefs("writer")[-1]


@pytest.mark.slow
def test_a_run_killed_between_a_reply_and_its_use_does_not_pay_again(tmp_path, model):
    slow = 'import Lean\nmacro "dawdle" : tactic => `(tactic| sleep 3000)\ntheorem easy : 1 < 2 := sorry\n'
    project = make_project(tmp_path / "p", {"Demo/A.lean": slow})
    model.script = turns(easy=[[stating(), submit("by dawdle; decide")]])
    command = [*COMMAND, "run", str(project), "--model", MODEL, "--search-seconds", "0"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        wait_for(lambda: model.briefs("writer") and len(recorded(project, "used")) == 2)
        process.kill()
    assert (len(model.requests), recorded(project, "tried")) == (3, [])
    result = askfirst_json("run", project, "--resume")
    assert statuses(result) == {"easy": "proved"}
    assert (len(model.requests), result["cost_usd"]) == (3, round(model.billed, 6))


def test_parallel_agents_stay_under_the_budget_and_a_larger_one_goes_on(tmp_path, model):
    theorems = "".join(f"theorem t{n} (n : Nat) : {n} + n = n + {n} := sorry\n" for n in range(6))
    project = make_project(tmp_path, {"Demo/A.lean": theorems + "theorem top : 5 + 1 = 1 + 5 := t5 1\n"})
    asking = call("ask_lean", queries=[{"kind": "signature", "query": "Nat.add_comm"}])
    model.script = lambda request: Reply([asking], output_tokens=10**6)
    result = run(project, budget=0.9, target_budget=0.5, agents=4)
    assert 0.75 < model.billed <= 0.9
    assert result["cost_usd"] == round(model.billed, 6)
    assert max(target["cost_usd"] for target in result["targets"]) <= 0.5
    assert len({request.target for request in model.requests[:4]}) > 1
    assert model.requests[-1].body["max_tokens"] < model.requests[0].body["max_tokens"]
    assert "budget of $0.90" in result["targets"][0]["reason"]

    paid = len(model.requests)
    assert askfirst_json("run", project, "--resume")["cost_usd"] == result["cost_usd"]
    assert len(model.requests) == paid
    model.script = lambda request: [stating(), call("try_proofs", proofs=["by simp", "by omega"])]
    assert set(statuses(askfirst_json("run", project, "--resume", "--budget", 5)).values()) == {"proved"}


def test_a_small_budget_goes_to_the_target_that_unblocks_most(tmp_path, model):
    source = "theorem idle : 1 < 2 := sorry\ntheorem base : 2 < 3 := sorry\ntheorem top : 2 ≤ 3 := Nat.le_of_lt base\n"
    model.script = lambda request: Reply([stating(), call("try_proofs", proofs=["by decide"])], output_tokens=10**6)
    result = run(make_project(tmp_path, {"Demo/A.lean": source}), budget=0.1, target_budget=0.1)
    assert statuses(result) == {"idle": "open", "base": "proved"}


def test_each_stop_reason_is_handled(tmp_path, model):
    project = make_project(tmp_path, {"Demo/A.lean": DOUBLE})
    finish = [stating(), submit()]
    replies = iter(
        [
            Reply(finish, stop="max_tokens"),
            Reply(finish, stop="refusal"),
            Reply(finish, stop="model_context_window_exceeded"),
            Reply(finish, stop="schema_enforcement_failed"),
            Reply([say("One moment.")], stop="pause_turn"),
            Reply([say("I would use induction.")], stop="stop_sequence"),
            Reply([call("guess"), call("state_unknowns", unknowns=3), call("read_file", path="nowhere")]),
            Reply(finish, stop="a_reason_of_the_future"),
        ]
    )
    model.script = lambda request: next(replies) if request.role == "writer" else turns()(request)
    assert statuses(run(project, patience=4)) == {"double_eq": "proved"}
    outcomes = [event.outcome for event in recorded(project, "finished")]
    assert [outcome for outcome in outcomes if outcome != "ended"] == ["cut-off", "refusal", "context", "proved"]
    assert len(recorded(project, "tried")) == 1
    assert "ran out of room" in model.briefs("writer")[1]
    assert [result["is_error"] for result in model.requests[-1].results] == [True] * 3


def test_a_model_that_never_gets_anywhere_is_given_up_on(tmp_path, model):
    project = make_project(tmp_path, {"Demo/A.lean": DOUBLE})
    model.script = lambda request: [say("Lovely weather.")]
    result = run(project)
    assert (statuses(result), result["targets"][0]["attempts"], len(model.requests)) == ({"double_eq": "open"}, 3, 6)
    assert "3 attempts by a model" in Project(project).questions()[0].tried[0]


def test_a_project_can_override_a_prompt(tmp_path, model):
    files = {"Demo/A.lean": DOUBLE, "prompts/writer.md.j2": "\ufeffBe brief.\r\n{{ 1 + 1 }}".encode()}
    model.script = turns(double_eq=[[stating(), submit()]])
    run(make_project(tmp_path, files))
    assert model.requests[-1].body["system"][0]["text"] == "Be brief.\n2"
