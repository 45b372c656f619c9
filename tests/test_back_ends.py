"""One contract for askfirst's own worker and for the language server, and the way from the one to the other."""

import asyncio
import json
import os
import shutil

import pytest

from askfirst import Project
from askfirst.lean.faults import Stopped
from askfirst.lean.splice import excerpt
from askfirst.orchestrator.session import Session
from askfirst.protocol.drafts import Draft
from askfirst.provers.bench import Bench
from askfirst.settings import Settings
from support import ROOT, askfirst, assert_tidy, build_branch, contents, make_project, refusal, show, statuses

SOURCE = """
    namespace Demo
    def total : List Nat → Nat
      | [] => 0
      | x :: xs => x + total xs

    /-- No `sorry` is in this comment, -/
    def word := "or sorry in this text"
    theorem assumed (n : Nat) : n < n + 1 := sorry

    @[simp] theorem target (a b : Nat) : a + b = b + a := by
      sorry

    open List in
    theorem total_append (xs ys : List Nat) : total (xs ++ ys) = total xs + total ys := by sorry
    theorem pair (𝓃 : Nat) : 𝓃 ≤ 𝓃 ∧ 0 ≤ 𝓃 := by
      constructor
      sorry
      all_goals sorry
    theorem witness : ∃ n : Nat, n + 1 = 1 := ⟨sorry, sorry⟩
    def unknown : Nat := sorry
    instance : Inhabited {n : Nat // 0 < n} := ⟨⟨1, sorry⟩⟩
    example : True := by admit
    mutual
    theorem ping : 1 < 2 := by decide
    theorem pong : 1 < 3 := sorry
    end
    theorem
        «each way» (b : Bool) : (b && true) = b := by /- \u2028 -/ cases b <;> sorry
    end Demo
"""
FILES = {"Demo/A.lean": SOURCE, "Demo/B.lean": b"theorem crlf (p : Prop) (h : p) : p := by\r\n  sorry\r\n"}


class Lean:
    """A session on one back end, called from plain tests."""

    def __init__(self, runner, session, worker):
        self.run, self.session, self.worker = runner.run, session, worker

    def bench(self, name="target", lemmas=""):
        (target,) = [target for target in self.session.targets if target.label.endswith(name)]
        return Bench(self.worker, self.session.sheets[target.file], target, 3, Draft(lemmas=lemmas))

    def check(self, proof, name="target", lemmas=""):
        bench = self.bench(name, lemmas)
        return self.run(bench.check({bench.target.holes[0].id: proof}))

    def goal(self, name):
        bench = self.bench(name)
        return self.run(bench.goals(bench.target.holes[0]))[0]

    def step(self, goal, *tactics):
        return self.run(self.worker.steps(goal, tactics, 10, screened=True, quiet=False))


@pytest.fixture(scope="module", params=["worker", "server"])
def back_end(request):
    return request.param


@pytest.fixture(scope="module")
def project(tmp_path_factory, back_end):
    files = FILES | {"askfirst.toml": f'back_end = "{back_end}"\n'}
    return make_project(tmp_path_factory.mktemp(back_end) / "my pröject", files)


@pytest.fixture(scope="module")
def lean(tmp_path_factory, back_end):
    opening = Session.at(make_project(tmp_path_factory.mktemp("lean"), FILES), Settings(back_end=back_end), print)
    with asyncio.Runner() as runner:
        session = runner.run(opening.__aenter__())
        runner.run(session.scan())
        worker = session.pool.new_worker()
        yield Lean(runner, session, worker)
        runner.run(worker.close())
        runner.run(opening.__aexit__(None, None, None))


