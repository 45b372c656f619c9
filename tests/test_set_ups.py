"""The ways in which people have set up git and Lake."""

import json
import shlex

from askfirst import Project
from support import (
    COMMAND,
    LAKEFILE,
    askfirst_json,
    commit_all,
    git,
    make_project,
    refusal,
    shell,
    statuses,
    write,
)

ONE = {"Demo/A.lean": "theorem one : 1 < 2 := sorry\n"}


def test_verify_in_a_commit_hook_leaves_the_commit_and_the_index_alone(tmp_path):
    write(tmp_path, {"README": "Old."})
    project = make_project(tmp_path / "sub", ONE, tmp_path)
    write(tmp_path, {".git/hooks/pre-commit": f"#!/bin/sh\nexec {shlex.join(COMMAND)} verify sub\n"})
    (tmp_path / ".git/hooks/pre-commit").chmod(0o755)
    write(project, {"Demo/A.lean": "theorem one : 1 < 2 := by decide\n", "Demo/Scratch.lean": "def mine := 1\n"})
    git(tmp_path, "commit", "-qam", "Prove")
    assert git(tmp_path, "show", "--name-only", "--format=") == "sub/Demo/A.lean"
    assert {row[0] for row in git(tmp_path, "ls-files", "-v").splitlines()} == {"H"}


def test_edits_that_git_is_told_to_overlook_are_still_checked(tmp_path):
    project = make_project(tmp_path / "$HOME", ONE | {"Demo/B.lean": "theorem two : 1 < 3 := sorry\n"})
    git(project, "update-index", "--assume-unchanged", "Demo/A.lean")
    git(project, "update-index", "--skip-worktree", "Demo/B.lean")
    git(project, "config", "core.safecrlf", "true")
    git(project, "config", "core.autocrlf", "true")
    write(project, {"Demo/A.lean": "theorem a : True := sorry\n", "Demo/B.lean": "theorem b : True := sorry\n"})
    assert [hole.decl for hole in Project(project).holes()] == ["a", "b"]
    assert git(project, "ls-files", "-v", "Demo").split() == ["h", "Demo/A.lean", "S", "Demo/B.lean"]


def test_a_branch_called_askfirst_is_named_as_the_obstacle(tmp_path):
    git(project := make_project(tmp_path, ONE), "branch", "askfirst")
    assert "rename that" in refusal("run", project)


def test_a_dependency_that_is_overridden_and_caches_its_artifacts(tmp_path, monkeypatch):
    monkeypatch.setenv("LAKE_CACHE_DIR", str(tmp_path / "artifacts"))
    for name, value in (("listed", 1), ("local", 2)):
        lakefile = 'name = "dep"\nenableArtifactCache = true\n[[lean_lib]]\nname = "Dep"\n'
        write(tmp_path / name, {"lakefile.toml": lakefile, "Dep.lean": f"def dep := {value}\n"})
    lakefile = f'enableArtifactCache = true\n{LAKEFILE}[[require]]\nname = "dep"\npath = "../listed"\n'
    source = "import Dep\nexample : dep = 2 := rfl\ntheorem two : 1 < dep := sorry\n"
    project = make_project(tmp_path / "p", {"lakefile.toml": lakefile, "Demo/A.lean": source})
    shell(project, "lake", "update")
    commit_all(project)
    (entry,) = json.loads((project / "lake-manifest.json").read_text())["packages"]
    overrides = {"schemaVersion": "1.1.0", "packages": [entry | {"dir": "../local"}]}
    write(project, {".lake/package-overrides.json": json.dumps(overrides)})
    shell(project, "lake", "build")
    assert statuses(askfirst_json("run", project)) == {"two": "proved"}


def test_a_lakefile_that_includes_a_file(tmp_path):
    lakefile = """
        import Lake
        open Lake DSL
        package demo where description := include_str "ABOUT"
        @[default_target] lean_lib Demo where globs := #[.submodules `Demo]
    """
    project = make_project(tmp_path, ONE | {"lakefile.lean": lakefile, "ABOUT": "A demo."})
    assert [hole.decl for hole in Project(project).holes()] == ["one"]


def test_each_commit_changes_one_line_whatever_the_files_name_mode_and_line_endings(tmp_path):
    files = {
        "Demo/A.lean": b"theorem a : 1 < 2 := sorry\r\ntheorem b : 1 < 3 := sorry\r\ntheorem c : 1 < 4 := sorry\r\n",
        "Demo/Été long.lean": "theorem δ : 1 < 5 := sorry\n",
    }
    project = make_project(tmp_path / "sub", files, tmp_path)
    (project / "Demo/A.lean").chmod(0o755)
    commit_all(tmp_path)
    git(project, "config", "core.autocrlf", "input")
    result = Project(project, jobs=1).run()
    for target in result.targets:
        shown = git(
            tmp_path, "-c", "core.quotePath=false", "show", "--numstat", "--summary", "--format=%s", target.commit
        )
        assert shown == f"Prove {target.decl}\n\n1\t1\tsub/{target.file}"
    assert git(project, "rev-list", "--count", f"main..{result.branch}") == "4"
    assert git(project, "for-each-ref", "--format=%(refname:short)").split() == [result.branch, "main"]
