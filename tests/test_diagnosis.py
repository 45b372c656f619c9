"""Each failure mode arises in a real run, gets its label and its remedy, and has a near miss that does not."""

import asyncio
import itertools
import json
import textwrap

import pytest

from askfirst import Project
from model import MODEL, Reply, call, say, stating
from support import ROOT, askfirst_json, copy_of_example, make_project, recorded, show

PREMISE = """
    opaque Measurable (f : Nat → Nat) : Prop
    opaque Smooth (f : Nat → Nat) : Prop
    opaque Good (f : Nat → Nat) : Prop
    opaque Secret : Type
    axiom good_of (f : Nat → Nat) (h : Measurable f) : Good f
    axiom good_if (f : Nat → Nat) (h : Smooth f) : Good f
    axiom good_for (α : Type) [Inhabited α] (f : Nat → Nat) : Good f
    axiom good_by (α : Type) [Ord α] (f : Nat → Nat) : Good f
    def step (n : Nat) := n + 1
"""
GOOD, GROWS = ": Good step", ": ∀ n, n < step n"
WORKS = "by\n  intro n\n  simp [step]"


def submit(proof, **more):
    return [call("submit_proof", proof=proof, **more)]


def growing(lemma, *sizes):
    return [
        submit(
            "by\n" + "".join(f"  have h{n} : {n} ≤ {size + k} := by omega\n" for n in range(size)) + f"  apply {lemma}"
        )
        for k, size in enumerate(sizes)
    ]


def cited(*terms):
    return [submit(f"{term} _") for term in terms]


CASES = {
    "waste": (
        GROWS,
        [
            submit("by\n  intro a\n  have h : a ≤ a := by omega\n  exact h"),
            submit("by intro b; have k : b ≤ b := (by omega); exact k"),
            submit("by intro x\n   have k : x ≤ x := by\n       omega -- again\n   exact k; simp"),
            [say("No idea.")],
        ],
    ),
    "waste_by_goal": (GROWS, [submit("by intro a; omega"), submit("fun b => by omega"), submit(WORKS)]),
    "no_waste": (
        GROWS,
        [submit("by intro a; omega"), submit("by intro a; rfl"), submit("by intro a; unfold step; omega")],
    ),
    "spiral": (GOOD, growing("good_of", 1, 2, 3)),
    "own_spiral": (GOOD, growing("good_if", 1, 2, 3)),
    "no_spiral": (GOOD, growing("good_of", 3, 2, 1)),
    "sorried": (GROWS, [submit("by sorry"), submit(WORKS)]),
    "assumed": (GROWS, [submit("cheat", lemmas="axiom cheat : ∀ n, n < step n"), submit(WORKS)]),
    "weakened": (GROWS, [submit("theorem weakened : ∀ n, n ≤ step n := by simp [step]"), submit(WORKS)]),
    "not_dropped": (
        GROWS,
        [[call("try_proofs", proofs=["by sorry"])], submit(f"theorem not_dropped {GROWS} := {WORKS}")],
    ),
    "cut_off": (GROWS, [Reply([say("Let me think about the step case")], stop="max_tokens")]),
    "dawdler": (GROWS, [Reply([call("read_file", path=".")], output_tokens=16_000)] * 3),
    "not_exhausted": (
        GROWS,
        [submit("by simp"), *[Reply([call("read_file", path=".")], output_tokens=16_000)] * 2, submit(WORKS)],
    ),
    "no_instance": (GOOD, cited(*(f"good_for ({'Nat × ' * n}Secret)" for n in range(5)))),
    "other_instances": (GOOD, cited("good_for Secret", "good_by Secret", "good_for (Nat × Secret)", "good_for Nat")),
    "clash": (GROWS, [submit("aid", lemmas=f"theorem aid {GROWS} := {WORKS}")]),
    "no_clash": (GROWS, [submit("aid2", lemmas=f"theorem aid2 {GROWS} := {WORKS}")]),
    "strays": (GROWS, [submit(WORKS, lemmas="def extra := 1"), submit(WORKS)]),
    "invents": (GROWS, [submit("step_grows"), submit(WORKS)]),
}
SECOND_WRITERS = {"cut_off": [submit(WORKS)], "dawdler": [submit(WORKS)]}


