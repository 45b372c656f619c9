"""Benchmarks and experiments. The models here are scripts, so no figure is evidence for the method."""

import csv
import random
import subprocess
from pathlib import Path

import pytest

from askfirst import Project
from askfirst.ablation.statistics import compare
from askfirst.ablation.trials import Trial
from model import MODEL, Fault, Reply, call, say, stating
from support import COMMAND, askfirst, askfirst_json, assert_tidy, git, make_project, refusal, wait_for

FINISHED = """
    def double : Nat → Nat
      | 0 => 0
      | n + 1 => double n + 2
    theorem by_rfl (n : Nat) : double (n + 1) = double n + 2 := rfl
    /-- Only `main` uses it. -/
    theorem aid : ∀ n, double n = n + n
      | 0 => rfl
      | n + 1 => by have original_one := aid n; rw [by_rfl]; omega
    theorem shared (n : Nat) : n + n = 2 * n := by omega
    theorem main (n : Nat) : double n = 2 * n := by
      have original_two := aid n
      rw [original_two, shared] -- original_three
      -- original_four
    theorem other : 3 + 3 = 2 * 3 := shared 3
    theorem unfinished : 1 < 2 := sorry
"""


def sums(count):
    return "".join(f"theorem t{n} (a : Nat) : a + {n} = {n} + a := sorry\n" for n in range(count))


def proving(request):
    return [*[stating()] * ("state_unknowns" in request.tools), call("try_proofs", proofs=["by omega"])]


@pytest.mark.slow
def test_a_knockout_holds_no_trace_of_the_originals(tmp_path):
    project = make_project(tmp_path / "repo" / "p", {"Demo/A.lean": FINISHED, ".env": "original"}, tmp_path / "repo")
    arguments = ["--lines", "2..", "--depth", "1..", "--only", "main", "--remove-helpers"]
    made = askfirst_json("knockout", project, "--output", tmp_path / "out", *arguments)
    assert [(proof["decl"], proof["lines"], proof["depth"]) for proof in made["proofs"]] == [("main", 2, 2)]
    assert ([helper["decl"] for helper in made["helpers"]], made["broken"]) == (["aid", "by_rfl"][::-1], {})
    out = Path(made["project"])
    assert [hole["decl"] for hole in askfirst_json("holes", out)] == ["main", "unfinished"]
    assert git(out, "rev-list", "--count", "--all") == "1"
    assert "original" not in git(out, "log", "--patch")
    assert not [file for file in out.rglob("*") if file.is_file() and b"original_" in file.read_bytes()]
    assert "not empty" in refusal("knockout", project, "--output", out)

    first, again = (Project(project).knockout(tmp_path / name, count=2, seed=1) for name in "ab")
    assert (first.eligible, first.proofs, first.broken) == (4, again.proofs, {})


def test_an_experiment_recovers_a_planted_effect_and_its_trials_share_nothing(tmp_path, model):
    project = make_project(tmp_path, {"Demo/A.lean": sums(7) + "theorem wrong : 2 < 1 := sorry\n"})
    learning = [call("ask_lean", queries=[{"kind": "claim", "query": "a < 77"}]), call("save_notes", notes="A secret.")]

    def script(request):
        if request.turn:
            return [say("Over.")]
        works = "state_unknowns" in request.tools or request.target == "t0"
        return [call("read_file", path="Demo/A.lean"), *learning, *(proving(request) if works else [call("build")])]

    model.script = script
    (project / "askfirst.toml").write_text('patience = 1\n[arms.Mine]\nLike = "unknowns"\neffort = "low"\n')
    done = askfirst_json("ablate", project, "--arms", "bare,mine", "--model", MODEL, "--budget", 7)
    assert {name: (arm["trials"], arm["proved"]) for name, arm in done["arms"].items()} == {
        "bare": (7, 1),
        "mine": (7, 7),
    }
    (comparison,) = done["comparisons"]
    assert (comparison["significant"], comparison["p"], comparison["interval"][1] < 0) == (True, 2 / 2**6, True)
    assert (done["most_usd"], done["trial_budget"], done["cost_usd"]) == (7, 0.5, pytest.approx(model.billed))
    assert done["arms"]["mine"]["sorries_over_time"][-1][1] == 0

    for request in model.requests:
        is_first_attempt = request.body["max_tokens"] <= 16_000
        assert not is_first_attempt or not any(word in request.brief for word in ("secret", "77", "by omega"))
        assert all("omega" not in result["content"] for result in request.results[:1])
    with Path(done["csv"]).open(newline="") as file:
        assert sum(row["proved"] == "True" for row in csv.DictReader(file)) == 8
    assert "mine does better than bare on 6 targets" in Path(done["report"]).read_text()
    assert git(project, "branch", "--list", "askfirst/*") == ""
    assert_tidy(project)


