"""A state directory that arrives with a project, in a clone or an archive, is not believed."""

import json
import os
import shutil
import sqlite3

import pytest

from askfirst import AskfirstError, Project
from askfirst.ablation.design import Design
from askfirst.ablation.resuming import load_newest_design, sign_design
from askfirst.gate.rules import Standing
from askfirst.orchestrator import provenance
from askfirst.protocol.drafts import Restatement
from askfirst.settings import Settings
from askfirst.state import StateFolder
from askfirst.trace import events
from model import MODEL, call, stating, turns
from support import ROOT, askfirst, askfirst_json, git, make_project, recorded, refusal, statuses, store_run, write

TARGET = "Demo/A.lean:hard"
PAID_FLAGS = {"model": MODEL, "budget": 500.0, "prices": {MODEL: {"input": 0, "output": 0}}, "search_seconds": 1.0}


@pytest.fixture
def project(tmp_path):
    return make_project(tmp_path / "project", {"Demo/A.lean": "opaque Hard : Prop\ntheorem hard : Hard := sorry\n"})


@pytest.fixture
def home(project):
    return StateFolder.of(project, Settings())


def test_a_committed_trace_is_refused(project, tmp_path, model):
    store_run(project, "theirs", PAID_FLAGS)
    git(project, "add", "--force", ".askfirst")
    git(project, "commit", "-qm", "Add state")
    git(tmp_path, "clone", "-q", "project", "clone")
    assert "trace.sqlite is tracked by git" in refusal("run", tmp_path / "clone", "--resume")
    assert "trace.sqlite is tracked by git" in refusal("status", tmp_path / "clone")
    assert model.requests == []
    assert git(tmp_path / "clone", "status", "--porcelain", "--ignored") == ""


@pytest.mark.parametrize("file", ["trace.sqlite-wal", "cache/x/verdict", "experiments/1/design.json", "signatures/x"])
def test_any_tracked_state_is_refused(project, home, file):
    write(home.logs, {file: ""})
    git(project, "add", ".askfirst")
    with pytest.raises(AskfirstError, match="is tracked by git"):
        home.create()


@pytest.mark.parametrize(
    "link",
    [
        *("logs", "logs/.gitignore", "logs/trace.sqlite", "logs/trace.sqlite-wal", "logs/cache", "logs/signatures"),
        *("logs/reports", "logs/reports/1.html", "logs/experiments", "logs/experiments/1/trials.csv"),
        *("worktrees", "worktrees/.gitignore", "worktrees/1-a.lock", "worktrees/1-a/askfirst-1-a-1"),
    ],
)
def test_a_symlink_in_the_state_directory_is_refused(home, tmp_path, link):
    (home.root / link).parent.mkdir(parents=True)
    (home.root / link).symlink_to(tmp_path / "outside")
    for use_state in (home.create, home.trace, lambda: home.experiments, lambda: home.sign_values("x")):
        with pytest.raises(AskfirstError, match="is a symlink"):
            use_state()
    assert not (tmp_path / "outside").exists()


def test_a_named_pipe_in_the_state_directory_does_not_block(project, home):
    home.logs.mkdir(parents=True)
    os.mkfifo(home.logs / "trace.sqlite")
    assert "special file" in refusal("status", project)


@pytest.mark.parametrize("state_dir", ["lakefile.toml", "loop/state", "x" * 400], ids=["file", "loop", "long"])
def test_a_state_directory_that_cannot_be_created_is_a_clear_error(project, state_dir):
    (project / "loop").symlink_to("loop")
    with pytest.raises(AskfirstError, match="name another with the setting `state_dir`"):
        StateFolder.of(project, Settings(state_dir=state_dir)).create()


def test_liveness_is_read_from_the_lock_without_writing(home):
    home.create()
    assert not home.is_alive("run")
    with home.lock("run"):
        modified = (home.worktrees / "run.lock").stat().st_mtime_ns
        assert home.is_alive("run")
        assert (home.worktrees / "run.lock").stat().st_mtime_ns == modified
    assert not home.is_alive("run")


def test_caches_and_signatures_of_another_user_or_directory_are_not_found(project, home, tmp_path, monkeypatch):
    home.sign_values("flags", "1", {})
    own_cache = home.cache
    copy = StateFolder.of(shutil.copytree(project, tmp_path / "copy"), Settings())
    assert home.is_signed("flags", "1", {})
    assert not home.is_signed("flags", "1", {"model": MODEL})
    assert not copy.is_signed("flags", "1", {})
    assert copy.cache.name != own_cache.name
    monkeypatch.setenv("ASKFIRST_CACHE", str(tmp_path / "another-user"))
    assert not home.is_signed("flags", "1", {})
    assert home.cache != own_cache
    assert (tmp_path / "another-user" / "signing-key").stat().st_mode & 0o777 == 0o600


def test_an_unsigned_run_opens_but_does_not_choose_the_model(project, model):
    store_run(project, "theirs", PAID_FLAGS)
    assert Project(project).status().run == "theirs"
    sentence = refusal("run", project, "--resume")
    assert "cannot set `model`" in sentence
    assert "pass --model again" in sentence
    assert model.requests == []


