"""People's judgements of answers, kept safe in a SQLite file."""

import getpass
import os
import sqlite3
import uuid
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path, PurePath
from typing import Any

import numpy as np
import pandas as pd

from qa_lab.core.folders import PathLike, in_home, to_read
from qa_lab.core.messages import InputError, counted, notice, require_choice
from qa_lab.formats.columns import as_text
from qa_lab.results.rows import as_rows
from qa_lab.tags.events import (
    FIRST_FIELDS,
    FORMAT_VERSION,
    JUDGEMENTS,
    LOSS_COLUMNS,
    RIGHT,
    WRONG,
    Event,
    Loss,
    State,
    losses_of,
)
from qa_lab.tags.exports import plan_import, write_events

APPLICATION_ID = int.from_bytes(b"qalb")
_COLUMNS = ", ".join(f'"{name}"' for name in FIRST_FIELDS)
_SCHEMA = [
    f"CREATE TABLE events ({', '.join(f'[{name}] TEXT NOT NULL' for name in FIRST_FIELDS)}, UNIQUE (uid))",
    "CREATE TRIGGER no_update BEFORE UPDATE ON events BEGIN SELECT RAISE(ABORT, 'events are append-only'); END",
    "CREATE TRIGGER no_delete BEFORE DELETE ON events BEGIN SELECT RAISE(ABORT, 'events are append-only'); END",
    f"PRAGMA application_id = {APPLICATION_ID}",
]
# Whose an imported event is, kept beside the event so that it can be filed again.
_SINCE_FORMAT_1 = [
    "CREATE TABLE filings (uid TEXT NOT NULL, person TEXT NOT NULL, source TEXT NOT NULL)",
    f"PRAGMA user_version = {FORMAT_VERSION}",
]


def person(by: str | None) -> str:
    return by or getpass.getuser()


class TagStore:
    """An append-only SQLite file of tags. A relative path is under QA_LAB_HOME.

    Wherever a method writes, `by` names the person, and defaults to the login name.
    """

    def __init__(self, path: PathLike = "tags.db") -> None:
        self._database, self._state = TagDatabase(in_home(path)), State()
        self.path = to_read(path)  # the same file, with a notice if the working folder has another of that name
        self._applied: list[Event] = []

    def __repr__(self) -> str:
        return f"<TagStore {self.path.name}: {counted(self.to_frame()['category'].ne('').sum(), 'tag')}>"

    @property
    def categories(self) -> dict[str, str]:
        """Each category's definition."""
        return dict(self.state().categories)

    def tag(self, row: Any, category: str | None, note: str | None = "", by: str | None = None) -> None:
        """Judge one row of a results table. `category=None` clears the tag, and `note=None` keeps its note."""
        if category is not None:
            require_choice("the category (add_category makes new ones)", category, self.categories)
        loss = _one_loss(row)
        if note is None:
            note = self.state().latest_on(loss, person(by)).note
        self._append("tag", by, category or "", note, *loss)

    def note(self, row: Any, note: str, by: str | None = None) -> None:
        """Write a note on one row, and leave its category as it is."""
        loss = _one_loss(row)
        self._append("tag", by, self.state().latest_on(loss, person(by)).category, note, *loss)

    def check(self, row: Any, right: bool | None, by: str | None = None) -> None:
        """Say whether one row's answer is right; None clears that. Its category stays as it is."""
        if not (right is None or isinstance(right, bool | np.bool_)):
            raise InputError(f"Expected True for a right answer, False for a wrong one, or None. Received: {right!r}")
        self._append("check", by, "" if right is None else RIGHT if right else WRONG, "", *_one_loss(row))

    def add_category(self, name: str, definition: str = "", by: str | None = None) -> None:
        """Add a category. If it exists, in any letter case, a definition rewords it, and none changes nothing."""
        existing = self.state().existing(_category_name(name))
        if not existing or (definition.strip() and definition != self.categories[existing]):
            self._append("define", by, existing or _category_name(name), definition)

    def rename_category(self, old: str, new: str, by: str | None = None) -> None:
        """Rename a category. If `new` exists, in any letter case, the two are merged. Tags follow."""
        require_choice("the category", old, self.categories)
        new = _category_name(new)
        existing = self.state().existing(new)
        if new != old:
            self._append("rename", by, old, existing if existing and existing != old else new)

    def undo_rename(self, by: str | None = None) -> None:
        """Take back the person's latest rename or merge. Merged tags return to the category that they had."""
        state = self.state()
        if not (theirs := [rename for rename in state.renames if rename.event.by == person(by)]):
            raise InputError(f"There is no rename or merge by {person(by)} to undo")
        event, old, new, merged = theirs[-1]
        if not merged and old in state.categories:
            raise InputError(f"{new} can't be named {old} again, as there is now another category of that name")
        self._append("undo", by, *(("", "") if merged else (new, old)), event.uid)

    def to_frame(self) -> pd.DataFrame:
        """The current tags: one for each loss and person. A note on an untagged loss has an empty category."""
        tags = [tag for people in self.state().tags.values() for tag in people.values() if tag.category or tag.note]
        return _frame(tags)[["id", "model", "category", "note", "by", "time", "prediction", "content"]]

    def history(self) -> pd.DataFrame:
        """Everything that was ever done, oldest first."""
        return _frame(self._database.read())[list(FIRST_FIELDS)]

    def export(self, path: PathLike) -> None:
        """Write the whole history to a `.csv` or `.jsonl` file."""
        write_events(sorted(self._database.read(), key=Event.order), in_home(path))

    def import_file(
        self, path: PathLike, *, under: str | Mapping[str, str] | None = None, mine: bool = False, preview: bool = False
    ) -> int:
        """Add an exported history to this one, say what that changes, and return the number of new events.

        Your own tags and categories stay as they are, unless `mine` says that the file is yours, from another machine.
        `under` files its tags under another name, as in `"sam"` or `{"me": "sam"}`. `preview` changes nothing.
        """
        plan = plan_import(self._database.read(), to_read(path), under=under, mine=mine)
        added = len(plan.new) if preview else self._database.append(plan.new, plan.refiled)
        notice(f"{'Nothing was imported, as this is a preview. ' if preview else ''}{plan.description}")
        return added

    def state(self) -> State:
        """The state, brought up to date with whatever any kernel has written."""
        events, state = self._database.read(), self._state
        new = sorted(events[len(self._applied) :], key=Event.order)
        if events[: len(self._applied)] == self._applied and all(
            event.action in JUDGEMENTS and not event.source and event.order() > state.latest for event in new
        ):
            for event in new:
                state.apply(event)
        else:
            self._state = State(events)
        self._applied = events
        return self._state

    def state_for(self, rows: pd.DataFrame) -> State:
        """The state, with a notice if these answers were judged only under another system's name."""
        state = self.state()
        names = {loss.model for loss in state.judged()}
        if names and (unknown := set(rows["model"].unique()) - names):
            for _, theirs, ours in state.under_other_names(losses_of(rows[rows["model"].isin(unknown)])):
                _point_to_name(self.path, theirs, ours)
        return state

    def _append(self, action: str, by: str | None, *fields: str) -> None:
        now, latest = datetime.now(UTC), self.state().latest[0]
        if latest:  # a clock that is behind must not make a new tag lose to the one it replaces
            now = max(now, datetime.fromisoformat(latest) + timedelta(microseconds=1))
        texts = (as_text(field, "tag") for field in (person(by), *fields))
        self._database.append([Event(str(uuid.uuid4()), now.isoformat(timespec="microseconds"), action, *texts)])


