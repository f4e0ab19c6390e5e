"""The kind of each prediction: how it lies to the gold. docs/data.md states the rule."""

import re
import string
import unicodedata
from bisect import bisect_left, bisect_right
from collections.abc import Mapping, Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import regex
from rapidfuzz.distance import Postfix, Prefix

from qa_lab.core.metrics import normalize, word_f1
from qa_lab.core.protocol import Answer, Span, Unanswered
from qa_lab.core.text import is_whole, occurrences, overlaps, sentences, whole_occurrences, words
from qa_lab.formats.golds import NOT_FOUND
from qa_lab.results.features import content_stems
from qa_lab.scorers.refusals import declines

KINDS = {
    "correct": "is an exact match",
    "format": "differs from a gold only in punctuation, spacing or Unicode form",
    "too_long": "contains a gold span",
    "too_short": "lies inside a gold span",
    "shifted": "partly overlaps a gold span",
    "same_sentence": "misses the gold, in its sentence",
    "other_sentence": "comes from another sentence",
    "other_passage": "comes from another of the retrieved passages",
    "gold_absent": "comes from a text that doesn't hold the gold",
    "contains_gold": "has a gold in it, among other words",
    "part_of_gold": "gives only part of a gold",
    "shares_words": "has some of a gold's words, and others",
    "other_answer": "gives another answer altogether",
    "not_in_passage": "gives an answer that is nowhere in the passage",
    "refusal": "declines to answer",
    "missing": "is absent or empty",
    "should_abstain": "answers an unanswerable question",
    "should_answer": "abstains on an answerable question",
    "no_gold": "has no gold to be compared with",
}
BOUNDARY_KINDS = ("too_long", "too_short", "shifted")
NOWHERE = (NOT_FOUND, NOT_FOUND)
_FRAME = string.whitespace + ".,;:!?\"'*_`“”‘’«»。、！？"  # around an answer, and no part of what is scored
_PUNCTUATION = regex.compile(rf"[\p{{P}}\p{{Cf}}−{regex.escape(string.punctuation)}]")


class Reading(NamedTuple):
    """The text that a system read, with where each of its passages and each gold lies."""

    text: str
    passages: Sequence[Span]
    golds: Sequence[Span]

    def passages_of(self, span: Span) -> range:
        return _touched(self.passages, span)

    def sentences_of(self, span: Span) -> set[tuple[int, int]]:
        passage = self.passages_of(span)[0]
        start, end = self.passages[passage]
        units = _sentences(self.text[start:end])
        return {(passage, sentence) for sentence in _touched(units, (span[0] - start, span[1] - start))}


class Placement(NamedTuple):
    """Where the prediction is, and how it lies to the gold that it is judged against."""

    kind: str
    span: Span = NOWHERE
    inferred: bool = False
    gold: Span = NOWHERE


def classify(
    answer: Answer, row: Mapping[str, Any], em: float, reading: Reading, refusals: Sequence[str] = ()
) -> Placement:
    golds, placement = row["answers"], _place(answer, reading)
    is_span = placement.span != NOWHERE
    if em == 1:
        kind = "correct"
    elif isinstance(answer, Unanswered):
        kind = "missing"
    elif not is_span and declines(answer.text, refusals) and not _gives_gold(answer.text, row["question"], golds or ()):
        kind = "refusal"
    elif not answer.text.strip(_FRAME):
        kind = "should_answer" if golds and row["rules"] == "2.0" else "missing"
    elif not golds:
        kind = "no_gold" if golds is None else "should_abstain"
    elif _bare_forms(answer.text) & set().union(*map(_bare_forms, set(golds))):
        kind = "format"
    else:
        kind = placement.kind if is_span else _written_kind(answer.text, row["question"], golds, reading.text)
    return placement._replace(kind=kind)


def _gives_gold(text: str, question: str, golds: Sequence[str]) -> bool:
    """Not by chance, as with the `no` of `no answer`, or a name that it repeats from the question."""
    telling = [gold for gold in golds if content_stems(gold) - content_stems(question)]
    return _has_gold(_spaced_words(text), telling)


def _written_kind(text: str, question: str, golds: Sequence[str], passage: str) -> str:
    """For an answer that is no span. The words that it takes from the question say nothing."""
    if _has_gold(_spaced_words(text), golds):
        return "contains_gold"
    said = content_stems(text)
    own, wanted = said - content_stems(question) or said, list(map(content_stems, golds))
    if own and any(own < gold for gold in wanted):
        return "part_of_gold"
    if any(own & gold for gold in wanted):
        return "shares_words"
    return "not_in_passage" if passage and own.isdisjoint(content_stems(passage)) else "other_answer"


def _has_gold(spaced_words: str, golds: Sequence[str]) -> bool:
    return any(gold in spaced_words for gold in filter(str.strip, map(_spaced_words, golds)))


