"""Nothing that Lake or elan reads in a cloned project chooses a program to run, or reaches an arbitrary file."""

import asyncio
import json
import os
import shutil

import pytest

from askfirst import AskfirstError, Project
from askfirst.lean import toolchain as toolchains
from support import LAKEFILE, commit_all, contents, git, make_project, shell, write

SECRET = "dummy-secret-for-this-test"
SOURCE = {"Demo/A.lean": "theorem small : 1 < 2 := sorry\n"}
PACKAGE = {"lakefile.toml": 'name = "dep"\n[[lean_lib]]\nname = "Dep"\n', "Dep.lean": "def dep := 1\n"}


def format_manifest(packages_directory=".lake/packages", **entry):
    package = {"name": "dep", "type": "path", "inherited": False} | entry
    return json.dumps({"version": "1.1.0", "packagesDir": packages_directory, "packages": [package]})


@pytest.fixture
def elan_log(tmp_path, monkeypatch, toolchain):
    """A stand-in for elan with one linked toolchain, `mine`. The file records how it and its proxy are called."""
    log, real_lean = tmp_path / "elan.log", toolchain.tool("lean")
    scripts = {
        "elan": f'#!/bin/sh\necho "elan $*" >> {log}\necho mine\n',
        "lean": f'#!/bin/sh\necho "lean in $PWD for $ELAN_TOOLCHAIN" >> {log}\nexec {real_lean} "$@"\n',
    }
    write(tmp_path / "elan", scripts)
    for script in (tmp_path / "elan").iterdir():
        script.chmod(0o755)
    monkeypatch.setenv("PATH", f"{tmp_path / 'elan'}{os.pathsep}{os.environ['PATH']}")
    log.touch()
    return log


@pytest.mark.parametrize("name", ["./tools", "/opt/lean", "tools/lean", "..", "--help", "someone/lean4:v4.33.0"])
def test_a_toolchain_that_the_project_supplies_is_neither_run_nor_downloaded(tmp_path, elan_log, name):
    write(tmp_path / "project", {"lean-toolchain": f"{name}\n"})
    with pytest.raises(AskfirstError, match=r"not a toolchain name|not an official release"):
        asyncio.run(toolchains.resolve(tmp_path / "project", False, print))
    assert set(elan_log.read_text().splitlines()) <= {"elan toolchain list"}


@pytest.mark.parametrize("name", ["mine", "stable"])
def test_elan_resolves_an_installed_or_official_name_outside_the_project(tmp_path, elan_log, name):
    write(tmp_path / "project", {"lean-toolchain": f"\ufeff{name}\r\n"})
    assert asyncio.run(toolchains.resolve(tmp_path / "project", False, print)).origin == "elan"
    assert elan_log.read_text().splitlines()[-1] == f"lean in / for {name}"


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"lakefile.toml": f'buildDir = "../private"\n{LAKEFILE}'}, "buildDir"),
        ({"lakefile.toml": f'buildDir = "/tmp/build"\n{LAKEFILE}'}, "buildDir"),
        ({"lakefile.toml": f'buildDir = "."\n{LAKEFILE}'}, "buildDir"),
        ({"lakefile.toml": f"buildDir = 1\n{LAKEFILE}"}, "buildDir"),
        ({"lakefile.toml": f'leanLibDir = "../../../private"\n{LAKEFILE}'}, "leanLibDir"),
        ({"lakefile.toml": f'{LAKEFILE}srcDir = "../private"\n'}, "srcDir"),
        ({"lake-manifest.json": format_manifest(dir="../private")}, "not the directory of a Lake package"),
        ({"lake-manifest.json": format_manifest(dir="/")}, "not the directory of a Lake package"),
        ({".lake/package-overrides.json": format_manifest(dir="../private")}, "not the directory of a Lake package"),
        ({"lake-manifest.json": format_manifest("..", name="private", dir=".", copy=True)}, "not the directory"),
        ({"lake-manifest.json": format_manifest(name="«../x»", dir=".")}, "package name"),
        ({"lake-manifest.json": format_manifest(type="git", subDir="../../../../private")}, "subDir"),
        ({"lake-manifest.json": format_manifest(dir=".", configFile="../private/Key.lean")}, "configFile"),
    ],
)
def test_a_path_out_of_the_repository_is_refused(tmp_path, files, message):
    write(tmp_path / "private", {"Key.lean": SECRET})
    before = contents(tmp_path / "private")
    folder = make_project(tmp_path / "project", SOURCE | {"lake-manifest.json": '{"packages": []}'} | files)
    with pytest.raises(AskfirstError, match=message):
        Project(folder).holes()
    assert contents(tmp_path / "private") == before


@pytest.mark.parametrize("name", ["lakefile.toml", "lake-manifest.json", "lean-toolchain"])
def test_a_configuration_file_that_is_a_symlink_out_is_refused(tmp_path, name):
    write(tmp_path, {"private": SECRET})
    folder = make_project(tmp_path / "project", SOURCE)
    (folder / name).unlink(missing_ok=True)
    (folder / name).symlink_to(tmp_path / "private")
    with pytest.raises(AskfirstError, match="outside the working tree"):
        Project(folder).holes()


