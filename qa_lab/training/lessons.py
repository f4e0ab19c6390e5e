"""What a network learns from: the rows that are fit to train on, their inputs, and the positions to point at."""

import hashlib
from collections.abc import Callable, Iterator
from copy import copy
from typing import NamedTuple

import numpy as np
import pandas as pd

from qa_lab.core.messages import InputError, counted, notice
from qa_lab.core.protocol import Array, Example
from qa_lab.core.roles import has_gold
from qa_lab.formats.datasets import examples_of
from qa_lab.models.checkpoint import TrainedModel
from qa_lab.models.predictor import Batch, Lexicon, Pair, Predictor, Text, batches_by_length
from qa_lab.models.settings import Settings
from qa_lab.models.spans import Pieces, listed
from qa_lab.models.transformer import TransformerReader, padded_length

SHORT_WINDOW_PIECES = 96
Label = tuple[int, int]  # the answer's first and last position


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


def with_golds(data: pd.DataFrame, use: str) -> pd.DataFrame:
    """Each question once, leaving out those that nobody gave a gold. `use` says what the rest are for."""
    data = data.drop_duplicates("id")
    known = has_gold(data)
    if not known.any():
        raise InputError(f"Expected gold answers for {use}. Received: {counted(len(data), 'question')} with no gold")
    if not known.all():
        notice(f"Left out of {use}, with no gold: {listed(data['id'][~known])}")
    return data[known]


def trainable(data: pd.DataFrame, settings: Settings) -> pd.DataFrame:
    """The questions whose answer is in the passage. Only the transformer can learn from those with none."""
    located = data["answer_starts"].map(lambda starts: any(start >= 0 for start in starts))
    if not located.any():
        raise InputError("Expected some questions whose answer is in the passage. Received: none")
    if settings.encoder == "transformer":
        located |= data["answers"].map(len).eq(0)
    if not located.all():
        notice(f"Left out of training, with no answer in the passage: {listed(data['id'][~located])}")
    return data[located]


class Lessons(NamedTuple):
    """An epoch's work. A batch is an array of lessons' numbers."""

    batches: list[Array]
    inputs: Callable[[Array], Batch]
    labels: Array  # [lessons, 2]
    lengths: Array


def lessons_for(model: TrainedModel, rows: pd.DataFrame, shuffle: np.random.Generator) -> Lessons:
    if isinstance(model, TransformerReader):
        return _window_lessons(model, rows, shuffle)
    assert isinstance(model, Predictor)
    settings, lexicon = model.network.settings, model.lexicon(examples_of(rows))
    pairs, labels = label(rows, lexicon, settings)
    return Lessons(
        batches_by_length(pairs, settings.batch_size, shuffle),
        lambda batch: lexicon.batch([pairs[row] for row in batch]),
        labels,
        np.array([len(pair.passage.words) for pair in pairs]),
    )


def label(data: pd.DataFrame, lexicon: Lexicon, settings: Settings) -> tuple[list[Pair], Array]:
    """Each question cut to the training limits, with the first and last token that cover its answer."""
    pairs, labels = [], []
    windows: dict[tuple[int, int, int], Text] = {}
    for (passage, question), answers, starts in zip(lexicon.pairs, data["answers"], data["answer_starts"], strict=True):
        first, last = _covering(passage.spans, answers, starts)
        # An answer past the limit moves the window; it is never clipped.
        limit = settings.max_passage_tokens
        left = 0 if last < limit else max(0, min(first, (first + last - limit) // 2))
        right = max(left + limit, last + 1)
        window = windows.setdefault((id(passage), left, right), passage.window(left, right))
        pairs.append(Pair(window, question.window(0, settings.max_question_tokens)))
        labels.append((first - left, last - left))
    return pairs, np.array(labels, np.int32)


def label_windows(
    model: TransformerReader, rows: pd.DataFrame, draw: np.random.Generator
) -> Iterator[tuple[Pieces, Label]]:
    """A window that holds each answer, and negatives: windows where the right thing to say is "not here"."""
    articles = rows.groupby("title")["context"].unique().to_dict()
    columns = zip(examples_of(rows), rows["title"], rows["answers"], rows["answer_starts"], strict=True)
    settings, short = model.network.settings, copy(model)
    short.window_pieces = min(model.window_pieces, SHORT_WINDOW_PIECES)
    for example, title, answers, starts in columns:
        reader = short if draw.random() < settings.short_share else model
        whole = model.encode(example)
        if answers:
            yield _window_around(reader, whole, _covering(whole.offsets[whole.passage], answers, starts), draw)
            if draw.random() >= settings.negative_share:
                continue
            # The passage is any of the article's. If it is the question's own, another part of it may serve.
            example = example._replace(context=articles[title][draw.integers(len(articles[title]))])
            whole = model.encode(example)
        if negatives := [window for window in reader.windows(whole) if _lacks(window, example, answers)]:
            window = negatives[draw.integers(len(negatives))]
            yield window, (window.no_answer, window.no_answer)


def _window_lessons(model: TransformerReader, rows: pd.DataFrame, shuffle: np.random.Generator) -> Lessons:
    compacted = ((_compact(window), label) for window, label in label_windows(model, rows, shuffle))
    windows, labels = zip(*compacted, strict=True)
    lengths, size = np.array([*map(padded_length, windows)]), model.network.settings.batch_size
    order = np.lexsort((shuffle.random(len(lengths)), lengths))
    batches = [order[first : first + size] for first in shuffle.permutation(range(0, len(order), size))]
    return Lessons(
        batches, lambda batch: model.batch([windows[row] for row in batch]), np.array(labels, np.int32), lengths
    )


def _compact(window: Pieces) -> Pieces:
    """An epoch's windows are all held at once. MiniLM's pieces and positions fit in 16 bits."""
    inputs = {name: values.astype(np.uint16) for name, values in window.inputs.items()}
    question, passage = window.question.astype(np.uint16), window.passage.astype(np.uint16)
    return Pieces(inputs, question, passage, window.offsets.astype(np.int32), window.no_answer)


def _window_around(
    model: TransformerReader, whole: Pieces, answer: Label, draw: np.random.Generator
) -> tuple[Pieces, Label]:
    """A full window with the answer at a random place in it. An answer longer than a window keeps its beginning."""
    fixed, room = model.frame(whole)
    first = min(answer[0], len(whole.passage) - 1)
    last = int(np.clip(answer[1], first, first + room - 1))
    earliest = max(last + 1 - room, 0)
    left = int(draw.integers(earliest, max(min(first, len(whole.passage) - room), earliest) + 1))
    window = whole.keeping(fixed, whole.passage[left : left + room])
    return window, (window.passage[first - left], window.passage[last - left])


def _lacks(window: Pieces, example: Example, answers: list[str]) -> bool:
    offsets = window.offsets[window.passage]
    text = example.context[offsets[0, 0] : offsets[-1, 1]].casefold() if len(offsets) else ""
    return not any(answer.casefold() in text for answer in answers)


def _covering(tokens: Array, answers: list[str], starts: list[int]) -> Label:
    """The first and last token of the first answer that is in the passage."""
    text, start = next((text, start) for text, start in zip(answers, starts, strict=True) if start >= 0)
    first = int(np.searchsorted(tokens[:, 1], start, side="right"))
    return first, int(np.searchsorted(tokens[:, 0], start + len(text))) - 1
