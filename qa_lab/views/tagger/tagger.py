"""Tag one loss at a time."""

from collections.abc import Callable
from typing import Any

import pandas as pd

from qa_lab.core.messages import InputError, counted
from qa_lab.core.protocol import Explainer, as_explainer
from qa_lab.results import roles
from qa_lab.results.rows import as_rows
from qa_lab.results.sampling import shuffled
from qa_lab.tags.events import Event, losses_of
from qa_lab.tags.shares import current_tags, share_table, suggest, tags_needed
from qa_lab.tags.store import TagStore, person
from qa_lab.views.assets import render, styles
from qa_lab.views.attention.view import AttentionView
from qa_lab.views.cards.cards import card
from qa_lab.views.panel.panel import Panel, State, View

DRAW_SIZE = 25
CATEGORY_KEYS = "1234567890qwertyiopdfgjklzxcv"  # the letters that no other action uses


class Tagger(View):
    """A keyboard-driven tagger. Every tag is on disk before the next loss appears.

    `by` names the person. With `model`, a key shows its attention. With `pool`, the results table that
    `losses` was sampled from under `seed`, a key draws more. `blind` hides suggestions and others' tags.
    """

    def __init__(
        self,
        losses: pd.DataFrame,
        tags: TagStore,
        *,
        by: str | None = None,
        model: Explainer | None = None,
        pool: pd.DataFrame | None = None,
        seed: int = 0,
        blind: bool = False,
    ) -> None:
        if not isinstance(tags, TagStore):
            raise InputError(f'Expected a tag store, such as qa.TagStore("tags.db"). Received: {tags!r}')
        self.losses = as_rows(losses)
        self._store, self._by, self._model = tags, person(by), None if model is None else as_explainer(model)
        self._keys = losses_of(self.losses)
        self._reserve = self.losses.head(0)
        if pool is not None:
            undrawn = roles.losses(as_rows(pool))
            self._reserve = shuffled(undrawn[~undrawn["id"].isin(self.losses["id"])], seed)
        while any(current_tags(losses_of(self._reserve.head(DRAW_SIZE)), tags.state(), self._by)):
            self._draw_more()  # what was drawn and worked on before a restart
        self._options: dict[str, Any] = {"blind": blind, "review": "", "margin": 0.1}
        self._undo: list[tuple[int, Event | None]] = []
        self._attention: AttentionView | None = None
        self._status, self._position = "", -1
        self._skip()
        self._position = max(self._position, 0)
        actions: dict[str, Callable[..., Any]] = {
            "tag": self._tag,
            "note": self._note,
            "move": self._move,
            "skip": self._skip,
            "undo": self._take_back,
            "more": self._more,
            "set": self._set,
            "attention": self._toggle_attention,
            "add": tags.add_category,
            "rename": tags.rename_category,
        }
        self._panel = Panel("tagger", self._state, actions)
        super().__init__([self._panel])

    def __repr__(self) -> str:
        return f"<Tagger: {counted(len(self.losses), 'loss')}, {sum(map(bool, self._tags()))} tagged>"

    def _static(self) -> dict[str, Any]:
        categories = render("tagger/categories.html", categories=self._store.categories)
        return {"text/html": f"<style>{styles()}</style>{self._panel.state['card']}{categories}"}

    def _tags(self) -> list[Event | None]:
        return current_tags(self._keys, self._store.state(), self._by)

    def _people(self, position: int) -> dict[str, Event]:
        return self._store.state().tags.get(self._keys[position], {}) if self._keys else {}

    def _write(self, position: int, category: str | None, note: str) -> None:
        before = self._people(position).get(self._by)
        self._store.tag(self.losses.iloc[position], category or None, note, self._by)
        self._undo.append((position, before))

    def _tag(self, position: int, category: str | None, note: str) -> None:
        self._write(position, category, note)
        self._status = f"Saved: loss {position + 1} is {category or 'untagged'}"
        self._position = position
        if category:
            self._move(1) if self._options["review"] or all(self._tags()) else self._skip()

    def _note(self, position: int, note: str) -> None:
        mine = self._people(position).get(self._by)
        self._write(position, mine and mine.category, note)
        self._status = f"Saved the note on loss {position + 1}"

    def _take_back(self) -> None:
        if self._undo:
            position, before = self._undo[-1]
            category = before and self._store.state().current_name(before.category)
            self._store.tag(self.losses.iloc[position], category or None, before.note if before else "", self._by)
            self._position, self._status = self._undo.pop()[0], f"Undid the change to loss {position + 1}"

    def _under_review(self, tags: list[Event | None]) -> list[int]:
        review = self._options["review"]
        return [position for position, tag in enumerate(tags) if not review or (tag and tag.category == review)]

    def _move(self, step: int) -> None:
        ahead = [position for position in self._under_review(self._tags()) if (position - self._position) * step > 0]
        self._position = min(ahead, key=lambda position: position * step, default=self._position)

    def _skip(self) -> None:
        """Go to the next untagged loss, wrapping round to those skipped earlier."""
        untagged = [position for position, tag in enumerate(self._tags()) if not tag]
        later = [position for position in untagged if position > self._position]
        self._position, self._options["review"] = (later or untagged or [self._position])[0], ""

    def _draw_more(self) -> None:
        drawn, self._reserve = self._reserve.iloc[:DRAW_SIZE], self._reserve.iloc[DRAW_SIZE:]
        self.losses, self._keys = pd.concat([self.losses, drawn]), self._keys + losses_of(drawn)

    def _more(self) -> None:
        before = len(self.losses)
        self._draw_more()
        self._status, self._position = f"Drew {len(self.losses) - before} more", max(before - 1, 0)
        self._skip()

    def _set(self, **options: Any) -> None:
        self._options |= options
        if options.get("review"):
            self._position = next(iter(self._under_review(self._tags())), self._position)

    def _toggle_attention(self) -> None:
        if self._attention is not None:
            self._attention, self.children = None, (self._panel,)
        elif self._model is not None:
            self._attention = AttentionView(self._model, self.losses.iloc[self._position])
            self.children = (self._panel, self._attention)

    def _state(self) -> State:
        tags, store, options = self._tags(), self._store.state(), self._options
        options["review"] = store.current_name(options["review"])
        row = self.losses.iloc[self._position] if self._keys else None
        if self._attention is not None:
            self._attention._show(row)
        people, shares = self._people(self._position), share_table(tags, store)
        mine, suggestion = people.get(self._by), None if row is None or options["blind"] else suggest(row)
        keys = dict(zip(store.categories, CATEGORY_KEYS, strict=False))
        return options | {
            "card": render("cards/cards.html", cards=[] if row is None else [card(row)]),
            "position": self._position,
            "total": len(tags),
            "tagged": int(shares["n"].sum()),
            "by": self._by,
            "category": mine.category if mine else "",
            "note": mine.note if mine else "",
            "others": [
                [by, tag.category, tag.note]
                for by, tag in people.items()
                if by != self._by and tag.category and not options["blind"]
            ],
            "suggestion": suggestion and [store.current_name(suggestion[0]), suggestion[1]],
            "categories": [
                {"name": name, "key": keys.get(name), "definition": store.categories[name], **share}
                for name, share in shares.astype(object).where(shares.notna(), None).to_dict("index").items()
            ],
            "needed": tags_needed(shares["n"].tolist(), options["margin"]),
            "status": self._status,
            "can": {
                "undo": bool(self._undo),
                "more": not self._reserve.empty,
                "attention": self._model is not None and row is not None,
            },
            "attention": self._attention is not None,
        }
