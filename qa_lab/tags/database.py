"""A tag store's SQLite file: a log of events that is only ever appended to."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path

from qa_lab.core.messages import InputError
from qa_lab.tags.earlier_formats import upgraded
from qa_lab.tags.events import FORMAT_VERSION, Event

APPLICATION_ID = int.from_bytes(b"qalb")
SECONDS_TO_WAIT = 10
_SCHEMA = [
    f"CREATE TABLE events ({', '.join(f'[{name}] TEXT NOT NULL' for name in Event._fields)})",
    "CREATE TRIGGER never_update BEFORE UPDATE ON events BEGIN SELECT RAISE(ABORT, 'events are append-only'); END",
    "CREATE TRIGGER never_delete BEFORE DELETE ON events BEGIN SELECT RAISE(ABORT, 'events are append-only'); END",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
]
_INSERT = f"INSERT INTO events VALUES ({', '.join('?' * len(Event._fields))})"
_MOVE_IT = "If it is on a network or synced drive, copy it to a local disk, and share tags with export and import_file."
_ADVICE = {
    "SQLITE_BUSY": "Another program has locked it. Close any database browser, pause any sync tool, and try again.",
    "SQLITE_FULL": "Make room on the disk, and try again.",
    "SQLITE_READONLY": "Make the file and its folder writable, or work on a copy.",
    "SQLITE_IOERR_WRITE": f"The drive refused a write, as it does when a quota is full. {_MOVE_IT}",
    "SQLITE_IOERR": _MOVE_IT,
    "SQLITE_CANTOPEN": _MOVE_IT,
    "FileNotFoundError": f"Check that the file is still there. {_MOVE_IT}",
}


class TagDatabase:
    """A file of an earlier format is read as it is, and upgraded by its first write."""

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._connect(create=True) as connection:
            if self._is_new(connection):
                connection.execute("BEGIN IMMEDIATE")
                if self._is_new(connection):  # another kernel may have got there first
                    for statement in _SCHEMA:
                        connection.execute(statement)
                connection.execute("COMMIT")
            self._format(connection)
            if (verdict := connection.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(f"it is corrupt: {' '.join(verdict.split())}")

    def read(self, known: list[Event]) -> list[Event]:
        """The events, in the order they were stored. Only those after the `known` are fetched, if these still stand."""
        with self._connect() as connection:
            connection.execute("BEGIN")
            if (version := self._format(connection)) < FORMAT_VERSION:
                return self._earlier_events(connection, version)
            last = connection.execute("SELECT * FROM events WHERE rowid = ?", (len(known),)).fetchone()
            if known and last != known[-1]:  # as when a backup is restored
                known = []
            new = connection.execute("SELECT * FROM events WHERE rowid > ? ORDER BY rowid", (len(known),))
            return known + [Event(*row) for row in new]

    def append(self, events: Sequence[Event]) -> None:
        """Store all of the events or none, and return only when they are on disk."""
        with self._connect() as connection:
            connection.execute("PRAGMA synchronous = EXTRA")
            connection.execute("BEGIN IMMEDIATE")
            if (version := self._format(connection)) < FORMAT_VERSION:
                events = [*self._earlier_events(connection, version), *events]
                for statement in ("ALTER TABLE events RENAME TO events_before_upgrade", *_SCHEMA):
                    connection.execute(statement)
            connection.executemany(_INSERT, events)
            connection.execute("COMMIT")

    def _earlier_events(self, connection: sqlite3.Connection, version: int) -> list[Event]:
        filings = connection.execute("SELECT uid, person, source FROM filings ORDER BY rowid") if version > 1 else ()
        filed = {uid: {"by": by, "source": source} for uid, by, source in filings}
        events = (Event(*row) for row in connection.execute("SELECT * FROM events"))
        return upgraded(event._replace(**filed.get(event.uid, {})) for event in events)

    @contextmanager
    def _connect(self, *, create: bool = False) -> Iterator[sqlite3.Connection]:
        """A connection for each use, so that threads, other kernels and sync tools never meet an open file."""
        try:
            if create:
                self.path.parent.mkdir(parents=True, exist_ok=True)
            else:
                self.path.stat()  # SQLite would put an empty file in place of one that has gone
            with closing(sqlite3.connect(self.path, timeout=SECONDS_TO_WAIT, isolation_level=None)) as connection:
                yield connection
        except (sqlite3.Error, OSError) as error:
            code = getattr(error, "sqlite_errorname", type(error).__name__)
            advice = next((f" {text}" for name, text in _ADVICE.items() if code.startswith(name)), "")
            raise InputError(
                f"The tag store {self.path} can't be used ({error}). Nothing in it was changed.{advice}"
            ) from error

    def _is_new(self, connection: sqlite3.Connection) -> bool:
        return connection.execute("PRAGMA schema_version").fetchone()[0] == 0 and self.path.stat().st_size == 0

    def _format(self, connection: sqlite3.Connection) -> int:
        if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
            raise sqlite3.DatabaseError("it is not a qa_lab tag store")
        if (version := connection.execute("PRAGMA user_version").fetchone()[0]) > FORMAT_VERSION:
            raise sqlite3.DatabaseError(
                f"it has format {version}, from a newer qa_lab; this one reads up to {FORMAT_VERSION}"
            )
        return version
