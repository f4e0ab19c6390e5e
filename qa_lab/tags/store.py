"""People's judgements of losses, kept safe."""

import getpass
import os
import uuid
from collections.abc import Mapping
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
import pandas as pd

from qa_lab.core.folders import PathLike, in_home, to_read
from qa_lab.core.messages import InputError, counted, notice, require_choice
from qa_lab.formats.columns import as_text
from qa_lab.results.rows import as_rows
from qa_lab.tags.database import TagDatabase
from qa_lab.tags.events import FIRST_FIELDS, JUDGEMENTS, RIGHT, WRONG, Event, Loss, losses_of
from qa_lab.tags.files import write_events
from qa_lab.tags.importing import plan_import
from qa_lab.tags.state import State


def person(by: str | None) -> str:
    return by or getpass.getuser()


class TagStore:
    """An append-only SQLite file of tags. A relative path is under QA_LAB_HOME.

    Wherever a method writes, `by` names the person, and defaults to the login name.
    """

    def __init__(self, path: PathLike = "tags.db") -> None:
        self.path = in_home(path)
        self._database, self._state = TagDatabase(self.path), State()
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
            note = tag.note if (tag := self._tag_of(loss, by)) else ""
        self._append("tag", by, category or "", note, *loss)

    def note(self, row: Any, note: str, by: str | None = None) -> None:
        """Write a note on one row, and leave its category as it is."""
        loss = _one_loss(row)
        self._append("tag", by, tag.category if (tag := self._tag_of(loss, by)) else "", note, *loss)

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

    def _tag_of(self, loss: Loss, by: str | None) -> Event | None:
        return self.state().tags.get(loss, {}).get(person(by))

    def _append(self, action: str, by: str | None, *fields: str) -> None:
        now, latest = datetime.now(UTC), self.state().latest[0]
        if latest:  # a clock that is behind must not make a new tag lose to the one it replaces
            now = max(now, datetime.fromisoformat(latest) + timedelta(microseconds=1))
        texts = (as_text(field, "tag") for field in (person(by), *fields))
        self._database.append([Event(str(uuid.uuid4()), now.isoformat(timespec="microseconds"), action, *texts)])


def as_store(tags: Any) -> TagStore:
    """A store that is given as itself, or as the path of one that exists."""
    if isinstance(tags, str | os.PathLike) and (path := to_read(tags)).is_file():
        tags = TagStore(path.absolute())
    if not isinstance(tags, TagStore):
        raise InputError(f'Expected a tag store, such as qa.TagStore("tags.db"). Received: {tags!r:.80}')
    return tags


def _one_loss(row: Any) -> Loss:
    losses = losses_of(as_rows(row, ("id", "context", "question", "model", "prediction")))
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
