"""What can happen in a tag store, and the tags and categories that a series of such events leads to."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import product
from typing import NamedTuple

import pandas as pd

from qa_lab.core.protocol import content_hash

FORMAT_VERSION = 2
ACTIONS = ("tag", "define", "rename", "check", "undo")
JUDGEMENTS = ("tag", "check")
RIGHT, WRONG = "right", "wrong"
LOSS_COLUMNS = ("id", "context", "question", "model", "prediction")


class Loss(NamedTuple):
    """What a tag is about: one answer to one question. Samples that give the same answer are one loss."""

    id: str
    content: str
    model: str
    prediction: str


def losses_of(rows: pd.DataFrame) -> list[Loss]:
    columns = (rows[column].tolist() for column in LOSS_COLUMNS)
    return [
        Loss(str(id_), content_hash(context, question), str(model), prediction)
        for id_, context, question, model, prediction in zip(*columns, strict=True)
    ]


class Event(NamedTuple):
    """One action by one person.

    `tag` gives a loss a category, and `check` calls it right or wrong; an empty `category` clears either.
    `define` and `rename` keep their text in `note`. `undo` has a rename's uid in `id`, and renames back unless that
    was a merge. `source` is empty for the store's own events, and is shared by those imported from one other store.
    """

    uid: str
    time: str
    action: str
    by: str
    category: str
    note: str
    id: str = ""
    content: str = ""
    model: str = ""
    prediction: str = ""
    source: str = ""

    def order(self) -> tuple[str, str]:
        return self.time, self.uid

    def loss(self) -> Loss:
        return Loss(self.id, self.content, self.model, self.prediction)

    def unfiled(self) -> "Event":
        """What is the same in every store that holds the event."""
        return self._replace(by="", source="")


FIRST_FIELDS = Event._fields[:-1]  # all that format 1 has
DEFAULT_CATEGORIES = {
    "boundary": "Found the right place, but the span starts or ends wrongly",
    "attention": "Looked in the wrong place, often where words match the question",
    "knowledge": "Needs knowledge or reasoning that the passage doesn't give",
    "multi_sentence": "Needs facts from two or more sentences put together",
    "acceptable": "The prediction is a fair answer that the golds don't list",
    "bad_question": "The question is unclear or unanswerable, or its gold is wrong",
}
NO_JUDGEMENT = Event("", "", "", "", "", "")


class Rename(NamedTuple):
    event: Event
    old: str
    new: str
    merged: bool


class State:
    """The store's own renames relabel every tag in it. An imported one relabels only the tags that came with it."""

    def __init__(self, events: Iterable[Event] = ()) -> None:
        self.categories = dict(DEFAULT_CATEGORIES)
        self.tags: dict[Loss, dict[str, Event]] = {}  # each person's latest tag, the most recent person last
        self.checks: dict[Loss, dict[str, Event]] = {}  # the same for right-or-wrong checks
        self.renamed: dict[str, str] = {}  # so that a colleague's tag under an old name still finds its category
        self.renames: list[Rename] = []  # the store's own that still stand, oldest first
        self.people: dict[str, bool] = {}  # in order of their first judgement: has each judged in this store itself?
        self._numbered: dict[Loss, list[Loss]] = defaultdict(list)  # see `on`
        ordered = sorted(events, key=Event.order)
        self.latest = ordered[-1].order() if ordered else ("", "")
        undone_merges = {event.id for event in ordered if event.action == "undo" and not event.category}
        ordered = _with_imported_renames_applied([event for event in ordered if event.uid not in undone_merges])
        for event in ordered:
            self.apply(event)
        self._add_imported_categories(ordered)

    def current_name(self, category: str) -> str:
        return self.renamed.get(category, category)

    def existing(self, name: str) -> str | None:
        """The category of that name, in any letter case."""
        alike = (known for known in self.categories if known.casefold() == name.strip().casefold())
        return name if name in self.categories else next(alike, None)

    def judgements(self, action: str) -> dict[Loss, dict[str, Event]]:
        return self.tags if action == "tag" else self.checks

    def on(self, loss: Loss, action: str = "tag") -> dict[str, Event]:
        """Each person's latest tag or check of one loss.

        Stores also hold repeats under the ids `<content>-2`, `<content>-3` and so on, whose rows now have the id
        `<content>`. Those count for a person who has judged nothing under the plain id.
        """
        judgements = self.judgements(action)
        if loss not in self._numbered:
            return judgements.get(loss, {})
        earlier = (event for other in self._numbered[loss] for event in judgements.get(other, {}).values())
        return {event.by: event for event in earlier if event.category or event.note} | judgements.get(loss, {})

    def latest_on(self, loss: Loss, by: str, action: str = "tag") -> Event:
        return self.on(loss, action).get(by, NO_JUDGEMENT)

    def judged(self) -> set[Loss]:
        """The only losses on which `on` finds anything, which lets a pass over a large table skip the rest."""
        return {*self.tags, *self.checks, *self._numbered}

    def under_other_names(self, losses: Iterable[Loss]) -> list[tuple[str, str, str]]:
        """Who judged these very answers as another system's, with that system's name and the name here."""
        names = {loss.model for loss in self.judged()}
        found = {
            (by, name, loss.model)
            for loss, name, action in product(losses, names, JUDGEMENTS)
            if name != loss.model
            for by, event in self.on(loss._replace(model=name), action).items()
            if event.category or event.note
        }
        return sorted(found)

    def apply(self, event: Event) -> None:
        self.latest = max(self.latest, event.order())
        if event.action in JUDGEMENTS:
            self._judge(event)
        elif event.source:
            return
        elif event.action == "define":
            self.renamed.pop(event.category, None)
            self.categories[event.category] = event.note
        elif event.action == "rename":
            old = self.current_name(event.category)
            self.renames.append(Rename(event, old, event.note, merged=event.note in self.categories))
            self._rename(old, event.note)
        elif event.category:
            self.renames = [rename for rename in self.renames if rename.event.uid != event.id]
            self._rename(self.current_name(event.category), event.note)

    def _judge(self, event: Event) -> None:
        if event.action == "tag" and event.category:
            event = event._replace(category=self.current_name(event.category))
            if not event.source:
                self.categories.setdefault(event.category, "")
        self.people[event.by] = self.people.get(event.by, False) or not event.source
        people = self.judgements(event.action).setdefault(event.loss(), {})
        people.pop(event.by, None)
        people[event.by] = event
        if event.content and event.id.startswith(f"{event.content}-"):
            self._numbered[event.loss()._replace(id=event.content)].append(event.loss())

    def _rename(self, old: str, new: str) -> None:
        if old == new:
            return
        if new in self.categories:
            self.categories.pop(old, None)
        else:
            self.categories = {new if name == old else name: text for name, text in self.categories.items()}
        self.renamed = {name: new if now == old else now for name, now in self.renamed.items() if name != new}
        self.renamed[old] = new
        for people in self.tags.values():
            people.update({by: tag._replace(category=new) for by, tag in people.items() if tag.category == old})

    def _add_imported_categories(self, events: Sequence[Event]) -> None:
        """They come last, and leave the store's own definitions as they are."""
        definitions = {event.category: event.note for event in events if event.source and event.action == "define"}
        for name, text in definitions.items():
            name = self.existing(name) or self.current_name(name)
            self.categories[name] = self.categories.get(name) or text
        for people in self.tags.values():
            for by, tag in people.items():
                if tag.category and tag.category not in self.categories:
                    people[by] = tag._replace(category=self.existing(tag.category) or tag.category)
                    self.categories.setdefault(people[by].category, "")


def _with_imported_renames_applied(events: Sequence[Event]) -> list[Event]:
    """Imported tags and definitions, under the names that their own store went on to give them."""
    final_names: dict[str, dict[str, str]] = defaultdict(dict)
    relabelled = []
    for event in reversed(events):
        names = final_names[event.source]
        if event.source and event.action in ("rename", "undo") and event.category:
            names[event.category] = names.get(event.note, event.note)
        elif event.action in ("tag", "define") and event.category in names:
            event = event._replace(category=names[event.category])
        relabelled.append(event)
    return relabelled[::-1]
