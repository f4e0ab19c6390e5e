"""Changes to a store's categories, for the widgets that offer them."""

from collections.abc import Callable
from functools import partial
from typing import Any

from qa_lab.core.messages import InputError, counted
from qa_lab.tags.state import State as Stored
from qa_lab.tags.store import TagStore
from qa_lab.views.panel.panel import State

Action = Callable[..., str | None]


class Editor:
    """It runs a widget's actions and its own. Each returns a line that says what it did, or sets a question first."""

    def __init__(self, store: TagStore, by: str) -> None:
        self._store, self._by = store, by
        self._status = ""
        self._question: State | None = None

    def actions(self, **widgets_own: Action) -> dict[str, Action]:
        own: dict[str, Action] = {
            "add": self._add,
            "rename": self._rename,
            "remove": self._remove,
            "cancel": lambda: "",
        }
        return {name: partial(self._run, action) for name, action in (own | widgets_own).items()}

    def state(self, stored: Stored) -> State:
        step = stored.last_step(self._by)
        return {"status": self._status, "question": self._question, "to_undo": step.what if step else ""}

    def _run(self, action: Action, **values: Any) -> None:
        self._status, self._question = "", None  # even if the action fails
        self._status = action(**values) or ""

    def _add(self, name: str, definition: str, confirmed: bool = False) -> str:
        existing = self._store.state().existing(name)
        if existing and not definition.strip():
            raise InputError(f"There is already a category called {existing}. To reword it, give a new definition.")
        if existing and not confirmed:
            text = f"There is already a category called “{existing}”. Replace its definition?"
            return self._ask(text, "Replace", "add", name=existing, definition=definition)
        self._store.add_category(name, definition, self._by)
        return f"Reworded {existing}" if existing else f"Added {name.strip()}"

    def _rename(self, old: str, new: str, confirmed: bool = False) -> str:
        if new.strip() == old:
            raise InputError(f"The category is already called {old}")
        stored = self._store.state()
        merges = (target := stored.existing(new)) not in (None, old)
        if merges and not confirmed:
            moved = counted(stored.tags_in(old), "tag")
            text = f"Merge “{old}” into “{target}”? That moves {moved} in this store, whoever made them."
            return self._ask(text, "Merge", "rename", old=old, new=target)
        self._store.rename_category(old, new, self._by)
        return f"Merged {old} into {target}" if merges else f"Renamed {old} to {new.strip()}"

    def _remove(self, name: str) -> str:
        self._store.remove_category(name, self._by)
        return f"Removed {name}"

    def _ask(self, text: str, label: str, action: str, **values: Any) -> str:
        self._question = {"text": text, "label": label, "action": action, "values": values | {"confirmed": True}}
        return ""
