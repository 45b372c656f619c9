"""Which of a project's files an agent may read: none that is hidden, ignored by git, or outside its worktree."""

import functools
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path

from askfirst.workspace.repository import run_git
from askfirst.workspace.worktrees import Worktree

_READABLE_SUFFIXES = (".lean", ".md", ".tex")


def is_hidden(path: Path) -> bool:
    """Return whether any component of the relative `path` starts with a dot."""
    return any(part.startswith(".") for part in path.parts)


def list_ignored(repository: Path, paths: Collection[Path]) -> set[Path]:
    """Return those of `paths`, relative to the working tree `repository`, that git ignores there."""
    if not paths:
        return set()
    listing = run_git(
        repository, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--", *map(str, paths)
    )
    return {Path(name) for name in listing.split("\0") if name}


@dataclass
class ProjectFiles:
    """The readable files of one worktree."""

    worktree: Worktree
    repository: Path
    """The user's working tree, whose ignore rules apply. A snapshot can have an ignored file that the build reads."""

    def is_readable(self, path: Path) -> bool:
        """Return whether the file at the absolute `path` is readable, both by that name and with symlinks followed."""
        return bool(self._select_readable([path]))

    def list_directory(self, directory: Path) -> list[str] | None:
        """Return the names of the readable files and subdirectories in `directory`, or None if it is not readable."""
        directory = directory.resolve()
        inside = [file.relative_to(directory) for file in self._candidates if file.is_relative_to(directory)]
        if not (inside and directory.is_relative_to(self.worktree.root) and directory.is_dir()):
            return None
        files = self._select_readable([directory / path for path in inside if not path.parts[1:]])
        directories = {f"{path.parts[0]}/" for path in inside if path.parts[1:] and (directory / path).exists()}
        return sorted([*directories, *(file.name for file in files)])

    @functools.cached_property
    def _candidates(self) -> set[Path]:
        """The snapshot's files that have a readable suffix and are not hidden."""
        files, root = self.worktree.files(), self.worktree.root
        return {file for file in files if file.suffix in _READABLE_SUFFIXES and not is_hidden(file.relative_to(root))}

    def _select_readable(self, paths: Collection[Path]) -> list[Path]:
        root = self.worktree.root
        names = {path: (path.parent.resolve() / path.name, path.resolve()) for path in paths}
        relative = {
            path: {name.relative_to(root) for name in pair}
            for path, pair in names.items()
            if self._candidates.issuperset(pair) and path.is_file()
        }
        ignored = list_ignored(self.repository, set().union(*relative.values()))
        return [path for path, pair in relative.items() if ignored.isdisjoint(pair)]
