"""Sharing the person's built dependencies and build with worktrees, without ever writing to them.

Lake writes hash files beside what it reads, marks stale targets, and checks out or deletes a package
whose revision is not the manifest's. So it is never shown the person's packages. It gets a mirror:
real folders of links, with copies of the small files that it rewrites in place.
"""

import filecmp
import json
import os
import shutil
from collections.abc import Iterable, Mapping
from pathlib import Path

from filelock import FileLock

from askfirst.errors import AskfirstError
from askfirst.lean.project import LAKEFILES, OVERRIDES, Dependency
from askfirst.record import digest
from askfirst.workspace.artifacts import format_package_list, unset_cache_option
from askfirst.workspace.repository import commit_of, list_tracked_files

_REWRITTEN = (".trace", ".hash", ".rsp")
_NOT_READ = (".setup.json", ".nobuild", ".lock")
_NOT_ENTERED = {".git", ".lake", "node_modules", ".askfirst"}
_BUILD = Path(".lake/build")


def require_fetched(dependencies: Iterable[Dependency]) -> None:
    """Raise `AskfirstError` unless each of `dependencies` is a Lake package, at the revision in the manifest."""
    for dependency in dependencies:
        if not dependency.folder.is_dir():
            fault = "is not there" if dependency.is_in_place else "has not been fetched"
        elif dependency.entry["type"] == "git" and commit_of(dependency.folder, "HEAD") != dependency.entry.get("rev"):
            fault = "is not at the revision in the manifest"
        else:
            _require_package(dependency)
            continue
        raise AskfirstError(f"The dependency {dependency.name} {fault}; {how_to_build(dependencies)}.")


def _require_package(dependency: Dependency) -> None:
    """The sandbox shows a dependency to the project's code, so a manifest must not pass another directory for one."""
    name, folder = dependency.name, dependency.folder
    if Path.home().resolve().is_relative_to(folder) or not any((folder / file).is_file() for file in LAKEFILES):
        raise AskfirstError(f"The dependency {name} leads to {folder}, which is not the directory of a Lake package.")
    symlinks = [str(path) for path in (_BUILD.parent, _BUILD) if (folder / path).is_symlink()]
    if symlinks and (tracked := list_tracked_files(folder, *symlinks)):
        raise AskfirstError(f"The dependency {name} has the symlink {tracked[0]} in git; askfirst does not follow it.")


def find_tracked_product(package: Path, build_directory: str = ".lake/build") -> str | None:
    """Return a file of `package` that git tracks and that Lake would take for its own output, if there is one."""
    parents = (package / parent for parent in Path(build_directory).parents[:-1] if parent.name != "..")
    redirects = [os.path.relpath(path, package) for path in parents if path.is_symlink() or (path / ".git").exists()]
    tracked = list_tracked_files(package, ".lake", build_directory, *redirects)
    return next((file for file in tracked if file != OVERRIDES and not file.endswith(".gitignore")), None)


def _list_sources(dependency: Dependency, repository_root: Path) -> list[Path]:
    """Return the entries in the directory of `dependency`, except hidden ones and one containing `repository_root`."""
    entries = sorted(dependency.folder.iterdir())
    return [path for path in entries if not path.name.startswith(".") and not repository_root.is_relative_to(path)]


def list_mounts(dependency: Dependency, repository_root: Path) -> list[Path]:
    """Return the paths that the sandbox shows of `dependency`: its sources and build, and not its `.git` or `.env`."""
    sources = [path for path in _list_sources(dependency, repository_root) if not path.is_symlink()]
    return sources + [(dependency.folder / path).resolve() for path in (_BUILD.parent, _BUILD)]


def how_to_build(dependencies: Iterable[Dependency], targets: Iterable[str] = ()) -> str:
    cache = "`lake exe cache get` and " if any(dependency.name == "mathlib" for dependency in dependencies) else ""
    return f"run {cache}`{' '.join(['lake build', *targets])}` in the project first"


def identity(dependency: Dependency) -> list[object]:
    """What changes when a dependency does: its revision, or for a bare folder the time of its last build."""
    return [str(dependency.folder), dependency.entry.get("rev") or _last_built(dependency.folder / ".lake/build")]