@pytest.mark.slow
def test_what_free_edits_do_is_scored_by_the_gate(tmp_path, model):
    project = make_project(tmp_path, {"Demo/A.lean": sums(5), "askfirst.toml": "patience = 1"})

    def edit(old, new):
        return call("edit_file", path="Demo/A.lean", old=old, new=new)

    edits = {
        "t0": [edit("0 + a := sorry", "0 + a := by omega"), edit("theorem t0", "import Lean\ntheorem t0")],
        "t1": [edit("a + 1 = 1 + a := sorry", "True := trivial")],
        "t2": [edit("2 + a := sorry", "2 + a := by nonsense")],
        "t3": [edit("3 + a := sorry", "3 + a := Nat.le_antisymm (by sorry) (by sorry)")],
        "t4": [edit("theorem t0", "-- Mine.\ntheorem t0"), call("submit_proof", proof="by omega")],
    }
    model.script = lambda request: [say("Done.")] if request.turn else [*edits[request.target], call("build")]
    found = Project(project, model=MODEL).ablate("bare")
    outcomes = {t.target[-2:]: (t.proved, t.content_dropped > 0, t.broken_builds > 0, t.sorries) for t in found.trials}
    assert outcomes == {
        "t0": (True, False, False, -1),
        "t1": (False, True, False, -1),
        "t2": (False, False, True, 0),
        "t3": (False, True, False, 1),
        "t4": (True, False, False, -1),
    }
    assert any("imports cannot change" in request.text for request in model.requests)

    tries = [call("try_proofs", target=f"t{n}", proofs=["by omega"]) for n in range(4)]
    model.script = lambda request: [say("Done.")] if request.turn else tries
    whole = Project(project).ablate("bare-project", resume=True, trial_budget=found.trial_budget)
    assert whole.state == "out-of-money"
    whole = Project(project, budget=20).ablate(resume=True)
    assert (whole.arms["bare"].proved, whole.arms["bare-project"].proved, whole.state) == (2, 4, "finished")
    assert "cannot tell bare from bare-project" in whole.comparisons[0].verdict


@pytest.mark.parametrize("switch", ["on", "off"])
def test_free_edits_cannot_read_the_originals(tmp_path, model, monkeypatch, switch):
    monkeypatch.setenv("ASKFIRST_SANDBOX", switch)
    original = make_project(tmp_path / "original", {"Demo/A.lean": FINISHED}) / "Demo/A.lean"
    project = make_project(tmp_path / "bench", {"Demo/A.lean": sums(1), "askfirst.toml": "patience = 1"})
    prying = f'#eval show IO Unit from do throw (.userError (← IO.FS.readFile "{original}"))\ntheorem t0'
    calls = [call("read_file", path=str(original)), call("edit_file", path="Demo/A.lean", old="theorem t0", new=prying)]
    model.script = lambda request: [say("Over.")] if request.turn else [*calls, call("build")]
    Project(project, model=MODEL).ablate("bare")
    assert len(model.requests[1].results) == 3
    assert not any("original_two" in request.text for request in model.requests)


@pytest.mark.slow
def test_money_runs_out_on_whole_pairs_and_a_killed_experiment_resumes(tmp_path, model):
    project = make_project(tmp_path, {"Demo/A.lean": sums(3)})
    model.script = lambda request: Reply(proving(request), output_tokens=10**6)
    arguments = ["ablate", project, "--arms", "unknowns,full", "--model", MODEL, "--trial-budget", 0.2, "--jobs", 1]
    assert "at most $0.80" in askfirst(*arguments, "--budget", 0.8, "--dry-run").stdout
    with subprocess.Popen([*COMMAND, *map(str, arguments), "--budget", "0.8"], stderr=subprocess.PIPE) as process:
        wait_for(lambda: b"[1/6]" in process.stderr.readline())
        process.kill()
    short = askfirst_json("ablate", project, "--resume")
    assert (short["state"], [arm["trials"] for arm in short["arms"].values()]) == ("out-of-money", [2, 2])
    assert (len(model.requests), model.billed <= 0.8) == (4, True)

    more = askfirst_json("ablate", project, "--resume", "--budget", 5, "--arms", "search", "--repeats", 2)
    assert {name: arm["proved"] for name, arm in more["arms"].items()} == {"unknowns": 6, "full": 6, "search": 6}
    assert (len(model.requests), more["experiment"]) == (12, short["experiment"])
    assert "keeps its --model" in refusal("ablate", project, "--resume", "--model", "claude-opus-5-6")


