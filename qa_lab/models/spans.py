"""From start and end scores to an answer, for a passage that is read whole or in windows.

A transformer reads a passage of any length in overlapping windows, each with the question.
A piece is a transformer's token: a word or a part of one.
"""

import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from dataclasses import replace
from itertools import chain, tee
from typing import Any, NamedTuple, Self, TypeVar

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy.special import expit, log_softmax, softmax

from qa_lab.core.messages import InputError, counted, notice, some_of
from qa_lab.core.protocol import MAY_ABSTAIN, Answer, Array, AttentionMap, Example, Explanation, Span

MAX_ANSWER_TOKENS = 15
RUNNERS_UP = 4
MAX_ANSWER_PIECES = 30
CANDIDATES_A_WINDOW = 20
EXAMPLES_AHEAD = 100  # the most whose windows are held at once
Logits = tuple[Array, Array]  # for the start and the end, at each position of a window
Done = TypeVar("Done")


class Candidate(NamedTuple):
    first: int
    last: int  # inclusive; before `first` when argmax gives an empty answer
    confidence: float


def listed(ids: Iterable[str], noun: str = "question") -> str:
    """As in "2 questions (a, b)"."""
    ids = list(ids)
    return f"{counted(len(ids), noun)} ({some_of(ids)})"


def require_passages(examples: Sequence[Example], model_name: str) -> None:
    if bare := [example.id for example in examples if not example.context.strip()]:
        raise InputError(
            f"{model_name} points at a span of a passage, so it needs one, and there is none for {listed(bare)}. "
            "Add passages, or use a model that writes its answer."
        )


def two_at_a_time(work: Callable[[Any], Done], items: Iterable[Any]) -> Iterator[Done]:
    """Results in order, from a thread for each of two cores. What hasn't begun is dropped if the caller stops."""
    pool = ThreadPoolExecutor(2)
    try:
        yield from pool.map(work, items)
    finally:
        pool.shutdown(cancel_futures=True)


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


class Pieces(NamedTuple):
    """A question with its passage, or a window of it."""

    inputs: dict[str, Array]  # what the network takes, with an entry for each position
    question: Array  # positions
    passage: Array
    offsets: Array  # [positions, 2], each in its own text
    no_answer: int = 0  # the position that the network points at to say "not here"

    def keeping(self, fixed: Array, of_passage: Array) -> "Pieces":
        kept = np.sort(np.concatenate([fixed, of_passage]))
        question, passage = (np.flatnonzero(np.isin(kept, text)) for text in (self.question, of_passage))
        inputs = {name: values[kept] for name, values in self.inputs.items()}
        return Pieces(inputs, question, passage, self.offsets[kept], int(np.searchsorted(kept, self.no_answer)))


class Choice(NamedTuple):
    """A span that a window offers."""

    span: Span
    window: Pieces
    start: Array  # the log-probabilities of the window's passage pieces
    end: Array
    first: int  # among those pieces
    last: int


class Reading(NamedTuple):
    ranked: list[tuple[Choice, float]]  # with their probabilities, best first
    no_answer: float


