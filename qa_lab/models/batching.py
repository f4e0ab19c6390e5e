"""From text to padded arrays, in batches of like length that hold each passage once."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from qa_lab.core.protocol import Array, Example
from qa_lab.core.text import tokenize
from qa_lab.models.vectors import Vectors

FLAGS = 9
Batch = dict[str, Array]


class Text(NamedTuple):
    words: Array  # [tokens] rows of the lexicon; row 0 is padding
    spans: Array  # [tokens, 2]

    def window(self, start: int, stop: int) -> "Text":
        return Text(self.words[start:stop], self.spans[start:stop])


class Pair(NamedTuple):
    passage: Text  # the same object for all of a passage's questions
    question: Text


class Lexicon:
    """A set of examples, tokenised, with a vector for each of their words."""

    def __init__(self, examples: Sequence[Example], vectors: Vectors, *, flags: bool = False) -> None:
        rows = {"": 0}
        texts = {}
        for text in dict.fromkeys(text for example in examples for text in (example.context, example.question)):
            spans = tokenize(text)
            words = [rows.setdefault(text[start:end], len(rows)) for start, end in spans]
            texts[text] = Text(np.array(words, np.int32), np.array(spans, np.int32))
        self.pairs = [Pair(texts[example.context], texts[example.question]) for example in examples]
        self.table = vectors.lookup(list(rows)).astype(np.float32)
        self.table[0] = 0
        self.flags = flags
        if flags:
            self.forms = [pd.factorize(np.array([*map(form, rows)], object))[0] for form in (str, str.casefold, _stem)]
            self.shapes = np.array([_shape(word) for word in rows], np.float32)

    def batch(self, pairs: Sequence[Pair]) -> Batch:
        distinct = {id(pair.passage): pair.passage for pair in pairs}
        position = {key: row for row, key in enumerate(distinct)}
        passage_of = np.array([position[id(pair.passage)] for pair in pairs], np.int32)
        passages, questions = _pad(list(distinct.values())), _pad([pair.question for pair in pairs])
        batch = {
            "passages": self.table[passages],
            "questions": self.table[questions],
            "passage_mask": passages > 0,
            "question_mask": questions > 0,
            "passage_of": passage_of,
        }
        if self.flags:
            batch["passage_flags"] = self._flags(passages[passage_of], questions)
            batch["question_flags"] = self._flags(questions, passages[passage_of])
        return batch

    def _flags(self, words: Array, others: Array) -> Array:
        """Is each word in the other text (as is, in any case, by stem), how rare is it here, how is it written?"""
        real = others[:, None, :] > 0
        matches = [((form[words][:, :, None] == form[others][:, None, :]) & real).any(axis=2) for form in self.forms]
        stems = self.forms[-1][words]
        rarity = 1 / np.array([np.bincount(text)[text] for text in stems])
        flags = np.stack([*matches, rarity, matches[-1] * rarity], axis=-1, dtype=np.float32)
        return np.concatenate([flags, self.shapes[words]], axis=-1)


def batches_by_length(pairs: Sequence[Pair], size: int, shuffle: np.random.Generator | None = None) -> list[Array]:
    """Positions in `pairs`, cut into batches. Shuffling jitters the lengths, so neighbours change each epoch."""
    passage, _ = pd.factorize(np.array([id(pair.passage) for pair in pairs]))
    lengths = np.array([len(pair.passage.words) for pair in pairs], np.float64)
    if shuffle is not None:
        lengths *= shuffle.uniform(0.97, 1.03, len(pairs))[passage]
    order = np.lexsort((passage, lengths))
    batches = [order[first : first + size] for first in range(0, len(order), size)]
    return batches if shuffle is None else [batches[index] for index in shuffle.permutation(len(batches))]


def _stem(word: str) -> str:
    """Crude, but checkpoints were trained on the flags that it gives, so it can never change."""
    word = word.casefold()
    if not word.isalpha():
        return word
    for suffix in ("ing", "ed", "es", "s", "e"):
        if word.endswith(suffix) and len(word) - len(suffix) >= 3:
            return word.removesuffix(suffix)[:6]
    return word[:6]


def _shape(word: str) -> tuple[bool, ...]:
    return word[:1].isupper(), len(word) > 1 and word.isupper(), word[:1].isdigit(), len(word) == 4 and word.isdigit()


def _pad(texts: Sequence[Text]) -> Array:
    padded = np.zeros((len(texts), max(len(text.words) for text in texts)), np.int32)
    for row, text in zip(padded, texts, strict=True):
        row[: len(text.words)] = text.words
    return padded