def as_store(tags: Any) -> TagStore:
    """A store that is given as itself, or as the path of one that exists."""
    if isinstance(tags, str | os.PathLike):
        if not (path := to_read(tags)).is_file():
            raise InputError(f"There is no tag store at {path}")
        return TagStore(path)
    if not isinstance(tags, TagStore):
        raise InputError(f'Expected a tag store, such as qa.TagStore("tags.db"). Received: {tags!r:.80}')
    return tags


@cache  # so that it is said once
def _point_to_name(store: Path, theirs: str, ours: str) -> None:
    notice(
        f"{store.name} has no tags on {ours!r}, but has some on the same answers under the name {theirs!r}. If that "
        f"is this system, give qa.evaluate name={theirs!r}, or qa-lab report --name {theirs!r}, to bring them back."
    )


def _one_loss(row: Any) -> Loss:
    losses = losses_of(as_rows(row, LOSS_COLUMNS))
    if len(losses) != 1:
        raise InputError(f"Expected one row to tag, such as losses.iloc[0]. Received: {len(losses)} rows")
    return losses[0]


def _category_name(name: str) -> str:
    if not (isinstance(name, str) and name.strip()):
        raise InputError(f"Expected a name for the category. Received: {name!r}")
    return name.strip()


def _frame(events: list[Event]) -> pd.DataFrame:
    frame = pd.DataFrame(sorted(events, key=Event.order), columns=Event._fields)
    return frame.assign(time=pd.to_datetime(frame["time"], utc=True, format="ISO8601"))


def address(path: PurePath) -> str:
    """SQLite refuses a host's name in a URI, so a Windows network path goes whole into the path part."""
    uri = path.as_uri()
    return uri if uri.startswith("file:///") else uri.replace("file://", "file:////", 1)


class TagDatabase:
    """The store's SQLite file: a log of events that is only ever appended to."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._events: list[Event] = []
        self._filings_read = 0
        with self._connect(create=True) as connection:
            if self._is_new(connection):
                connection.execute("BEGIN IMMEDIATE")
                if self._is_new(connection):  # another kernel may have got there first
                    for statement in (*_SCHEMA, *_SINCE_FORMAT_1):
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
        filed = [*(event for event in events if event.source), *refiled]
        with self._connect() as connection:
            connection.execute("PRAGMA synchronous = EXTRA")
            connection.execute("BEGIN IMMEDIATE")
            if self._require_known_format(connection) == 1:
                for statement in _SINCE_FORMAT_1:
                    connection.execute(statement)
            insert = f"INSERT INTO events VALUES ({', '.join('?' * len(FIRST_FIELDS))}) ON CONFLICT DO NOTHING"
            added = connection.executemany(insert, (event[: len(FIRST_FIELDS)] for event in events)).rowcount
            filings = ((event.uid, event.by, event.source) for event in filed)
            connection.executemany("INSERT INTO filings VALUES (?, ?, ?)", filings)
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
