"""Tag one loss at a time, or check one answer at a time."""

import os
from collections import Counter
from collections.abc import Callable
from functools import partial
from typing import Any

import pandas as pd

from qa_lab.core import roles
from qa_lab.core.folders import PathLike, in_home
from qa_lab.core.messages import counted
from qa_lab.core.protocol import Explainer, as_explainer
from qa_lab.probes.challenge_set import add_to_challenge_set
from qa_lab.results.rows import as_rows
from qa_lab.results.text_read import text_read
from qa_lab.tags.events import Loss
from qa_lab.tags.shares import current_tags
from qa_lab.tags.store import TagStore, as_store, person
from qa_lab.views.assets import render, styles
from qa_lab.views.attention.view import AttentionView
from qa_lab.views.cards.cards import cards_html, verdict_on
from qa_lab.views.panel.panel import Panel, State, View
from qa_lab.views.tagger.changes import Changes
from qa_lab.views.tagger.choices import CHECKS, choices, suggest, tally
from qa_lab.views.tagger.worklist import Worklist


def store_to_tag_in(tags: TagStore | PathLike) -> TagStore:
    """A path at which there is no store yet starts one."""
    return TagStore(tags) if isinstance(tags, str | os.PathLike) else as_store(tags)


class Tagger(View):
    """A keyboard-driven tagger. Every tag is on disk before the next loss appears.

    `by` names the person. With `model`, a key shows its attention. With `pool`, the results table that
    `losses` was sampled from under `seed`, a key draws more. `blind` hides suggestions and others' tags.
    `check` asks only whether each answer is right, and hides any verdict until the person has said.
    A key adds a row to the dataset file `challenge_set`. `title` says what the rows are.
    """

    def __init__(
        self,
        losses: pd.DataFrame,
        tags: TagStore | PathLike,
        *,
        by: str | None = None,
        model: Explainer | None = None,
        pool: pd.DataFrame | None = None,
        seed: int = 0,
        blind: bool = False,
        check: bool = False,
        challenge_set: PathLike = "challenge.jsonl",
        title: str = "",
    ) -> None:
        rows = as_rows(losses)
        self._store, self._by, self._title = store_to_tag_in(tags), person(by), title
        self._model, self._challenge_set = None if model is None else as_explainer(model), in_home(challenge_set)
        self._check, self._action = check, "check" if check else "tag"
        self._noun = "loss" if roles.is_loss(rows).all() and not check else "answer"
        self._worklist = Worklist(rows, None if pool is None else as_rows(pool), seed, check=check)
        self._worklist.draw_again(self._worked_on())
        self._changes = Changes(self._store, self._by, self._action, self._worklist)
        self._options: dict[str, Any] = {"blind": blind, "review": "", "margin": 0.1}
        self._attention: AttentionView | None = None
        self._status, self._position = "", next(iter(self._unanswered()), 0)
        actions: dict[str, Callable[..., str | None]] = {
            "tag": self._answer,
            "note": self._note,
            "move": self._move,
            "skip": self._skip,
            "undo": self._undo,
            "more": self._draw_more,
            "set": self._set,
            "attention": self._toggle_attention,
            "challenge": self._add_to_challenge_set,
            "add": self._changes.add,
            "rename": self._changes.rename,
        }
        self._panel = Panel("tagger", self._state, {name: partial(self._do, act) for name, act in actions.items()})
        super().__init__([self._panel])

    @property
    def losses(self) -> pd.DataFrame:
        """The rows that were given, and any that were drawn since."""
        return self._worklist.rows

    def __repr__(self) -> str:
        done = len(self._worklist) - len(self._unanswered())
        return f"<Tagger: {counted(len(self._worklist), self._noun)}, {done} {'checked' if self._check else 'tagged'}>"

    def _static(self) -> dict[str, Any]:
        keys = render("tagger/categories.html", action=self._action, categories=self._definitions())
        return {"text/html": f"<style>{styles()}</style>{self._panel.state['card']}{keys}"}

    def _definitions(self) -> dict[str, str]:
        return CHECKS if self._check else self._store.categories

    def _answers(self) -> list[str]:
        events = current_tags(self._worklist.keys, self._store.state(), self._by, self._action)
        return [event.category if event else "" for event in events]

    def _unanswered(self) -> list[int]:
        return [position for position, answer in enumerate(self._answers()) if not answer]

    def _under_review(self, answers: list[str]) -> list[int]:
        return [position for position, answer in enumerate(answers) if self._options["review"] in ("", answer)]

    def _worked_on(self) -> Callable[[Loss], bool]:
        state = self._store.state_for(self.losses)
        return lambda loss: bool((event := state.latest_on(loss, self._by, self._action)).category or event.note)

    def _named(self, position: int) -> str:
        return f"{self._noun} {position + 1:,}"

    def _do(self, action: Callable[..., str | None], **values: Any) -> None:
        """An action may return a line that says what it did. Any action withdraws a question that was being asked."""
        self._status, self._changes.question = "", None
        self._status = action(**values) or ""

    def _answer(self, position: int, category: str | None) -> str:
        self._changes.answer(position, category or "")
        self._position = position
        if category and not self._options["review"] and self._unanswered():
            self._skip()
        elif category:
            self._move(1)
        status = f"Saved: {self._named(position)} is {category or ('unchecked' if self._check else 'untagged')}"
        row = self.losses.iloc[position].to_dict()
        if category and self._check and not self._options["blind"] and (verdict := verdict_on(row)):
            status += f". Verdict: {verdict}, by {row['judged_by']}."
        return status

    def _note(self, position: int, note: str, seen: str = "") -> str:
        self._changes.note(position, note, seen)
        return f"Saved the note on {self._named(position)}"

    def _undo(self) -> str:
        if not self._changes.done:
            return "There is nothing to undo"
        what, position, *_ = self._changes.undo()
        if position is None:
            return f"Undid the {what}"
        if position not in self._under_review(self._answers()):
            self._options["review"] = ""
        self._position = position
        return f"Undid the {what} on {self._named(position)}"

    def _move(self, step: int) -> None:
        ahead = [at for at in self._under_review(self._answers()) if (at - self._position) * step > 0]
        self._position = min(ahead, key=lambda at: at * step, default=self._position)

    def _skip(self) -> None:
        """Go to the next row with no answer, wrapping round to those skipped earlier."""
        left = self._unanswered()
        later = [position for position in left if position > self._position]
        self._position, self._options["review"] = (later or left or [self._position])[0], ""

    def _draw_more(self) -> str:
        """It stays among the rows that are left: to jump past them would break the random sample."""
        drawn = self._worklist.draw()
        self._position -= 1
        self._skip()
        self._position = max(self._position, 0)
        return f"Drew {drawn} more"

    def _set(self, **options: Any) -> None:
        self._options |= options
        if options.get("review"):
            self._position = next(iter(self._under_review(self._answers())), self._position)

    def _toggle_attention(self) -> None:
        if self._attention is not None:
            self._attention, self.children = None, (self._panel,)
        elif self._model is not None:
            self._attention = AttentionView(self._model, self.losses.iloc[self._position])
            self.children = (self._panel, self._attention)

    def _add_to_challenge_set(self, position: int) -> str:
        cases = add_to_challenge_set(self.losses.iloc[[position]], self._challenge_set)
        return f"Added {self._named(position)} to {self._challenge_set.name}, which has {counted(cases, 'case')}"

    def _state(self) -> State:
        store, answers, options = self._store.state(), self._answers(), self._options
        if not self._check:
            options["review"] = store.current_name(options["review"])
        listed = self._under_review(answers)
        if listed and self._position not in listed:  # it has just left the category under review
            self._position = next((position for position in listed if position > self._position), listed[-1])
        model = self._worklist.keys[self._position].model if answers else ""
        so_far = tally(self._worklist, answers, model, store, self._by, self._action)
        return options | {
            **(self._row_state(answers[self._position]) if listed else {"position": None, "card": ""}),
            "check": self._check,
            "noun": self._noun,
            "title": self._title,
            "by": self._by,
            "place": [listed.index(self._position) + 1 if listed else 0, len(listed)],
            "total": len(answers),
            "tagged": sum(map(bool, answers)),
            "categories": choices(self._definitions(), so_far),
            "to_review": Counter(answers),
            "caption": so_far.caption,
            "needed": so_far.needed(options["margin"]),
            "status": self._status,
            "question": self._changes.question,
            "to_undo": self._changes.done[-1].what if self._changes.done else "",
            "can_draw": self._worklist.can_draw,
            "attention": self._attention is not None,
        }

    def _row_state(self, answer: str) -> State:
        rows, store = self.losses.iloc[[self._position]], self._store.state()
        [row] = rows.to_dict("records")
        if self._attention is not None:
            self._attention._show(row)
        unaided = self._options["blind"] or (self._check and not answer)
        people = store.on(self._worklist.keys[self._position], self._action)
        suggestion = None if unaided or self._check else suggest(row)
        return {
            "position": self._position,
            "card": cards_html(rows, verdict=not (self._check and unaided)),
            "category": answer,
            "note": self._changes.note_on(self._position),
            "others": [
                [by, event.category, event.note]
                for by, event in people.items()
                if by != self._by and event.category and not unaided
            ],
            "suggestion": suggestion and [store.current_name(suggestion[0]), suggestion[1]],
            "can_explain": self._model is not None and bool(text_read(row)),
        }
