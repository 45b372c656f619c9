"""The gate fails closed: no crash, incomplete output or cache entry becomes an acceptance."""

import asyncio
import dataclasses
import json
import os
import shutil
import signal
import subprocess

import psutil
import pytest

from askfirst import Project
from askfirst.gate import checker
from askfirst.gate.cache import Products, Summaries
from askfirst.gate.errors import CheckerError
from askfirst.gate.gate import Claim
from askfirst.gate.summary import Summary
from askfirst.lean import oleans
from askfirst.lean.lake import Lake
from askfirst.orchestrator.session import Session
from askfirst.paths import get_cache_directory
from askfirst.settings import Settings
from support import COMMAND, commit_all, make_project, write

BASE = "@[simp] theorem main (n : Nat) : n + 1 < n := sorry\n"
WEAKENED = "@[simp] theorem main : True := trivial\n"


@pytest.fixture
def project(tmp_path):
    """A project whose working tree weakens a theorem. Its base is in no cache."""
    make_project(tmp_path, {"Demo/A.lean": BASE, "name.txt": str(tmp_path)})
    write(tmp_path, {"Demo/A.lean": WEAKENED})
    return tmp_path


def inject_failure(monkeypatch, method, transform, source=BASE):
    """Pass the result of the Lake method `method` through `transform`, in the worktree that has `source`."""
    original = getattr(Lake, method)

    async def call_and_transform(lake, *arguments, **keywords):
        result = await original(lake, *arguments, **keywords)
        return transform(lake, result) if (lake.folder / "Demo/A.lean").read_text() == source else result

    monkeypatch.setattr(Lake, method, call_and_transform)


def replace_fields(**fields):
    return lambda _, result: dataclasses.replace(result, **fields)


def raise_os_error(*_):
    raise PermissionError(13, "Permission denied")


def truncate_olean(lake, result):
    for olean in lake.library().rglob("A.olean"):
        os.truncate(olean, 100)
    return result


def delete_olean(lake, result):
    oleans.discard(lake.library() / "Demo" / "A.olean")
    return result


def delete_facts(lake, result):
    for file in (lake.folder / ".lake" / "inspections").rglob("*.jsonl"):
        file.write_text("")
    return result


def assert_rejected(project):
    assert "`main` has a different statement" in "".join(Project(project).verify().reasons)


FAILURES = {
    "checker killed": ("run", replace_fields(status=-signal.SIGKILL, out="")),
    "checker cannot start": ("run", raise_os_error),
    "checker silent": ("run", replace_fields(out="")),
    "checker output truncated": ("run", lambda _, result: dataclasses.replace(result, out=result.out[:-20])),
    "checker summary empty": ("run", replace_fields(out='{"module": "Demo.A"}\n')),
    "checker panics": ("run", replace_fields(err="PANIC at Array.get!")),
    "inspection killed": ("run_lean", replace_fields(status=-signal.SIGKILL)),
    "inspection output lost": ("run_lean", delete_facts),
    "build killed": ("build", replace_fields(ok=False, was_killed=True)),
    "build fails without cause": ("build", replace_fields(ok=False)),
    "olean missing": ("build", delete_olean),
    "olean truncated": ("build", truncate_olean),
}


def test_no_failure_on_the_base_gives_a_verdict_or_is_cached(project):
    for name, (method, transform) in FAILURES.items():
        print(name)
        with pytest.MonkeyPatch.context() as patch, pytest.raises(CheckerError):
            inject_failure(patch, method, transform)
            Project(project).verify()
    assert_rejected(project)


@pytest.mark.slow
@pytest.mark.parametrize("name", FAILURES)
def test_no_failure_on_the_change_is_an_acceptance(project, monkeypatch, name):
    honest = f"{BASE}theorem extra : True := trivial\n"
    write(project, {"Demo/A.lean": honest})
    inject_failure(monkeypatch, *FAILURES[name], source=honest)
    try:
        is_accepted = Project(project).verify().ok
    except CheckerError:
        is_accepted = False
    assert not is_accepted