@lru_cache(maxsize=256)
def _spaced_words(text: str) -> str:
    """With a space on each side of each word, one text is in another only as whole words."""
    found = words(unicodedata.normalize("NFKC", text).casefold())
    return f" {' '.join([word for word in found if word not in ('a', 'an', 'the')] or found)} "


def _place(answer: Answer, reading: Reading) -> Placement:
    spans, inferred = _positions(answer, reading.text)
    if not spans:
        return Placement("", gold=next(iter(reading.golds), NOWHERE))
    if not reading.golds:
        return Placement("gold_absent", _framed(spans[0], answer.text, reading.text), inferred)
    exact = next((gold for gold in reading.golds if gold in spans), None)  # the usual case, with nothing to weigh
    pairs = [(exact, exact)] if exact else _neighbours(spans, reading.golds)
    if closest := [pair for pair in pairs if overlaps(*pair)]:
        kind = None
    elif not (near := [pair for pair in pairs if set.intersection(*(set(reading.passages_of(one)) for one in pair))]):
        closest, kind = pairs, "other_passage"
    elif closest := [(span, gold) for span, gold in near if reading.sentences_of(span) & reading.sentences_of(gold)]:
        kind = "same_sentence"
    else:
        closest, kind = near, "other_sentence"
    span, gold = closest[0] if len(closest) == 1 else max(closest, key=lambda pair: _likeness(reading.text, *pair))
    if kind is None:
        before, after = reading.text[gold[0] : span[0]], reading.text[span[1] : gold[1]]
        is_inside = gold[0] <= span[0] and span[1] <= gold[1]
        kind = "too_long" if not (before + after).strip(_FRAME) else "too_short" if is_inside else "shifted"
    return Placement(kind, _framed(span, answer.text, reading.text), inferred, gold)


def _framed(span: Span, prediction: str, text: str) -> Span:
    """The span with as much of the prediction's outer punctuation as the text has there too."""
    before, _, after = prediction.strip().partition(prediction.strip(_FRAME))
    if not (before or after):
        return span
    left = Postfix.similarity(before, text[max(span[0] - len(before), 0) : span[0]])
    return span[0] - left, span[1] + Prefix.similarity(after, text[span[1] : span[1] + len(after)])


def _neighbours(spans: Sequence[Span], golds: Sequence[Span]) -> list[tuple[Span, Span]]:
    """Each gold with the occurrences on either side of its start. No other one can be closer to it."""
    after = [bisect_right(spans, (gold[0], 0)) for gold in golds]
    return [(span, gold) for gold, at in zip(golds, after, strict=True) for span in spans[max(at - 1, 0) : at + 1]]


def _touched(units: Sequence[Span], span: Span) -> range:
    first, last = bisect_left(units, (span[0] + 1, 0)) - 1, bisect_left(units, (span[1], 0)) - 1
    return range(first, max(first, last) + 1)


_sentences = lru_cache(maxsize=8)(sentences)


def _likeness(text: str, span: Span, gold: Span) -> tuple[float, int]:
    """F1, then closeness in characters, which also settles scripts whose F1 is all or nothing."""
    f1 = word_f1(normalize(text[slice(*span)]), normalize(text[slice(*gold)]))
    return f1, -abs(span[0] - gold[0]) - abs(span[1] - gold[1])


def _positions(answer: Answer, context: str) -> tuple[list[Span], bool]:
    """The spans that the prediction may be, in order, and whether they were inferred from its text."""
    if not (text := answer.text.strip(_FRAME)):
        return [], False
    if answer.start is not None and answer.start >= 0:
        start = answer.start + answer.text.index(text)
        if context.startswith(text, start):
            return [(start, start + len(text))], False
    return _found(text, context) or _found(re.sub(r"(?i)^(the|an?)\s+", "", text), context), True


def _found(text: str, context: str) -> list[Span]:
    # Several words together are no coincidence, even if they begin inside one, as `not go` does in `cannot go`.
    if starts := whole_occurrences(context, text) or (" " in text and occurrences(context, text)):
        return [(start, start + len(text)) for start in starts]
    # Systems that rebuild their answer from tokens change its case and spacing.
    letters = "".join(text.split())
    if letters.casefold() not in "".join(context.casefold().split()):  # far quicker than compiling the pattern
        return []
    matches = re.finditer(r"\s*".join(map(re.escape, letters)), context, re.IGNORECASE)
    return [match.span() for match in matches if is_whole(context, match.span())]


def _bare_forms(text: str) -> set[str]:
    """The text without punctuation or spaces. A hyphen may hide an article, so both readings count."""
    parts = _PUNCTUATION.split(unicodedata.normalize("NFKC", text).casefold())
    return {"".join(normalize(gap.join(parts))) for gap in ("", " ")} - {""}