class WindowReader(ABC):
    """Answers and explanations, for any network that scores a window."""

    name: str
    abstain: bool | None  # None leaves it to the data
    window_pieces: int
    decoder = "span"

    @abstractmethod
    def encode(self, example: Example) -> Pieces: ...

    @abstractmethod
    def logits(self, windows: Iterable[Pieces]) -> Iterator[Logits]: ...

    @abstractmethod
    def look_inside(self, choice: Choice) -> tuple[Sequence[Array], Array]:
        """Each layer's attention [heads, positions, positions], and each position's saliency."""

    def for_unanswerable(self) -> Self:
        if self.abstain is not None:
            return self
        reader = copy(self)
        reader.abstain = True
        return reader

    def predict(self, examples: Sequence[Example]) -> Iterator[Answer]:
        for at, reading in self._read(examples):
            answer, _ = self._decode(examples[at], reading)
            yield replace(answer, extras={MAY_ABSTAIN: True}) if self.abstain else answer

    def likelihoods(self, examples: Sequence[Example], answers: Sequence[str]) -> list[float]:
        found = [0.0] * len(examples)
        for at, (ranked, no_answer) in self._read(examples):
            shares = [share for choice, share in ranked if examples[at].context[slice(*choice.span)] == answers[at]]
            found[at] = sum(shares) if answers[at] else no_answer
        return found

    def explain(self, example: Example) -> Explanation:
        """Explain the window that the answer came from."""
        ((_, reading),) = self._read([example])
        answer, choice = self._decode(example, reading)
        layers, saliency = self.look_inside(choice)
        passage, question, offsets = choice.window.passage, choice.window.question, choice.window.offsets
        maps = []
        for layer, heads in enumerate(layers, start=1):
            for head, weights in enumerate(heads, start=1):
                from_passage, from_question = weights[passage], weights[question]
                maps += [
                    AttentionMap("passage to question", from_passage[:, question], "passage", "question", layer, head),
                    AttentionMap("question to passage", from_question[:, passage], "question", "passage", layer, head),
                    AttentionMap("self-attention", from_passage[:, passage], "passage", "passage", layer, head),
                ]
        tokens = offsets[passage].tolist(), offsets[question].tolist()
        start, end = np.exp(choice.start), np.exp(choice.end)
        return Explanation(answer, *tokens, start, end, maps, saliency[passage], saliency[question])

    def frame(self, whole: Pieces) -> tuple[Array, int]:
        """The positions that are in every window, and the room left for the passage. A question may fill a quarter."""
        left_out = np.concatenate([whole.passage, whole.question[self.window_pieces // 4 :]])
        fixed = np.setdiff1d(np.arange(len(whole.offsets)), left_out)
        return fixed, self.window_pieces - len(fixed)

    def windows(self, whole: Pieces) -> list[Pieces]:
        (fixed, room), overlap = self.frame(whole), self.window_pieces // 3
        firsts = range(0, max(len(whole.passage) - overlap, 1), room - overlap)
        return [whole.keeping(fixed, whole.passage[first : first + room]) for first in firsts]

    def _read(self, examples: Sequence[Example]) -> Iterator[tuple[int, Reading]]:
        """Each example's place among them, and what its windows offer."""
        require_passages(examples, self.name)
        by_length, cut = sorted(range(len(examples)), key=lambda at: len(examples[at].context)), []
        for first in range(0, len(examples), EXAMPLES_AHEAD):
            places = by_length[first : first + EXAMPLES_AHEAD]
            wholes = (self.encode(examples[at]) for at in places)
            # Lazily, so that a network on other threads needn't wait while text is tokenized.
            to_score, to_rank = tee((whole, self.windows(whole)) for whole in wholes)
            logits = self.logits(chain.from_iterable(own for _, own in to_score))
            for at, (whole, own) in zip(places, to_rank, strict=True):
                if len(own[0].question) < len(whole.question):
                    cut.append(examples[at].id)
                yield at, self._rank(examples[at], [(window, next(logits)) for window in own])
        if cut:
            most = self.window_pieces // 4
            notice(f"{self.name} reads only the first {most} pieces of a question, which cut {listed(cut)}")

    def _rank(self, example: Example, scored: Sequence[tuple[Pieces, Logits]]) -> Reading:
        # Logits compare across windows; probabilities don't, as a window without the answer must still sum to 1.
        found: dict[Span, tuple[float, Choice]] = {}
        for window, scores in scored:
            for logit, choice in _choices(example.context, window, scores):
                if choice.span not in found or logit > found[choice.span][0]:
                    found[choice.span] = (logit, choice)
        if not found:
            raise InputError(f"Question {example.id}: the passage has nothing that {self.name} can read")
        logits, choices = zip(*sorted(found.values(), key=lambda offer: -offer[0]), strict=True)
        not_here = min(start[window.no_answer] + end[window.no_answer] for window, (start, end) in scored)
        no_answer = float(expit(not_here - logits[0]))
        shares = softmax(logits) * (1 - no_answer if self.abstain else 1)
        return Reading(list(zip(choices, shares.tolist(), strict=True)), no_answer)

    def _decode(self, example: Example, reading: Reading) -> tuple[Answer, Choice]:
        (best, confidence), no_answer = reading.ranked[0], reading.no_answer
        texts = [(example.context[slice(*choice.span)], share) for choice, share in reading.ranked[: 1 + RUNNERS_UP]]
        if self.abstain and no_answer > 0.5:
            return Answer(example.id, "", None, no_answer, texts[:RUNNERS_UP], no_answer), best
        if self.decoder == "argmax":  # within the window that holds the best span
            answer = decode(example, best.window.offsets[best.window.passage], best.start, best.end, "argmax")
            first, last = int(best.start.argmax()), int(best.end.argmax())
            return replace(answer, no_answer=no_answer), best._replace(first=first, last=last)
        return Answer(example.id, texts[0][0], best.span[0], confidence, texts[1:], no_answer), best


def locate_pieces(
    example: Example,
    inputs: dict[str, list[int]],
    texts: Sequence[int | None],
    offsets: Sequence[Span],
    *,
    passage_first: bool = False,
) -> Pieces:
    """From a tokenizer's output for a pair. `texts` says which of the two each piece is from, if either."""
    passage, question = (np.flatnonzero(np.array(texts) == text) for text in ((0, 1) if passage_first else (1, 0)))
    spans = np.array(offsets)
    for text, positions in ((example.context, passage), (example.question, question)):
        spans[positions] = mended(text, [offsets[position] for position in positions.tolist()])
    return Pieces({name: np.array(values) for name, values in inputs.items()}, question, passage, spans)


def mended(text: str, offsets: list[Span]) -> Array:
    """Tokenizers' offsets can take in the space before a word, and can leave out its first letter or last accent."""
    spans, covered = [], 0
    for (start, end), (following, _) in zip(offsets, [*offsets, (len(text), 0)][1:], strict=True):
        while start > covered and text[start - 1].isalnum():
            start -= 1
        while end < following and unicodedata.category(text[end]).startswith("M"):
            end += 1
        spans.append(_trimmed(text, start, end))
        covered = max(covered, end)
    return np.array(spans, int).reshape(-1, 2)


def _trimmed(text: str, start: int, end: int) -> Span:
    start = end - len(text[start:end].lstrip())
    return start, start + len(text[start:end].rstrip())


def _choices(context: str, window: Pieces, logits: Logits) -> Iterator[tuple[float, Choice]]:
    if not len(window.passage):
        return
    start, end, offsets = logits[0][window.passage], logits[1][window.passage], window.offsets[window.passage]
    within = log_softmax(start), log_softmax(end)
    for first, last, _ in best_spans(*within, longest=MAX_ANSWER_PIECES, count=CANDIDATES_A_WINDOW):
        span = _trimmed(context, int(offsets[first, 0]), int(offsets[last, 1]))
        if span[0] < span[1]:  # a piece can be a space alone
            yield float(start[first] + end[last]), Choice(span, window, *within, first, last)
