"""The tag store's SQLite file: a log of events that is only ever appended to."""

import sqlite3
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path

from qa_lab.core.messages import InputError
from qa_lab.tags.events import Event

FORMAT_VERSION = 1
APPLICATION_ID = int.from_bytes(b"qalb")
_COLUMNS = ", ".join(f'"{name}"' for name in Event._fields)
_SCHEMA = [
    f"CREATE TABLE events ({', '.join(f'[{name}] TEXT NOT NULL' for name in Event._fields)}, UNIQUE (uid))",
    "CREATE TRIGGER no_update BEFORE UPDATE ON events BEGIN SELECT RAISE(ABORT, 'events are append-only'); END",
    "CREATE TRIGGER no_delete BEFORE DELETE ON events BEGIN SELECT RAISE(ABORT, 'events are append-only'); END",
    f"PRAGMA application_id = {APPLICATION_ID}",
    f"PRAGMA user_version = {FORMAT_VERSION}",
]


class TagDatabase:
    def __init__(self, path: Path) -> None:
        self.path = path
        with self._connect(create=True) as connection:
            if self._is_new(connection):
                connection.execute("BEGIN IMMEDIATE")
                for statement in _SCHEMA if self._is_new(connection) else ():  # another kernel may have got there first
                    connection.execute(statement)
                connection.execute("COMMIT")
            self._require_known_format(connection)
            if (verdict := connection.execute("PRAGMA quick_check(1)").fetchone()[0]) != "ok":
                raise sqlite3.DatabaseError(f"it is corrupt: {' '.join(verdict.split())}")

    def read(self, after: int = 0) -> list[Event]:
        """The events, in the order they were stored, skipping the first `after`."""
        with self._connect() as connection:
            self._require_known_format(connection)
            query = f"SELECT {_COLUMNS} FROM events WHERE rowid > ? ORDER BY rowid"
            return list(map(Event._make, connection.execute(query, (after,))))

    def append(self, events: Iterable[Event]) -> int:
        """Store the events that are new, all or none, and return only when they are on disk."""
        with self._connect() as connection:
            connection.execute("PRAGMA synchronous = EXTRA")
            connection.execute("BEGIN IMMEDIATE")
            self._require_known_format(connection)
            slots = ", ".join("?" * len(Event._fields))
            connection.executemany(f"INSERT INTO events ({_COLUMNS}) VALUES ({slots}) ON CONFLICT DO NOTHING", events)
            connection.execute("COMMIT")
            return connection.total_changes

    @contextmanager
    def _connect(self, *, create: bool = False) -> Iterator[sqlite3.Connection]:
        """A connection for each use, so that threads, other kernels and sync tools never meet an open file."""
        try:
            if create:
                self.path.parent.mkdir(parents=True, exist_ok=True)
            address = f"{self.path.as_uri()}?mode={'rwc' if create else 'rw'}"
            with closing(sqlite3.connect(address, uri=True, timeout=20, isolation_level=None)) as connection:
                yield connection
        except (sqlite3.Error, OSError) as error:
            cause = f"{error}; is the disk full?" if "I/O" in str(error) else error
            raise InputError(
                f"The tag store {self.path} can't be used ({cause}). Nothing in it was changed."
            ) from error

    def _is_new(self, connection: sqlite3.Connection) -> bool:
        return connection.execute("PRAGMA schema_version").fetchone()[0] == 0 and self.path.stat().st_size == 0

    def _require_known_format(self, connection: sqlite3.Connection) -> None:
        if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION_ID:
            raise sqlite3.DatabaseError("it is not a qa_lab tag store")
        if (version := connection.execute("PRAGMA user_version").fetchone()[0]) > FORMAT_VERSION:
            raise sqlite3.DatabaseError(
                f"it has format {version}, from a newer qa_lab; this one reads up to {FORMAT_VERSION}"
            )