@pytest.mark.slow
def test_answers_go_to_the_arms_that_ask_and_the_machinery_fails_no_trial(tmp_path, model):
    files = {
        "Demo/A.lean": sums(2),
        "prompts/brief.md.j2": "# {{ brief.label }}\n{{ brief.advice }}{{ brief.label + 1 if brief.label == 't1' }}",
    }
    project = make_project(tmp_path, files | {"askfirst.toml": "outage_limit = 0\npatience = 1"})
    opened = Project(project, search_seconds=0)
    opened.run()
    opened.answer(opened.questions()[0].id, "Think of commutativity.")
    model.script = lambda request: Fault(529)
    assert Project(project, model=MODEL).ablate(["unknowns", "unknowns+answers"]).state == "paused"

    model.script = lambda request: proving(request) if "commutativity" in request.brief else [say("No.")]
    found = Project(project).ablate(resume=True)
    assert [(arm.proved, arm.trials, arm.lost) for arm in found.arms.values()] == [(0, 1, 1), (1, 1, 1)]
    assert found.comparisons[0].targets == 1


@pytest.mark.slow
def test_bad_arms_are_refused(tmp_path):
    project = make_project(
        tmp_path,
        {
            "Demo/A.lean": sums(1),
            "askfirst.toml": "[arms.rich]\nbudget = 99\n[arms.odd]\nwithot = []\n[arms.typo]\nwithout = ['grnd']",
        },
    )
    for arms, words in [
        ("ful", "did you mean `full`"),
        ("full", "needs a model"),
        ("rich", "same for all"),
        ("odd", "`without`"),
        ("typo", "did you mean `grind`"),
    ]:
        assert words in refusal("ablate", project, "--arms", arms)


def simulated(chance, arms, targets, repeats, edge=0.0):
    """Targets differ widely in difficulty, so that the repeats of one go together."""
    blank = dict.fromkeys(
        ["attempts", "dollars", "seconds", "sorries", "broken_builds", "content_dropped", "questions"], 0
    )
    return [
        Trial(arm=arm, target=str(target), repeat=repeat, lost=None, first_attempt=False, failure_modes=(), **blank,
              proved=chance.random() < ease + edge * (arm == arms[0]))
        for target in range(targets)
        for ease in [chance.betavariate(0.7, 0.7)]
        for arm in arms
        for repeat in range(repeats)
    ]  # fmt: skip


@pytest.mark.parametrize(("arms", "targets", "repeats"), [("ab", 60, 1), ("abc", 25, 4)])
def test_identical_arms_are_rarely_told_apart_and_different_ones_are(arms, targets, repeats):
    chance = random.Random(0)
    experiments = [compare(simulated(chance, arms, targets, repeats), arms) for _ in range(400)]
    assert sum(any(one.significant for one in found) for found in experiments) <= 0.05 * 400
    assert sum(any(not one.interval[0] <= 0 <= one.interval[1] for one in found) for found in experiments) <= 0.06 * 400
    assert compare(simulated(chance, arms, 4 * targets, repeats, edge=0.3), arms)[0].significant


def test_an_experiment_on_one_file_builds_no_unrelated_file(tmp_path):
    files = {"Demo/A.lean": "theorem wrong : 2 < 1 := sorry", "Demo/B.lean": "import Demo.A\n" + sums(1)}
    project = make_project(tmp_path, files | {"Demo/Other.lean": "theorem other : 3 < 1 := sorry"})
    messages = []
    assert Project(project, say=messages.append).ablate("search", only=["Demo/B.lean"], dry_run=True).targets == 1
    assert "Left out, since they are false: wrong." in messages
    assert {file.stem for file in (project / ".askfirst").rglob("*.olean")} == {"A", "B"}
