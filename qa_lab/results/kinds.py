"""The kind of each prediction, by a rule on character positions. docs/results.md states the rule."""

import re
import string
import unicodedata
from bisect import bisect_right
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import regex

from qa_lab.core.metrics import normalize, word_f1
from qa_lab.core.protocol import Answer, Span, Unanswered
from qa_lab.core.text import is_whole, occurrences, overlaps, sentences, whole_occurrences
from qa_lab.formats.golds import NOT_FOUND
from qa_lab.results.written import written_kind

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
    "contains_gold": "isn't a span, but has a gold in it",
    "refusal": "declines to answer",
    "not_in_passage": "isn't in the passage",
    "missing": "is absent or empty",
    "should_abstain": "answers an unanswerable question",
    "should_answer": "abstains on an answerable question",
}
BOUNDARY_KINDS = ("too_long", "too_short", "shifted")
NOWHERE = (NOT_FOUND, NOT_FOUND)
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
    answer: Answer, em: int, reading: Reading, golds: Sequence[str], rules: str, refusals: Sequence[str] = ()
) -> Placement:
    placement = _place(answer, reading)
    if em:
        kind = "correct"
    elif isinstance(answer, Unanswered):
        kind = "missing"
    elif not answer.text.strip():
        kind = "should_answer" if rules == "2.0" else "missing"
    elif _bare_forms(answer.text) & set().union(*map(_bare_forms, set(golds))):
        kind = "format"
    else:
        kind = written_kind(answer.text, golds, refusals) if placement.span == NOWHERE else placement.kind
        if not golds and kind != "refusal":
            kind = "should_abstain"
    return placement._replace(kind=kind)


def _place(answer: Answer, reading: Reading) -> Placement:
    spans, inferred = _positions(answer, reading.text)
    if not spans:
        return Placement("not_in_passage", gold=next(iter(reading.golds), NOWHERE))
    if not reading.golds:
        return Placement("gold_absent", spans[0], inferred)
    pairs = _neighbours(spans, reading.golds)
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
        contains, inside = span[0] <= gold[0] and gold[1] <= span[1], gold[0] <= span[0] and span[1] <= gold[1]
        kind = "too_long" if contains else "too_short" if inside else "shifted"
    return Placement(kind, span, inferred, gold)


def _neighbours(spans: Sequence[Span], golds: Sequence[Span]) -> list[tuple[Span, Span]]:
    """Each gold with the occurrences on either side of its start. No other one can be closer to it."""
    after = [bisect_right(spans, (gold[0], 0)) for gold in golds]
    return [(span, gold) for gold, at in zip(golds, after, strict=True) for span in spans[max(at - 1, 0) : at + 1]]


def _touched(units: Sequence[Span], span: Span) -> range:
    first, last = (bisect_right(units, edge, key=lambda unit: unit[0]) - 1 for edge in (span[0], span[1] - 1))
    return range(first, max(first, last) + 1)


_sentences = lru_cache(maxsize=8)(sentences)


def _likeness(text: str, span: Span, gold: Span) -> tuple[float, int]:
    """F1, then closeness in characters, which also settles scripts whose F1 is all or nothing."""
    if span == gold:
        return 1.0, 0
    f1 = word_f1(normalize(text[slice(*span)]), normalize(text[slice(*gold)]))
    return f1, -abs(span[0] - gold[0]) - abs(span[1] - gold[1])


def _positions(answer: Answer, context: str) -> tuple[list[Span], bool]:
    """The spans that the prediction may be, in order, and whether they were inferred from its text."""
    text = answer.text.strip()
    if not text:
        return [], False
    if answer.start is not None and answer.start >= 0 and context.startswith(answer.text, answer.start):
        start = answer.start + answer.text.index(text)
        return [(start, start + len(text))], False
    # Several words together are no coincidence, even if they begin inside one, as `not go` does in `cannot go`.
    if starts := whole_occurrences(context, text) or (" " in text and occurrences(context, text)):
        return [(start, start + len(text)) for start in starts], True
    # Systems that rebuild their answer from tokens change its case and spacing.
    letters = "".join(text.split())
    if letters.casefold() not in "".join(context.casefold().split()):  # far quicker than compiling the pattern
        return [], True
    matches = re.finditer(r"\s*".join(map(re.escape, letters)), context, re.IGNORECASE)
    return [match.span() for match in matches if is_whole(context, match.span())], True


def _bare_forms(text: str) -> set[str]:
    """The text without punctuation or spaces. A hyphen may hide an article, so both readings count."""
    parts = _PUNCTUATION.split(unicodedata.normalize("NFKC", text).casefold())
    return {"".join(normalize(gap.join(parts))) for gap in ("", " ")} - {""}
