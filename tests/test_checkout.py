"""The person's checkout is untouched, and what they have is what is checked."""

import pytest

from support import (
    LAKEFILE,
    askfirst_json,
    build_branch,
    commit_all,
    contents,
    git,
    make_project,
    refusal,
    shell,
    show,
    statuses,
    write,
)


def library(folder, name, value):
    lakefile = f'name = "{name.lower()}"\n[[lean_lib]]\nname = "{name}"\n'
    write(
        folder, {"lakefile.toml": lakefile, f"{name}.lean": f"def {name.lower()} := {value}\n", ".gitignore": ".lake\n"}
    )


@pytest.fixture
def project(tmp_path):
    """A project in a subfolder, with a git dependency and path dependencies inside and outside its repository."""
    library(tmp_path / "remote", "Remote", 1)
    git(tmp_path / "remote", "init", "-q", "-b", "main")
    commit_all(tmp_path / "remote")
    library(tmp_path / "repo" / "inner", "Inner", 2)
    library(tmp_path / "outer", "Outer", 3)
    write(tmp_path / "repo", {"elsewhere/answers.txt": "not for any worktree"})
    requires = f"""
[[require]]
name = "remote"
git = "{tmp_path / "remote"}"
[[require]]
name = "inner"
path = "../inner"
[[require]]
name = "outer"
path = "{tmp_path / "outer"}"
"""
    source = """
        import Remote
        import Inner
        import Outer
        theorem total : remote + inner = outer := sorry
        #eval show IO Unit from do  -- A worktree holds nothing else of the repository.
          if ((← IO.currentDir).components.contains ".askfirst") && (← System.FilePath.pathExists "../elsewhere") then
            throw (.userError "seen")
    """
    folder = make_project(
        tmp_path / "repo" / "sub", {"lakefile.toml": LAKEFILE + requires, "Demo/A.lean": source}, tmp_path / "repo"
    )
    shell(folder, "lake", "update")
    commit_all(folder)
    return folder


def test_a_run_changes_no_byte_of_the_checkout_or_its_dependencies(project, tmp_path):
    shell(project, "lake", "build")
    for hash_file in tmp_path.rglob("*.hash"):  # Lake writes these afresh wherever it is shown a package.
        hash_file.unlink()
    write(project, {"Demo/Staged.lean": "theorem staged : 1 < 2 := sorry\n"})
    git(project, "add", "Demo/Staged.lean")
    write(project, {"Demo/Staged.lean": "theorem edited : 1 < 3 := sorry\n", ".env": "KEY=1", "Notes.lean": "private"})
    write(
        project,
        {"Demo/New.lean": 'def table := include_str "../table.txt"\ntheorem new : 1 < 4 := sorry', "table.txt": "1"},
    )
    write(
        tmp_path / "repo/.git/hooks",
        dict.fromkeys(("post-checkout", "reference-transaction"), "#!/bin/sh\ntouch /dev/null/x\n"),
    )
    for hook in (tmp_path / "repo/.git/hooks").iterdir():
        hook.chmod(0o755)
    status = git(project, "status", "--porcelain")
    before = contents(tmp_path / "repo"), contents(tmp_path / "outer")

    result = askfirst_json("run", project)

    assert (contents(tmp_path / "repo"), contents(tmp_path / "outer")) == before
    assert git(project, "status", "--porcelain") == status
    assert git(project, "branch", "--show-current") == "main"
    assert statuses(result) == {"total": "proved", "edited": "proved", "new": "proved"}
    changed = git(project, "diff", "--name-only", "main", result["branch"]).split()
    assert changed == ["sub/Demo/A.lean", "sub/Demo/New.lean", "sub/Demo/Staged.lean", "sub/table.txt"]
    assert "sorry" not in build_branch(project, result["branch"], tmp_path / "clone")


@pytest.mark.slow
def test_unbuilt_or_stale_dependencies_are_refused_and_left_alone(project, tmp_path):
    def assert_refused(complaint):
        before = contents(tmp_path / "repo"), contents(tmp_path / "outer")
        sentence = refusal("run", project)
        assert complaint in sentence
        assert "`lake build`" in sentence
        assert (contents(tmp_path / "repo"), contents(tmp_path / "outer")) == before

    assert_refused("not built")
    shell(project, "lake", "build")
    assert len(askfirst_json("holes", project)) == 1
    write(tmp_path / "outer", {"Outer.lean": "def outer := 4\n"})
    assert_refused("out of date")
    shell(project, "lake", "build")
    assert statuses(askfirst_json("run", project, "--search-seconds", 1)) == {"total": "refuted"}
    write(tmp_path / "repo" / "inner", {"Inner.lean": "def inner := 3\n"})
    assert "the dependency in inner/ changed" in askfirst_json("verify", project, status=1)["reasons"][0]
    git(project / ".lake/packages/remote", "commit", "-q", "--allow-empty", "-m", "Later")
    assert_refused("not at the revision")


@pytest.mark.slow
def test_a_lean_lakefile_with_a_source_folder_and_no_commit(tmp_path):
    lakefile = """
        import Lake
        open Lake DSL
        package demo
        @[default_target] lean_lib Demo where srcDir := "src"
    """
    files = {"src/Demo.lean": "import Demo.«A b»", "src/Demo/A b.lean": "theorem deep : 1 < 2 := sorry\n"}
    write(tmp_path, files | {"lakefile.lean": lakefile, "lean-toolchain": "leanprover/lean4:v4.33.0\r\n"})
    git(tmp_path, "init", "-q")
    result = askfirst_json("run", tmp_path)
    assert [(t["file"], t["status"]) for t in result["targets"]] == [("src/Demo/A b.lean", "proved")]
    assert show(tmp_path, result["branch"], "src/Demo/A b.lean") == b"theorem deep : 1 < 2 := by decide\n"
    assert not (tmp_path / ".lake").exists()


def test_a_result_branch_that_is_checked_out_is_not_moved(tmp_path):
    project = make_project(tmp_path, {"Demo/A.lean": "theorem one : 1 < 2 := sorry\n"})
    branch = askfirst_json("run", project, "--search-seconds", 0)["branch"]
    git(project, "switch", "-q", branch)
    result = askfirst_json("run", project, "--resume", "--search-seconds", 5)
    assert git(project, "status", "--porcelain") == ""
    assert f"git merge --ff-only {result['head']}" in result["note"]
    git(project, "switch", "-q", "main")
    assert askfirst_json("run", project, "--resume")["head"] == git(project, "rev-parse", branch)
