"""The person's repository. askfirst adds objects and its own branches to it, and changes nothing else."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import BinaryIO

from askfirst.errors import AskfirstError

try:
    import git
except ImportError:
    raise AskfirstError("git is not on PATH; install it and try again.") from None

_INHERITED = ("DIR", "WORK_TREE", "INDEX_FILE", "COMMON_DIR", "OBJECT_DIRECTORY", "PREFIX", "IMPLICIT_WORK_TREE")
"""Git gives these to a hook. They would turn askfirst's commands on the person's own index and files."""
_OPTIONS = (
    "core.safecrlf=false",
    "core.hooksPath=/dev/null",
    "core.fsmonitor=false",
    "core.splitIndex=false",
    "gc.auto=0",
    "safe.bareRepository=explicit",
)
NAME, EMAIL = "askfirst", "askfirst@localhost"
_ENVIRONMENT = {
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_OPTIONAL_LOCKS": "0",
    **{f"GIT_{role}_NAME": NAME for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": EMAIL for role in ("AUTHOR", "COMMITTER")},
}


class GitError(AskfirstError):
    pass


def run_git(folder: Path, *arguments: str, env: dict[str, str] | None = None, stdin: BinaryIO | None = None) -> str:
    """Run git without the person's hooks, and out of the reach of the terminal's Ctrl-C."""
    command = ["git", *(word for option in _OPTIONS for word in ("-c", option)), *arguments]
    if unwanted := [name for suffix in _INHERITED if (name := f"GIT_{suffix}") in os.environ.keys() - (env or {})]:
        command = ["env", *(word for name in unwanted for word in ("-u", name)), *command]
    try:
        return str(
            git.Git(folder).execute(command, istream=stdin, env=_ENVIRONMENT | (env or {}), start_new_session=True)
        )
    except git.GitCommandError as error:
        cause = str(error.stderr).strip().removeprefix("stderr: '").removesuffix("'").partition("\n")[0]
        raise GitError(f"git failed in {folder}: {cause}") from None


def commit_of(folder: Path, revision: str) -> str | None:
    try:
        return run_git(folder, "rev-parse", "--verify", "--quiet", "--end-of-options", f"{revision}^{{commit}}")
    except GitError:
        return None


def list_tracked_files(folder: Path, *paths: str) -> list[str]:
    """Return the files under `paths` that git tracks, relative to `folder`, which need not be in a repository."""
    try:
        return list(filter(None, run_git(folder, "ls-files", "-z", "--", *paths).split("\0")))
    except GitError:
        return []


def lay_out(files: Mapping[str, bytes], folder: Path, message: str) -> None:
    """Create a repository in `folder` whose one commit has `files`, except those that their `.gitignore` lists."""
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content)
    (folder / ".gitignore").write_bytes(b".lake\n" + files.get(".gitignore", b""))
    run_git(folder, "init", "--quiet", "--initial-branch=main")
    run_git(folder, "-c", "core.autocrlf=false", "add", "--all")
    run_git(folder, "-c", "commit.gpgsign=false", "commit", "--quiet", "-m", message)


class Repository:
    def __init__(self, project: Path) -> None:
        try:
            with git.Repo(project, search_parent_directories=True, expand_vars=False) as repo:
                self.root = Path(repo.working_dir).resolve()
                self._index = Path(repo.git_dir) / "index"
                self.common = Path(repo.common_dir).resolve()
                if project.resolve().is_relative_to(git_dir := Path(repo.git_dir).resolve()):
                    # A clone can contain such a directory, and the commands in its `config` file.
                    raise AskfirstError(f"{git_dir} is laid out as a bare git repository, which askfirst does not use.")
        except git.InvalidGitRepositoryError:
            raise AskfirstError(
                f"{project} is not in a git repository, and askfirst hands back a branch; run `git init` there first."
            ) from None

    def files(self, folder: Path, *paths: str, untracked_only: bool = False) -> list[str]:
        """The files that git does not ignore, relative to `folder`."""
        kinds = ["--others"] if untracked_only else ["--others", "--cached"]
        listed = run_git(folder, "ls-files", "-z", "--exclude-standard", *kinds, "--", *paths)
        return list(dict.fromkeys(filter(None, listed.split("\0"))))

    def snapshot(self, untracked: Iterable[Path], base: str | None = None) -> str:
        """Return a commit of the tracked files as they are on disk, or of those of the commit `base`, and `untracked`.

        It is HEAD itself if that has the same files. Those of `untracked` that git ignores are left out.
        """
        names = [str(path.relative_to(self.root)) for path in untracked]
        addable = set(
            self.files(self.root, *{Path(name).parts[0] for name in names}, untracked_only=True) if names else ()
        )
        with tempfile.TemporaryDirectory() as scratch:
            index, listing = Path(scratch) / "index", Path(scratch) / "paths"
            env = {"GIT_INDEX_FILE": str(index)}
            if base:
                run_git(self.root, "read-tree", base, env=env)
            else:
                self._stage_tracked_files(index)
            if listing.write_bytes(b"\0".join(os.fsencode(name) for name in names if name in addable)):
                run_git(self.root, "add", f"--pathspec-from-file={listing}", "--pathspec-file-nul", env=env)
            tree = run_git(self.root, "write-tree", env=env)
        head = commit_of(self.root, "HEAD")
        if head and tree == run_git(self.root, "rev-parse", f"{head}^{{tree}}"):
            return head
        return run_git(
            self.root, "commit-tree", tree, *(["-p", head] if head else []), "-m", "Snapshot the working tree"
        )

    def _stage_tracked_files(self, index: Path) -> None:
        """Create the index file `index`, with the tracked files as they are on disk."""
        env = {"GIT_INDEX_FILE": str(index)}
        if self._index.exists():
            shutil.copy2(self._index, index)
        # Git has been told not to look at some files, but Lean will.
        tagged = run_git(self.root, "ls-files", "-v", "-z", env=env).split("\0")
        unseen = [row[2:] for row in tagged if row.endswith(".lean") and row[0] in "Ssh"]
        for flag in ("--no-assume-unchanged", "--no-skip-worktree"):
            if present := [file for file in unseen if (self.root / file).exists()]:
                run_git(self.root, "update-index", flag, "--", *present, env=env)
        run_git(self.root, "add", "--update", env=env)

    def same_files(self, one: str, other: str) -> bool:
        if not commit_of(self.root, one):
            return False
        return len({*run_git(self.root, "rev-parse", f"{one}^{{tree}}", f"{other}^{{tree}}").split()}) == 1

    def advance(self, branch: str, commit: str) -> str | None:
        """Move a branch forward, or say why it has to stay."""
        ref = f"refs/heads/{branch}"
        now = commit_of(self.root, ref)
        if now == commit:
            return None
        if now and run_git(self.root, "merge-base", now, commit) != now:
            return f"{branch} has commits that askfirst did not make, so it was left alone; the proofs are in {commit}."
        if self._is_checked_out(branch):
            return f"{branch} is checked out, so it was left behind; `git merge --ff-only {commit}` catches up."
        try:
            run_git(self.root, "-c", "core.filesRefLockTimeout=2000", "update-ref", ref, commit, now or "")
        except GitError:  # Only its run writes to this branch, so a lock that lasts is a dead process's.
            (self.common / f"{ref}.lock").unlink(missing_ok=True)
            run_git(self.root, "update-ref", ref, commit, now or "")
        return None

    def why_kept(self, branch: str, commit: str | None) -> str | None:
        """Why a branch that askfirst left at `commit` is not askfirst's to delete."""
        if commit_of(self.root, f"refs/heads/{branch}") not in (None, commit):
            return f"{branch} is not where askfirst left it"
        return f"{branch} is checked out" if self._is_checked_out(branch) else None

    def delete(self, branch: str) -> None:
        run_git(self.root, "update-ref", "-d", f"refs/heads/{branch}")

    def _is_checked_out(self, branch: str) -> bool:
        return f"branch refs/heads/{branch}" in run_git(self.root, "worktree", "list", "--porcelain").splitlines()
