"""Removal of the symlinks through which a project could make askfirst read or write outside a worktree."""

import contextlib
import os
from pathlib import Path


def remove_escaping_symlinks(root: Path) -> None:
    """Delete every symlink under the directory `root` whose target is outside it.

    The sandbox does not confine askfirst itself, which would follow a symlink that a commit or a build put there.
    """
    directories = [str(root)]
    while directories:
        # Another build in the same worktree can delete an entry at any time.
        with contextlib.suppress(FileNotFoundError), os.scandir(directories.pop()) as entries:
            for entry in entries:
                if entry.is_dir(follow_symlinks=False):
                    directories.append(entry.path)
                elif entry.is_symlink() and not Path(entry).resolve().is_relative_to(root):
                    Path(entry).unlink(missing_ok=True)
