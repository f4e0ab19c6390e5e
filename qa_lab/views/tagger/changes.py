"""What one person changes in a tag store from one tagger, and how each change is undone."""

from collections.abc import Callable
from functools import partial
from typing import Any, NamedTuple

from qa_lab.core.messages import InputError, counted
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
        self.question: dict[str, Any] | None = None  # asked before anything is replaced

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

    def add(self, name: str, definition: str, confirmed: bool = False) -> str:
        """Like `rename`, it returns a line that says what it did, or sets `question` and does nothing yet."""
        if not (existing := self._store.state().existing(name)):
            self._store.add_category(name, definition, self._by)
            return f"Added {name.strip()}"
        if not definition.strip():
            raise InputError(f"There is already a category called {existing}. To reword it, give a new definition.")
        if not confirmed:
            text = f"There is already a category called “{existing}”. Replace its definition?"
            return self._ask(text, "Replace", "add", name=existing, definition=definition)
        reword, before = partial(self._store.add_category, existing, by=self._by), self._store.categories[existing]
        reword(definition)
        if before:
            self._keep(
                "rewording", None, partial(reword, before), lambda: self._store.categories.get(existing) == definition
            )
        return f"Reworded {existing}"

    def rename(self, old: str, new: str, confirmed: bool = False) -> str:
        state = self._store.state()
        if new.strip() == old:
            raise InputError(f"The category is already called {old}")
        merges = (target := state.existing(new)) not in (None, old)
        if merges and not confirmed:
            moved = counted(sum(tag.category == old for tags in state.tags.values() for tag in tags.values()), "tag")
            text = f"Merge “{old}” into “{target}”? That moves {moved} in this store, whoever's they are."
            return self._ask(text, "Merge", "rename", old=old, new=target)
        self._store.rename_category(old, new, self._by)
        rename, undo = self._latest_rename(), partial(self._store.undo_rename, self._by)
        self._keep("merge" if merges else "rename", None, undo, lambda: self._latest_rename() == rename)
        return f"Merged {old} into {target}" if merges else f"Renamed {old} to {new.strip()}"

    def undo(self) -> Change:
        change = self.done[-1]
        if not change.still_stands():
            self.done.pop()
            raise InputError(f"The {change.what} was not undone, as it has since been changed somewhere else.")
        change.undo()
        return self.done.pop()

    def note_on(self, position: int) -> str:
        return self._store.state().latest_on(self._worklist.keys[position], self._by).note

    def _answer_on(self, position: int) -> str:
        return self._store.state().latest_on(self._worklist.keys[position], self._by, self._action).category

    def _current(self, answer: str) -> str:
        """A category may have been renamed since it was shown or saved."""
        return answer if self._action == "check" else self._store.state().current_name(answer)

    def _latest_rename(self) -> list[str]:
        return [rename.event.uid for rename in self._store.state().renames if rename.event.by == self._by][-1:]

    def _ask(self, text: str, label: str, action: str, **values: Any) -> str:
        self.question = {"text": text, "label": label, "action": action, "values": values | {"confirmed": True}}
        return ""

    def _keep(self, what: str, position: int | None, undo: Callable[[], None], stands: Callable[[], bool]) -> None:
        self.done.append(Change(what, position, undo, stands))