def test_the_holes(lean):
    holes = [hole for target in lean.session.targets for hole in target.holes]
    assert [(h.decl, h.line, h.column, h.kind, bool(h.left)) for h in holes] == [
        ("Demo.assumed", 8, 41, "proof", False),
        ("Demo.target", 11, 2, "proof", False),
        ("Demo.total_append", 14, 87, "proof", False),
        ("Demo.pair", 17, 2, "proof", False),
        ("Demo.pair", 18, 12, "proof", False),
        ("Demo.witness", 19, 43, "data", False),
        ("Demo.witness", 19, 50, "proof", False),
        ("Demo.unknown", 20, 21, "data", True),
        ("Demo.instInhabitedSubtypeNatLtOfNat_demo", 21, 48, "proof", False),
        (None, 22, 21, "proof", False),
        ("Demo.pong", 25, 24, "proof", False),
        ("Demo.«each way»", 28, 70, "proof", False),
        ("crlf", 2, 2, "proof", False),
    ]
    assert [holes[n].goal for n in (0, 3)] == ["n : Nat\n⊢ n < n + 1", "case left\n𝓃 : Nat\n⊢ 𝓃 ≤ 𝓃"]


@pytest.mark.parametrize(
    "proof",
    ["by omega", "Nat.add_comm a b", "by\n  induction a with\n  | zero => simp\n  | succ n ih => omega -- done"],
)
def test_a_proof_is_accepted(lean, proof):
    checked = lean.check(proof)
    assert (checked.errors, checked.goals, checked.rests_on) == ([], (), ())


@pytest.mark.parametrize(
    ("proof", "kind"),
    [
        ("by skip", "Tactic.unsolvedGoals"),
        ("by exact nonsense", "lean.unknownIdentifier"),
        ("by sorry", "askfirst.sorry"),
        ("by stop omega", "askfirst.sorry"),
        ("sorryAx _ false", "askfirst.sorry"),
        ("by have : 1 < 2 := (by native_decide); omega", "askfirst.axiom"),
        ("by set_option debug.skipKernelTC true in omega", "askfirst.screen"),
        ("by run_tac pure ()", "askfirst.screen"),
        ("by omega\ntheorem smuggled : True := trivial", "askfirst.syntax"),
        ("by omega /-", "askfirst.syntax"),
        ("by frobnicate", "askfirst.syntax"),
    ],
)
def test_a_bad_proof_is_refused(lean, proof, kind):
    assert lean.check(proof).errors[0].kind.startswith(kind)


def test_a_proof_may_not_be_circular_or_leave_its_goal_to_the_next_hole(lean):
    assert "termination" in lean.check("target a b").errors[0].text
    assert not lean.check("by skip", "pair").ok
    assert lean.check("by omega", "pair").ok


def test_an_error_has_its_place_and_its_goal(lean):
    checked = lean.check("by\n  cases a\n  · simp")
    assert [goal.splitlines()[-1] for goal in checked.goals] == ["⊢ n✝ + 1 + b = b + (n✝ + 1)"]
    assert lean.check("by exact nonsense").errors[0].position == (11, 8)


def test_what_a_proof_rests_on(lean):
    checked = lean.check("(fun _ => by omega : a < a + 1 → _) (assumed a)")
    assert checked.ok
    assert [(support.module, support.decl) for support in checked.rests_on] == [("Demo.A", "Demo.assumed")]


def test_lemmas(lean):
    checked = lean.check("swap a b", lemmas="theorem swap (a b : Nat) : a + b = b + a := by omega")
    assert (checked.errors, checked.helpers) == ([], ("Demo.swap",))
    assert lean.check("by omega", lemmas="theorem no : False := by simp").errors[0].text.startswith("in the lemmas: ")
    assert lean.check("by omega", lemmas="axiom no : False").errors[0].kind in ("askfirst.axiom", "askfirst.scope")
    assert lean.check("by omega", lemmas="theorem pair : True := trivial").errors[0].kind == "askfirst.taken"
    assert lean.check("by omega", lemmas="theorem no : False := sorry").errors[0].kind == "askfirst.sorry"


