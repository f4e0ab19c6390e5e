"""People's judgements of answers, kept safe in a SQLite file."""

import getpass
import os
import uuid
from collections.abc import Mapping, Sequence
from datetime import UTC, datetime, timedelta
from functools import cache
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from qa_lab.core import roles
from qa_lab.core.folders import PathLike, in_home, to_read
from qa_lab.core.messages import InputError, counted, notice, require_choice, some_of
from qa_lab.formats.columns import as_text
from qa_lab.results.rows import as_rows
from qa_lab.results.sampling import Draw
from qa_lab.tags.database import TagDatabase
from qa_lab.tags.events import CHECKS, FIRST_FIELDS, LOSS_COLUMNS, Event, Loss, check_of, losses_of, unused
from qa_lab.tags.exports import filed, read_events, write_events
from qa_lab.tags.state import State


def person(by: str | None) -> str:
    return by or getpass.getuser()


class TagStore:
    """An append-only SQLite file of tags. A relative path is under QA_LAB_HOME.

    A new store starts with `categories`, a dict of names and definitions, or else with the paper's.
    Wherever a method writes, `by` names the person, and defaults to the login name. Each call is one step to undo.
    A tag belongs to the person, the question's id, text and passage, the system's name, and its prediction. The passage
    is the dataset's own, so a change of retriever keeps the tags on unchanged answers. Kernels may share a local store.
    """

    def __init__(self, path: PathLike = "tags.db", categories: Mapping[str, str] | None = None) -> None:
        self._database, self._state = TagDatabase(in_home(path)), State()
        self.path = to_read(path)  # the same file, with a notice if the working folder has another of that name
        self._applied: list[Event] = []
        if categories is not None:
            self._start_with(categories)

    def __repr__(self) -> str:
        return f"<TagStore {self.path.name}: {counted(self.to_frame()['category'].ne('').sum(), 'tag')}>"

    @property
    def categories(self) -> dict[str, str]:
        """Each category's definition."""
        return self.state().categories

    def tag(self, row: Any, category: str | None, note: str | None = None, by: str | None = None) -> None:
        """Judge one row or several, of a results table or of `to_frame`. `category=None` clears the tag.

        Each row keeps its note, unless `note` is given.
        """
        state = self.state()
        name = "" if category is None else self._known(state, category, "the category (add_category makes new ones)")
        self._append(_tags(state, row, name, state.keys_of(name)[0] if name else "", note, person(by)), person(by))

    def note(self, row: Any, note: str, by: str | None = None) -> None:
        """Write a note on one row or several, and leave their categories as they are."""
        self._append(_on_each(row, "note", note=note), person(by))

    def check(self, row: Any, right: bool | None, by: str | None = None) -> None:
        """Say whether the answer in one row, or in several, is right; None clears that. Categories stay as they are.

        Where grounding is the row's verdict, this says whether all of it is supported, which is kept apart.
        """
        if not (right is None or isinstance(right, bool | np.bool_)):
            raise InputError(f"Expected True for a right answer, False for a wrong one, or None. Received: {right!r}")
        yes, no = CHECKS[action := check_of(as_rows(row, ()))]
        verdict = "" if right is None else yes if right else no
        self._append(_on_each(row, action, category=verdict), person(by))

    def add_category(self, name: str, definition: str = "", by: str | None = None, *, rows: Any = None) -> None:
        """Add a category, and give it to any `rows`. If it exists, in any letter case, a definition rewords it."""
        state = self.state()
        existing = state.existing(name := _category_name(name))
        name, key = existing or name, state.keys_of(existing)[0] if existing else unused(name.casefold(), state.names)
        is_news = not existing or definition.strip() not in ("", state.categories[existing])
        defined = [Event(action="define", note=definition).about(name, key)] * is_news
        self._append(defined + ([] if rows is None else _tags(state, rows, name, key, None, person(by))), person(by))

    def rename_category(self, old: str, new: str, by: str | None = None) -> None:
        """Rename a category. If `new` exists, in any letter case, the two are merged. Everyone's tags follow."""
        state = self.state()
        old, new = self._known(state, old), _category_name(new)
        rename = Event(action="rename", note=new)
        if (existing := state.existing(new)) and existing != old:
            rename = rename._replace(note=existing, merged_into=state.keys_of(existing)[0])
        self._append([rename.about(old, key) for key in state.keys_of(old) if new != old], person(by))

    def remove_category(self, name: str, by: str | None = None) -> None:
        """Remove a category that nobody's tag has."""
        state = self.state()
        if used := state.tags_in(name := self._known(state, name)):
            raise InputError(f"{name} has {counted(used, 'tag')}. Merge it into another, or move them first.")
        self._append([Event(action="remove").about(name, key) for key in state.keys_of(name)], person(by))

    def undo(self, by: str | None = None) -> str:
        """Take back the last thing that the person did, or the last import, and return what that was."""
        return self._take_back(person(by), [], "nothing")

    def undo_rename(self, by: str | None = None) -> None:
        """Take back the person's latest rename or merge, whatever they have done since."""
        self._take_back(person(by), ["rename"], "no rename or merge")

    def to_frame(self) -> pd.DataFrame:
        """The current tags: one for each loss and person. A note on an untagged loss has an empty category."""
        tags = (tag for people in self.state().judgements["tag"].values() for tag in people.values())
        frame = _frame(sorted((tag for tag in tags if tag.says_something), key=Event.order))
        return frame[["id", "model", "category", "note", "by", "time", "prediction", "content", "question"]]

    def history(self) -> pd.DataFrame:
        """Everything that was ever done, oldest first."""
        return _frame(self.state().history)[[*FIRST_FIELDS, "question", "draw"]]

    def export(self, path: PathLike) -> None:
        """Write the whole history to a `.csv` or `.jsonl` file. It replaces only an export that it wholly contains."""
        write_events(self.state().history, in_home(path))

    def import_file(
        self, path: PathLike, *, under: str | Mapping[str, str] | None = None, mine: bool = False, preview: bool = False
    ) -> int:
        """Add an exported history to this one, say what that changes, and return the number of new events.

        The file's people are kept apart from this store's, unless `mine` says that it is yours, from another machine.
        `under` names its sender, as in `"sam"` or `{"me": "sam"}`. Categories are shared, so its renames and merges
        apply to everyone's tags, though its definitions never replace yours. `preview` changes nothing.
        """
        before, path, now = self.state(), to_read(path), self._now()
        known = {event.uid: event for event in before.history}
        events, advice = filed(read_events(path, known), known, path, under=under, mine=mine)
        events = [event._replace(arrival=now) for event in events]
        changed = "; ".join(State([*self._applied, *events]).changes_since(before)) or "changes no tag or category"
        if events and not preview:
            self._database.append(events)
        opening = "Nothing was imported, as this is a preview. " if preview else ""
        notice(" ".join([f"{opening}Importing {path.name} {changed}.", *advice]))
        return sum(event.uid not in known for event in events)

    def state(self) -> State:
        """The state, brought up to date with whatever any kernel has written."""
        log, seen = self._database.read(self._applied), len(self._applied)
        if log[:seen] != self._applied or not all(map(self._state.add, log[seen:])):
            self._state = State(log)
        self._applied = log
        return self._state

    def state_for(self, rows: pd.DataFrame) -> State:
        """The state, with a notice if these answers were judged only under another system's name."""
        state = self.state()
        for ours in set(rows["model"].unique()) - state.systems() if state.systems() else ():
            losses = losses_of(rows[rows["model"].eq(ours)])
            for theirs in sorted(state.systems()):
                if state.people_on([loss._replace(model=theirs) for loss in losses], ("tag", "check")):
                    _point_to_name(self.path, theirs, ours)
        return state

    def _start_with(self, categories: Mapping[str, str]) -> None:
        names = [_category_name(name).casefold() for name in categories] if isinstance(categories, Mapping) else None
        if names is None or len(set(names)) < len(names):
            raise InputError(
                f"Expected categories as a dict of distinct names and definitions. Received: {categories!r:.80}"
            )
        defined = [Event(action="define", category=name.strip(), note=text) for name, text in categories.items()]
        if not (state := self.state()).log:
            self._append([Event(action="start"), *defined], by="")  # nobody's, so that nobody undoes it
        elif any(event.key not in state.names for event in defined) or (state.has_papers and not defined):
            notice(
                f"{self.path.name} is in use, so it keeps its categories ({some_of(state.categories) or 'none'}). "
                "To have others, name a new file, or call add_category and remove_category."
            )

    def _known(self, state: State, category: str, what: str = "the category") -> str:
        if not state.categories:
            raise InputError(f"{self.path.name} has no categories yet. add_category({category!r}) makes that one.")
        name = state.existing(str(category)) or category
        require_choice(what, name, state.categories)
        return name

    def _take_back(self, by: str, actions: Sequence[str], nothing: str) -> str:
        if not (step := self.state().last_step(by, actions)):
            raise InputError(f"There is {nothing} by {by} to undo")
        self._append([Event(action="undo", id=step.id)], by)
        return step.what

    def _now(self) -> str:
        """Later than all that is stored, so that a clock that is behind can't make a new tag lose to an old one."""
        now, latest = datetime.now(UTC), self.state().latest
        if latest:
            now = max(now, datetime.fromisoformat(latest) + timedelta(microseconds=1))
        return now.isoformat(timespec="microseconds")

    def _append(self, events: Sequence[Event], by: str) -> None:
        step, now = uuid.uuid4(), self._now()
        events = [event._replace(uid=f"{step}/{at:06}", time=now, by=by) for at, event in enumerate(events)]
        if events:
            self._database.append([Event._make(as_text(field, "tag") for field in event) for event in events])