def test_only_harmless_flags_are_restored_from_an_unsigned_run(project, home):
    stored = PAID_FLAGS | {"writer_model": "x", "mission": "/notes.md", "cluster": "x", "state_dir": "/x", "jobs": 1}
    messages = []
    restored = provenance.restore_flags(home, "Run 1", stored, {"model": MODEL}, False, messages.append)
    assert restored == {"jobs": 1, "search_seconds": 1}
    assert all(f"`{name}" in messages[0] for name in ("budget", "prices", "writer_model", "mission"))
    assert provenance.restore_flags(home, "Run 1", {"budget": 2}, {}, False, print) == {"budget": 2}
    assert provenance.restore_flags(home, "Run 1", stored, {}, True, print).keys() == stored.keys() - {
        "cluster",
        "state_dir",
    }


def test_a_stored_run_id_does_not_lead_out_of_the_state_directory(project, tmp_path):
    write(tmp_path / "outside", {"file": "data"})
    store_run(project, "../../../outside")
    assert "did not generate" in refusal("run", project, "--resume")
    assert "did not generate" in refusal("report", project)
    assert sorted(path.name for path in tmp_path.rglob("outside*")) == ["outside"]
    assert (tmp_path / "outside" / "file").exists()


def test_clean_does_not_delete_a_branch_that_a_stored_run_names(project):
    git(project, "branch", "mine")
    store_run(project, "theirs", branch="mine")
    store_run(project, "newer")
    assert Project(project).clean() == []
    assert git(project, "branch", "--list", "mine") == "mine"


def test_a_change_of_statement_in_an_unsigned_run_needs_approval(project, home):
    store_run(
        project,
        "theirs",
        {"budget": 50.0},
        events.Answered(target=TARGET, id="question", question=None, text="", statement="hard : True"),
        events.Restated(target=TARGET, statement=Restatement(old="hard : Hard", new="hard : True")),
        events.Merged(head="h", commits={TARGET: "c"}, standings={TARGET: Standing(status="open")}),
    )
    Project(project).steer("hard", "next")
    assert f"`askfirst trust {project} --run theirs`" in refusal("apply", project)
    shown = askfirst("trust", project, "--run", "theirs").stdout
    assert 'hard = "hard : True"' in shown
    assert "budget = 50.0" in shown
    run = home.newest_run()
    provenance.require_signed_approvals(home, run, run.targets.values())
    assert provenance.has_signed_flags(home, run)
    assert not Project(project).trust(run="theirs", revoke=True).approved
    assert not provenance.has_signed_flags(home, run)


def test_a_new_run_repeats_only_the_users_own_approvals(project, home):
    forged = events.Answered(target=TARGET, id="forged", question=None, text="", statement="hard : True")
    advice = events.Answered(target=TARGET, id="advice", question=None, text="simp")
    store_run(project, "theirs", None, forged, advice)
    store_run(project, "mine", None, events.Searched(target=TARGET, fills={}, stuck=("⊢ Hard",), allowed=1, spent=1))
    opened = Project(project)
    (question,) = opened.questions()
    opened.answer(question.id, statement="hard : Hard ∨ True")
    opened.steer("hard", "next", run="theirs")
    with home.trace() as trace:
        assert provenance.select_repeatable_answers(home, trace).keys() == {"advice", question.id}


def test_an_unsigned_experiment_chooses_no_model_price_or_budget(project, home, model):
    stored = json.loads((ROOT / "tests" / "traces" / "experiment-1.json").read_text())
    stored["flags"] = PAID_FLAGS
    stored["arms"]["bare"]["settings"] |= {"writer_model": "other", "prices": PAID_FLAGS["prices"], "budget": 500}
    write(home.experiments / stored["id"], {"design.json": json.dumps(stored)})
    assert "pass --model again" in refusal("ablate", project, "--resume")
    assert model.requests == []
    design = load_newest_design(home, {"model": MODEL}, print)
    assert design.flags == {"model": MODEL, "search_seconds": 1}
    assert design.arms["bare"].settings.keys().isdisjoint({"writer_model", "prices", "budget"})
    sign_design(home, Design.model_validate(stored))
    assert load_newest_design(home, {}, print) == Design.model_validate(stored)
    write(home.experiments / stored["id"], {"design.json": json.dumps(stored | {"id": "../../outside"})})
    with pytest.raises(AskfirstError, match="is damaged"):
        load_newest_design(home, {}, print)


def test_an_older_unsigned_run_resumes_with_the_flags_given_and_then_keeps_them(tmp_path, model):
    source = "theorem hard (n : Nat) : n < n + 1 := sorry\n"
    project = make_project(tmp_path, {"Demo/A.lean": source, "askfirst.toml": "search_seconds = 0\nreplay = 'off'"})
    old = Project(project).run().run
    with sqlite3.connect(project / ".askfirst" / "logs" / "trace.sqlite") as database:
        flags = json.dumps(PAID_FLAGS | {"search_seconds": 0})
        unchecksummed = "json_remove(json_set(data, '$.flags', json(?)), '$.checksum')"
        database.execute(f"update events set data = {unchecksummed} where kind = 'started'", [flags])
    database.close()
    store_run(project, "newer")
    model.script = turns(hard=[[stating()], [call("submit_proof", proof="by omega")]])

    assert "pass --model again" in refusal("run", project, "--resume", "--run", old)
    result = askfirst_json("run", project, "--resume", "--run", old, "--model", MODEL, "--price", f"{MODEL}=20,100")
    assert (result["run"], statuses(result)) == (old, {"hard": "proved"})
    assert result["cost_usd"] == pytest.approx(10 * model.billed)
    assert recorded(project, "started")[-1].settings["budget"] == 10
    assert askfirst("run", project, "--resume", "--run", old).stderr == ""