def test_a_draft_has_holes_of_its_own(lean):
    sheet = lean.run(lean.bench().read("split", "theorem part (n : Nat) :\n    total [n] = n := by\n  sorry"))
    (target,) = sheet.targets
    assert (target.decl, target.line, target.holes[0].goal) == ("Demo.part", 3, "n : Nat\n⊢ total [n] = n")
    assert lean.run(Bench(lean.worker, sheet, target, 3).check({target.holes[0].id: "by simp [total]"})).ok


def test_an_outline(lean):
    text = "/-- Doc. -/\ntheorem t {a : Nat} (h : a = 1) :\n    a ≤ 1 := by\n  have := h\n  omega\n"
    outline = lean.run(lean.bench().outline(text))
    (theorem,) = outline.theorems
    assert excerpt(text, theorem.span) == text.strip()
    assert excerpt(text, theorem.signature) == "t {a : Nat} (h : a = 1) :\n    a ≤ 1"
    assert excerpt(text, theorem.proof) == "by\n  have := h\n  omega"
    assert [[excerpt(text, step) for step in steps] for steps in outline.sequences] == [["have := h", "omega"]]


def test_tactics_lead_from_goal_to_goal(lean):
    goal = lean.goal("total_append")
    assert (goal.head, [(x.name, x.recursive) for x in goal.locals]) == ("Eq", [("xs", True), ("ys", True)])
    assert [d.recursive for d in goal.definitions if d.name.endswith("total")] == [True]
    nil, cons = lean.step(goal, "induction xs").goals
    assert (nil.tag, cons.tag, len(cons.names), cons.names[-1]) == ("nil", "cons", 3, "ih")
    (left,) = lean.step(cons, "simp only [List.cons_append, total, ih]").goals
    assert (closed := lean.step(left, "omega")).done == 1 and not closed.goals
    assert lean.step(nil, "omega").error and lean.step(nil, "sorry").error
    partly = lean.step(goal, "induction ys", "exact nonsense", "rfl")
    assert (partly.error, partly.done, len(partly.goals)) == (None, 1, 2)


def test_suggestions_and_known_tactics(lean):
    goal = lean.goal("target")
    assert lean.run(lean.worker.knows(goal, ["omega", "linarith"])) == {"omega"}
    (suggestion,) = lean.step(goal, "simp? [Nat.add_comm]").suggestions
    assert suggestion.startswith("simp only [Nat.add_comm") and not lean.step(goal, suggestion).goals


def test_queries(lean):
    def ask(kind, **fields):
        return lean.run(lean.worker.query(lean.goal("target"), kind, 10, **fields))

    found = ask("describe", names=["Nat.add_comm", "total", "nonsense"]).found
    assert [(d.name, d.is_theorem) for d in found] == [("Nat.add_comm", True), ("Demo.total", False)]
    assert ask("typeOf", term="total [a]").text == "total [a] : Nat"
    assert ask("instance", type="Inhabited Nat").synthesis.found
    assert not ask("instance", type="Inhabited Empty").synthesis.found
    assert ask("claim", statement="a ≤ a + b").goals[0].text == "a b : Nat\n⊢ a ≤ a + b"
    assert ask("claim", statement="nonsense").error
    assert [len(goals) for goals in ask("replay", tactics=["cases a", "omega", "omega"]).states] == [1, 2, 1, 0]


def test_a_request_that_runs_out_of_time_costs_only_itself(lean):
    with pytest.raises(Stopped, match="timed out"):
        lean.run(lean.worker.step(lean.goal("target"), "set_option maxHeartbeats 0 in repeat skip", 0.5))
    assert lean.check("by omega").ok


@pytest.mark.slow
def test_a_whole_run(project, tmp_path):
    before = contents(project)
    result = Project(project).run().model_dump()
    assert {decl for decl, status in statuses(result).items() if status != "proved"} == {"Demo.unknown"}
    assert not any(target["disagreement"] for target in result["targets"])
    assert build_branch(project, result["branch"], tmp_path / "clone").count("declaration uses") == 1
    assert show(project, result["branch"], "Demo/B.lean").count(b"\r\n") == 2
    assert contents(project) == before
    assert_tidy(project)


