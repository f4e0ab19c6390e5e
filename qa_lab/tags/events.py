"""What can happen in a tag store."""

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