def mirror(dependency: Dependency, cache: Path, repository_root: Path, refresh: bool) -> Path:
    """Return the mirror of `dependency` under `cache`. A stale one fails Lake's check, and then needs a `refresh`."""
    key = digest(dependency.folder, dependency.entry.get("rev"))[:8]
    folder = cache / f"{dependency.name}-{key}"
    complete = Path(f"{folder}.complete")
    with FileLock(f"{folder}.lock"):
        if refresh or not complete.exists():
            _create_directory(folder)
            for source in _list_sources(dependency, repository_root):
                _mirror_entry(source, folder / source.name)
            _create_directory(folder / ".lake")
            for source in (dependency.folder / ".lake").glob("*"):
                if source.is_file(follow_symlinks=False):
                    _copy_file(source, folder / ".lake" / source.name)
                elif source.name not in ("packages", "config"):
                    _mirror_entry(
                        source.resolve() if source.name == "build" else source, folder / ".lake" / source.name
                    )
            unset_cache_option(folder)
            complete.touch()
    return folder


def _create_directory(directory: Path) -> None:
    """A build can write to a mirror, so a symlink there is never followed."""
    if directory.is_symlink():
        directory.unlink()
    directory.mkdir(parents=True, exist_ok=True)


def _copy_file(source: Path, target: Path) -> None:
    target.unlink(missing_ok=True)
    shutil.copyfile(source, target)


def _mirror_entry(source: Path | os.DirEntry[str], target: Path) -> None:
    """Create `target` as the mirror of the file or directory `source`, without reading through any symlink."""
    if source.name in _NOT_ENTERED or source.name.endswith(_NOT_READ):
        return
    if source.is_dir(follow_symlinks=False):
        _create_directory(target)
        for entry in os.scandir(source):
            _mirror_entry(entry, target / entry.name)
    elif not source.name.endswith(_REWRITTEN):
        if not target.is_symlink():
            target.unlink(missing_ok=True)
            target.symlink_to(Path(source).resolve() if source.is_symlink() else source)
    elif source.is_file(follow_symlinks=False):
        if target.suffix == ".trace" and target.is_file() and not filecmp.cmp(source, target, shallow=False):
            # What was restored from the artifact cache belongs to the trace that is being replaced.
            for sibling in target.parent.iterdir():
                if sibling.name.startswith(f"{target.stem}.") and sibling.is_file(follow_symlinks=False):
                    sibling.unlink()
        _copy_file(Path(source), target)


def point_at(project: Path, places: Mapping[str, Path], dependencies: Iterable[Dependency]) -> None:
    """Tell Lake in the worktree directory `project` that `dependencies` are at `places`."""
    overrides = project / OVERRIDES
    overrides.parent.mkdir(exist_ok=True)
    packages = format_package_list(places, dependencies)
    overrides.write_text(json.dumps({"schemaVersion": "1.1.0", "packages": packages}), encoding="utf-8")


def _last_built(build: Path) -> float:
    return max((file.stat().st_mtime for file in build.rglob("*.trace")), default=0)


def newest_build(builds: Iterable[Path]) -> Path | None:
    """The build folder that Lake wrote to last."""
    written = {build: _last_built(build) for build in builds}
    return max((build for build in written if written[build]), key=written.__getitem__, default=None)


def _list_uncopied(directory: str, _names: list[str]) -> list[str]:
    """Return the entries of `directory` that `copy_build` skips. A symlink could lead to any of the person's files."""
    return [
        entry.name
        for entry in os.scandir(directory)
        if entry.name.endswith(".setup.json") or entry.is_symlink() or not (entry.is_dir() or entry.is_file())
    ]


def copy_build(source: Path, target: Path) -> None:
    """A real copy: with links of either kind, Lake would write through to the original."""
    draft = Path(f"{target}.draft")  # A copy cut short by a kill must not pass for a build.
    shutil.rmtree(draft, ignore_errors=True)
    shutil.copytree(source, draft, ignore=_list_uncopied)
    shutil.rmtree(target, ignore_errors=True)
    draft.rename(target)
