"""Which rows of a dataset are trained on, and which are held out."""

import hashlib

import pandas as pd

from qa_lab.core.messages import InputError, counted, notice, some_of
from qa_lab.models.settings import Settings


def split(data: pd.DataFrame, share: float) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Hold out whole articles, or passages if there are no titles. Every seed holds out the same ones."""
    has_titles = data["title"].nunique() > 1 and data["title"].ne("").all()
    groups = data["title"] if has_titles else data["context"]
    sizes = groups.value_counts()
    if len(sizes) < 2:
        raise InputError("Expected at least two passages, so that one can be held out. Received: one")
    sizes = sizes[sorted(sizes.index, key=lambda name: hashlib.sha256(name.encode()).digest())]
    enough = int((sizes.cumsum() < share * len(data)).sum()) + 1
    held_out = groups.isin(sizes.index[: min(enough, len(sizes) - 1)])
    return data[~held_out], data[held_out]


def trainable(data: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """The questions whose answer is in the passage. Only the transformer can learn from those with none."""
    located = data["answer_starts"].map(lambda starts: any(start >= 0 for start in starts))
    if not located.any():
        raise InputError("Expected some questions whose answer is in the passage. Received: none")
    if settings.encoder == "transformer":
        located |= data["answers"].map(len).eq(0)
    if not located.all():
        left_out = data["id"][~located]
        notice(
            f"Left out of training, with no answer in the passage: "
            f"{counted(len(left_out), 'question')} ({some_of(left_out)})"
        )
    return data[located]
