"""Git: the snapshot, worktrees, the result branch and its merge queue."""
