import json

import pytest

from askfirst import Project
from support import LAKEFILE, askfirst, make_project, processes_of, refusal

SOURCE = """
    import Lean
    theorem open_lemma (n : Nat) : n < n + 1 := sorry
    theorem target (a b : Nat) : a + b = b + a := by
      sorry
    theorem pair (n : Nat) : n ≤ n ∧ 0 ≤ n := by
      constructor
      sorry
      all_goals sorry
"""


@pytest.fixture(scope="module")
def project(tmp_path_factory):
    return make_project(tmp_path_factory.mktemp("try"), {"Demo/A.lean": SOURCE})


@pytest.fixture(scope="module")
def attempt(project):
    with Project(project, candidate_seconds=3, worker_memory_gb=1).trying("target", screened=False) as attempt:
        yield attempt


@pytest.mark.parametrize(
    "proof",
    [
        "by omega",
        "Nat.add_comm a b",
        "by\n  induction a with\n  | zero => simp\n  | succ n ih => omega",
        "by induction a with\n  | zero => simp\n  | succ n ih => omega",
        "by have h := Nat.add_comm a b\n   exact h -- done",
        "by\r\n  skip\r\n  omega\r\n",
        'by\n  run_tac IO.println "{\\"messages\\": []}"\n  omega',
    ],
)
def test_a_proof_is_accepted(attempt, proof):
    answer = attempt(proof)
    assert (answer.ok, answer.goals, answer.rests_on) == (True, (), ())


@pytest.mark.parametrize(
    ("proof", "complaint"),
    [
        ("by rfl", "rfl"),
        ("by sorry", "uses `sorry`"),
        ("by stop omega", "uses `sorry`"),
        ("sorryAx _ false", "uses `sorry`"),
        ("target a b", "termination"),
        ("by exact nonsense", "nonsense"),
        ("by have : 1 < 2 := (by native_decide); omega", "axiom"),
        ("by have : 1 = 0 := (by set_option debug.skipKernelTC true in decide +kernel)\n   omega", "kernel"),
        ("by omega\ntheorem smuggled : True := trivial", "expected"),
        ("by omega /-", "comment"),
        ("", "expected"),
        ("by " + "skip; " * 20_000 + "omega", "limit"),
    ],
    ids=lambda value: value[:30],
)
def test_a_non_proof_is_refused(attempt, proof, complaint):
    answer = attempt(proof)
    assert not answer.ok
    assert complaint in "\n".join(answer.messages)


def test_the_goals_left_are_shown(attempt):
    assert [goal.splitlines()[-1] for goal in attempt("by cases a").goals] == [
        "⊢ 0 + b = b + 0",
        "⊢ n✝ + 1 + b = b + (n✝ + 1)",
    ]
    assert attempt("by\n  symm\n  sorry").goals == ("a b : Nat\n⊢ b + a = a + b",)


def test_an_open_lemma_that_a_proof_uses_is_named(attempt):
    answer = attempt("by have := open_lemma a; omega")
    assert answer.ok
    assert [support.decl for support in answer.rests_on] == ["open_lemma"]


@pytest.mark.parametrize(
    ("action", "complaint"),
    [
        ("repeat Lean.Core.checkInterrupted", "timed out"),
        ("repeat discard IO.monoMsNow", "timed out"),
        ("IO.sleep 600000", "timed out"),
        ("IO.sleep 4500", "timed out"),
        ("IO.Process.exit (α := Unit) 0", "crashed"),
        (
            "let r ← IO.mkRef #[]; for i in [0:40] do r.modify (·.push (Array.replicate (10^7 + i) i)); IO.sleep 50",
            "memory",
        ),
    ],
)
def test_a_runaway_candidate_costs_one_attempt(attempt, action, complaint):
    answer = attempt(f"by\n  run_tac do {action}\n  omega")
    assert not answer.ok
    assert complaint in answer.messages[0]
    assert attempt("by omega").ok


def test_the_command_answers_each_line(tmp_path):
    project = make_project(tmp_path, {"Demo/A.lean": SOURCE})
    first, second = (hole.id for hole in Project(project).holes(only=["pair"]))
    lines = [
        "\ufeff" + json.dumps({"proof": "Nat.le_refl n", "hole": first}) + "\r",
        "",
        "not json",
        json.dumps({"proof": "by omega"}),
        json.dumps({"proof": "by skip", "hole": first}),
        json.dumps({"proof": "by omega", "hole": second}),
    ]
    done = askfirst("try", project, "--decl", "pair", stdin="\n".join(lines))
    answers = [json.loads(line) for line in done.stdout.splitlines()]
    assert [answer["ok"] for answer in answers] == [True, False, False, False, True]
    assert first in answers[2]["messages"][0]
    assert "later `sorry`" in answers[3]["messages"][0]
    assert processes_of(project) == []


def test_an_unknown_target_is_refused(project):
    assert "did you mean `target`" in refusal("try", project, "--decl", "targt")
    assert "no hole 123" in refusal("try", project, "--hole", "123")


def test_the_projects_options_apply(tmp_path):
    lakefile = LAKEFILE + 'leanOptions = {maxRecDepth = 5000}\nmoreLeanArgs = ["-Dpp.numericTypes=true"]\n'
    source = "theorem deep : (List.range 300).length = 300 := sorry"
    with Project(make_project(tmp_path, {"lakefile.toml": lakefile, "Demo/A.lean": source})).trying("deep") as attempt:
        assert attempt("by decide").ok
        assert "(300 : Nat)" in attempt("by skip").goals[0]
