"""Tag one loss at a time, or check one answer at a time."""

from collections import Counter
from typing import Any

import pandas as pd

from qa_lab.core import roles
from qa_lab.core.folders import PathLike, in_home
from qa_lab.core.messages import counted
from qa_lab.probes.challenge_set import add_to_challenge_set
from qa_lab.probes.reliance import CALLS
from qa_lab.results.rows import as_rows
from qa_lab.results.text_read import text_read
from qa_lab.tags.events import CHECKS, SUPPORT, Event, check_of, losses_of
from qa_lab.tags.shares import pool_of, saturation_in_words, tally
from qa_lab.tags.state import State as Stored
from qa_lab.tags.store import TagStore, person, store_to_tag_in
from qa_lab.views.assets import render, styles
from qa_lab.views.attention.sources import source_behind
from qa_lab.views.attention.view import AttentionView
from qa_lab.views.cards.cards import cards_html, columns_to_show, verdict_on
from qa_lab.views.cards.marking import TIGHT
from qa_lab.views.panel.panel import Panel, State, View
from qa_lab.views.tagger.choices import ANSWERS, SUPPORT_QUESTION, counts_so_far, shares_so_far, suggest
from qa_lab.views.tagger.editor import Editor
from qa_lab.views.tagger.worklist import Worklist


