"""Texts cut into marked pieces. This happens in Python, as JavaScript counts offsets differently."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from qa_lab.core.metrics import normalize
from qa_lab.core.protocol import Span
from qa_lab.core.text import overlaps, tokenize

Piece = tuple[str, list[str]]
Marks = Mapping[str, Sequence[Span]]


class Folding(NamedTuple):
    """In characters. A text that is too long, or has a mark too deep, stays open only `around` its marks."""

    holds: int = 20_000  # in one fold: a card stays light, though its document may have a million
    longest_whole: int = 5_000
    deepest_mark: int = 20_000
    around: int = 600
    is_tight: bool = False  # for one row that is being judged


ROOMY = Folding()
TIGHT = Folding(deepest_mark=750, around=200, is_tight=True)  # a laptop's screen then shows the marks with no scrolling


class Stretch(NamedTuple):
    """Part of a text. A folded one is `length` characters long, of which `left_out` aren't in its pieces."""

    pieces: list[Piece]
    length: int
    folded: bool = False
    left_out: int = 0


def pieces(text: str, marks: Marks) -> list[Piece]:
    """Cut the text wherever a mark starts or ends."""
    spans = [(name, first, last) for name, own in marks.items() for first, last in own]
    cuts = {0, len(text), *(edge for _, *edges in spans for edge in edges if 0 <= edge <= len(text))}
    return [
        (text[start:end], list(dict.fromkeys(name for name, first, last in spans if first <= start < last)))
        for start, end in pairwise(sorted(cuts))
    ]


def within(marks: Marks, start: int, end: int) -> Marks:
    """The marks that touch a part of the text, counted from that part's start."""
    touching = {name: [span for span in spans if overlaps(span, (start, end))] for name, spans in marks.items()}
    return {
        name: [(max(first, start) - start, min(last, end) - start) for first, last in spans]
        for name, spans in touching.items()
    }


def stretches(text: str, marks: Marks, folding: Folding) -> list[Stretch]:
    """A short text whole. A long one is open where a mark starts or ends, and folded in between."""
    points = sorted(edge for spans in marks.values() for span in spans for edge in span if edge >= 0) or [0]
    if (is_short := len(text) <= folding.longest_whole) and points[-1] <= folding.deepest_mark:
        return [Stretch(pieces(text, marks), len(text))]
    parts, edges = [], _open_edges(text, points, folding.around)
    if is_short:  # what follows the last mark pushes no mark out of sight
        edges[-1] = len(text)
    for at, (start, end) in enumerate(pairwise([0, *edges, len(text)])):
        folded = at % 2 == 0
        kept = min(end, start + folding.holds) if folded else end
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


def _open_edges(text: str, points: Sequence[int], around: int) -> list[int]:
    """Where each open stretch starts and ends, in turn."""
    edges: list[int] = []
    for point in points:
        start, end = _next_word(text, point - around), _next_word(text, point + around)
        if edges and start <= edges[-1] + around:
            edges[-1] = end
        else:
            edges += [start if start > around else 0, end]
    return edges


def _next_word(text: str, position: int) -> int:
    if not 0 < position < len(text):
        return min(max(position, 0), len(text))
    return max(position, text.find(" ", position, position + 40) + 1)
