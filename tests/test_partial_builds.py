"""`--only` builds what its files need, the gate builds their importers to judge a proof, and builds show progress."""

import asyncio
import re

import pytest

from askfirst import AskfirstError, Project
from askfirst.lean import process, progress
from support import make_project, statuses

FILES = {
    "Demo/Base.lean": "def base := 1\n",
    "Demo/Chosen.lean": "import Demo.Base\ntheorem chosen : base < 2 := sorry\n",
    "Demo/Helper.lean": "def helper := 3\n",
    "Demo/Importer.lean": "import Demo.Chosen\nimport Demo.Helper\ntheorem importer : base < 2 := chosen\n",
    "Demo/Unrelated.lean": "class Small : Prop where small : 1 < 2\ninstance : Small := sorry\n",
}


@pytest.fixture
def compiled_modules(monkeypatch):
    """The modules that Lake has compiled, without the prefix `Demo.`."""
    run, modules = process.run, []

    async def record_modules(*arguments, **options):
        done = await run(*arguments, **options)
        modules.extend(re.findall(r"Built Demo\.(\w+)", done.output))
        return done

    monkeypatch.setattr(process, "run", record_modules)
    return modules


def test_only_builds_the_imports_and_the_gate_adds_the_importers(tmp_path, compiled_modules):
    messages = []
    folder = make_project(tmp_path, FILES)
    project = Project(folder, say=messages.append, replay="off")
    with pytest.raises(AskfirstError, match=r"Demo/Chosen\.lean"):
        project.holes(["Demo/Chosn.lean"])
    assert compiled_modules == []

    assert [hole.decl for hole in project.holes(["chosen"])] == ["chosen"]
    assert "Building 2 of the snapshot's 5 modules." in messages
    assert project.audit(["Demo/Chosen.lean"]) == []
    with project.trying("chosen") as attempt:
        assert attempt("by decide").ok
    assert Project(folder, search_seconds=0).run(["Demo/Chosen.lean"]).sorries_left == 1
    assert compiled_modules == ["Base", "Chosen"]

    assert statuses(project.run(["Demo/Chosen.lean"]).model_dump()) == {"chosen": "proved"}
    assert compiled_modules.count("Importer") == 2  # Once without the proof, and once with it.
    assert [application.outcome for application in project.apply()] == ["applied"]
    assert "Unrelated" not in compiled_modules

    assert [hole.decl for hole in project.holes(["instSmall"])] == ["instSmall"]  # No source spells this name.


def test_a_proof_that_breaks_an_unbuilt_importer_is_rejected(tmp_path):
    importer = (
        "import Demo.Chosen\n/-- info: 'chosen' depends on axioms: [sorryAx] -/\n#guard_msgs in #print axioms chosen\n"
    )
    files = {"Demo/Chosen.lean": "theorem chosen : 1 < 2 := sorry\n", "Demo/Importer.lean": importer}
    (target,) = Project(make_project(tmp_path, files), replay="off").run(["Demo/Chosen.lean"]).targets
    assert target.commit is None
    assert "Demo.Importer" in target.model_dump_json()


@pytest.mark.slow
def test_knockout_builds_only_the_named_file(tmp_path, compiled_modules):
    files = FILES | {"Demo/Chosen.lean": "import Demo.Base\ntheorem chosen : base < 2 := by decide\n"}
    result = Project(make_project(tmp_path / "project", files)).knockout(tmp_path / "copy", ["Demo/Chosen.lean"])
    assert [proof.decl for proof in result.proofs] == ["chosen"]
    assert set(compiled_modules) == {"Base", "Chosen"}


def test_a_build_reports_its_job_counts(tmp_path, monkeypatch):
    monkeypatch.setattr(progress, "_INTERVAL_SECONDS", 0.05)
    files = {"Demo/A.lean": "", "Demo/B.lean": "import Demo.A\n#eval IO.sleep 500\n"}
    messages = []
    Project(make_project(tmp_path, files), say=messages.append).holes()
    assert any(re.fullmatch(r"Building: \d of \d jobs done \(\d+ s\)\.", message) for message in messages), messages


def test_progress_is_throttled_and_repeated_while_a_job_is_slow(monkeypatch):
    monkeypatch.setattr(progress, "_INTERVAL_SECONDS", 0.01)
    messages = []

    async def simulate_build():
        async with progress.report_progress(messages.append) as on_output:
            for number in range(1, 100):
                on_output(f"✔ [{number}/100] Built Demo.A{number}\n")
            await asyncio.sleep(0.1)
            assert len(messages) == 1
            monkeypatch.setattr(progress, "_IDLE_INTERVAL_SECONDS", 0.01)
            await asyncio.sleep(0.1)

    asyncio.run(simulate_build())
    assert len(messages) > 1
    assert all(message.startswith("Building: 99 of 100 jobs done") for message in messages)


def test_a_killed_build_does_not_make_a_module_broken(tmp_path):
    """The module kills its own `lean`, as the kernel would for lack of memory."""
    source = '#eval IO.Process.run {cmd := "sh", args := #["-c", "kill -9 $PPID"]}\n'
    with pytest.raises(AskfirstError, match="killed twice"):
        Project(make_project(tmp_path, {"Demo/A.lean": source})).holes()
