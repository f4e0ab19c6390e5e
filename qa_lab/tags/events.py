"""What can happen in a tag store, and the state that a series of such events leads to."""

from typing import NamedTuple

import pandas as pd

from qa_lab.formats.datasets import content_hash

DEFAULT_CATEGORIES = {
    "boundary": "Found the right place, but the span starts or ends wrongly",
    "attention": "Looked in the wrong place, often where words match the question",
    "knowledge": "Needs knowledge or reasoning that the passage doesn't give",
    "multi_sentence": "Needs facts from two or more sentences put together",
    "acceptable": "The prediction is a fair answer that the golds don't list",
    "bad_question": "The question is unclear or unanswerable, or its gold is wrong",
}


class Loss(NamedTuple):
    """What a tag is about. Another answer, or another question under the same id, is another loss."""

    id: str
    content: str
    model: str
    prediction: str


def losses_of(rows: pd.DataFrame) -> list[Loss]:
    columns = (rows[column].tolist() for column in ("id", "context", "question", "model", "prediction"))
    return [
        Loss(str(id_), content_hash(context, question), str(model), prediction)
        for id_, context, question, model, prediction in zip(*columns, strict=True)
    ]


class Event(NamedTuple):
    """`tag` judges a loss (an empty category clears it). `define` and `rename` keep their text in `note`."""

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

    def order(self) -> tuple[str, str]:
        return self.time, self.uid


class State:
    def __init__(self) -> None:
        self.categories = dict(DEFAULT_CATEGORIES)
        self.tags: dict[Loss, dict[str, Event]] = {}  # each person's latest tag, the most recent person last
        self.renamed: dict[str, str] = {}  # so that a colleague's tag under an old name still finds its category
        self.latest = ("", "")

    def current_name(self, category: str) -> str:
        return self.renamed.get(category, category)

    def apply(self, event: Event) -> None:
        self.latest = event.order()
        if event.action == "define":
            self.renamed.pop(event.category, None)
            self.categories[event.category] = event.note
        elif event.action == "rename":
            self._rename(self.current_name(event.category), event.note)
        else:
            if category := self.current_name(event.category):
                self.categories.setdefault(category, "")
            people = self.tags.setdefault(Loss(event.id, event.content, event.model, event.prediction), {})
            people.pop(event.by, None)
            people[event.by] = event._replace(category=category)

    def _rename(self, old: str, new: str) -> None:
        if old == new:
            return
        if new in self.categories:
            self.categories.pop(old, None)
        else:
            self.categories = {new if name == old else name: text for name, text in self.categories.items()}
        self.renamed = {name: new if now == old else now for name, now in self.renamed.items() if name != new} | {
            old: new
        }
        for people in self.tags.values():
            people.update({by: tag._replace(category=new) for by, tag in people.items() if tag.category == old})
