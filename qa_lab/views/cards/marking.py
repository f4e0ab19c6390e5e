"""Texts cut into marked pieces. This happens in Python, as JavaScript counts offsets differently."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from qa_lab.core.metrics import normalize
from qa_lab.core.protocol import Span
from qa_lab.core.text import overlaps, tokenize

Piece = tuple[str, list[str]]
Marks = Mapping[str, Sequence[Span]]
LONGEST_SHOWN_WHOLE = 5_000  # characters, like the next
AROUND_A_MARK = 600


class Stretch(NamedTuple):
    """Part of a text. A folded one is `length` characters long, of which `left_out` aren't in its pieces."""

    pieces: list[Piece]
    length: int
    folded: bool = False
    left_out: int = 0


def pieces(text: str, marks: Marks) -> list[Piece]:
    """Cut the text wherever a mark starts or ends."""
    cuts = sorted(
        {0, len(text), *(edge for spans in marks.values() for span in spans for edge in span if 0 <= edge <= len(text))}
    )
    return [
        (
            text[start:end],
            [name for name, spans in marks.items() if any(first <= start < last for first, last in spans)],
        )
        for start, end in pairwise(cuts)
    ]


def within(marks: Marks, start: int, end: int) -> Marks:
    """The marks that touch a part of the text, counted from that part's start."""
    return {
        name: [
            (max(first, start) - start, min(last, end) - start)
            for first, last in spans
            if overlaps((first, last), (start, end))
        ]
        for name, spans in marks.items()
    }


def stretches(text: str, marks: Marks, fold_holds: int) -> list[Stretch]:
    """A short text whole. A long one is open where a mark starts or ends, and folded in between."""
    if len(text) <= LONGEST_SHOWN_WHOLE:
        return [Stretch(pieces(text, marks), len(text))]
    parts = []
    for at, (start, end) in enumerate(pairwise([0, *_open_edges(text, marks), len(text)])):
        folded = at % 2 == 0
        kept = min(end, start + fold_holds) if folded else end
        if start < end:
            parts.append(Stretch(pieces(text[start:kept], within(marks, start, kept)), end - start, folded, end - kept))
    return parts


def golds_in(text: str, golds: Sequence[str]) -> list[Span]:
    """Where a written answer holds a gold as whole words, whatever their case, articles and punctuation."""
    found = list(_compared_words(text))
    spans = []
    for gold in golds:
        if wanted := [word for word, _ in _compared_words(gold)]:
            runs = (found[at : at + len(wanted)] for at, (word, _) in enumerate(found) if word == wanted[0])
            spans += [(run[0][1][0], run[-1][1][1]) for run in runs if [word for word, _ in run] == wanted]
    return spans


def _compared_words(text: str) -> Iterator[tuple[tuple[str, ...], Span]]:
    return ((word, span) for span in tokenize(text) if (word := normalize(text[slice(*span)])))


def _open_edges(text: str, marks: Marks) -> list[int]:
    """Where each open stretch starts and ends, in turn. With no mark, the text's opening is shown."""
    points = sorted(edge for spans in marks.values() for span in spans for edge in span if edge >= 0) or [0]
    edges: list[int] = []
    for point in points:
        start, end = _next_word(text, point - AROUND_A_MARK), _next_word(text, point + AROUND_A_MARK)
        if edges and start <= edges[-1] + AROUND_A_MARK:
            edges[-1] = end
        else:
            edges += [start, end]
    return edges


def _next_word(text: str, position: int) -> int:
    if not 0 < position < len(text):
        return min(max(position, 0), len(text))
    return max(position, text.find(" ", position, position + 40) + 1)
