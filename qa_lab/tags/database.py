"""The tag store's SQLite file: a log of events that is only ever appended to."""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path, PurePath

from qa_lab.core.messages import InputError
from qa_lab.tags.events import FIRST_FIELDS, FORMAT_VERSION, Event, format_needed

APPLICATION_ID = int.from_bytes(b"qalb")
_COLUMNS = ", ".join(f'"{name}"' for name in FIRST_FIELDS)
_SCHEMA = [
    f"CREATE TABLE events ({', '.join(f'[{name}] TEXT NOT NULL' for name in FIRST_FIELDS)}, UNIQUE (uid))",
    "CREATE TRIGGER no_update BEFORE UPDATE ON events BEGIN SELECT RAISE(ABORT, 'events are append-only'); END",
    "CREATE TRIGGER no_delete BEFORE DELETE ON events BEGIN SELECT RAISE(ABORT, 'events are append-only'); END",
    f"PRAGMA application_id = {APPLICATION_ID}",
    "PRAGMA user_version = 1",
]
# Format 2 records whose an imported event is. That is kept beside the event, so that it can be filed again.
_UPGRADE = [
    "CREATE TABLE filings (uid TEXT NOT NULL, person TEXT NOT NULL, source TEXT NOT NULL)",
    "PRAGMA user_version = 2",
]


def address(path: PurePath) -> str:
    """SQLite refuses a host's name in a URI, so a Windows network path goes whole into the path part."""
    uri = path.as_uri()
    return uri if uri.startswith("file:///") else uri.replace("file://", "file:////", 1)


class TagDatabase:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._events: list[Event] = []
        self._filings_read = 0
        with self._connect(create=True) as connection:
            if self._is_new(connection):
                connection.execute("BEGIN IMMEDIATE")
                for statement in _SCHEMA if self._is_new(connection) else ():  # another kernel may have got there first
                    connection.execute(statement)
                connection.execute("COMMIT")
            self._require_known_format(connection)
            if (verdict := connection.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(f"it is corrupt: {' '.join(verdict.split())}")

    def read(self) -> list[Event]:
        """The events, in the order they were stored. Only those that are new are fetched, if the rest still stand."""
        with self._connect() as connection:
            connection.execute("BEGIN")
            has_filings = self._require_known_format(connection) > 1
            filings = connection.execute("SELECT count(*) FROM filings").fetchone()[0] if has_filings else 0
            known = self._events
            last = connection.execute("SELECT uid FROM events WHERE rowid = ?", (len(known),)).fetchone()
            if filings != self._filings_read or (known and last != (known[-1].uid,)):  # as when a backup is restored
                known = []
            query = f"SELECT {_COLUMNS} FROM events WHERE rowid > ? ORDER BY rowid"
            events = known + [Event(*row) for row in connection.execute(query, (len(known),))]
            if filings and not known:
                rows = connection.execute("SELECT uid, person, source FROM filings ORDER BY rowid")
                filed = {uid: {"by": by, "source": source} for uid, by, source in rows}
                events = [event._replace(**filed.get(event.uid, {})) for event in events]
        self._events, self._filings_read = events, filings
        return events

    def append(self, events: Sequence[Event], refiled: Sequence[Event] = ()) -> int:
        """Store the events that are new, all or none, and return only when they are on disk.

        `refiled` are stored events with another `by` or `source`.
        """
        filings = [*(event for event in events if event.source), *refiled]
        with self._connect() as connection:
            connection.execute("PRAGMA synchronous = EXTRA")
            connection.execute("BEGIN IMMEDIATE")
            if self._require_known_format(connection) == 1 and (filings or format_needed(events) > 1):
                for statement in _UPGRADE:
                    connection.execute(statement)
            insert = f"INSERT INTO events VALUES ({', '.join('?' * len(FIRST_FIELDS))}) ON CONFLICT DO NOTHING"
            added = connection.executemany(insert, (event[: len(FIRST_FIELDS)] for event in events)).rowcount
            if filings:
                rows = ((event.uid, event.by, event.source) for event in filings)
                connection.executemany("INSERT INTO filings VALUES (?, ?, ?)", rows)
            connection.execute("COMMIT")
        return added

    @contextmanager
    def _connect(self, *, create: bool = False) -> Iterator[sqlite3.Connection]:
        """A connection for each use, so that threads, other kernels and sync tools never meet an open file."""
        try:
            if create:
                self.path.parent.mkdir(parents=True, exist_ok=True)
            uri = f"{address(self.path)}?mode={'rwc' if create else 'rw'}"
            with closing(sqlite3.connect(uri, uri=True, timeout=20, isolation_level=None)) as connection:
                yield connection
        except (sqlite3.Error, OSError) as error:
            cause = f"{error}; is the disk full?" if "I/O" in str(error) else error
            raise InputError(
                f"The tag store {self.path} can't be used ({cause}). Nothing in it was changed."
            ) from error

    def _is_new(self, connection: sqlite3.Connection) -> bool:
        return connection.execute("PRAGMA schema_version").fetchone()[0] == 0 and self.path.stat().st_size == 0

    def _require_known_format(self, connection: sqlite3.Connection) -> int:
        if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
            raise sqlite3.DatabaseError("it is not a qa_lab tag store")
        if (version := connection.execute("PRAGMA user_version").fetchone()[0]) > FORMAT_VERSION:
            raise sqlite3.DatabaseError(
                f"it has format {version}, from a newer qa_lab; this one reads up to {FORMAT_VERSION}"
            )
        return version
