"""What can happen in a tag store."""

from collections.abc import Container
from typing import NamedTuple

import pandas as pd

from qa_lab.core import roles
from qa_lab.core.protocol import content_hash
from qa_lab.results.text_read import text_read

FORMAT_VERSION = 3
SUPPORT = "support check"
# For each kind of check, what it records for a yes and for a no.
CHECKS = {"check": ("right", "wrong"), SUPPORT: ("supported", "unsupported")}
JUDGEMENTS = ("tag", "note", *CHECKS)
ACTIONS = (*JUDGEMENTS, "start", "define", "rename", "remove", "undo")
IMPORTED = "imported"
UNRECORDED = "unrecorded"  # the draw of an event from format 1 or 2
LOSS_COLUMNS = ("id", "context", "question", "model", "prediction")
PAPER_CATEGORIES = {
    "boundary": "Found the right place, but the span starts or ends wrongly",
    "attention": "Looked in the wrong place, often where words match the question",
    "knowledge": "Needs knowledge or reasoning that the passage doesn't give",
    "multi_sentence": "Needs facts from two or more sentences put together",
    "acceptable": "The prediction is a fair answer that the golds don't list",
    "bad_question": "The question is unclear or unanswerable, or its gold is wrong",
}


class Loss(NamedTuple):
    """What a tag is about: one answer to one question. Samples that give the same answer are one loss."""

    id: str
    content: str
    model: str
    prediction: str


def check_of(rows: pd.DataFrame) -> str:
    """A person checks what the verdict claims: that an answer is right, or that its passages support it."""
    return SUPPORT if roles.is_by_grounding(rows) else "check"


def losses_of(rows: pd.DataFrame, action: str = "tag") -> list[Loss]:
    """From rows of results, or those of `TagStore.to_frame`, which have `content` in place of the passage.

    A check of support holds only for the passages that were read, so it is tied to those.
    """
    ids, questions, models, predictions = (rows[name].tolist() for name in ("id", "question", "model", "prediction"))
    read = roles.records(rows, ["context", *(("passages", "gold_rank") if action == SUPPORT else ())])
    contents = map(content_hash, map(text_read, read), questions) if "context" in rows else rows["content"]
    return list(map(Loss, map(str, ids), contents, map(str, models), predictions))


class Event(NamedTuple):
    """Something that one person did. It means the same in every store that holds it.

    `tag` gives a loss a category and a note, `note` only a note, and a check puts its yes or no in `category`.
    An empty text clears any of them. `start` begins a store without the paper's categories. `define` has a definition
    in `note`, and `rename` a new name. `undo` has the step that it takes back in `id`.
    """

    uid: str = ""  # the step, which is all that one action added, then a slash and a number
    time: str = ""
    action: str = ""
    by: str = ""
    category: str = ""  # its name at the time
    note: str = ""
    id: str = ""
    content: str = ""
    model: str = ""
    prediction: str = ""
    source: str = ""  # IMPORTED, or empty for the work of this store's own people
    question: str = ""
    draw: str = ""
    category_id: str = ""  # only where it isn't the name in lower case
    merged_into: str = ""  # the id of the category that a rename joins
    arrival: str = ""  # the time of the import that brought it here, which is never exported

    @property
    def key(self) -> str:
        """The category's id. It comes from its first name, as two people who add one name mean the same thing."""
        return self.category_id or self.category.casefold()

    @property
    def step(self) -> str:
        return self.uid.partition("/")[0]

    @property
    def says_something(self) -> bool:
        """A judgement that was cleared, or never made, doesn't."""
        return bool(self.category or self.note)

    def order(self) -> tuple[str, str]:
        return self.time, self.uid

    def loss(self) -> Loss:
        return Loss(self.id, self.content, self.model, self.prediction)

    def about(self, name: str, key: str) -> "Event":
        """The event, on the category that has this name and id."""
        return self._replace(category=name, category_id="" if key == name.casefold() else key)

    def as_made(self) -> tuple[object, ...]:
        """What no import or upgrade changes."""
        return self.order(), self.action, self.note, self.loss(), self.draw == UNRECORDED or self.category


FIRST_FIELDS = Event._fields[:10]  # all that format 1 has


def unused(name: str, taken: Container[str]) -> str:
    while name in taken:
        name += "'"
    return name
