"""Sort one person's notes into categories."""

from collections import Counter
from collections.abc import Sequence
from functools import lru_cache
from typing import Any

import pandas as pd

from qa_lab.core.folders import PathLike
from qa_lab.core.messages import counted
from qa_lab.results.rows import as_rows, by_system
from qa_lab.tags.events import Event, Loss, losses_of
from qa_lab.tags.notes import in_groups, likeness, likest_first
from qa_lab.tags.shares import pool_of, saturation_in_words, tally
from qa_lab.tags.state import State as Stored
from qa_lab.tags.store import TagStore, person, store_to_tag_in
from qa_lab.views.assets import render, styles
from qa_lab.views.cards.cards import cards_html, columns_to_show
from qa_lab.views.cards.marking import TIGHT
from qa_lab.views.panel.panel import Panel, State, View
from qa_lab.views.tagger.choices import choices
from qa_lab.views.tagger.editor import Editor


class NoteBoard(View):
    """All of a person's notes on these rows, with like ones together. Select some, and give them a category.

    `by` names the person, and `columns` names further columns to show when a note's loss is opened.
    """

    def __init__(
        self, results: pd.DataFrame, tags: TagStore | PathLike, *, by: str | None = None, columns: Any = None
    ) -> None:
        self._rows, self._store, self._by = as_rows(results), store_to_tag_in(tags), person(by)
        self._columns = columns_to_show(self._rows, columns)
        self._first_rows: dict[Loss, int] = {}  # samples that give one answer share a note
        for position, loss in enumerate(losses_of(self._rows)):
            self._first_rows.setdefault(loss, position)
        self._pools = {name: pool_of(rows) for name, rows in by_system(self._rows).items()}
        self._likeness, self._editor = lru_cache(1)(likeness), Editor(self._store, self._by)
        self._chosen: dict[str, Any] = {"in_hand": "", "opened": None}  # a category, and the position of a note
        self._store.state_for(self._rows)
        actions = self._editor.actions(sort=self._sort, set=self._chosen.update, undo=self._undo)
        self._panel = Panel("board", self._state, actions)
        super().__init__([self._panel])

    def __repr__(self) -> str:
        notes = self._notes(self._store.state()).values()
        return f"<NoteBoard: {counted(len(notes), 'note')}, {sum(bool(note.category) for note in notes)} sorted>"

    def _static(self) -> dict[str, Any]:
        still = render("board/still.html", notes=self._notes(self._store.state()).values())
        return {"text/html": f"<style>{styles()}</style>{still}"}

    def _notes(self, stored: Stored) -> dict[int, Event]:
        """By the position of each loss's first row."""
        work = zip(self._first_rows.values(), stored.work_on(self._first_rows, self._by), strict=True)
        return {position: event for position, event in work if event.note.strip()}

    def _sort(self, positions: Sequence[int], category: str | None, definition: str = "") -> str:
        """A category that doesn't exist is made in the same step."""
        rows, notes = self._rows.iloc[list(positions)], counted(len(positions), "note")
        if category is None:
            self._store.tag(rows, None, by=self._by)
            return f"Took the category off {notes}"
        is_new = not self._store.state().existing(category)
        self._store.add_category(category, definition * is_new, self._by, rows=rows if positions else None)
        self._chosen["in_hand"] = name = self._store.state().existing(category)
        return f"Put {notes} in {name}"

    def _undo(self) -> str:
        return f"Undid the {self._store.undo(self._by)}"

    def _sections(self, stored: Stored, notes: dict[int, Event]) -> list[State]:
        """The leftovers, and then each category's notes."""
        positions, alike = list(notes), self._likeness(tuple(note.note for note in notes.values()))
        members: dict[str, list[int]] = {name: [] for name in ("", *stored.categories)}
        for at, note in enumerate(notes.values()):
            members[note.category].append(at)
        groups = {name: [own] for name, own in members.items() if own}
        if left := members[""]:
            held = members[in_hand] if (in_hand := self._chosen["in_hand"]) else []
            groups[""] = [likest_first(alike, left, held)] if held else in_groups(alike, left)
        return [{"name": name, "groups": [[positions[at] for at in g] for g in own]} for name, own in groups.items()]

    def _state(self) -> State:
        stored = self._store.state()
        notes = self._notes(stored)
        if self._chosen["in_hand"] not in stored.categories:
            self._chosen["in_hand"] = ""
        questions, is_stack = self._rows["question"], len(self._pools) > 1
        lines = {name: saturation_in_words(tally(pool, stored, self._by)) for name, pool in self._pools.items()}
        opened = None if self._chosen["opened"] is None else self._rows.iloc[[self._chosen["opened"]]]
        return self._chosen | {
            **self._editor.state(stored),
            "by": self._by,
            "notes": {
                str(at): [note.note, f"{note.model}: " * is_stack + questions.iloc[at]] for at, note in notes.items()
            },
            "sections": self._sections(stored, notes),
            "categories": choices(stored.categories, Counter(note.category for note in notes.values())),
            "card": "" if opened is None else cards_html(opened, columns=self._columns, folding=TIGHT),
            "saturation": " ".join(f"{name}: " * is_stack + line for name, line in lines.items() if line),
        }