def test_the_command_exits_with_2_when_the_checker_is_killed(project):
    command = psutil.Popen([*COMMAND, "verify", project], stderr=subprocess.PIPE, stdout=subprocess.PIPE, text=True)
    while command.poll() is None:
        try:
            for child in command.children(recursive=True):
                if child.name() == "AskFirst_Gate":
                    child.kill()
        except psutil.NoSuchProcess:
            continue
    output, errors = command.communicate()
    assert (command.returncode, output) == (2, "")
    assert "there is no verdict" in errors


def test_a_checker_past_its_memory_limit_is_stopped(project, monkeypatch):
    slow_proof = "import Lean\ntheorem slow : (List.range 20000).foldl (· + ·) 0 = 199990000 := by decide +kernel\n"
    write(project, {"Demo/A.lean": slow_proof + BASE})
    monkeypatch.setattr(checker, "MEMORY_LIMIT", 1)
    with pytest.raises(CheckerError, match="stopped with status"):
        Project(project).verify()


def test_an_altered_summary_of_the_base_is_not_used(project):
    known = set((get_cache_directory() / "bases").glob("*/*"))
    assert_rejected(project)
    for file in set((get_cache_directory() / "bases").glob("*/*")) - known:
        *header, text = file.read_text().split("\n")
        if '"main"' in text:
            file.write_text("\n".join([*header, json.dumps(json.loads(text) | {"entries": [], "facts": []})]))
    assert_rejected(project)


def test_a_summary_is_loaded_only_from_where_it_was_stored(tmp_path):
    summaries, stamps = {"A": Summary(module="A"), "B": Summary(module="B", build_error="no")}, {"A": "1", "B": "1"}
    Summaries(tmp_path / "before").store(summaries, stamps)
    shutil.copytree(tmp_path / "before", tmp_path / "after")
    assert Summaries(tmp_path / "before").load(stamps).keys() == {"A"}
    assert Summaries(tmp_path / "before").load({"A": "2"}) == Summaries(tmp_path / "after").load(stamps) == {}


def run_in_session(project, action):
    """Call `action` with a session on `project`, and with a function that judges a new source of Demo.A."""

    async def run_action():
        async with Session.at(project, Settings(), print) as session:
            gate = session.gate
            with session.workspace.checkout(session.baseline.snapshot) as checkout:
                checkout.lake.load_like(session.baseline.lake)
                examiner = session.examiner(checkout.lake)

                async def judge_source(source):
                    (checkout.lake.folder / "Demo/A.lean").write_text(source)
                    return await gate.judge(examiner, [examiner.graph["Demo.A"]], [Claim("Demo.A", "main")])

                await action(session, judge_source)

    asyncio.run(run_action())


def test_the_gate_of_a_run_recovers_from_a_failure_and_sees_all_that_a_change_affects(project):
    write(project, {"Demo/A.lean": BASE, "Demo/B.lean": "import Demo.A\nexample : (size : Nat) = size := rfl\n"})
    commit_all(project)

    async def check_gate(session, judge_source):
        for source in (BASE, WEAKENED):
            with pytest.MonkeyPatch.context() as patch, pytest.raises(CheckerError):
                inject_failure(patch, *FAILURES["checker killed"], source=source)
                await judge_source(WEAKENED)
        assert "has a different statement" in (await judge_source(WEAKENED)).reasons[0]
        verdict = await judge_source(f"{BASE}def size := 1\n")
        assert verdict.reasons == ["Demo.B: the example at line 2 is gone, or says something else"]
        verdict = await judge_source(BASE.removeprefix("@[simp] "))
        assert verdict.reasons == ["Demo.A: `main` no longer has `@[simp]`"]

        lake, products = session.baseline.lake, Products(project / "products")
        products.store(lake, {"Demo.A": "stamp"})
        assert products.restore(lake, "Demo.A", "stamp")
        next((project / "products").glob("*/0")).write_bytes(b"forged")
        assert not products.restore(lake, "Demo.A", "stamp")

    run_in_session(project, check_gate)
