"""Adding, renaming and merging categories, asking first wherever something would be replaced."""

from typing import Any

from qa_lab.core.messages import InputError, counted
from qa_lab.tags.store import TagStore
from qa_lab.views.tagger.changes import Changes


class CategoryEditor:
    """Each action returns a line that says what it did, or sets `question` and does nothing yet."""

    def __init__(self, store: TagStore, changes: Changes) -> None:
        self._store, self._changes = store, changes
        self.question: dict[str, Any] | None = None

    def add(self, name: str, definition: str, confirmed: bool = False) -> str:
        existing = self._store.state().existing(name)
        if existing and not definition.strip():
            raise InputError(f"There is already a category called {existing}. To reword it, give a new definition.")
        if existing and not confirmed:
            text = f"There is already a category called “{existing}”. Replace its definition?"
            return self._ask(text, "Replace", "add", name=existing, definition=definition)
        self._changes.define(existing or name, definition)
        return f"Reworded {existing}" if existing else f"Added {name.strip()}"

    def rename(self, old: str, new: str, confirmed: bool = False) -> str:
        state = self._store.state()
        if new.strip() == old:
            raise InputError(f"The category is already called {old}")
        if (target := state.existing(new)) in (None, old):
            self._changes.rename(old, new, merges=False)
            return f"Renamed {old} to {new.strip()}"
        if not confirmed:
            moved = sum(tag.category == old for people in state.tags.values() for tag in people.values())
            text = (
                f"Merge “{old}” into “{target}”? That moves {counted(moved, 'tag')} in this store, whoever's they are."
            )
            return self._ask(text, "Merge", "rename", old=old, new=target)
        self._changes.rename(old, new, merges=True)
        return f"Merged {old} into {target}"

    def _ask(self, text: str, label: str, action: str, **values: Any) -> str:
        self.question = {"text": text, "label": label, "action": action, "values": values | {"confirmed": True}}
        return ""
