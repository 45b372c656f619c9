"""The newest run's result. It is kept beside the trace, which is folded again only when it has grown."""

import contextlib
import sqlite3
from pathlib import Path

from pydantic import ValidationError

from askfirst import kept
from askfirst.errors import AskfirstError
from askfirst.run_result import RunResult
from askfirst.state import StateFolder
from askfirst.trace.database import connect_database


def _stamp(home: StateFolder) -> str:
    """Return a text that changes with the last event and the file of the trace in `home`, and with askfirst itself."""
    last = None
    if (file := home.trace_file).exists():
        with contextlib.suppress(sqlite3.Error), contextlib.closing(connect_database(file)) as database:
            last = database.execute("select seq, at from events order by seq desc").fetchone(), file.stat().st_mtime_ns
    return repr((home, last, Path(__file__).stat().st_mtime))


def kept_result(home: StateFolder) -> RunResult | None:
    text = kept.recall(home.cache / "status.json", _stamp(home))
    with contextlib.suppress(ValidationError):  # A damaged cache entry is computed again from the trace.
        return RunResult.model_validate_json(text).seen_in(home) if text else None
    return None


def newest_result(home: StateFolder) -> RunResult | None:
    from askfirst.trace.outcome import result_of

    if result := kept_result(home):
        return result
    stamp = _stamp(home)
    if not (state := home.newest_run()):
        return None
    result = result_of(state)
    kept.keep(home.cache / "status.json", stamp, result.model_dump_json())
    return result.seen_in(home)


def list_trace_damage(home: StateFolder) -> list[str]:
    """Return a sentence for each damaged row or page of the trace in `home`, or for why it cannot be opened."""
    try:
        if not home.trace_file.exists():
            return []
        with home.trace() as trace:
            return [*trace.check_integrity(), *trace.list_damage()]
    except AskfirstError as error:
        return [str(error)]
