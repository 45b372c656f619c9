"""Dependencies that Lake keeps in its artifact cache, or in a copy."""

import json
import shutil

import pytest

from askfirst import AskfirstError, Project
from support import LAKEFILE, commit_all, contents, make_project, shell, statuses, write

PACKAGE = 'name = "dep"\n[[lean_lib]]\nname = "Dep"\n'
SOURCES = {"Dep.lean": "module\npublic import Dep.Base\n", "Dep/Base.lean": "module\n@[expose] public def dep := 2\n"}


def create_project(tmp_path, root_options=""):
    """Return a project with the path dependency `dep`, which is beside its repository."""
    write(tmp_path / "dep", SOURCES | {"lakefile.toml": PACKAGE})
    lakefile = f'{root_options}{LAKEFILE}[[require]]\nname = "dep"\npath = "../dep"\n'
    files = {"lakefile.toml": lakefile, "Demo/A.lean": "import Dep\ntheorem two : 1 < dep := sorry\n"}
    folder = make_project(tmp_path / "project", files)
    shell(folder, "lake", "update")
    commit_all(folder)
    return folder


def read_outside_files(tmp_path):
    """Return the content, the time stamp and the mode of every file of the dependency and the cache."""
    paths = [path for name in ("dep", "cache") for path in (tmp_path / name).rglob("*")]
    return contents(tmp_path / "dep"), contents(tmp_path / "cache"), {path: path.stat().st_mode for path in paths}


@pytest.mark.parametrize(
    ("has_build_directory", "switch"),
    [(True, "on"), (False, "landlock"), pytest.param(False, "off", marks=pytest.mark.slow)],
)
def test_a_dependency_that_is_only_in_the_artifact_cache_counts_as_built(
    tmp_path, monkeypatch, has_build_directory, switch
):
    monkeypatch.setenv("ASKFIRST_SANDBOX", switch)
    monkeypatch.setenv("LAKE_CACHE_DIR", str(tmp_path / "cache"))
    folder = create_project(tmp_path, "enableArtifactCache = true\nrestoreAllArtifacts = false\n")
    shell(folder, "lake", "build")
    shutil.rmtree(tmp_path / "dep/.lake/build")  # As after a download into the cache.
    if has_build_directory:
        shell(folder, "lake", "build")
    assert not list((tmp_path / "dep").rglob("*.olean"))
    before = read_outside_files(tmp_path)

    assert statuses(Project(folder, replay="off").run().model_dump()) == {"two": "proved"}
    assert read_outside_files(tmp_path) == before

    write(tmp_path / "dep", {"Dep/Base.lean": "module\n@[expose] public def dep := 3\n"})
    with pytest.raises(AskfirstError, match="not built"):
        Project(folder).holes()


def test_a_copied_path_dependency_is_taken_from_the_packages_directory(tmp_path):
    """Lake 4.33 has no `copy`, so the copy is made and built here, as later versions do it."""
    folder = create_project(tmp_path)
    manifest = json.loads((folder / "lake-manifest.json").read_text())
    manifest["packages"][0]["copy"] = True
    write(folder, {"lake-manifest.json": json.dumps(manifest)})
    with pytest.raises(AskfirstError, match="dep has not been fetched"):
        Project(folder).holes()
    shell(shutil.copytree(tmp_path / "dep", folder / ".lake/packages/dep"), "lake", "build", "Dep")
    assert [hole.goal for hole in Project(folder).holes()] == ["⊢ 1 < dep"]
