"""Opening the trace's SQLite file, also in a read-only directory. It imports little, so that `status` is quick."""

import os
import sqlite3
from pathlib import Path


def is_read_only(file: Path | str) -> bool:
    """Return whether `file` exists, and this process cannot write to it or to its directory."""
    path = Path(file)
    return path.exists() and not (os.access(path, os.W_OK) and os.access(path.parent, os.W_OK))


def connect_database(file: Path | str) -> sqlite3.Connection:
    """Open `file` in autocommit mode, for reading only if it cannot be written."""
    if read_only := is_read_only(file):
        # A reader creates the write-ahead log if there is none, unless the database is declared immutable.
        is_immutable = not Path(f"{file}-wal").exists()
        file = f"{Path(file).absolute().as_uri()}?mode=ro&immutable={is_immutable:d}"
    database = sqlite3.connect(file, timeout=30, isolation_level=None, uri=read_only)
    database.text_factory = lambda data: data.decode(errors="replace")
    # A trigger or view in a trace that came with a project could rewrite the events of a new run.
    database.setconfig(sqlite3.SQLITE_DBCONFIG_ENABLE_TRIGGER, False)
    database.setconfig(sqlite3.SQLITE_DBCONFIG_ENABLE_VIEW, False)
    return database