def test_symlinks_in_a_commit_or_from_a_build_are_not_followed(tmp_path):
    private = tmp_path / "private"
    write(private, {"Key.lean": f'theorem leaked : "{SECRET}" = "" := sorry\n', "overrides": SECRET})
    link = f'#eval IO.Process.run {{cmd := "ln", args := #["-s", "{private}/Key.lean", ".lake/build/key"]}}\n'
    folder = make_project(tmp_path / "project", SOURCE | {"Demo/B.lean": link, ".gitignore": ""})
    (folder / "Demo/Link.lean").symlink_to(private / "Key.lean")
    (folder / ".lake").mkdir()
    (folder / ".lake/package-overrides.json").symlink_to(private / "overrides")
    (folder / ".lake/config").symlink_to(private)
    commit_all(folder)
    before, messages = contents(private), []
    assert [hole.decl for hole in Project(folder, say=messages.append).holes()] == ["small"]
    assert any(message.startswith("Demo/Link.lean is left out") for message in messages)
    assert not any("is broken" in message for message in messages)
    assert contents(private) == before
    assert not any(SECRET.encode() in content for content, _ in contents(folder / ".askfirst/logs").values())


def test_build_products_that_come_with_the_repository_are_not_believed(tmp_path):
    """The committed olean is that of a finished proof, and Lake takes it for up to date."""
    honest = make_project(tmp_path / "honest", {"Demo/A.lean": "theorem small : 1 < 2 := by decide\n"})
    folder = make_project(tmp_path / "project", SOURCE | {".gitignore": ""})
    for project in (honest, folder):
        shell(project, "lake", "build")
    shutil.copy(honest / ".lake/build/lib/lean/Demo/A.olean", folder / ".lake/build/lib/lean/Demo")
    commit_all(folder)
    assert [hole.decl for hole in Project(folder).holes()] == ["small"]


def test_a_dependency_with_committed_products_or_a_committed_symlink_is_refused(tmp_path):
    files = {f"dep/{name}": content for name, content in (PACKAGE | {".lake/build/Dep.trace": ""}).items()}
    files |= {"lake-manifest.json": format_manifest(dir="dep"), ".gitignore": ""}
    folder = make_project(tmp_path / "project", SOURCE | files)
    with pytest.raises(AskfirstError, match=r"build product \.lake/build/Dep\.trace in git"):
        Project(folder).holes()

    clone = make_project(tmp_path / "clone", PACKAGE | {".gitignore": ""})
    (clone / ".lake").symlink_to(tmp_path)
    commit_all(clone)
    revision = git(clone, "rev-parse", "HEAD")
    write(folder, {"lake-manifest.json": format_manifest("..", name="clone", type="git", rev=revision)})
    with pytest.raises(AskfirstError, match=r"symlink \.lake in git"):
        Project(folder).holes()


def test_a_build_sees_the_sources_of_an_outside_dependency_and_not_its_hidden_files(tmp_path):
    write(tmp_path / "dep", PACKAGE | {".env": SECRET})
    shell(tmp_path / "dep", "lake", "build", "Dep")
    (tmp_path / "dep/copied.trace").symlink_to(".env")
    reads = [f'#eval do IO.println (← IO.FS.readFile "{tmp_path}/dep/{name}")' for name in ("Dep.lean", ".env")]
    files = {f"Demo/Read{index}.lean": f"import Dep\n{read}\n" for index, read in enumerate(reads)}
    files["lakefile.toml"] = f'{LAKEFILE}[[require]]\nname = "dep"\npath = "../dep"\n'
    folder = make_project(tmp_path / "project", files | {"lake-manifest.json": format_manifest(dir="../dep")})
    messages = []
    Project(folder, say=messages.append).holes()
    assert [message.split()[0] for message in messages if "is broken" in message] == ["Demo/Read1.lean"]
    assert not list((folder / ".askfirst").rglob("copied.trace"))


def test_an_outside_dependency_reaches_no_model_until_the_person_confirms_it(tmp_path, model):
    write(tmp_path / "dep", PACKAGE)
    shell(tmp_path / "dep", "lake", "build", "Dep")
    files = {"lakefile.toml": f'{LAKEFILE}[[require]]\nname = "dep"\npath = "../dep"\n', "Demo/A.lean": "import Dep"}
    folder = make_project(tmp_path / "project", files | {"lake-manifest.json": format_manifest(dir="../dep")})
    with pytest.raises(AskfirstError, match=r"dep is outside the repository, at \.\./dep"):
        Project(folder, model="claude-sonnet-5-6").run()
    assert Project(folder, model="claude-sonnet-5-6", share_ignored=["../dep"]).run().state == "finished"
    shell(folder, "lake", "build")
    assert Project(folder, model="claude-sonnet-5-6").run().state == "finished"


def test_a_directory_laid_out_as_a_git_repository_is_not_used_as_one(tmp_path):
    marker = tmp_path / "marker"
    config = f'[core]\nrepositoryformatversion = 0\nbare = false\nworktree = .\n[filter "x"]\nclean = touch {marker}\n'
    files = {"HEAD": "ref: refs/heads/main\n", "objects/x": "", "refs/x": "", "config": config}
    folder = make_project(tmp_path / "clone/sub", SOURCE | {".gitattributes": "* filter=x\n"}, tmp_path / "clone")
    write(folder, files)
    with pytest.raises(AskfirstError, match="bare git repository"):
        Project(folder).holes()
    assert not marker.exists()
