"""People's judgements of losses, kept safe."""

import getpass
import uuid
from datetime import UTC, datetime, timedelta
from typing import Any

import pandas as pd

from qa_lab.core.folders import PathLike, in_home
from qa_lab.core.messages import InputError, require_choice
from qa_lab.formats.columns import as_text
from qa_lab.results.rows import as_rows
from qa_lab.tags.database import TagDatabase
from qa_lab.tags.events import Event, State, losses_of
from qa_lab.tags.files import read_events, write_events


def person(by: str | None) -> str:
    return by or getpass.getuser()


class TagStore:
    """An append-only SQLite file of tags. A relative path is under QA_LAB_HOME."""

    def __init__(self, path: PathLike = "tags.db") -> None:
        self.path = in_home(path)
        self._database, self._state, self._events_read = TagDatabase(self.path), State(), 0

    def __repr__(self) -> str:
        return f"<TagStore {self.path.name}: {len(self.to_frame()):,} tags>"

    @property
    def categories(self) -> dict[str, str]:
        """Each category's definition."""
        return dict(self.state().categories)

    def tag(self, row: Any, category: str | None, note: str = "", by: str | None = None) -> None:
        """Judge one row of a results table; None clears the tag. `by` defaults to the login name."""
        if category is not None:
            require_choice("the category (add_category makes new ones)", category, self.categories)
        losses = losses_of(as_rows(row, ("id", "context", "question", "model", "prediction")))
        if len(losses) != 1:
            raise InputError(f"Expected one row to tag, such as losses.iloc[0]. Received: {len(losses)} rows")
        self._append("tag", by, category or "", note, *losses[0])

    def add_category(self, name: str, definition: str = "") -> None:
        """Add a category, or reword the definition of one."""
        self._append("define", None, _category_name(name), definition)

    def rename_category(self, old: str, new: str) -> None:
        """Rename a category. If `new` exists, the two are merged. Tags follow, and history keeps the old name."""
        require_choice("the category", old, self.categories)
        self._append("rename", None, old, _category_name(new))

    def to_frame(self) -> pd.DataFrame:
        """The current tags: one for each loss and person."""
        tags = [tag for people in self.state().tags.values() for tag in people.values() if tag.category]
        return _frame(tags)[["id", "model", "category", "note", "by", "time", "prediction", "content"]]

    def history(self) -> pd.DataFrame:
        """Everything that was ever done, oldest first."""
        return _frame(self._database.read())

    def export(self, path: PathLike) -> None:
        """Write the whole history to a `.csv` or `.jsonl` file."""
        write_events(sorted(self._database.read(), key=Event.order), in_home(path))

    def import_file(self, path: PathLike) -> int:
        """Add an exported history to this one, and return the number of events that were new."""
        known = {event.uid: event for event in self._database.read()}
        stored = len(known)
        for place, event in read_events(in_home(path)):
            if known.setdefault(event.uid, event) != event:
                raise InputError(f"{path}, {place}: this event was edited after it was exported. Nothing was imported.")
        return self._database.append(list(known.values())[stored:])

    def state(self) -> State:
        """The state, brought up to date with whatever any kernel has written."""
        events = self._database.read(after=self._events_read)
        if events and min(map(Event.order, events)) < self._state.latest:  # older events were imported
            self._state, self._events_read, events = State(), 0, self._database.read()
        for event in sorted(events, key=Event.order):
            self._state.apply(event)
        self._events_read += len(events)
        return self._state

    def _append(self, action: str, by: str | None, *fields: str) -> None:
        now, latest = datetime.now(UTC), self.state().latest[0]
        if latest:  # a clock that is behind must not make a new tag lose to the one it replaces
            now = max(now, datetime.fromisoformat(latest) + timedelta(microseconds=1))
        texts = (as_text(field, "tag") for field in (person(by), *fields))
        self._database.append([Event(str(uuid.uuid4()), now.isoformat(timespec="microseconds"), action, *texts)])


def _category_name(name: str) -> str:
    if not (isinstance(name, str) and name.strip()):
        raise InputError(f"Expected a name for the category. Received: {name!r}")
    return name.strip()


def _frame(events: list[Event]) -> pd.DataFrame:
    frame = pd.DataFrame(sorted(events, key=Event.order), columns=Event._fields)
    return frame.assign(time=pd.to_datetime(frame["time"], utc=True, format="ISO8601"))