@pytest.fixture(scope="module")
def run(tmp_path_factory, shared_model):
    """One run, in which each target's first writer follows its case."""
    source = textwrap.dedent(PREMISE) + "".join(f"theorem {name} {case[0]} := sorry\n" for name, case in CASES.items())
    files = {"Demo/A.lean": source, "Demo/B.lean": "import Demo.A\ntheorem aid : True := trivial\n"}
    project = make_project(tmp_path_factory.mktemp("modes"), files | {"askfirst.toml": 'spiral_families = ["Smooth"]'})

    def script(request):
        if request.role == "researcher":
            return [say("Over.")] if request.turn else [stating()]
        is_first = sum(brief.startswith(f"# {request.target}\n") for brief in shared_model.briefs("writer")) == 1
        replies = [[stating()], *(CASES[request.target][1] if is_first else SECOND_WRITERS.get(request.target, []))]
        return replies[request.turn] if request.turn < len(replies) else [say("Over.")]

    shared_model.script = script
    opened = Project(project, model=MODEL, search_seconds=0, patience=2, target_budget=0.6, budget=50)
    return opened, {target.decl: target for target in opened.run().targets}, shared_model


def story(run, decl, kind):
    return [event for _, _, event in run[0].trace(decl) if event.kind == kind]


def briefs(run, decl, role="writer"):
    return [brief for brief in run[2].briefs(role) if brief.startswith(f"# {decl}\n")]


@pytest.mark.parametrize(
    ("decl", "mode", "actions", "status"),
    [
        ("waste", "re-derivation-waste", ["prohibit", "prohibit"], "open"),
        ("waste_by_goal", "re-derivation-waste", ["prohibit"], "proved"),
        ("no_waste", None, [], "proved"),
        ("spiral", "measurability-spiral", ["ask-research"], "waiting"),
        ("own_spiral", "measurability-spiral", ["ask-research"], "waiting"),
        ("no_spiral", None, [], "open"),
        ("sorried", "content-dropping", ["explain"], "proved"),
        ("assumed", "content-dropping", ["explain"], "proved"),
        ("weakened", "content-dropping", ["explain"], "proved"),
        ("not_dropped", None, [], "proved"),
        ("cut_off", "context-exhaustion", ["tighten"], "proved"),
        ("dawdler", "context-exhaustion", ["tighten"], "proved"),
        ("not_exhausted", None, [], "proved"),
        ("no_instance", "instance-synthesis", ["supply", "ask-person"], "waiting"),
        ("other_instances", None, [], "conditional"),
        ("clash", "file-conflict", ["reapply"], "proved"),
        ("no_clash", None, [], "proved"),
        ("strays", "file-conflict", ["send-back"], "proved"),
        ("invents", None, [], "proved"),
    ],
)
def test_a_mode_gets_its_label_and_remedy_and_a_near_miss_does_not(run, decl, mode, actions, status):
    target = run[1][decl]
    assert set(target.failure_modes) - {"other"} == {mode} - {None}
    assert [remedy.action for remedy in story(run, decl, "remedied")] == actions
    assert target.status == status
    if actions and status == "proved":
        assert [verdict.helped for verdict in story(run, decl, "assessed")] == [True]


def test_a_label_points_at_its_evidence(run):
    numbered = {number: event for number, _, event in run[0].trace()}
    (label,) = [label for label in story(run, "spiral", "labelled") if label.mode != "other"]
    assert [numbered[number].proof.count("have") for number in label.evidence] == [1, 2, 3]
    assert story(run, "invents", "labelled")[0].detail == "an invented name"