def test_an_agent_asks_fails_splits_and_proves(tmp_path, back_end):
    source = "opaque f : Nat → Nat\ntheorem hard (n : Nat) : f n ≤ f n + f (n + 1) ∧ True := by\n  sorry\n"
    desk = Project(make_project(tmp_path, {"Demo/A.lean": source}), back_end=back_end, search_seconds=2).desk()

    async def work():
        async def use(tool, **arguments):
            text, is_error = await desk.call(tool, arguments)
            assert not is_error, text
            return text

        assert "⊢ f n ≤ f n + f (n + 1)" in await use("open_target", search=False)
        assert "There is no `Nat.nonsense`" in await use("state_unknowns", route="By Nat.nonsense and Nat.le_refl.")
        assert "holds" in await use("ask_lean", queries=[{"kind": "claim", "query": "f n ≤ f n + 1"}])
        assert "Unknown identifier" in await use("try_proofs", proofs=["by exact nonsense"], search=False)
        lemma = "theorem aid (a b : Nat) : a ≤ a + b := by\n  sorry"
        await use("submit_proof", proof="⟨aid _ _, trivial⟩", lemmas=lemma, search=False)
        verdict = await use("open_target", target="aid")
        await desk.close()
        return verdict

    assert asyncio.run(work()).endswith("hard is proved.")


@pytest.mark.slow
def test_an_answer_restates_a_theorem_and_mends_a_sketch(tmp_path, back_end):
    files = {"Demo/A.lean": "opaque P : Prop\ntheorem t (n : Nat) : P ∧ n ≤ n := sorry\n"}
    project = Project(make_project(tmp_path, files), back_end=back_end, search_seconds=0)
    project.run()
    project.answer(project.questions()[0].id, statement="(n : Nat) (h : P) : P ∧ n ≤ n")
    project.run(resume=True)
    project.answer(project.questions()[0].id, "constructor\n· exact nonsense\n· sorry")
    (target,) = Project(tmp_path, search_seconds=5).run(resume=True).targets
    assert (target.status, target.restated.new) == ("proved", "t (n : Nat) (h : P) : P ∧ n ≤ n")


def with_a_broken_source(tmp_path, name):
    """The environment of an askfirst whose Lean source this toolchain refuses, as another version of Lean might."""
    copy = shutil.copytree(ROOT / "agent", tmp_path / "agent")
    (copy / "askfirst" / "lean" / "src" / "AskFirst" / name).write_text("def gone := Lean.noLongerThere\n")
    return {"PYTHONPATH": os.fspath(copy)}


@pytest.mark.slow
def test_the_server_stands_in_for_a_worker_that_does_not_compile(tmp_path):
    env = with_a_broken_source(tmp_path, "Worker.lean")
    project = make_project(tmp_path / "p", {"Demo/B.lean": FILES["Demo/B.lean"]})
    done = askfirst("run", project, "--json", env=env)
    assert statuses(json.loads(done.stdout)) == {"crlf": "proved"}
    assert "Worker does not compile" in done.stderr and "slower" in done.stderr
    assert "language server stands in" in askfirst("doctor", project, env=env).stdout
    assert "needs askfirst's own worker" in refusal("audit", project, env=env)
    assert "Compiling" not in askfirst("holes", project, env=env).stderr


def test_nothing_is_accepted_without_the_gate(tmp_path):
    env = with_a_broken_source(tmp_path, "Gate.lean")
    project = make_project(tmp_path / "p", FILES | {"askfirst.toml": 'back_end = "server"\n'})
    assert "Gate does not compile" in refusal("run", project, env=env)
    assert "no proof can be accepted" in askfirst("doctor", project, env=env).stdout
