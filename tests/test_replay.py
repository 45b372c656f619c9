"""Replays in the real LeanDojo and on the worker, the trace's exports, reruns and the report."""

import html
import json
import re
import shutil
import sys
from pathlib import Path

import pytest
from playwright.sync_api import sync_playwright

from askfirst import Project
from askfirst.replay import dojo
from model import MODEL, call, say, stating
from support import LAKEFILE, askfirst, askfirst_json, assert_tidy, make_project, refusal

SOURCE = """
    def double : Nat → Nat
      | 0 => 0
      | n + 1 => double n + 2
    theorem stepwise : ∀ n, 0 < n → n < double n ∧ True := sorry
    theorem inner (a b : Nat) : a + b ≤ b + a + 1 := by
      have h : a + b = b + a := by
        sorry
      omega
    theorem recursive : ∀ n, double n = 2 * n
      | 0 => rfl
      | n + 1 => sorry
    theorem lengthy : 1 < 2 := sorry
    theorem «<script>alert(1)</script>» : "<img src=goal>" = "" := sorry
    theorem top : 1 ≤ 2 := Nat.le_of_lt lengthy
"""
STEPWISE = [
    "intro n h",
    "constructor",
    "· induction n with\n  | zero => omega\n  | succ k ih => grind [double]",
    "· trivial",
]
PROOFS = {
    "stepwise": ["by\n  intro n h\n  constructor\n  exact h", "by\n" + re.sub("(?m)^", "  ", "\n".join(STEPWISE))],
    "inner": ["Nat.add_comm a b"],
    "recursive": ["by rw [double, recursive n]; omega"],
    "lengthy": [f"by\n  simp only [{', '.join(['Nat.lt_add_one'] * 400)}]"],
    "modular": ["by decide"],
    "optioned": ["by omega"],
}
HOSTILE = '</pre></details><img src=x onerror="document.title=1"><script>document.title=2</script>'
ENGINE = "lean-dojo" if sys.version_info < (3, 15) else "worker"
"""LeanDojo does not install on later Pythons. On these, the tests fail without it."""


def script(request):
    if request.role == "researcher":
        return [say(HOSTILE)] if request.turn else [stating({"question": "<b>Which lemma?</b>", "query": "double"})]
    return [stating(), call("submit_proof", proof=PROOFS[request.target][request.turn])]


@pytest.fixture(scope="module")
def project(tmp_path_factory, shared_model):
    files = {
        "Demo/A.lean": SOURCE,
        "Demo/M.lean": "module\npublic theorem modular : 2 < 3 := sorry\n",
        # Mathlib, too, has a `trace` of its own.
        "Demo/O.lean": 'macro (priority := high) "trace " term : tactic => `(tactic| skip)\n'
        "theorem optioned : size + 0 = size + 1 - 1 := sorry\n",
        "lakefile.toml": "leanOptions = { relaxedAutoImplicit = true }\n" + LAKEFILE,
    }
    folder = make_project(tmp_path_factory.mktemp("replays") / "a b", files)
    shared_model.script = script
    Project(folder, model=MODEL, search_seconds=0, replay="dojo", agents=1).run()
    assert_tidy(folder)
    return folder


def test_each_proof_is_replayed_step_by_step(project):
    replays = {one.decl: one for one in Project(project, replay="dojo").replay()}
    assert {decl: (one.ok, one.engine) for decl, one in replays.items()} == dict.fromkeys(PROOFS, (True, ENGINE)) | {
        "recursive": (True, "worker")
    }
    assert ENGINE == "worker" or "recursive" in replays["recursive"].reason
    steps = replays["stepwise"].steps
    assert [step.tactic for step in steps] == STEPWISE
    assert [len(step.goals) for step in steps] == [1, 2, 1, 0]
    assert steps[0].goals == ("n : Nat\nh : 0 < n\n⊢ n < double n ∧ True",)
    assert replays["inner"].steps[0].tactic == "exact Nat.add_comm a b"


@pytest.mark.slow
def test_the_worker_gives_the_same_steps(project, tmp_path):
    copy = shutil.copytree(project, tmp_path / "copy", symlinks=True)
    askfirst_json("run", copy, "--search-seconds", 0)
    by_worker = {one["decl"]: one for one in askfirst_json("replay", copy)}
    assert {one["engine"] for one in by_worker.values()} == {"worker"}
    for one in Project(project, replay="dojo").replay(["stepwise", "inner"]):
        assert [[s.tactic, list(s.goals)] for s in one.steps] == [
            [s["tactic"], s["goals"]] for s in by_worker[one.decl]["steps"]
        ]
    upgraded = json.loads(askfirst("replay", copy, "--only", "inner", "--json", env={"ASKFIRST_REPLAY": "Dojo"}).stdout)
    assert [one["engine"] for one in upgraded] == [ENGINE]


