"""From training rows to what a network learns from: its inputs, and the positions that it should point at."""

from collections.abc import Callable, Iterator
from copy import copy
from typing import NamedTuple

import numpy as np
import pandas as pd

from qa_lab.core.protocol import Array, Example
from qa_lab.formats.datasets import examples_of
from qa_lab.models.assembling import OwnModel
from qa_lab.models.batching import Batch, Lexicon, Pair, Text, batches_by_length
from qa_lab.models.settings import Settings
from qa_lab.models.transformer import TransformerReader, padded_length
from qa_lab.models.windows import Pieces

SHORT_WINDOW_PIECES = 96
Label = tuple[int, int]  # the answer's first and last position


class Lessons(NamedTuple):
    """An epoch's work. A batch is an array of lessons' numbers."""

    batches: list[Array]
    inputs: Callable[[Array], Batch]
    labels: Array  # [lessons, 2]
    lengths: Array


def lessons_for(model: OwnModel, rows: pd.DataFrame, shuffle: np.random.Generator) -> Lessons:
    settings = model.network.settings
    if isinstance(model, TransformerReader):
        return _window_lessons(model, rows, shuffle)
    lexicon = model.lexicon(examples_of(rows))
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
