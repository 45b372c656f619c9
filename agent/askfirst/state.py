"""Where askfirst keeps what it knows about a project."""

import contextlib
import fcntl
import os
import re
import secrets
import stat
import subprocess
import time
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from askfirst.errors import AskfirstError
from askfirst.paths import find_repository_root
from askfirst.settings import Settings
from askfirst.signatures import compute_signature

if TYPE_CHECKING:
    from filelock import FileLock

    from askfirst.trace.state import RunState
    from askfirst.trace.store import Trace

_TRACE_FILES = ("logs/trace.sqlite", "logs/trace.sqlite-wal", "logs/trace.sqlite-shm", "logs/trace.sqlite-journal")
_NEVER_TRACKED = (*_TRACE_FILES, "logs/cache", "logs/experiments", "logs/signatures")
_NEVER_SYMLINKS = (
    *("logs", "logs/.gitignore", *_NEVER_TRACKED, "logs/reports", "logs/reports/*", "logs/signatures/*"),
    *("logs/experiments/*", "logs/experiments/*/*", "worktrees", "worktrees/*", "worktrees/*/askfirst-*"),
)
"""Glob patterns for all that askfirst opens in a state directory under a name that a project can predict."""


def new_name() -> str:
    """A name for a run, or for the worktrees of any other command."""
    return f"{time.strftime('%Y%m%d-%H%M%S')}-{secrets.token_hex(2)}"


@dataclass(frozen=True)
class StateFolder:
    project: Path
    root: Path

    @classmethod
    def of(cls, project: Path, settings: Settings) -> StateFolder:
        settings.require_approval(project, "state_dir")
        return cls(project, (project / settings.state_dir).resolve())

    @property
    def worktrees(self) -> Path:
        return self.root / "worktrees"

    @property
    def logs(self) -> Path:
        return self.root / "logs"

    @property
    def cache(self) -> Path:
        """Builds, verdicts and mirrors of dependencies. Safe to delete while no command runs.

        Its name is the user's signature, so a cache that arrived with the project is never found.
        """
        return self.logs / "cache" / compute_signature(str(self.root), "cache")[:16]

    def report(self, run: str) -> Path:
        return self.logs / "reports" / f"{_validate_name(run)}.html"

    @property
    def experiments(self) -> Path:
        self.refuse_supplied_state()
        return self.logs / "experiments"

    def create(self) -> None:
        """Make the folders, each of which tells git to ignore it."""
        self.refuse_supplied_state()
        with self._explain_write_errors():
            (self.cache / "dependencies").mkdir(parents=True, exist_ok=True)
            self.worktrees.mkdir(exist_ok=True)
            for folder in (self.worktrees, self.logs):
                if not (folder / ".gitignore").exists():
                    (folder / ".gitignore").write_text("*\n", encoding="utf-8")

    @contextlib.contextmanager
    def _explain_write_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise AskfirstError(
                f"This command writes to the state directory {self.root}, and cannot: {error.strerror}. Make that a"
                " writable directory, or name another with the setting `state_dir`."
            ) from None

    @property
    def trace_file(self) -> Path:
        self.refuse_supplied_state()
        return self.logs / "trace.sqlite"

    def trace(self) -> contextlib.AbstractContextManager[Trace]:
        from askfirst.trace.store import Trace

        return Trace.open(self.trace_file, os.path.relpath(self.project, self.root))

    def newest_run(self) -> RunState | None:
        if not self.logs.is_dir():
            return None
        with self.trace() as trace:
            return trace.newest()

    def lock(self, name: str) -> FileLock:
        """Held by the process that works under this name. The system releases it when that process dies."""
        from filelock import FileLock

        return FileLock(self.worktrees / f"{_validate_name(name)}.lock", timeout=0)

    def is_alive(self, name: str) -> bool:
        """Return whether a process holds the lock of `name`. Nothing is written, so the directory may be read-only."""
        try:
            with (self.worktrees / f"{_validate_name(name)}.lock").open("rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
        except FileNotFoundError:
            pass
        return False

    def sign_values(self, *values: object) -> None:
        """Record that the JSON `values`, which are stored in this directory, are the user's own."""
        self.refuse_supplied_state()
        file = self._locate_signature(values)
        with self._explain_write_errors():
            file.parent.mkdir(parents=True, exist_ok=True)
            file.touch()

    def remove_signature(self, *values: object) -> None:
        """Remove the record that `sign_values` made for `values`, if there is one."""
        self.refuse_supplied_state()
        self._locate_signature(values).unlink(missing_ok=True)

    def is_signed(self, *values: object) -> bool:
        """Return whether the user has called `sign_values` with `values` in this directory."""
        return self._locate_signature(values).exists()

    def _locate_signature(self, values: tuple[object, ...]) -> Path:
        return self.logs / "signatures" / compute_signature(str(self.root), *values)

    def refuse_supplied_state(self) -> None:
        """Raise if the state directory has a symlink, a special file or a file that git tracks."""
        for pattern in _NEVER_SYMLINKS:
            for path in self.root.glob(pattern, case_sensitive=False):
                with contextlib.suppress(FileNotFoundError):  # Another command may be removing its worktrees.
                    if stat.S_IFMT(path.lstat().st_mode) not in (stat.S_IFREG, stat.S_IFDIR):
                        raise AskfirstError(
                            f"{path} is a symlink or a special file, which askfirst does not follow in its state"
                            " directory. Remove it; the setting `state_dir` keeps the state elsewhere."
                        )
        if tracked := self._list_tracked_files():
            raise AskfirstError(
                f"{tracked[0]} is tracked by git, and state that comes with a project is not used. Delete it with"
                " `git rm`, or, if it is your own, untrack it with `git rm --cached`."
            )

    def _list_tracked_files(self) -> list[Path]:
        """Return the state files that the project's repository tracks, which a checkout may have overwritten."""
        repository = find_repository_root(self.project)
        if not self.root.is_relative_to(repository) or not (repository / ".git").exists():
            return []
        pathspecs = [f":(literal,icase){self.root.relative_to(repository) / name}" for name in _NEVER_TRACKED]
        command = ["git", "-c", "core.fsmonitor=false", "ls-files", "-z", "--", *pathspecs]
        # A git hook's variables would point this command at another index.
        environment = {name: value for name, value in os.environ.items() if not re.match("GIT_(?!CONFIG)", name)}
        listing = subprocess.run(command, cwd=repository, env=environment, capture_output=True).stdout
        return [repository / os.fsdecode(name) for name in listing.split(b"\0") if name]


def _validate_name(name: str) -> str:
    """Return `name`, the id of a run or an experiment, if it is safe as a file name. A stored id may not be."""
    if not re.fullmatch(r"\w[\w.-]*", name):
        raise AskfirstError(f"The state directory has the id {name!r}, which askfirst did not generate; remove it.")
    return name