def test_the_trace_tells_a_story_and_exports_rows(project):
    story = askfirst("trace", project, "--decl", "stepwise").stdout
    marks = [
        "researcher 1 (",
        "states its unknowns",
        "of writer 2 fails",
        "other: a step fails",
        "of writer 2 works",
        "gate accepts",
    ]
    assert sorted(marks, key=story.index) == marks
    assert "inner" not in story

    events = [json.loads(line) for line in askfirst("trace", project, "--jsonl").stdout.splitlines()]
    assert [row["n"] for row in events] == list(range(1, len(events) + 1))
    assert (events[0]["format"], events[0]["lean"], events[0]["settings"]["model"]) == (3, "4.33.0", MODEL)
    assert sum(row["cost"] for row in events if row["kind"] == "replied") == pytest.approx(
        Project(project).status().cost_usd
    )

    rows = [
        json.loads(line) for line in askfirst("trace", project, "--decl", "stepwise", "--steps").stdout.splitlines()
    ]
    failing = next(row for row in rows if row["error"])
    assert (failing["tactic"], failing["next_state"], failing["engine"], len(failing["state"])) == (
        "exact h",
        None,
        ENGINE,
        2,
    )
    finished = [row for row in rows if row["finished"]]
    assert [row["state"] for row in finished[1:]] == [row["next_state"] for row in finished[:-1]]


@pytest.mark.slow
def test_a_run_is_repeated_offline_and_says_where_it_diverges(project, shared_model, tmp_path):
    copy, paid = shutil.copytree(project, tmp_path / "copy", symlinks=True), len(shared_model.requests)
    before = askfirst_json("status", copy)
    same = askfirst_json("rerun", copy)
    assert (same["divergences"], same["replies"], same["statuses"]["stepwise"]) == ([], paid, "proved")
    (copy / "prompts").mkdir()
    (copy / "prompts" / "writer.md.j2").write_text("Be quick.")
    first = askfirst_json("rerun", copy, status=1)["divergences"][0]
    assert (first["what"], first["now"]) == ("the prompt of writer 2", "Be quick.")
    assert (len(shared_model.requests), askfirst_json("status", copy)) == (paid, before)


def test_the_report_is_one_file_in_which_text_stays_text(project, tmp_path):
    status = askfirst("status", project).stdout
    page = Path(status.strip().rpartition("The report is ")[2]).read_text(encoding="utf-8")
    assert not re.search(r"<script|<b>Which|<img|url\(|href=\"[^#]", page)
    text = html.unescape(page)
    first_screen = text.partition("Sorries over time")[0]
    (question,) = askfirst_json("questions", project)
    for part in ("6 of 7 sorries closed", f"--id {question['id']}", "of $10.00"):
        assert part in first_screen
    for part in (
        "<b>Which lemma?</b>",
        "+theorem lengthy",
        "▸ constructor",
        "gets its brief",
        "Spend by role",
        "<title>top</title>",
    ):
        assert part in text

    (tmp_path / "mine.html").write_text("Mine.")
    assert "not written by askfirst" in refusal("report", project, "--output", tmp_path / "mine.html")
    assert askfirst_json("report", project, "--output", tmp_path / "r.html") == {"report": str(tmp_path / "r.html")}
    summary = askfirst("report", project, "--markdown").stdout
    assert "### Proved (6)" in summary
    assert "- `«<script>alert(1)</script>»` in `Demo/A.lean`: `It is false.`" in summary


def test_in_a_browser_a_target_can_be_followed_and_hostile_text_stays_text(project, tmp_path):
    opened = Project(shutil.copytree(project, tmp_path / "copy", symlinks=True))
    opened.steer("«<script>alert(1)</script>»", "route", f"An answer. {HOSTILE}")
    chromium = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    assert chromium, "this test needs Chromium"
    with sync_playwright() as playwright:
        page, fetched = playwright.chromium.launch(executable_path=chromium).new_page(), []
        page.on("request", lambda request: fetched.append(request.url))
        page.goto(opened.report().as_uri())
        for link, hostile in [
            (".question a", ['"<img src=goal>" = ""', f"An answer. {HOSTILE}"]),
            ("svg a[href] circle", [HOSTILE]),
        ]:
            page.click(link)
            target = page.locator(":target")
            assert target.is_visible()
            assert all(text in target.text_content() for text in hostile)
        assert (page.locator("img, script").count(), page.title()) == (0, "copy: 6 of 7 closed")
        assert len(fetched) == 1


def replayed_by_a_run(folder, text):
    project = Project(make_project(folder, {"Demo/A.lean": text}), replay="dojo", time_limit=90)
    assert project.run().state == "finished"
    return project.replay()


@pytest.mark.slow
def test_lean_is_still_printing_about_the_text_above_when_the_replay_starts(tmp_path):
    text = """
        def chatter : IO Unit := do
          for _ in [0:30] do
            IO.println (String.ofList (List.replicate 3000 'x'))
            IO.sleep 5
        #eval discard (IO.asTask chatter .dedicated)
        theorem t : 1 < 2 := sorry
    """
    assert [(replay.engine, replay.ok) for replay in replayed_by_a_run(tmp_path, text)] == [(ENGINE, True)]


def test_a_run_does_not_wait_for_ever_on_a_silent_leandojo(tmp_path, monkeypatch):
    (driver := tmp_path / "driver.py").write_text("import time\ntime.sleep(600)\n")
    monkeypatch.setattr(dojo, "_DRIVER", driver)
    monkeypatch.setattr(dojo, "_patience", lambda *_: 1)
    (replay,) = replayed_by_a_run(tmp_path / "project", "theorem t : 1 < 2 := sorry\n")
    assert (replay.engine, replay.ok) == ("worker", True)
    assert ENGINE == "worker" or "did not answer" in replay.reason
