"""From a dataset to what training needs: a held-out part, and labelled token sequences."""

import hashlib
import json

import numpy as np
import pandas as pd

from qa_lab.core.messages import InputError, counted, notice, some_of
from qa_lab.core.protocol import Array
from qa_lab.models.batching import Lexicon, Pair, Text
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


def trainable(data: pd.DataFrame) -> pd.DataFrame:
    located = data["answer_starts"].map(lambda starts: any(start >= 0 for start in starts))
    if not located.any():
        raise InputError("Expected some questions whose answer is in the passage. Received: none")
    if not located.all():
        left_out = data["id"][~located]
        notice(
            f"Left out of training, with no answer in the passage: "
            f"{counted(len(left_out), 'question')} ({some_of(left_out)})"
        )
    return data[located]


def fingerprint(data: pd.DataFrame) -> str:
    digest = hashlib.sha256()
    for row in zip(
        data["title"], data["context"], data["question"], data["answers"], data["answer_starts"], strict=True
    ):
        digest.update(json.dumps(row).encode())
    return digest.hexdigest()


def label(data: pd.DataFrame, lexicon: Lexicon, settings: Settings) -> tuple[list[Pair], Array]:
    """Each question cut to the training limits, with the first and last token that cover its answer."""
    pairs, labels = [], []
    windows: dict[tuple[int, int, int], Text] = {}
    for (passage, question), answers, starts in zip(lexicon.pairs, data["answers"], data["answer_starts"], strict=True):
        text, start = next((text, start) for text, start in zip(answers, starts, strict=True) if start >= 0)
        first = int(np.searchsorted(passage.spans[:, 1], start, side="right"))
        last = int(np.searchsorted(passage.spans[:, 0], start + len(text))) - 1
        # An answer past the limit moves the window; it is never clipped.
        limit = settings.max_passage_tokens
        left = 0 if last < limit else max(0, min(first, (first + last - limit) // 2))
        right = max(left + limit, last + 1)
        window = windows.setdefault((id(passage), left, right), passage.window(left, right))
        pairs.append(Pair(window, question.window(0, settings.max_question_tokens)))
        labels.append((first - left, last - left))
    return pairs, np.array(labels, np.int32)