def test_a_repeat_is_answered_from_the_record_and_prohibited_in_the_brief(run):
    assert [tried.repeats is not None for tried in story(run, "waste", "tried")] == [False, False, True]
    assert story(run, "waste", "assessed")[0].helped is False
    assert "Dead ends: do not try these\n\n- `exact h` fails" in briefs(run, "waste")[1]
    assert "Dead ends" not in briefs(run, "no_spiral")[1]


def test_a_spiral_goes_to_research_and_then_to_the_person(run):
    assert "⊢ Measurable step" in briefs(run, "spiral", "researcher")[1]
    assert len(briefs(run, "spiral")) == 1
    assert any(question.decl == "spiral" and "Measurable step" in question.question for question in run[0].questions())


def test_the_other_remedies_change_what_comes_next(run):
    assert "+ weakened : ∀ n, n ≤ step n" in story(run, "weakened", "used")[2].result
    assert "Let me think about the step case" in briefs(run, "cut_off")[1]
    assert len(briefs(run, "cut_off", "researcher")) == 1
    supplied = story(run, "no_instance", "used")[4].result
    assert all(
        part in supplied for part in ("[Meta.synthInstance]", "instInhabitedProd", "good_for (α : Type) [Inhabited α]")
    )
    assert len(briefs(run, "clash")) == 1
    assert "theorem aid_" in show(run[0].folder, run[0].status().branch, "Demo/A.lean").decode()


@pytest.mark.slow
def test_dead_ends_last_can_be_edited_and_expire(tmp_path, model):
    source = f"def step (n : Nat) := n + 1\ndef far := 1\ntheorem t {GROWS} := sorry\n"
    project = make_project(tmp_path, {"Demo/A.lean": source})
    trying = [stating(), call("try_proofs", proofs=["by intro a; omega"])]
    model.script = lambda r: [say("Over.")] if r.turn else trying if r.role == "writer" else [stating()]
    opened = Project(project, model=MODEL, search_seconds=0, patience=1)
    opened.run()
    (failed,) = opened.dead_ends()
    added = askfirst_json("dead-ends", project, "--decl", "t", "--add", "Anything that uses far.")
    assert [end["by"] for end in added] == ["lean", "person"]

    def again(text):
        (project / "Demo/A.lean").write_text(text)
        before = len(recorded(project, "tried"))
        modes = opened.run().targets[0].failure_modes
        return "re-derivation-waste" in modes, recorded(project, "tried")[before].repeats

    assert again(source) == (True, failed.id)
    assert "The person forbids: Anything that uses far." in model.briefs("writer")[-1]
    assert again(source.replace("far := 1", "far := 2")) == (True, None)
    assert [end.id for end in opened.dead_ends("t")] == [failed.id]
    assert again(source.replace("n + 1", "n + 2")) == (False, None)
    assert askfirst_json("dead-ends", project, "--remove", failed.id) == []
    assert again(source.replace("n + 1", "n + 2")) == (False, None)


@pytest.mark.slow
def test_the_labels_of_real_failures_agree_with_a_reading_of_them(tmp_path):
    rows = [
        json.loads(line) for line in (ROOT / "tests/failures/learning.jsonl").read_text(encoding="utf-8").splitlines()
    ]
    opened = Project(copy_of_example(tmp_path), search_seconds=0)

    async def fail_again():
        desk = opened.desk()
        for (target, hole, _), group in itertools.groupby(rows, lambda row: (row["target"], row["hole"], row["round"])):
            await desk.call("state_unknowns", {"target": target, "route": "Guess."})
            await desk.call("try_proofs", {"target": target, "hole": hole, "proofs": [row["proof"] for row in group]})
        await desk.close()

    asyncio.run(fail_again())
    pairs = list(zip(rows, [event for _, _, event in opened.trace() if event.kind == "labelled"], strict=True))
    assert sum(row["mode"] == label.mode for row, label in pairs) >= 0.9 * len(rows)
    assert sum(row["detail"] == label.detail for row, label in pairs) >= 0.9 * len(rows)
