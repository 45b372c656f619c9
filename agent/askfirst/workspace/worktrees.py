"""A pool of sparse git worktrees that lasts for one command, and is swept up if that command is killed."""

import contextlib
import itertools
import json
import os
import re
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO, NamedTuple

from filelock import Timeout

from askfirst.lean import process
from askfirst.lean.symlinks import remove_escaping_symlinks
from askfirst.state import StateFolder
from askfirst.workspace.repository import EMAIL, NAME, Repository, run_git

_UNWRITTEN = "refs/askfirst/unwritten"
"""`git fast-import` commits only to a ref, and writes none that was reset to nothing."""


def format_pattern(path: Path) -> str:
    """Return the gitignore pattern that matches only `path`, which is relative to the root of a working tree."""
    return "/*" if path == Path() else "/" + re.sub(r"([][*?\\ ])", r"\\\1", path.as_posix())


class Staged(NamedTuple):
    name: str
    mode: str
    blob: str


class Worktree:
    def __init__(self, root: Path, git_dir: Path) -> None:
        self.root = root
        self._git_dir = git_dir

    def git(self, *arguments: str, stdin: BinaryIO | None = None) -> str:
        """The `.git` file is within reach of the code that is built here, so it is not consulted."""
        return run_git(self.root, f"--git-dir={self._git_dir}", f"--work-tree={self.root}", *arguments, stdin=stdin)

    def files(self) -> list[Path]:
        return [self.root / name for name in self.git("ls-files", "-z").split("\0") if name]

    def check_out(self, commit: str, paths: Iterable[Path], build_directory: Path) -> None:
        """Check out exactly the files and directories `paths` of `commit`. Untracked files, such as oleans, stay.

        Nothing tracked under `build_directory` or a `.lake` is checked out, and no symlink out of the worktree is kept.
        """
        patterns = [*map(format_pattern, paths), "!.lake", f"!{format_pattern(build_directory)}"]
        # `git sparse-checkout` would write to the person's config.
        (self._git_dir / "info").mkdir(exist_ok=True)
        (self._git_dir / "info" / "sparse-checkout").write_text("\n".join(patterns) + "\n", encoding="utf-8")
        (self._git_dir / "index.lock").unlink(missing_ok=True)  # A git that failed can have left it.
        sparse = ("-c", "core.sparseCheckout=true", "-c", "core.sparseCheckoutCone=false")
        self.git(*sparse, "reset", "--quiet", "--hard", "--no-recurse-submodules", commit)
        remove_escaping_symlinks(self.root)

    def stage(self, files: Sequence[Path]) -> list[Staged]:
        """Store these files as they are on disk, through the repository's filters."""
        names = [file.relative_to(self.root).as_posix() for file in files]
        self._feed("\0".join(names), "update-index", "-z", "--stdin")
        rows = (row.partition("\t") for row in self.git("ls-files", "--stage", "-z").split("\0"))
        entries = {name: entry for entry, _, name in rows}
        return [Staged(name, *entries[name].split()[:2]) for name in names]

    def commit(self, parent: str, changes: Sequence[tuple[Staged, str]]) -> list[str]:
        """A chain of commits, one for each file with its message. No branch moves."""
        script = [f"reset {_UNWRITTEN}\nfrom {parent}\n"]
        for mark, (file, message) in enumerate(changes, 1):
            script.append(
                f"commit {_UNWRITTEN}\nmark :{mark}\ncommitter {NAME} <{EMAIL}> now\n"
                f"data {len(os.fsencode(message)) + 1}\n{message}\n"
                f"M {file.mode} {file.blob} {json.dumps(file.name, ensure_ascii=False)}\n\nget-mark :{mark}\n"
            )
        return self._feed(
            "".join(script) + f"reset {_UNWRITTEN}\n", "fast-import", "--quiet", "--date-format=now"
        ).split()

    def _feed(self, text: str, *arguments: str) -> str:
        with tempfile.TemporaryFile() as stdin:
            stdin.write(os.fsencode(text))
            stdin.seek(0)
            return self.git(*arguments, stdin=stdin)


class WorktreePool:
    """The worktrees under `folder/name`. Whoever holds the lock beside that folder is alive."""

    def __init__(self, repository: Repository, folder: Path, name: str) -> None:
        self.repository = repository
        self._folder = folder / name
        self._numbers = itertools.count(1)
        self._free: list[Worktree] = []

    @contextlib.contextmanager
    def lease(self, commit: str) -> Iterator[Worktree]:
        """A worktree to check `commit` out in. It may hold the build of an earlier lease."""
        worktree = self._free.pop() if self._free else self._add(commit)
        try:
            yield worktree
        finally:
            self._free.append(worktree)

    def _add(self, commit: str) -> Worktree:
        root = self._folder / f"askfirst-{self._folder.name}-{next(self._numbers)}"
        run_git(self.repository.root, "worktree", "add", "--quiet", "--detach", "--no-checkout", str(root), commit)
        return Worktree(root, self.repository.common / "worktrees" / root.name)

    def remove(self) -> None:
        """`git worktree prune` would also forget the person's own worktrees on unmounted disks."""
        shutil.rmtree(self._folder, ignore_errors=True)
        for entry in (self.repository.common / "worktrees").glob(f"askfirst-{self._folder.name}-*"):
            shutil.rmtree(entry, ignore_errors=True)


def sweep(repository: Repository, home: StateFolder) -> None:
    """Remove the worktrees and processes of commands that were killed."""
    for name in [entry.stem for entry in home.worktrees.glob("[0-9]*-*.lock")]:
        with contextlib.suppress(Timeout), home.lock(name) as lock:
            process.kill_orphans(home.worktrees / name)
            WorktreePool(repository, home.worktrees, name).remove()
            Path(lock.lock_file).unlink(missing_ok=True)
