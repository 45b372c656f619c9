"""What differs between a commit and the working tree, and the differences that the gate cannot judge."""

import json
from collections.abc import Iterable, Iterator
from pathlib import Path

from askfirst.errors import AskfirstError
from askfirst.lean.project import LAKEFILES, MANIFEST
from askfirst.state import StateFolder
from askfirst.workspace.repository import Repository, run_git


def changed_files(repository: Repository, base: str, commit: str) -> list[Path]:
    listed = run_git(repository.root, "diff", "--name-only", "--no-renames", "-z", base, commit)
    return [repository.root / file for file in listed.split("\0") if file]


def changed_ground(repository: Repository, home: StateFolder, base: str) -> Iterator[str]:
    """Changes to what the gate stands on. Ask before any of it is used."""
    folder = home.project
    if not run_git(folder, "ls-tree", base, "--", *LAKEFILES):
        raise AskfirstError(
            f"Commit {base[:10]} has no Lake project in this folder, so there is nothing to compare with."
        )
    old, new = _versions(folder, base, "lean-toolchain")
    if old != new:
        yield "lean-toolchain changed, and statements cannot be matched across versions of Lean"
    old, new = _versions(folder, base, MANIFEST)
    if _packages(old) != _packages(new):
        yield f"the dependencies in {MANIFEST} changed, and with them what the statements may mean"
    trusted = [str(path) for path in (folder / ".lake", home.logs) if path.is_relative_to(repository.root)]
    tracked = run_git(repository.root, "ls-files", "-z", "--", *trusted).split("\0")
    if planted := [file for file in tracked if file and not file.endswith(".gitignore")]:
        yield f"{planted[0]} is tracked by git, and a build product that came with a change cannot be trusted"


def changed_dependencies(files: Iterable[Path], project: Path, dependencies: Iterable[Path]) -> Iterator[str]:
    """A file belongs to the innermost package around it."""
    packages = sorted([project, *dependencies], key=lambda package: -len(package.parts))
    sources = (file for file in files if file.suffix == ".lean" or file.name in LAKEFILES)
    owners = {next(filter(file.is_relative_to, packages), project) for file in sources}
    for package in sorted(owners - {project}):
        yield f"the dependency in {package.name}/ changed; verify and commit that change there first"


def _versions(folder: Path, base: str, name: str) -> tuple[str, str]:
    old = run_git(folder, "show", f"{base}:./{name}") if run_git(folder, "ls-tree", base, "--", name) else ""
    new = (folder / name).read_text(encoding="utf-8", errors="replace") if (folder / name).exists() else ""
    return old.strip("\ufeff \r\n"), new.strip("\ufeff \r\n")


def _packages(manifest: str) -> object:
    try:
        return sorted(json.dumps(entry, sort_keys=True) for entry in json.loads(manifest or "{}").get("packages", []))
    except ValueError, AttributeError, TypeError:
        return manifest