def as_store(tags: Any) -> TagStore:
    """A store that is given as itself, or as the path of one that exists."""
    if isinstance(tags, str | os.PathLike):
        if not (path := to_read(tags)).is_file():
            raise InputError(f"There is no tag store at {path}")
        return TagStore(path)
    if not isinstance(tags, TagStore):
        raise InputError(f'Expected a tag store, such as qa.TagStore("tags.db"). Received: {tags!r:.80}')
    return tags


def store_to_tag_in(tags: TagStore | PathLike) -> TagStore:
    """A path at which there is no store yet starts one."""
    return TagStore(tags) if isinstance(tags, str | os.PathLike) else as_store(tags)


@cache  # so that it is said once
def _point_to_name(store: Path, theirs: str, ours: str) -> None:
    notice(
        f"{store.name} has no tags on {ours!r}, but has some on the same answers under the name {theirs!r}. If that "
        f"is this system, give qa.evaluate name={theirs!r}, or qa-lab report --name {theirs!r}, to bring them back."
    )


def _tags(state: State, rows: Any, name: str, key: str, note: str | None, by: str) -> list[Event]:
    tags = _on_each(rows, "tag")
    earlier = state.work_on(map(Event.loss, tags), by)
    return [
        tag.about(name, key)._replace(note=old.note if note is None else note)
        for tag, old in zip(tags, earlier, strict=True)
    ]


def _on_each(given: Any, action: str, **fields: str) -> list[Event]:
    """An event on each distinct loss in the rows, with the draw that its row came from."""
    rows = as_rows(given, ())
    rows = as_rows(rows, [name for name in LOSS_COLUMNS if name != "context" or "content" not in rows.columns])
    if rows.empty:
        raise InputError("Expected at least one row, such as losses.iloc[0]. Received: none")
    events: dict[Loss, Event] = {}
    for loss, row in zip(losses_of(rows, action), roles.records(rows, ["question", roles.DRAW]), strict=True):
        draw = Draw.from_text(text).to_text() if isinstance(text := row.get(roles.DRAW), str) else ""
        events.setdefault(loss, Event(action=action, question=row["question"], draw=draw, **loss._asdict(), **fields))
    return list(events.values())


def _category_name(name: str) -> str:
    if not (isinstance(name, str) and name.strip()):
        raise InputError(f"Expected a name for the category. Received: {name!r}")
    return name.strip()


def _frame(events: Sequence[Event]) -> pd.DataFrame:
    frame = pd.DataFrame(events, columns=Event._fields)
    return frame.assign(time=pd.to_datetime(frame["time"], utc=True, format="ISO8601"))
