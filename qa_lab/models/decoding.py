"""From start and end scores to spans of tokens."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from qa_lab.corpus.protocol import Array

DECODERS = ("span", "argmax")
MAX_ANSWER_TOKENS = 15
RUNNERS_UP = 4


class Candidate(NamedTuple):
    first: int
    last: int  # inclusive; before `first` when argmax gives an empty answer
    confidence: float


def best_spans(start: Array, end: Array, *, longest: int = MAX_ANSWER_TOKENS, count: int = 1 + RUNNERS_UP) -> list[Candidate]:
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
