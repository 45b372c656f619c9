"""The user's own directories, and the paths that a project supplies, which must not lead out of its repository."""

import os
from pathlib import Path

import platformdirs

from askfirst.errors import AskfirstError


class OutsideRepositoryError(AskfirstError):
    """A path that a project supplied leads out of its repository, or into git's own directory."""


def get_cache_directory() -> Path:
    """Return the directory of the user's caches, which all projects share."""
    return Path(os.environ.get("ASKFIRST_CACHE") or platformdirs.user_cache_dir("askfirst")).absolute()


def get_config_directory() -> Path:
    """Return the directory of the user's own settings file and approvals."""
    return Path(os.environ.get("ASKFIRST_CONFIG") or platformdirs.user_config_dir("askfirst")).absolute()


def find_repository_root(project: Path) -> Path:
    """Return the root of the git working tree that contains the directory `project`, or `project` if none does.

    A repository that contains the user's home directory, as one for dotfiles does, is not the project's own.
    """
    project = project.resolve()
    root = next((directory for directory in (project, *project.parents) if (directory / ".git").exists()), project)
    home = Path(os.path.expanduser("~"))  # noqa: PTH111 (`Path.home` raises for a user with no home directory.)
    return project if home.is_absolute() and home.resolve().is_relative_to(root) else root


def expand_path(path: str) -> str:
    """Return `path` with a leading `~` expanded. Raise `ValueError`, with the rule that it breaks, if it is invalid."""
    try:
        if b"\0" in os.fsencode(path):
            raise ValueError("should have no null character")
        return str(Path(path).expanduser()) if path.startswith("~") else path
    except RuntimeError:
        raise ValueError("should start with `~/`, with `~` and an existing user's name, or with `./`") from None
    except UnicodeEncodeError:
        raise ValueError("should be encodable as a file name") from None


def is_inside_repository(project: Path, path: Path) -> bool:
    """Return whether `path`, with symlinks followed, is in the repository of `project` and not in a `.git`."""
    root, resolved = find_repository_root(project), (project / path).resolve()
    return resolved.is_relative_to(root) and ".git" not in map(str.lower, resolved.relative_to(root).parts)


def resolve_inside_repository(project: Path, path: str | Path, description: str) -> Path:
    """Return `path`, relative to `project`, with symlinks followed. It need not exist.

    Raise `OutsideRepositoryError` if it leads out of the repository of `project`. `description` names the path's source
    in the error message, such as "The prompt override".
    """
    try:
        resolved = (project / path).resolve()
    except ValueError:
        raise AskfirstError(f"{description} {str(path)!r} has a character that no file name can have.") from None
    if not is_inside_repository(project, resolved):
        raise OutsideRepositoryError(
            f"{description} {path} leads to {resolved}, which is outside the working tree of the project's repository."
        )
    return resolved


def find_escaping_symlink(project: Path, path: str | Path) -> Path | None:
    """Return a symlink along `path`, relative to `project`, that is in the project's repository and leads out of it."""
    for prefix in (project / path, *(project / path).parents):
        is_supplied = prefix.is_symlink() and is_inside_repository(project, prefix.parent)
        if is_supplied and not is_inside_repository(project, prefix):
            return prefix
    return None


def refuse_escaping_symlink(project: Path, path: str | Path, description: str) -> None:
    """Raise `OutsideRepositoryError` if a symlink of `project` redirects `path` out of the repository.

    This is the check for a path that the user chose or approved. It may name a file anywhere, but the project may not
    choose where it leads. `description` names the path's source in the error message.
    """
    if symlink := find_escaping_symlink(project, path):
        raise OutsideRepositoryError(
            f"{description} is reached through {symlink}, a symlink to {symlink.resolve()}, which is outside the"
            " working tree of the project's repository. Remove the symlink, or name its target directly."
        )
