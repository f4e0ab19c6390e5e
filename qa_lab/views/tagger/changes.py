"""What one person changes in a tag store from one tagger, and how each change is undone."""

from collections.abc import Callable
from typing import NamedTuple

from qa_lab.core.messages import InputError
from qa_lab.tags.events import RIGHT
from qa_lab.tags.store import TagStore
from qa_lab.views.tagger.worklist import Worklist


class Change(NamedTuple):
    what: str
    position: int | None  # None for a change to the categories
    undo: Callable[[], None]
    still_stands: Callable[[], bool]  # another tagger may have changed the same thing since


class Changes:
    """`action` is "tag" or "check". A person's answer is a category, or right or wrong; empty is none."""

    def __init__(self, store: TagStore, by: str, action: str, worklist: Worklist) -> None:
        self._store, self._by, self._action, self._worklist = store, by, action, worklist
        self.done: list[Change] = []

    def answer(self, position: int, answer: str) -> None:
        row, before = self._worklist.rows.iloc[position], self._answer_on(position)

        def write(answer: str) -> None:
            if self._action == "check":
                self._store.check(row, answer == RIGHT if answer else None, self._by)
            else:
                self._store.tag(row, self._current(answer) or None, None, self._by)

        write(answer)
        self._keep(
            self._action, position, lambda: write(before), lambda: self._answer_on(position) == self._current(answer)
        )

    def note(self, position: int, note: str, seen: str) -> None:
        """Replace the note that the person saw. One written elsewhere since is kept, in front of theirs."""
        row, before = self._worklist.rows.iloc[position], self.note_on(position)
        if before != seen and before not in note:
            note = f"{before} / {note}" if note else before
        self._store.note(row, note, self._by)
        self._keep(
            "note", position, lambda: self._store.note(row, before, self._by), lambda: self.note_on(position) == note
        )

    def define(self, name: str, definition: str) -> None:
        before = self._store.categories.get(name)
        self._store.add_category(name, definition, self._by)
        if before:
            self._keep(
                "rewording",
                None,
                lambda: self._store.add_category(name, before, self._by),
                lambda: self._store.categories.get(name) == definition,
            )

    def rename(self, old: str, new: str, *, merges: bool) -> None:
        self._store.rename_category(old, new, self._by)
        rename = self._latest_rename()
        self._keep(
            "merge" if merges else "rename",
            None,
            lambda: self._store.undo_rename(self._by),
            lambda: self._latest_rename() == rename,
        )

    def undo(self) -> Change:
        change = self.done[-1]
        if not change.still_stands():
            self.done.pop()
            raise InputError(f"The {change.what} was not undone, as it has since been changed somewhere else.")
        change.undo()
        return self.done.pop()

    def note_on(self, position: int) -> str:
        tag = self._store.state().tags.get(self._worklist.keys[position], {}).get(self._by)
        return tag.note if tag else ""

    def _answer_on(self, position: int) -> str:
        event = self._store.state().judgements(self._action).get(self._worklist.keys[position], {}).get(self._by)
        return event.category if event else ""

    def _current(self, answer: str) -> str:
        """A category may have been renamed since it was shown or saved."""
        return answer if self._action == "check" else self._store.state().current_name(answer)

    def _latest_rename(self) -> list[str]:
        return [rename.event.uid for rename in self._store.state().renames if rename.event.by == self._by][-1:]

    def _keep(self, what: str, position: int | None, undo: Callable[[], None], stands: Callable[[], bool]) -> None:
        self.done.append(Change(what, position, undo, stands))
