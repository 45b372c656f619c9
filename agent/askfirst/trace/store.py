"""One table of events in SQLite. Only `clean` does anything but append to it."""

import contextlib
import sqlite3
import time
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

from askfirst.errors import AskfirstError
from askfirst.trace.database import connect_database, is_read_only
from askfirst.trace.events import Answered, Damaged, Event
from askfirst.trace.rows import decode_event, encode_event, has_valid_checksum
from askfirst.trace.state import RunState, fold

FORMAT = 3
"""Each format has all the events of those before it, so a file is upgraded by its number alone."""

_SCHEMA = f"""
    pragma journal_mode = wal;
    create table if not exists events (
        seq integer primary key, project text not null, run text not null, at real not null,
        kind text not null, data text not null
    );
    create index if not exists events_by_run on events (run, seq);
    create index if not exists events_by_kind on events (kind, project, seq);
    pragma user_version = {FORMAT};
"""
_INSERT = "insert into events (project, run, at, kind, data) values (?, ?, ?, ?, ?)"
_NO_ROOM = (sqlite3.SQLITE_FULL, sqlite3.SQLITE_IOERR)
_SELECT = (
    "select seq, cast(at as real), ifnull(cast(run as text), ''), cast(kind as text), ifnull(cast(data as blob), x'') "
    "from events where {} order by seq"
)
"""The casts give each column its type even in a damaged row."""


def _marks(values: Collection[str]) -> str:
    return ",".join("?" * len(values))


class Trace:
    def __init__(self, database: sqlite3.Connection, project: str) -> None:
        self._database = database
        self._project = project

    @classmethod
    @contextlib.contextmanager
    def open(cls, file: Path | str, project: str) -> Iterator[Trace]:
        """The events of one project. Several may share a file, and several processes may have it open."""
        try:
            with contextlib.closing(connect_database(file)) as database:
                (version,) = database.execute("pragma user_version").fetchone()
                if version > FORMAT:
                    raise AskfirstError(
                        f"{file} was written by a newer askfirst (format {version}); upgrade to read it."
                    )
                if version < FORMAT and not is_read_only(file):
                    database.executescript(_SCHEMA)
                yield cls(database, project)
        except sqlite3.DatabaseError as error:
            raise AskfirstError(f"The trace {file} cannot be used: {error}.") from None

    def append(self, run: str, event: Event, patience: float = 0) -> tuple[int, float]:
        """Store an event durably, and return its number and time. It waits `patience` seconds for room on the disk."""
        at = time.time()
        row = (self._project, run, at, event.kind, encode_event(run, event))
        while True:
            try:
                return self._database.execute(_INSERT, row).lastrowid or 0, at
            except sqlite3.OperationalError as error:
                if error.sqlite_errorcode % 256 not in _NO_ROOM or time.time() > at + patience:
                    raise
            time.sleep(0.2)

    def events(self, run: str, after: int = 0, before: int = 2**62) -> Iterator[tuple[int, float, Event]]:
        """Yield the events of `run` between the rows `after` and `before`, with `Damaged` for an unreadable row."""
        for seq, at, _, kind, data in self._select_rows("run = ? and seq > ? and seq < ?", (run, after, before)):
            yield seq, at or 0.0, decode_event(seq, run, kind, data)

    def list_damage(self) -> list[str]:
        """Return a sentence for each unreadable row of the project's runs."""
        rows = self._select_rows("project = ?", (self._project,))
        unverified = (
            decode_event(seq, run, kind, data) for seq, _, run, kind, data in rows if not has_valid_checksum(run, data)
        )
        return [event.description for event in unverified if isinstance(event, Damaged)]

    def check_integrity(self) -> list[str]:
        """Return a sentence for each fault that SQLite finds in the pages and indexes of the file."""
        results = self._database.execute("pragma integrity_check(10)")
        return [f"The trace's file is damaged: {result}." for (result,) in results if result != "ok"]

    def _select_rows(
        self, condition: str, values: Sequence[object]
    ) -> Iterator[tuple[int, float | None, str, str, bytes]]:
        return self._database.execute(_SELECT.format(condition), values)

    def forget(self, run: str, but: Collection[str]) -> None:
        """Delete a run's events, except for these kinds."""
        self._database.execute(f"delete from events where run = ? and kind not in ({_marks(but)})", (run, *but))

    def shrink(self) -> None:
        self._database.execute("vacuum")

    def runs(self) -> list[str]:
        """The newest first."""
        query = "select run from events where kind = 'started' and project = ? group by run order by min(seq) desc"
        return [run for (run,) in self._database.execute(query, (self._project,))]

    def history(self, run: str) -> list[tuple[float, Event]]:
        return [(at, event) for _, at, event in self.events(run)]

    def state(self, run: str) -> RunState:
        return fold(run, ((at, event) for _, at, event in self.events(run)))

    def newest(self) -> RunState | None:
        """The newest run, passing over those that were refused before they had a snapshot."""
        states = map(self.state, self.runs())
        return next((state for state in states if state.snapshot or state.ending != "failed"), None)

    def list_answers(self) -> list[tuple[str, Answered]]:
        """Return the project's intact `answered` events in order, each with the id of its run."""
        rows = self._select_rows("kind = 'answered' and project = ?", (self._project,))
        decoded = ((run, decode_event(seq, run, kind, data)) for seq, _, run, kind, data in rows)
        return [(run, event) for run, event in decoded if isinstance(event, Answered)]

    def of_kinds(self, kinds: Collection[str], before: int = 2**62) -> Iterator[Event]:
        """Yield the events of `kinds` from all the project's runs, in order, with `Damaged` for an unreadable row."""
        condition = f"kind in ({_marks(kinds)}) and project = ? and seq < ?"
        rows = self._select_rows(condition, (*kinds, self._project, before))
        return (decode_event(seq, run, kind, data) for seq, _, run, kind, data in rows)
