"""An optional feature of the worker that does not compile costs that feature, and nothing else."""

import asyncio
import json
import os
import shutil

import pytest

from askfirst.errors import AskfirstError
from askfirst.lean import process, programs
from askfirst.lean.compilation import DoesNotCompile
from askfirst.lean.programs import WORKER, Program
from askfirst.orchestrator.session import Session
from askfirst.provers.bench import Bench
from askfirst.settings import Settings
from support import ROOT, askfirst, make_project, refusal, statuses

BROKEN_SOURCE = "def removed := Lean.noLongerThere\n"
FILES = {"Demo/A.lean": "theorem target (a b : Nat) (h : 0 < a) : a + b = b + a := by\n  sorry\n"}


def test_every_feature_compiles_with_the_installed_version(toolchain):
    asyncio.run(WORKER.ensure(toolchain, print))
    assert WORKER.get_unavailable_features(toolchain) == {}


def test_a_worker_with_no_feature_answers_every_request(tmp_path, monkeypatch, toolchain):
    sources = shutil.copytree(programs.SOURCES, tmp_path / "src")
    for module in WORKER.features.values():
        sources.joinpath(*module.split(".")).with_suffix(".lean").write_text(BROKEN_SOURCE)
    monkeypatch.setattr(programs, "SOURCES", sources)
    messages = []

    async def exercise_worker():
        async with Session.at(make_project(tmp_path / "project", FILES), Settings(), messages.append) as session:
            await session.scan()
            (target,), sheet = session.targets, session.sheets["Demo/A.lean"]
            async with session.pool.lease(sheet.source) as worker:
                bench, hole = Bench(worker, sheet, target, 10), target.holes[0]
                accepted = await bench.check({hole.id: "by omega"})
                assert accepted.ok and accepted.usages == ()
                (error,) = (await bench.check({hole.id: "by exact absent"})).errors
                assert "absent" in error.text and error.goals == ()

                (statement,) = (await worker.open(sheet.source)).statements
                assert await worker.questions(sheet.source, statement, True) == []
                assert await worker.shapes(sheet.source, sheet.source) == ()

                (goal,) = await bench.goals(hole)
                hunt = await worker.refute(goal, 1000, [], 10)
                assert (hunt.counterexample, hunt.evaluated) == (None, 0)
                for kind in ("catalogue", "pattern", "related", "instances", "premises", "conjectures", "shape"):
                    assert "unavailable" in (await worker.query(goal, kind, 10)).error
                # Without this query, an agent would be told that a name does not exist.
                assert (await worker.query(goal, "describe", 10, names=["Nat.add_comm"])).found
                assert (await worker.step(goal, "omega", 10)).done == 1

    asyncio.run(exercise_worker())
    unavailable = WORKER.get_unavailable_features(toolchain)
    assert unavailable.keys() == WORKER.features.keys()
    assert all("noLongerThere" in error for error in unavailable.values())
    assert sum("runs without these features" in message for message in messages) == 1


def test_a_broken_module_costs_only_the_features_that_import_it(tmp_path):
    package = shutil.copytree(ROOT / "agent", tmp_path / "agent")
    (package / "askfirst/lean/src/AskFirst/Audit/Refute.lean").write_text(BROKEN_SOURCE)
    env, project = {"PYTHONPATH": os.fspath(package)}, make_project(tmp_path / "project", FILES)
    finished = askfirst("run", project, "--json", env=env)
    assert statuses(json.loads(finished.stdout)) == {"target": "proved"}
    assert " ".join(finished.stderr.split()).count(": conjectures, refutation.") == 1
    message = " ".join(refusal("audit", project, env=env).split())
    assert "needs the worker's feature `refutation`" in message and "Refute.lean:1:" in message


def test_an_error_that_shows_no_goal_has_the_goal_of_its_tactic(tmp_path):
    """From Lean 4.37, a failure of `grind` is such an error."""

    async def check_proof():
        async with Session.at(make_project(tmp_path, FILES), Settings(), print) as session:
            await session.scan()
            (target,), sheet = session.targets, session.sheets["Demo/A.lean"]
            async with session.pool.lease(sheet.source) as worker:
                proof = "by\n  have : a < b := by omega\n  omega"
                return await Bench(worker, sheet, target, 10).check({target.holes[0].id: proof})

    (error,) = asyncio.run(check_proof()).errors
    assert "⊢" not in error.text
    assert [goal.text.splitlines()[-1] for goal in error.goals] == ["⊢ a < b"]


@pytest.fixture
def small_sources(tmp_path, monkeypatch):
    """Return a directory with two tiny programs, `First` and `Second`, that import `Shared`. The cache is empty."""
    directory = tmp_path / "src" / "AskFirst"
    directory.mkdir(parents=True)
    (directory / "Shared.lean").write_text("def value := 1\n")
    for name in ("First", "Second"):
        (directory / f"{name}.lean").write_text("import AskFirst.Shared\ndef main : IO Unit := IO.print value\n")
    monkeypatch.setattr(programs, "SOURCES", directory.parent)
    monkeypatch.setattr(programs, "folder", lambda: tmp_path / "cache")
    return directory


def test_a_module_is_compiled_again_only_if_it_or_an_import_changes(small_sources, monkeypatch, toolchain):
    elaborated, run_process = [], process.run

    async def record_elaboration(argv, *rest):
        elaborated.extend(argument.stem for argument in argv if str(argument).endswith(".lean"))
        return await run_process(argv, *rest)

    def build_and_run(name):
        elaborated.clear()
        program = asyncio.run(Program(f"AskFirst.{name}").ensure(toolchain, print))
        return asyncio.run(run_process([program], None, toolchain.environment())).out, elaborated

    monkeypatch.setattr(process, "run", record_elaboration)
    assert build_and_run("First") == ("1", ["Shared", "First"])
    assert build_and_run("Second") == ("1", ["Second"])
    (small_sources / "Shared.lean").write_text("def value := 2\n")
    assert build_and_run("First") == ("2", ["Shared", "First"])
    (small_sources / "Shared.lean").write_text(BROKEN_SOURCE)
    for name, expected in (("First", ["Shared"]), ("Second", [])):
        with pytest.raises(DoesNotCompile, match=rf"{name} does not compile .* Shared\.lean:1:"):
            build_and_run(name)
        assert elaborated == expected


def test_a_corrupt_module_is_evicted_from_the_cache(small_sources, tmp_path, toolchain):
    asyncio.run(Program("AskFirst.First").ensure(toolchain, print))
    (olean,) = tmp_path.rglob("AskFirst.Shared.olean")
    os.truncate(olean, 0)
    program = Program("AskFirst.Second")
    with pytest.raises(AskfirstError, match="failed to read file"):
        asyncio.run(program.ensure(toolchain, print))
    assert asyncio.run(program.ensure(toolchain, print)).exists()
