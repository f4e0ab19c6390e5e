"""From start and end scores to spans of tokens."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from qa_lab.core.messages import InputError, counted, some_of
from qa_lab.core.protocol import Answer, Array, Example

MAX_ANSWER_TOKENS = 15
RUNNERS_UP = 4


class Candidate(NamedTuple):
    first: int
    last: int  # inclusive; before `first` when argmax gives an empty answer
    confidence: float


def require_passages(examples: Sequence[Example], model_name: str) -> None:
    if bare := [example.id for example in examples if not example.context.strip()]:
        raise InputError(
            f"{model_name} points at a span of a passage, so it needs one, and there is none for "
            f"{counted(len(bare), 'question')} ({some_of(bare)}). Add passages, or use a model that writes its answer."
        )


def best_spans(
    start: Array, end: Array, *, longest: int = MAX_ANSWER_TOKENS, count: int = 1 + RUNNERS_UP
) -> list[Candidate]:
    """The likeliest pairs with first ≤ last, best first, from log-probabilities."""
    padded_end = np.concatenate([end, np.full(longest - 1, -np.inf, end.dtype)])
    scores = (start[:, None] + sliding_window_view(padded_end, longest)).ravel()
    count = min(count, len(scores))
    best = np.argpartition(-scores, count - 1)[:count]
    best = best[np.lexsort((best, -scores[best]))]
    return [
        Candidate(cell // longest, cell // longest + cell % longest, float(np.exp(scores[cell])))
        for cell in best.tolist()
        if scores[cell] > -np.inf
    ]


def independent_span(start: Array, end: Array) -> list[Candidate]:
    """The paper's decoder: the likeliest start and the likeliest end, whatever their order."""
    return [Candidate(int(start.argmax()), int(end.argmax()), float(np.exp(start.max() + end.max())))]


DECODERS: dict[str, Callable[[Array, Array], list[Candidate]]] = {"span": best_spans, "argmax": independent_span}


def decode(example: Example, tokens: Array, start: Array, end: Array, decoder: str) -> Answer:
    """`tokens` holds each passage token's start and end offsets."""
    best, *others = DECODERS[decoder](start, end)

    def text(first: int, last: int) -> str:
        return example.context[tokens[first, 0] : tokens[last, 1]]

    runners_up = [(text(first, last), confidence) for first, last, confidence in others]
    offset = int(tokens[best.first, 0]) if best.first <= best.last else None
    return Answer(example.id, text(best.first, best.last), offset, best.confidence, runners_up)
