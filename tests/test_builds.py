"""Builds that the machine spoils. On a full disk Lean cuts an olean short, and reports success."""

import asyncio
import os

import pytest

from askfirst import AskfirstError, Project
from askfirst.lean import oleans, process, programs
from support import make_project, recorded

FILES = {
    "Demo/A.lean": "theorem a (n : Nat) : n < n + 2 := sorry\n",
    "Demo/B.lean": "import Demo.A\ntheorem b (n : Nat) : 1 + n = n + 1 := by omega\n",
}


def after_each_build(monkeypatch, spoil):
    """`spoil` gets the number of the build, and the olean of Demo.B if Lake has just made it."""
    run, builds = process.run, []

    async def spoiling(argv, cwd, *rest):
        done = await run(argv, cwd, *rest)
        if "Built Demo.B" in done.output:
            builds.append(cwd)
            spoil(len(builds), cwd / ".lake/build/lib/lean/Demo/B.olean")
        return done

    monkeypatch.setattr(process, "run", spoiling)
    return builds


@pytest.mark.parametrize("size", [0, 4096])
def test_an_olean_that_is_cut_short_is_built_again(tmp_path, monkeypatch, size):
    builds = after_each_build(monkeypatch, lambda number, olean: number % 2 and os.truncate(olean, size))
    result = Project(make_project(tmp_path, FILES), replay="off").run()
    assert (result.sorries_left, recorded(tmp_path, "rejected")) == (0, [])
    assert len(builds) == 4  # Twice for the snapshot, and twice for the gate.


def test_a_whole_olean_that_ends_with_a_page_is_kept(tmp_path, monkeypatch):
    monkeypatch.setattr(oleans, "_PAGE", 8)
    assert Project(make_project(tmp_path, FILES), replay="off").run().sorries_left == 0


def test_a_disk_that_stays_full_is_named_and_spoils_no_later_run(tmp_path, monkeypatch):
    project = Project(make_project(tmp_path, FILES), replay="off")
    with monkeypatch.context() as patch, pytest.raises(AskfirstError, match="disk is full"):
        after_each_build(patch, lambda _, olean: os.truncate(olean, 0))
        project.run()
    assert project.run().sorries_left == 0


def test_one_failed_build_is_not_held_against_a_proof(tmp_path, monkeypatch):
    after_each_build(monkeypatch, lambda number, olean: number == 2 and olean.unlink())
    result = Project(make_project(tmp_path, FILES), replay="off").run()
    assert (result.sorries_left, recorded(tmp_path, "rejected")) == (0, [])


def test_an_olean_that_is_cut_short_is_not_held_against_the_toolchain(tmp_path, monkeypatch, toolchain):
    run = process.run

    async def spoiling(argv, *rest):
        done = await run(argv, *rest)
        for olean in tmp_path.rglob("*.olean"):
            os.truncate(olean, 0)
        return done

    monkeypatch.setattr(process, "run", spoiling)
    monkeypatch.setattr(programs, "folder", lambda: tmp_path)
    with pytest.raises(AskfirstError, match="failed to read file"):
        asyncio.run(programs.GATE.ensure(toolchain, print))
    assert programs.GATE.refusal(toolchain) is None


def test_a_manifest_that_lake_left_empty_is_written_again(tmp_path, monkeypatch):
    builds = after_each_build(monkeypatch, lambda *_: (builds[-1] / "lake-manifest.json").write_bytes(b""))
    assert Project(make_project(tmp_path, FILES), replay="off").run().sorries_left == 0