class Tagger(View):
    """A keyboard-driven tagger. Every tag is on disk before the next loss appears.

    `by` names the person, `title` says what the rows are, and `columns` names further columns to show.
    With `pool`, the results table that `losses` was sampled from, a key draws more, and a rerun repeats the draws that
    hold any work. `seed` counts only that seed's draws. `blind` hides suggestions and others' tags.
    `notes` asks for a note on each loss first, and is on by default in a store with no categories.
    `check` asks only whether each answer is right, or whether it is supported if grounding is the verdict, and hides
    any verdict until the person has said.
    One key shows a heatmap of `model`, with up to `calls` calls, and another adds the row to the file `challenge_set`.
    """

    def __init__(
        self,
        losses: pd.DataFrame,
        tags: TagStore | PathLike,
        *,
        by: str | None = None,
        model: Any = None,
        pool: pd.DataFrame | None = None,
        seed: int | None = None,
        blind: bool = False,
        notes: bool | None = None,
        check: bool = False,
        challenge_set: PathLike = "challenge.jsonl",
        title: str = "",
        columns: Any = None,
        calls: int = CALLS,
    ) -> None:
        rows = as_rows(losses)
        self._store, self._by, self._seed, self._title = store_to_tag_in(tags), person(by), seed, title
        self._source, self._challenge_set = source_behind(model, rows, calls, 1), in_home(challenge_set)
        self._check, self._action = check, check_of(rows) if check else "tag"
        self._columns = columns_to_show(rows, columns)
        self._noun = "loss" if roles.is_loss(rows).all() and not check else "answer"
        self._worklist = Worklist(rows, None if pool is None else as_rows(pool), self._action)
        self._worklist.draw_again(self._store.state_for(rows).recorded(self._by, self._action))
        notes = not check and (not self._store.categories if notes is None else notes)
        self._options: dict[str, Any] = {"blind": blind, "notes": notes, "review": "", "margin": 0.1}
        self._attention: AttentionView | None = None
        self._position, self._editor = self._next_to_do(0, otherwise=0), Editor(self._store, self._by)
        actions = self._editor.actions(
            tag=self._answer,
            note=self._note,
            accept=self._accept_earlier,
            move=self._move,
            skip=self._skip,
            undo=self._undo,
            more=self._draw_more,
            set=self._set,
            attention=self._toggle_attention,
            challenge=self._add_to_challenge_set,
        )
        self._panel = Panel("tagger", self._state, actions)
        super().__init__([self._panel])

    @property
    def losses(self) -> pd.DataFrame:
        """The rows that were given, and any that were drawn since."""
        return self._worklist.rows

    def __repr__(self) -> str:
        done = len(self.losses) - len(self._to_do(self._work()))
        return f"<Tagger: {counted(len(self.losses), self._noun)}, {done} {self._done_word()}>"

    def _static(self) -> dict[str, Any]:
        keys = render("tagger/categories.html", action=self._action, categories=self._panel.state["categories"])
        return {"text/html": f"<style>{styles()}</style>{self._panel.state['card']}{keys}"}

    def _done_word(self) -> str:
        return "checked" if self._check else "noted" if self._options["notes"] else "tagged"

    def _work(self) -> list[Event]:
        return self._store.state().work_on(self._worklist.keys, self._by, self._action)

    def _to_do(self, work: list[Event]) -> list[int]:
        """With notes first, a note is enough."""
        return [at for at, event in enumerate(work) if not (event.category or (event.note and self._options["notes"]))]

    def _under_review(self, work: list[Event]) -> list[int]:
        return [at for at, event in enumerate(work) if self._options["review"] in ("", event.category)]

    def _named(self, position: int) -> str:
        return f"{self._noun} {position + 1:,}"

    def _tag_on(self, stored: Stored, position: int) -> Event:
        return stored.work_on(losses_of(self.losses.iloc[[position]]), self._by)[0]

    def _answer(self, position: int, category: str | None) -> str:
        row = self.losses.iloc[position]
        if self._check:
            self._store.check(row, category == CHECKS[self._action][0] if category else None, self._by)
        else:
            self._store.tag(row, category, by=self._by)
        self._position = position
        if category:
            self._go_on(position)
        status = f"Saved: {self._named(position)} is {category or ('unchecked' if self._check else 'untagged')}"
        if category and self._check and not self._options["blind"] and (verdict := verdict_on(row.to_dict())):
            status += f". Verdict: {verdict}, by {row['judged_by']}."
        return status

    def _note(self, position: int, note: str, seen: str = "", go_on: bool = False) -> str:
        """Replace the note that the person saw. One written elsewhere since is kept, in front of theirs."""
        if (before := self._tag_on(self._store.state(), position).note) != seen and before not in note:
            note = f"{before} / {note}" if note else before
        if note != before:
            self._store.note(self.losses.iloc[position], note, self._by)
        if go_on:
            self._go_on(position)
        return f"Saved the note on {self._named(position)}" * (note != before)

    def _earlier(self, stored: Stored, position: int) -> Event | None:
        """What the person made of another answer to this question, for as long as they haven't read this one."""
        is_offered = not (self._check or self._options["blind"] or self._tag_on(stored, position).says_something)
        return stored.earlier(self._worklist.keys[position], self._by) if is_offered else None

    def _accept_earlier(self, position: int) -> str:
        if not (earlier := self._earlier(self._store.state(), position)):
            return ""
        self._store.tag(self.losses.iloc[position], earlier.category or None, earlier.note, self._by)
        self._go_on(position)
        return f"Saved: {self._named(position)} is as before"

    def _undo(self) -> str:
        if not (step := self._store.state().last_step(self._by)):
            return "There is nothing to undo"
        self._store.undo(self._by)
        if len(step.events) != 1 or not (event := step.events[0]).id:
            return f"Undid the {step.what}"
        if event.loss() not in (keys := losses_of(self.losses, event.action)):
            return f"Undid the {step.what} on “{event.question or event.id}”, which is not among these"
        self._position = keys.index(event.loss())
        if self._position not in self._under_review(self._work()):
            self._options["review"] = ""
        return f"Undid the {step.what} on {self._named(self._position)}"

    def _next_to_do(self, start: int, otherwise: int) -> int:
        """It wraps round to the rows that were skipped earlier."""
        return min(self._to_do(self._work()), key=lambda at: (at < start, at), default=otherwise)

    def _go_on(self, position: int) -> None:
        if self._options["review"]:
            self._position = position
            self._move(1)
        else:
            self._position = self._next_to_do(position + 1, otherwise=min(position + 1, len(self.losses) - 1))

    def _move(self, step: int) -> None:
        ahead = [at for at in self._under_review(self._work()) if (at - self._position) * step > 0]
        self._position = min(ahead, key=lambda at: at * step, default=self._position)

    def _skip(self, step: int = 1) -> None:
        self._position, self._options["review"] = self._next_to_do(self._position + step, self._position), ""

    def _draw_more(self) -> str:
        added = self._worklist.draw_more()
        self._skip(step=0)  # to jump past the rows that are left would break the random sample
        return f"Drew {added} more"

    def _set(self, **options: Any) -> None:
        self._options |= options
        if options.get("review"):
            self._position = next(iter(self._under_review(self._work())), self._position)

    def _toggle_attention(self) -> None:
        if self._attention is not None:
            self._attention, self.children = None, (self._panel,)
        else:
            self._attention = AttentionView(self._source, self._to_explain())
            self.children = (self._panel, self._attention)

    def _to_explain(self) -> pd.Series:
        """Without the verdict, which the card shows when it may be seen."""
        return self.losses.iloc[self._position].drop(list(roles.VERDICT), errors="ignore")

    def _add_to_challenge_set(self, position: int) -> str:
        cases = add_to_challenge_set(self.losses.iloc[[position]], self._challenge_set)
        return f"Added {self._named(position)} to {self._challenge_set.name}, which has {counted(cases, 'case')}"

    def _state(self) -> State:
        stored, options = self._store.state(), self._options
        work = stored.work_on(self._worklist.keys, self._by, self._action)
        answers = [event.category for event in work]
        if options["review"] not in (ANSWERS[self._action] if self._check else stored.categories):
            options["review"] = ""
        listed = self._under_review(work)
        if listed and self._position not in listed:  # it has just left the category under review
            self._position = next((position for position in listed if position > self._position), listed[-1])
        return options | {
            **(self._row_state(stored, answers[self._position]) if listed else {"position": None, "card": ""}),
            **self._so_far(stored, answers),
            **self._editor.state(stored),
            "check": self._check,
            "noun": self._noun,
            "title": self._title or SUPPORT_QUESTION * (self._action == SUPPORT),
            "by": self._by,
            "place": [listed.index(self._position) + 1 if listed else 0, len(listed)],
            "total": len(answers),
            "tagged": len(work) - len(self._to_do(work)),
            "done_word": self._done_word(),
            "to_review": Counter(answers),
            "can_draw": self._worklist.can_draw,
            "attention": self._attention is not None,
        }

    def _so_far(self, stored: Stored, answers: list[str]) -> State:
        """The figures for the system whose row is on the screen."""
        keys, pools = self._worklist.keys, self._worklist.pools
        model = keys[self._position].model if keys else ""
        own = {key: answer for key, answer in zip(keys, answers, strict=True) if key.model == model and answer}
        counts, whose = Counter(own.values()), f"by {self._by}" + f" on {model}" * (len(pools) > 1)
        if self._check:
            advice = "qa.corrected_score turns them into a score."
            return counts_so_far(ANSWERS[self._action], counts, "check", whose, [advice])
        found = tally(pools.get(model) or pool_of(self.losses), stored, self._by, self._seed)
        saturation = {"saturation": saturation_in_words(found)}
        if found.draw:
            return saturation | shares_so_far(found, stored, whose, self._options["margin"])
        return saturation | counts_so_far(stored.categories, counts, "tag", whose, found.remarks)

    def _row_state(self, stored: Stored, answer: str) -> State:
        rows = self.losses.iloc[[self._position]]
        [row] = rows.to_dict("records")
        if self._attention is not None:
            self._attention._show(self._to_explain())
        unaided = self._options["blind"] or (self._check and not answer)
        people = stored.on(self._worklist.keys[self._position], self._action)
        earlier = self._earlier(stored, self._position)
        key, reason = suggest(row) or ("", "")
        suggested = "" if unaided or earlier or self._check or self._options["notes"] else stored.papers(key)
        return {
            "position": self._position,
            "card": cards_html(rows, verdict=not (self._check and unaided), columns=self._columns, folding=TIGHT),
            "category": answer,
            "note": self._tag_on(stored, self._position).note,
            "others": [
                [by, event.category, event.note]
                for by, event in people.items()
                if by != self._by and event.category and not unaided
            ],
            "earlier": earlier and [earlier.category, earlier.note, earlier.prediction[:80]],
            "suggestion": [suggested, reason] if suggested else None,
            "can_explain": bool(text_read(row)),
            "calls": self._source.calls,
        }
